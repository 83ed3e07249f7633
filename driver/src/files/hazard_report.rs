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
    /// Whether there is no error and no warning.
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
    /// Advice that is not a list of instructions to insert, in whole sentences.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub help: Vec<String>,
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
    /// The first and the last line of each stretch of code between the two, in the order in which they run. A code
    /// object has addresses in place of lines.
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
    /// A register or a part of scratch memory lies beyond what the kernel's descriptor grants.
    PastDescriptor,
    /// An instruction runs with other VGPR banks than those that it was written for.
    WrongBank,
    /// LDS is read while no wait covers a copy into it.
    LdsCopy,
    /// An LDS store is in flight at a barrier.
    LdsBarrier,
    /// A wait or padding is stronger than any rule needs.
    Needless,
}

impl FindingKind {
    /// Every kind.
    pub const ALL: [FindingKind; 10] = {
        use FindingKind::*;
        [Hazard, WaitState, BadWait, Erratum, NotAnalysed, PastDescriptor, WrongBank, LdsCopy, LdsBarrier, Needless]
    };

    /// Its name, as in JSON and on the command line.
    pub const fn name(self) -> &'static str {
        self.words().0
    }

    /// What it means, as a sentence.
    pub const fn description(self) -> &'static str {
        self.words().1
    }

    const fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Hazard => ("hazard", "A wait is missing or too weak."),
            Self::WaitState => ("wait-state", "Two instructions are closer than the hardware allows."),
            Self::BadWait => ("bad-wait", "A wait does not do what it seems to."),
            Self::Erratum => ("erratum", "A workaround for a fault of the hardware is missing."),
            Self::NotAnalysed => ("not-analysed", "The checker cannot tell what an instruction does."),
            Self::PastDescriptor => {
                ("past-descriptor", "A register or scratch memory lies beyond what the kernel's descriptor grants.")
            }
            Self::WrongBank => ("wrong-bank", "An instruction runs with the wrong bank of VGPRs."),
            Self::LdsCopy => ("lds-copy", "LDS is read while no wait covers a copy into it."),
            Self::LdsBarrier => ("lds-barrier", "An LDS store is in flight at a barrier."),
            Self::Needless => ("needless", "A wait or padding is stronger than any rule needs."),
        }
    }
}

/// How sure a [`HazardFinding`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Severity {
    /// AMD's manual or compiler says that the code is wrong, or it could not be analysed.
    Error,
    /// Nothing promises that the code is right, but AMD's own code does the same; or the intent cannot be known.
    Warning,
    /// The code is right, and could be faster.
    Note,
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
    /// Its line, counted from 1. In a code object for an AMD GPU it is 0.
    pub line: usize,
    /// Its address, in a code object or a disassembly.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<u64>,
    /// Its section, in a code object that is not linked. The address then counts from the start of that section.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub section: Option<String>,
    /// Its text.
    pub instruction: String,
    /// What it was compiled from, if the code has debug information. Only
    /// [`check_paths`](super::check_paths) looks that up.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<SourceLine>,
}

/// A place in a source file.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct SourceLine {
    /// The file, as the compiler recorded it.
    pub file: String,
    /// The line, counted from 1.
    pub line: u32,
    /// The column, counted from 1, if it was recorded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<u32>,
}

impl HazardFinding {
    /// An error with no cause and no cure yet.
    pub(crate) fn error(kind: FindingKind, message: String, function: Option<&str>, at: Site) -> Self {
        Self {
            kind,
            severity: Severity::Error,
            message,
            function: function.map(str::to_owned),
            at,
            causes: Vec::new(),
            cure: Vec::new(),
            help: Vec::new(),
            wait: Default::default(),
            wait_state: None,
        }
    }
}
