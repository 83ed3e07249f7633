//! A stored result: the solution, and what is known about how it was found.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Device, Digest, Error, Key, Result, Solution};

/// A solution and its notes.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// What tuning chose.
    pub solution: Solution,
    /// What MIGraphX has no place for.
    pub notes: Notes,
}

/// An entry and where it is filed.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    /// The device that it is stored under.
    pub device: Device,
    /// The problem.
    pub key: Key,
    /// The result.
    pub entry: Entry,
}

/// How a solution was found. Notes are void once another program changes the solution.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Notes {
    /// How long the solution takes to run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time: Option<Time>,
    /// The version of what produced it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// The board that it was tuned on.
    #[serde(default, skip_serializing_if = "Provenance::is_empty")]
    pub provenance: Provenance,
    /// Entries that other versions produced for the same device and key; see [`Entry::versions`].
    #[serde(default, skip_serializing_if = "Vec::is_empty", with = "as_text")]
    other_versions: Vec<Entry>,
    /// Members that a later release added. They are passed on unread.
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

/// A solution's running time, and whether to trust it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Time {
    /// Timed on the device. Any measurement sorts before any estimate.
    #[serde(rename = "measured_ms", with = "milliseconds")]
    Measured(Duration),
    /// Predicted.
    #[serde(rename = "estimated_ms", with = "milliseconds")]
    Estimated(Duration),
}

/// Facts about a board that never affect a match.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Provenance {
    /// The shader clock.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub graphics_clock_mhz: Option<u64>,
    /// The memory clock.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory_clock_mhz: Option<u64>,
    /// The width of the memory bus.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory_bus_bits: Option<u64>,
    /// The size of the board's memory.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vram_bytes: Option<u64>,
    /// Registers that one block may use.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub regs_per_block: Option<u64>,
    /// Threads that one compute unit holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_threads_per_cu: Option<u64>,
}

impl Provenance {
    /// Whether nothing is known.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl Time {
    /// Stored times are exact to the nanosecond up to this, some 11 days. A longer one counts as this.
    pub const LONGEST: Duration = Duration::from_secs(1_000_000);

    /// The duration of `ms` milliseconds. Fails if that is negative or not finite.
    pub fn duration_of_ms(ms: f64) -> Result<Duration> {
        if !(0.0..f64::INFINITY).contains(&ms) {
            return Err(Error::Value(format!("{ms} is not a time in milliseconds")));
        }
        Ok(Duration::from_secs_f64(Self::LONGEST.as_secs_f64().min(ms / 1e3)))
    }

    /// The time in milliseconds, measured or not.
    pub fn ms(self) -> f64 {
        let (Self::Measured(time) | Self::Estimated(time)) = self;
        time.min(Self::LONGEST).as_nanos() as f64 / 1e6
    }
}

mod milliseconds {
    use super::{Deserialize, Duration, Time};

    pub fn serialize<S: serde::Serializer>(time: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(Time::Measured(*time).ms())
    }

    pub fn deserialize<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
        Time::duration_of_ms(f64::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

/// Entries inside notes are pairs of JSON texts, so that they add no nesting to a value that is at the limit.
mod as_text {
    use super::{Deserialize, Entry, Notes, Solution};

    pub fn serialize<S: serde::Serializer>(entries: &[Entry], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(entries.iter().map(|entry| (entry.solution.as_json(), entry.notes.to_json())))
    }

    pub fn deserialize<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<Entry>, D::Error> {
        let entry = |(solution, notes): (String, Option<String>)| {
            let notes = notes.map(|notes| Notes::parse(notes.as_bytes())).transpose()?.unwrap_or_default();
            Ok(Entry { solution: Solution::parse(solution.as_bytes())?, notes })
        };
        let entries = Vec::deserialize(deserializer)?.into_iter().map(entry);
        entries.collect::<crate::Result<_>>().map_err(serde::de::Error::custom)
    }
}

impl Notes {
    /// The name to store notes under. It covers the canonical texts of the device, the key and the
    /// solution, so the notes are not found once the solution differs.
    pub fn id<T: AsRef<[u8]>>(device: T, key: T, solution: T) -> Digest {
        Digest::of(&[device, key, solution])
    }

    /// The text to store, or `None` if there is nothing to say.
    pub fn to_json(&self) -> Option<String> {
        (*self != Self::default()).then(|| Solution::new(self).expect("notes were read as JSON").to_string())
    }

    /// Reads what [`Notes::to_json`] wrote, in this release or a later one.
    pub fn parse(json: &[u8]) -> Result<Self> {
        let unreadable = |error: &dyn std::fmt::Display| Error::Value(format!("unreadable notes: {error}"));
        let text = Solution::parse(json).map_err(|error| unreadable(&error))?;
        serde_json::from_str(text.as_json()).map_err(|error| unreadable(&error))
    }
}

impl Entry {
    /// An entry with no notes. Fails as [`Solution::new`] does.
    pub fn new(solution: &(impl Serialize + ?Sized)) -> Result<Self> {
        Solution::new(solution).map(Self::from)
    }

    /// Records a time that was measured on the device.
    pub fn measured(mut self, time: Duration) -> Self {
        self.notes.time = Some(Time::Measured(time.min(Time::LONGEST)));
        self
    }

    /// Records a time that was predicted.
    pub fn estimated(mut self, time: Duration) -> Self {
        self.notes.time = Some(Time::Estimated(time.min(Time::LONGEST)));
        self
    }

    /// Records the version of what produced the solution, in place of the cache's own.
    pub fn version(mut self, version: impl Into<String>) -> Self {
        self.notes.version = Some(version.into());
        self
    }

    /// Records the board.
    pub fn provenance(mut self, provenance: Provenance) -> Self {
        self.notes.provenance = provenance;
        self
    }

    /// Whether the entry has a measured time.
    pub fn is_measured(&self) -> bool {
        matches!(self.notes.time, Some(Time::Measured(_)))
    }

    /// Whether the entry has an estimated time.
    pub fn is_estimated(&self) -> bool {
        matches!(self.notes.time, Some(Time::Estimated(_)))
    }

    /// Whether the entry names a version, and that is not `current`.
    pub fn is_stale(&self, current: Option<&str>) -> bool {
        self.notes.version.as_deref().zip(current).is_some_and(|(own, current)| own != current)
    }

    /// The entries that this one stands for in a [`Backend`](crate::backend::Backend): itself, and then those of
    /// other versions that a merge has kept in its notes. A lookup takes the first that is not stale.
    pub fn versions(mut self) -> impl Iterator<Item = Entry> {
        let others = std::mem::take(&mut self.notes.other_versions);
        std::iter::once(self).chain(others)
    }

    /// The one entry to store for `versions`, if there are any.
    pub(crate) fn of_versions(versions: impl IntoIterator<Item = Entry>) -> Option<Self> {
        let mut versions = versions.into_iter();
        let mut first = versions.next()?;
        first.notes.other_versions.extend(versions);
        Some(first)
    }

    /// Those of [`Entry::versions`] that are not stale.
    pub(crate) fn current(self, version: Option<&str>) -> impl Iterator<Item = Entry> {
        self.versions().filter(move |entry| !entry.is_stale(version))
    }
}

impl From<Solution> for Entry {
    fn from(solution: Solution) -> Self {
        Self { solution, notes: Notes::default() }
    }
}

impl Record {
    /// A record for each of [`Entry::versions`].
    pub(crate) fn versions(self) -> impl Iterator<Item = Record> {
        let Self { device, key, entry } = self;
        let mut entries = entry.versions().peekable();
        let mut key = Some(key);
        std::iter::from_fn(move || {
            let entry = entries.next()?;
            let key = if entries.peek().is_some() { key.clone() } else { key.take() }?;
            Some(Self { device: device.clone(), key, entry })
        })
    }
}
