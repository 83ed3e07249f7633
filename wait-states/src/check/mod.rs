//! The checker. It shares the rules and the reading of instructions with the pass, and no analysis.

mod distances;
mod finding;
mod forwarding;
mod marks;
mod needless;
mod replay;
mod search;

use std::cmp::Reverse;

use gpu_isa::Isa;
use gpu_targets::Target;

pub use finding::{Finding, Severity};
pub use needless::Needless;

use crate::function::{Error, Instructions};
use crate::program::Reader;
use crate::rules::Class;
use crate::rules::errata::{PACKED_OP_SEL, SHIFT_AMOUNT};
use crate::workarounds::{self, Workaround};
use marks::MarkChecker;
use search::Search;

/// Finds missing wait states in finished code. It keeps its buffers from one function to the next.
#[derive(Clone, Debug)]
pub struct Checker {
    reader: Reader,
    search: Search,
    marks: MarkChecker,
}

impl Checker {
    /// A checker for `target`, which must be one of AMD's.
    pub fn new(target: &Target) -> Result<Self, Error> {
        Ok(Self { reader: Reader::new(target)?, search: Search::default(), marks: MarkChecker::default() })
    }

    /// The target's instructions.
    pub fn isa(&self) -> Isa {
        self.reader.rules.isa
    }

    /// The hazards of `function`, by their consumers. Of the rules of distance, a consumer has only its worst.
    pub fn check(&mut self, function: &impl Instructions) -> Result<Vec<Finding>, Error> {
        self.reader.read(function)?;
        let faults = workarounds::find(function, &self.reader.rules).into_iter();
        let mut findings: Vec<_> = faults.map(|fault| of_fault(fault, function, &self.reader)).collect();
        if self.reader.program.may_have_hazards(&self.reader.rules) {
            self.reader.connect(function)?;
            self.find_hazards(&mut findings);
            replay::check_loads(&self.reader, function, &mut findings);
        }
        findings.sort_by_key(|finding| (finding.consumer, finding.rule.name, Reverse(finding.producer)));
        findings.dedup_by_key(|finding| (finding.consumer, finding.rule.name));
        Ok(findings)
    }

    /// The padding of `function` that is stronger than any rule needs, in layout order. Shortening all of it at once
    /// gives no finding that the function does not have now.
    ///
    /// It lists `s_nop`, `v_nop` and `s_wait_alu`. It leaves out what has other uses: the members of a hard clause, the
    /// padding of workarounds and of the wait pass, and the fields that expert scheduling mode waits for. Nothing is
    /// listed in a function with an instruction that is not known.
    pub fn needless(&mut self, function: &impl Instructions) -> Result<Vec<Needless>, Error> {
        self.reader.read(function)?;
        self.reader.connect(function)?;
        Ok(needless::find(&mut self.reader, &mut self.search, &mut self.marks))
    }

    fn find_hazards(&mut self, findings: &mut Vec<Finding>) {
        let Reader { rules, program, .. } = &self.reader;
        if program.relevant != 0 {
            distances::check(&self.reader, &mut self.search, findings);
        }
        if let Some(marking) = rules.marking {
            self.marks.check(marking, program, findings);
        }
        if program.may_forward_partly(rules) {
            forwarding::check(program, findings);
        }
        if program.classes.intersects(rules.replayed) {
            replay::check(&self.reader, findings);
        }
    }
}

/// A shift is only sure to fail if it is known how many VGPRs the wavefront has. Packed arithmetic fails beside an
/// MFMA, and only the function's own are known of.
fn of_fault(fault: Workaround, function: &impl Instructions, reader: &Reader) -> Finding {
    let finding = Finding::new(fault.rule, [fault.inst; 2], Vec::new());
    let is_doubtful = (*fault.rule == SHIFT_AMOUNT && function.allocated_vgprs().is_none())
        || (*fault.rule == PACKED_OP_SEL && !reader.program.classes.contains(Class::MATRIX));
    let severity = if is_doubtful { Severity::Warning } else { finding.severity };
    Finding { severity, workaround: Some(fault).filter(|it| !it.instructions.is_empty()), ..finding }
}
