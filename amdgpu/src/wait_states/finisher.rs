//! Runs the passes that follow wait insertion on any [`EditCode`], and their checker.

use gpu_targets::Target;
use gpu_targets::amd::Subtarget;
use gpu_wait_states::{Checker, Error, Finding, Inserter, Options};

use super::apply::{Explanation, apply_with, work_around_with};
use super::expanded::Statements;
use super::view::View;
use crate::code::{Code, EditCode};

/// Runs the passes that follow wait insertion, in their order. It keeps its buffers while the target stays the same.
///
/// It sees inside an `INLINEASM` whose operands are laid out as in MIR, and whose text is instructions without branches
/// or symbols. A statement that needs an edit inside it is replaced by its instructions.
#[derive(Clone, Debug, Default)]
pub struct Finisher {
    target: Option<(Option<Subtarget>, u32)>,
    inserter: Option<Box<Inserter>>,
    checker: Option<Box<Checker>>,
    allocated_vgprs: Option<u16>,
}

impl Finisher {
    /// Says how many VGPRs the next functions will be given, if that may be more than they name. On gfx90a it can save
    /// a workaround.
    pub fn set_allocated_vgprs(&mut self, count: Option<u16>) {
        self.allocated_vgprs = count;
    }

    /// Works around errata, switches banks, pads, and places clauses and delays in `code`. After this nothing but
    /// encoding may change it.
    pub fn run(
        &mut self,
        code: &mut impl EditCode,
        target: &Target,
        is_kernel: bool,
        options: Options,
    ) -> Result<(), Error> {
        self.run_with(code, target, is_kernel, options, |_, _| {})
    }

    /// The same, calling `annotate` after each edit that cures a hazard or works around an erratum.
    pub fn run_with<C: EditCode>(
        &mut self,
        code: &mut C,
        target: &Target,
        is_kernel: bool,
        options: Options,
        mut annotate: impl FnMut(&mut C, Explanation<'_>),
    ) -> Result<(), Error> {
        self.retarget(target);
        let inserter = match &mut self.inserter {
            Some(inserter) => inserter,
            none => none.insert(Box::new(Inserter::new(target)?)),
        };
        let (isa, vgprs) = (inserter.isa(), self.allocated_vgprs);
        loop {
            let workarounds = inserter.workarounds(&view(code, is_kernel, vgprs));
            work_around_with(code, &workarounds, &mut annotate);
            match inserter.run(&view(code, is_kernel, vgprs), options) {
                Err(Error::InlineAssembly(_)) => {}
                result => return result.map(|edits| apply_with(code, isa, edits, &mut annotate)),
            }

            let statements = Statements::of(code, isa)?;
            let expanded = statements.within(view(code, is_kernel, vgprs));
            let has_fault = !inserter.workarounds(&expanded).is_empty();
            let edits = inserter.run(&expanded, options).map_err(|error| statements.error_of(error))?;
            let entered: Vec<_> = match has_fault {
                true => statements.all().collect(),
                false => edits.iter().filter_map(|edit| statements.around(edit)).collect(),
            };
            if entered.is_empty() {
                let edits: Vec<_> = edits.iter().map(|edit| statements.edit_of(code, edit)).collect();
                apply_with(code, isa, &edits, &mut annotate);
                return Ok(());
            }
            statements.spell_out(code, isa, entered);
        }
    }

    /// The hazards of `code` that [`run`](Self::run) would cure.
    pub fn check(&mut self, code: &impl Code, target: &Target, is_kernel: bool) -> Result<Vec<Finding>, Error> {
        self.retarget(target);
        let checker = match &mut self.checker {
            Some(checker) => checker,
            none => none.insert(Box::new(Checker::new(target)?)),
        };
        let mut findings = match checker.check(&view(code, is_kernel, self.allocated_vgprs)) {
            Err(Error::InlineAssembly(_)) => {
                let statements = Statements::of(code, checker.isa())?;
                let findings = checker.check(&statements.within(view(code, is_kernel, self.allocated_vgprs)));
                let findings = findings.map_err(|error| statements.error_of(error))?;
                findings.into_iter().map(|finding| statements.finding_of(finding)).collect()
            }
            result => result?,
        };
        findings.retain(Finding::is_curable);
        Ok(findings)
    }

    fn retarget(&mut self, target: &Target) {
        let target = Some((target.amd().copied(), target.wave_size));
        if self.target != target {
            (self.target, self.inserter, self.checker) = (target, None, None);
        }
    }
}

fn view<C: Code>(code: &C, is_kernel: bool, allocated_vgprs: Option<u16>) -> View<'_, C> {
    View::new(code, is_kernel).with_allocated_vgprs(allocated_vgprs)
}
