//! The checker. It shares the rules and the reading of instructions with the pass, and no analysis.

mod distances;
mod finding;
mod marks;
mod replay;

use std::cmp::Reverse;

use gpu_targets::Target;

pub use finding::{Finding, Severity};

use crate::function::{Error, Instructions};
use crate::program::Reader;

/// Finds missing wait states in finished code. It keeps its buffers from one function to the next.
#[derive(Clone, Debug)]
pub struct Checker {
    reader: Reader,
}

impl Checker {
    /// A checker for `target`, which must be one of AMD's.
    pub fn new(target: &Target) -> Result<Self, Error> {
        Ok(Self { reader: Reader::new(target)? })
    }

    /// The hazards of `function`, by their consumers. Of the rules of distance, a consumer has only its worst.
    pub fn check(&mut self, function: &impl Instructions) -> Result<Vec<Finding>, Error> {
        self.reader.read(function)?;
        let (reader, mut findings) = (&self.reader, Vec::new());
        if reader.program.relevant != 0 {
            distances::check(reader, &mut findings);
        }
        if let Some(marking) = reader.rules.marking {
            marks::check(marking, &reader.program, &mut findings);
        }
        if !reader.rules.replayed.is_empty() {
            replay::check(reader, &mut findings);
        }
        findings.sort_by_key(|finding| (finding.consumer, finding.rule.name, Reverse(finding.producer)));
        findings.dedup_by_key(|finding| (finding.consumer, finding.rule.name));
        Ok(findings)
    }
}
