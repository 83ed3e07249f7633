//! What a kernel's prologue leaves for the code after it to wait for.

use gpu_scoreboard::{Access, Distance, Entry, Execution, File, TokenMark, Until};

use super::words::Class;
use super::{Error, Kernel};

impl Kernel<'_> {
    /// What is unfinished after this code, which is a prologue and must run straight through.
    ///
    /// The runtime may skip a first part of it. That leaves less unfinished, never more.
    pub fn unfinished_at_end(&self) -> Result<Entry, Error> {
        let mut entry = Entry::default();
        for inst in &self.insts {
            if inst.problem.is_some() || !inst.labels.is_empty() || inst.class == Class::Return {
                return Err(Error::at(
                    inst.site.line,
                    format!("the prologue cannot be followed at `{}`", inst.site.text),
                ));
            }
            let marked = inst.marks.token.map(|mark| match mark {
                TokenMark::Set(token) => (token, Until::Finished),
                TokenMark::Wait(token, until) => (token, until),
            });
            let listed = inst.awaited.into_iter().flat_map(|(tokens, until)| tokens.iter().map(move |it| (it, until)));
            for (token, until) in listed.chain(marked) {
                entry.in_flight.retain(|(held, operand)| {
                    *held != token || (until == Until::SourcesRead && operand.access == Access::Write)
                });
            }
            if let Some(TokenMark::Set(token)) = inst.marks.token {
                let general =
                    self.operands[inst.operands.clone()].iter().filter(|operand| operand.file == File::General);
                entry.in_flight.extend(general.map(|&operand| (token, operand)));
            }
            entry.pipes_are_busy &= inst.marks.distance != Some(Distance::DRAIN);
            entry.pipes_are_busy |= matches!(inst.info.execution, Execution::InOrder(_));
        }
        Ok(entry)
    }
}
