//! What `check` found in each code object of a search, and in all of them. `--format json` writes this.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{FindingKind, HazardFinding, Place, Severity};

/// The findings in one code object or text, as a [`Gate`](super::Gate) has judged them.
#[derive(Clone, Debug, Serialize)]
pub struct CheckedCode {
    /// Where it is.
    #[serde(flatten)]
    pub place: Place,
    /// The processor that it was checked for.
    pub target: &'static str,
    /// The same with the settings that the code names, such as `gfx942:xnack-`.
    pub target_id: String,
    /// Whether `findings` has no error and no warning.
    pub clean: bool,
    /// How many functions it has.
    pub functions: usize,
    /// How many instructions they have.
    pub instructions: usize,
    /// The text whose lines the findings count, if that is not the file: `disassembly` or `expanded`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lines_of: Option<&'static str>,
    /// The findings that count, in the order of the code.
    pub findings: Vec<JudgedFinding>,
    /// Those that are allowed, or in the baseline.
    pub accepted: Vec<JudgedFinding>,
    /// The kinds of hazard that a clean result says nothing about.
    pub not_checked: Vec<&'static str>,
}

/// A finding, and what the gate makes of it.
#[derive(Clone, Debug, Serialize)]
pub struct JudgedFinding {
    /// The finding, with the source lines of its instructions.
    #[serde(flatten)]
    pub finding: HazardFinding,
    /// The function as C++ spells it, if its name is mangled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub demangled: Option<String>,
    /// What follows from it.
    pub verdict: FindingVerdict,
    /// A digest of all that a baseline knows it by, so it stays when a rebuild moves the code. Findings in one function
    /// that differ only in their numbers and addresses share it.
    pub fingerprint: String,
}

impl JudgedFinding {
    /// The function as people know it.
    pub fn function_name(&self) -> Option<&str> {
        self.demangled.as_deref().or(self.finding.function.as_deref())
    }
}

/// What a [`Gate`](super::Gate) makes of a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum FindingVerdict {
    /// It is an error, or is denied, so the check fails.
    Fails,
    /// It is reported, and the check passes.
    Passes,
    /// Its kind is allowed.
    Allowed,
    /// It is in the baseline.
    Known,
}

/// The totals of a check.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct CheckSummary {
    /// The code objects and texts that were checked.
    pub checked: usize,
    /// Those that were left out.
    pub skipped: usize,
    /// The files and members that could not be read.
    pub unreadable: usize,
    /// The functions that were checked.
    pub functions: usize,
    /// Their instructions.
    pub instructions: usize,
    /// The errors that count.
    pub errors: usize,
    /// The warnings that count.
    pub warnings: usize,
    /// The notes that count.
    pub notes: usize,
    /// The same three, by the name of their kind.
    pub kinds: BTreeMap<&'static str, usize>,
    /// How many of them fail the check.
    pub failing: usize,
    /// The findings whose kind is allowed.
    pub allowed: usize,
    /// The findings that are in the baseline.
    pub known: usize,
    /// The findings of the baseline that did not occur.
    pub gone: usize,
}

impl CheckSummary {
    /// Whether everything could be read, and no finding fails the check.
    pub fn passed(&self) -> bool {
        self.unreadable == 0 && self.failing == 0
    }

    /// Whether everything could be read, and no error and no warning counts.
    pub fn is_clean(&self) -> bool {
        self.unreadable + self.errors + self.warnings == 0
    }

    /// How many findings of `kind` count.
    pub fn count_of(&self, kind: FindingKind) -> usize {
        self.kinds.get(kind.name()).copied().unwrap_or(0)
    }

    /// Adds one more code object.
    pub fn add(&mut self, code: &CheckedCode) {
        self.checked += 1;
        self.functions += code.functions;
        self.instructions += code.instructions;
        for JudgedFinding { finding, verdict, .. } in &code.findings {
            *match finding.severity {
                Severity::Error => &mut self.errors,
                Severity::Warning => &mut self.warnings,
                Severity::Note => &mut self.notes,
            } += 1;
            *self.kinds.entry(finding.kind.name()).or_default() += 1;
            self.failing += usize::from(*verdict == FindingVerdict::Fails);
        }
        let known = code.accepted.iter().filter(|each| each.verdict == FindingVerdict::Known).count();
        self.known += known;
        self.allowed += code.accepted.len() - known;
    }
}
