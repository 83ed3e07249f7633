//! Which findings fail a check.

use std::str::FromStr;

use super::Baseline;
use crate::files::{Error, FindingKind, FindingVerdict, HazardFinding, Severity};

/// Which findings fail a check. By default the errors do.
#[derive(Clone, Debug, Default)]
pub struct Gate {
    /// These findings are accepted.
    pub allow: Vec<FindingClass>,
    /// These fail the check, even if they are no errors. A kind here or in `allow` comes before the class of warnings.
    pub deny: Vec<FindingClass>,
    /// The findings that are known, and accepted.
    pub baseline: Option<Baseline>,
}

/// What can be allowed or denied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FindingClass {
    /// The findings of one kind, whatever their severity.
    Kind(FindingKind),
    /// The warnings of every kind.
    Warnings,
}

impl FindingClass {
    /// Every class.
    pub fn all() -> impl Iterator<Item = Self> {
        FindingKind::ALL.into_iter().map(Self::Kind).chain([Self::Warnings])
    }

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        if let Self::Kind(kind) = self { kind.name() } else { "warnings" }
    }

    /// What it holds, as a sentence.
    pub fn description(self) -> &'static str {
        if let Self::Kind(kind) = self { kind.description() } else { "Every warning, of whatever kind." }
    }
}

impl FromStr for FindingClass {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::all().find(|class| class.name().eq_ignore_ascii_case(name));
        found.ok_or_else(|| format!("`{name}` is no kind of finding"))
    }
}

impl Gate {
    pub(super) fn validate(&self) -> Result<(), Error> {
        match self.allow.iter().find(|class| self.deny.contains(class)) {
            Some(class) => Err(Error::Usage(format!("`{}` is both allowed and denied", class.name()))),
            None => Ok(()),
        }
    }

    /// What follows from `finding`, unless it is in the baseline.
    pub(super) fn verdict_on(&self, finding: &HazardFinding) -> FindingVerdict {
        let as_warning = (finding.severity == Severity::Warning).then_some(FindingClass::Warnings);
        for class in [FindingClass::Kind(finding.kind)].into_iter().chain(as_warning) {
            if self.allow.contains(&class) {
                return FindingVerdict::Allowed;
            }
            if self.deny.contains(&class) {
                return FindingVerdict::Fails;
            }
        }
        if finding.severity == Severity::Error { FindingVerdict::Fails } else { FindingVerdict::Passes }
    }
}
