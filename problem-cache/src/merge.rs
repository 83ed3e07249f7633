//! Merging stores into one.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry as Slot;
use std::fmt;

use crate::backend::{Backend, transact};
use crate::{Contents, Device, Entry, Key, Record, Result, Solution};

/// What to do when one device, key and version has different solutions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OnConflict {
    /// Write nothing.
    #[default]
    Error,
    /// Keep the earliest.
    First,
    /// Keep the latest; but an estimate does not replace a measurement.
    Last,
    /// Keep the shortest measured time, else the shortest estimate, else the earliest.
    Fastest,
}

/// Two solutions for one device and key.
#[derive(Clone, Debug, PartialEq)]
pub struct Conflict {
    /// The device.
    pub device: Device,
    /// The problem.
    pub key: Key,
    /// The earlier solution and its location, then the later.
    pub sides: [(Solution, String); 2],
}

impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [(earlier, here), (later, there)] = &self.sides;
        write!(f, "{} {}: {here} has {earlier}, {there} has {later}", self.device, self.key.as_json())
    }
}

/// What [`merge`] did.
#[derive(Clone, Debug, Default)]
pub struct Merged {
    /// Whether the output was written: always, but for conflicts under [`OnConflict::Error`].
    pub written: bool,
    /// How many distinct entries the inputs had.
    pub entries: usize,
    /// How often a solution came again.
    pub duplicates: usize,
    /// Each time that another solution came.
    pub conflicts: Vec<Conflict>,
}

/// An entry, and the location that it came from.
type Sourced<'a> = (Entry, &'a str);

struct Merger {
    policy: OnConflict,
    merged: Merged,
}

impl Merger {
    /// Adds `later` to the entries of one device and key, which are of different versions.
    fn add<'a>(&mut self, at: &(Device, Key), versions: &mut Vec<Sourced<'a>>, later: Sourced<'a>) {
        if let Some(earlier) = versions.iter_mut().find(|(entry, _)| entry.notes.version == later.0.notes.version) {
            if self.prefers_later(at, earlier, &later) {
                *earlier = later;
            }
            return;
        }
        let goes_first = versions.first().is_some_and(|first| match (&first.0.notes.version, &later.0.notes.version) {
            _ if first.1 == later.1 => false,
            (Some(earlier), Some(later)) => numbers(later).gt(numbers(earlier)),
            // An entry with no version serves every caller, so the two compete for those of the other's version.
            _ => self.prefers_later(at, first, &later),
        });
        versions.insert(if goes_first { 0 } else { versions.len() }, later);
    }

    /// Settles two entries that serve the same caller, and counts them as a duplicate or a conflict.
    fn prefers_later(&mut self, at: &(Device, Key), earlier: &Sourced<'_>, later: &Sourced<'_>) -> bool {
        let (old, new) = (&earlier.0, &later.0);
        let faster = match (old.notes.time, new.notes.time) {
            (Some(old_time), Some(new_time)) if old.notes.version == new.notes.version => new_time < old_time,
            (Some(_), Some(_)) => new.is_measured() && !old.is_measured(),
            (old_time, new_time) => old_time.is_none() && new_time.is_some(),
        };
        let latest_counts = self.policy == OnConflict::Last && !(new.is_estimated() && old.is_measured());
        if old.solution == new.solution {
            self.merged.duplicates += 1;
            return faster || (latest_counts && new.notes.time.is_some()) || old.notes == Default::default();
        }
        let sides = [earlier, later].map(|(entry, location)| (entry.solution.clone(), (*location).to_owned()));
        self.merged.conflicts.push(Conflict { device: at.0.clone(), key: at.1.clone(), sides });
        latest_counts || (self.policy == OnConflict::Fastest && faster)
    }

    fn may_write(&self) -> bool {
        self.policy != OnConflict::Error || self.merged.conflicts.is_empty()
    }
}

/// The runs of digits in a version, in a form that compares as numbers do.
fn numbers(version: &str) -> impl Iterator<Item = (usize, &str)> {
    let runs = version.split(|letter: char| !letter.is_ascii_digit()).filter(|run| !run.is_empty());
    runs.map(|run| run.trim_start_matches('0')).map(|run| (run.len(), run))
}

/// Adds `inputs` to `output` in one transaction. What `output` holds already counts as the earliest input.
/// Of equal solutions, the one with the best time on record keeps its notes.
///
/// Nothing says which version is current, so entries of different versions are all kept, and their times are never
/// compared. A caller that names no version, as MIGraphX does, gets that of the version with the highest numbers.
pub fn merge(inputs: Vec<Contents>, output: &mut dyn Backend, policy: OnConflict) -> Result<Merged> {
    let mut merger = Merger { policy, merged: Merged::default() };
    let locations: Vec<_> = inputs.iter().map(|input| input.location.clone()).collect();
    let mut winners = BTreeMap::new();
    for (input, location) in inputs.into_iter().zip(&locations) {
        for Record { device, key, entry } in input.records.into_iter().flat_map(Record::versions) {
            match winners.entry((device, key)) {
                Slot::Vacant(slot) => drop(slot.insert(vec![(entry, location.as_str())])),
                Slot::Occupied(mut slot) => merger.add(&slot.key().clone(), slot.get_mut(), (entry, location)),
            }
        }
    }
    merger.merged.entries = winners.values().map(Vec::len).sum();
    let own = output.location().to_owned();
    if merger.may_write() {
        transact(output, |output| {
            for (at, mut versions) in winners {
                let old = output.get(&at.0, &at.1)?;
                if let Some(old) = old.clone() {
                    let stored = old.versions().map(|entry| (entry, own.as_str())).collect();
                    for later in std::mem::replace(&mut versions, stored) {
                        merger.add(&at, &mut versions, later);
                    }
                }
                let new = Entry::of_versions(versions.into_iter().map(|(entry, _)| entry));
                if new != old {
                    output.set(&at.0, &at.1, new.as_ref())?;
                }
            }
            Ok(merger.may_write())
        })?;
    }
    Ok(Merged { written: merger.may_write(), ..merger.merged })
}

/// As [`merge`] for one input; but this alone may rewrite a flat JSON `output` in the device-keyed layout, which
/// the releases of MIGraphX that write flat files cannot read.
pub fn convert(input: Contents, output: &mut dyn Backend, policy: OnConflict) -> Result<Merged> {
    output.allow_new_layout();
    merge(vec![input], output, policy)
}
