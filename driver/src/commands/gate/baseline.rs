//! The file of known findings.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::identity::Identity;
use crate::files::{CheckedCode, Error, FindingVerdict, Input, Place};

const FORMAT: &str = "gpu-passes baseline";
const VERSION: u64 = 1;

/// Findings that are known. A [`Gate`](super::Gate) accepts each of them as often as it was recorded.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Baseline {
    pub(super) counts: BTreeMap<Home, BTreeMap<Identity, u32>>,
}

/// A [`Place`] as it lasts from build to build.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Home {
    pub file: String,
    pub place: Vec<String>,
}

impl Home {
    pub fn of(place: &Place) -> Self {
        let file = plain(Path::new(&place.file)).display().to_string();
        Self { file, place: place.lasting_members().map(str::to_owned).collect() }
    }
}

/// `path` without the `./` in front of it.
pub(super) fn plain(path: &Path) -> PathBuf {
    path.components().filter(|component| *component != Component::CurDir).collect()
}

#[derive(Serialize, Deserialize)]
struct Stored {
    format: String,
    version: u64,
    files: Vec<StoredFile>,
}

#[derive(Serialize, Deserialize)]
struct StoredFile {
    #[serde(flatten)]
    home: Home,
    findings: Vec<StoredFinding>,
}

#[derive(Serialize, Deserialize)]
struct StoredFinding {
    #[serde(flatten)]
    identity: Identity,
    count: u32,
}

impl Baseline {
    /// Whether `input` was a baseline once, even if a merge has since left its marks in it.
    pub fn is_one(input: &Input) -> bool {
        memchr::memmem::find(&input.bytes[..input.bytes.len().min(256)], format!("\"{FORMAT}\"").as_bytes()).is_some()
    }

    /// Reads what [`to_json`](Self::to_json) wrote.
    pub fn read(input: &Input) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Heading {
            format: Option<String>,
            version: Option<u64>,
        }

        let text = input.text()?.trim_start_matches('\u{feff}');
        let advice = "`check --write-baseline` writes one";
        let malformed = |error: serde_json::Error| {
            input.error_at(Some(error.line()), format_args!("this is no baseline ({error}); {advice}"))
        };
        match serde_json::from_str(text).map_err(malformed)? {
            Heading { format: Some(format), version: Some(version) } if format == FORMAT => {
                if version != VERSION {
                    return Err(input.error(format_args!(
                        "this baseline has version {version}, and this gpu-passes reads version {VERSION}"
                    )));
                }
            }
            _ => return Err(input.error(format_args!("this is no baseline; {advice}"))),
        }
        let mut baseline = Self::default();
        for StoredFile { home, findings } in serde_json::from_str::<Stored>(text).map_err(malformed)?.files {
            let counts = baseline.counts.entry(home).or_default();
            for StoredFinding { identity, count } in findings {
                let total = counts.entry(identity).or_default();
                *total = total.saturating_add(count);
            }
        }
        Ok(baseline)
    }

    /// Records the findings of `code`, but for those whose kind is allowed.
    pub fn add(&mut self, code: &CheckedCode) {
        let mut findings =
            code.findings.iter().chain(&code.accepted).filter(|it| it.verdict != FindingVerdict::Allowed).peekable();
        if findings.peek().is_some() {
            let counts = self.counts.entry(Home::of(&code.place)).or_default();
            findings.for_each(|judged| *counts.entry(Identity::of(&judged.finding, code.target)).or_default() += 1);
        }
    }

    /// How many findings it has.
    pub fn len(&self) -> usize {
        self.counts.values().flat_map(BTreeMap::values).map(|&count| count as usize).sum()
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The text to store. It is sorted and has no address, so it changes only when the findings do.
    pub fn to_json(&self) -> String {
        let finding = |(identity, &count): (&Identity, &u32)| StoredFinding { identity: identity.clone(), count };
        let file = |(home, counts): (&Home, &BTreeMap<_, _>)| StoredFile {
            home: home.clone(),
            findings: counts.iter().map(finding).collect(),
        };
        let stored =
            Stored { format: FORMAT.to_owned(), version: VERSION, files: self.counts.iter().map(file).collect() };
        serde_json::to_string_pretty(&stored).expect("all keys are text") + "\n"
    }
}
