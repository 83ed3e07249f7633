//! Merging stores into one.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry as Slot;
use std::fmt;

use crate::backend::{Backend, transact};
use crate::{Contents, Device, Entry, Key, Record, Result, Solution};

/// What to do when one device and key has different solutions.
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

impl Merged {
    /// Whether the `later` entry takes the place of the `earlier`. Each comes with its location.
    fn replaces(
        &mut self,
        policy: OnConflict,
        at: &(Device, Key),
        earlier: (&Entry, &str),
        later: (&Entry, &str),
    ) -> bool {
        let (old, new) = (earlier.0, later.0);
        let faster = new.notes.time.is_some_and(|new| old.notes.time.is_none_or(|old| new < old));
        if old.solution == new.solution {
            self.duplicates += 1;
            let confirmed = policy == OnConflict::Last && new.notes.time.is_some() && !new.yields_to(old);
            return faster || confirmed || old.notes == Default::default();
        }
        let sides = [earlier, later].map(|(entry, location)| (entry.solution.clone(), location.to_owned()));
        self.conflicts.push(Conflict { device: at.0.clone(), key: at.1.clone(), sides });
        match policy {
            OnConflict::Error | OnConflict::First => false,
            OnConflict::Last => !(new.is_estimated() && old.is_measured()),
            OnConflict::Fastest => faster,
        }
    }

    fn may_write(&self, policy: OnConflict) -> bool {
        policy != OnConflict::Error || self.conflicts.is_empty()
    }
}

/// Adds `inputs` to `output` in one transaction. What `output` holds already counts as the earliest input.
/// Of equal solutions, the one with the best time on record keeps its notes.
pub fn merge(inputs: Vec<Contents>, output: &mut dyn Backend, policy: OnConflict) -> Result<Merged> {
    let mut merged = Merged::default();
    let locations: Vec<_> = inputs.iter().map(|input| input.location.clone()).collect();
    let mut winners = BTreeMap::new();
    for (input, location) in inputs.into_iter().zip(&locations) {
        for Record { device, key, entry } in input.records {
            match winners.entry((device, key)) {
                Slot::Vacant(slot) => drop(slot.insert((entry, location))),
                Slot::Occupied(mut slot) => {
                    if merged.replaces(policy, slot.key(), (&slot.get().0, slot.get().1), (&entry, location)) {
                        slot.insert((entry, location));
                    }
                }
            }
        }
    }
    merged.entries = winners.len();
    if merged.may_write(policy) {
        transact(output, |output| {
            for (at, (entry, location)) in &winners {
                let old = output.get(&at.0, &at.1)?;
                if old.is_none_or(|old| merged.replaces(policy, at, (&old, output.location()), (entry, location))) {
                    output.set(&at.0, &at.1, Some(entry))?;
                }
            }
            Ok(merged.may_write(policy))
        })?;
    }
    merged.written = merged.may_write(policy);
    Ok(merged)
}
