//! Where an instruction of finished code stands, and the start of a finding there.

use gpu_flow::Inst;
use gpu_formats::asm::Function;
use gpu_targets::Target;
use gpu_targets::waits::Wait;
use gpu_waitcnt::WaitInst;

use crate::files::{FindingCause, FindingKind, HazardFinding, Site};

/// The places of one function's instructions.
#[derive(Clone, Copy)]
pub(super) struct Sites<'a> {
    pub function: &'a Function<'a>,
    /// For each line of a text that was expanded, the line of the input.
    pub lines: Option<&'a [usize]>,
}

impl Sites<'_> {
    pub fn at(&self, inst: Inst) -> Site {
        let location = self.function.location(inst);
        Site {
            line: self.line(location.line),
            address: location.address,
            section: location.section,
            source: None,
            instruction: self.function.text(inst),
        }
    }

    /// The line of `inst`, or in a code object its address.
    pub fn position(&self, inst: Inst) -> usize {
        let location = self.function.location(inst);
        if location.line == 0 { location.address.unwrap_or(0) as usize } else { self.line(location.line) }
    }

    /// An error at `inst`, with no cause and no cure.
    pub fn finding(&self, kind: FindingKind, inst: Inst, message: impl Into<String>) -> HazardFinding {
        HazardFinding::error(kind, message.into(), self.function.name(), self.at(inst))
    }

    pub fn cause(&self, inst: Inst, message: impl Into<String>) -> FindingCause {
        FindingCause { at: Some(self.at(inst)), message: message.into() }
    }

    fn line(&self, own: usize) -> usize {
        self.lines.and_then(|lines| lines.get(own.checked_sub(1)?).copied()).unwrap_or(own)
    }
}

/// `finding`, cured by `wait`.
pub(super) fn cured_by(wait: Wait, target: &Target, finding: HazardFinding) -> HazardFinding {
    let counts = wait.iter().map(|(counter, count)| (counter.name(), count)).collect();
    HazardFinding { cure: spell(wait, target), wait: counts, ..finding }
}

/// The instructions that wait for `wait`.
pub(super) fn spell(wait: Wait, target: &Target) -> Vec<String> {
    let Some(model) = target.dependencies.counters() else { return Vec::new() };
    let inst = |(opcode, immediate)| WaitInst { opcode, immediate, wait: model.decode(opcode, immediate) }.to_string();
    model.encode(wait).map(inst).collect()
}
