//! What `check` found in one file. `--format json` writes this.

use std::collections::BTreeMap;

use serde::Serialize;

/// The hazards of one file.
#[derive(Clone, Debug, Serialize)]
pub struct HazardReport {
    /// The file.
    pub file: String,
    /// The processor that it was checked for.
    pub target: &'static str,
    /// Whether there is no finding.
    pub clean: bool,
    /// How many functions it has.
    pub functions: usize,
    /// How many instructions they have.
    pub instructions: usize,
    /// The text whose lines the findings count, if that is not the file: `disassembly` or `expanded`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lines_of: Option<&'static str>,
    /// The findings, in the order of the file.
    pub findings: Vec<HazardFinding>,
    /// The kinds of hazard that a clean result says nothing about.
    pub not_checked: Vec<&'static str>,
}

impl HazardReport {
    /// Whether any finding is more than a warning.
    pub fn has_errors(&self) -> bool {
        self.findings.iter().any(|finding| finding.severity == Severity::Error)
    }
}

/// Something wrong, or something that could not be analysed.
#[derive(Clone, Debug, Serialize)]
pub struct HazardFinding {
    /// Which kind.
    pub kind: FindingKind,
    /// How sure it is.
    pub severity: Severity,
    /// What can go wrong.
    pub message: String,
    /// The function, if it has a name.
    pub function: Option<String>,
    /// The instruction that is at fault.
    pub at: Site,
    /// The earlier instructions that make it so.
    pub causes: Vec<FindingCause>,
    /// The instructions that cure it, to be put in front of [`at`](Self::at). A wait is the weakest that does.
    pub cure: Vec<String>,
    /// The value that the cure waits for on each counter.
    pub wait: BTreeMap<&'static str, u8>,
    /// The distances and the path, for a finding of the kind [`WaitState`](FindingKind::WaitState).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wait_state: Option<WaitStateDetails>,
}

/// How far a consumer is from its producer, which is the finding's one cause.
#[derive(Clone, Debug, Serialize)]
pub struct WaitStateDetails {
    /// The name of the rule.
    pub rule: &'static str,
    /// The distance on the path.
    pub found: u8,
    /// The distance that the rule asks for.
    pub needed: u8,
    /// What the distances count.
    pub unit: &'static str,
    /// The first and the last line of each stretch of code between the two, in the order in which they run.
    pub path: Vec<[usize; 2]>,
}

/// The kinds of [`HazardFinding`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum FindingKind {
    /// A wait or a repair is missing.
    Hazard,
    /// Two instructions are closer than the hardware allows.
    WaitState,
    /// A wait does not do what it seems to: its count does not fit its field, or it is still soft.
    BadWait,
    /// A workaround for a fault of the hardware is missing.
    Erratum,
    /// The checker cannot tell what an instruction does.
    NotAnalysed,
}

/// How sure a [`HazardFinding`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Severity {
    /// AMD's manual or compiler says that the code is wrong, or it could not be analysed.
    Error,
    /// Nothing promises that the code is right, but AMD's own code does the same.
    Warning,
}

/// An instruction that leads to a finding.
#[derive(Clone, Debug, Serialize)]
pub struct FindingCause {
    /// The instruction. None if it is the caller's.
    pub at: Option<Site>,
    /// Its part in the finding.
    pub message: String,
}

/// An instruction and its place.
#[derive(Clone, Debug, Serialize)]
pub struct Site {
    /// Its line, counted from 1.
    pub line: usize,
    /// Its address, in a code object or a disassembly.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<u64>,
    /// Its text.
    pub instruction: String,
}
