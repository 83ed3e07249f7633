//! Work on a whole store: reading it out, validating and pruning.

use crate::backend::{Backend, transact};
use crate::{Device, Entry, Error, Record, Report, Result};

/// All that could be read from a store or a file.
#[derive(Clone, Debug, Default)]
pub struct Contents {
    /// Where it came from.
    pub location: String,
    /// The entries, sorted by device and key. Those of one device and key are of different versions, and stand
    /// in the order in which a lookup tries them.
    pub records: Vec<Record>,
    /// What was skipped.
    pub reports: Vec<Report>,
}

impl Contents {
    /// Reads a store. Damage is reported, and what could be read is kept.
    pub fn read(backend: &mut dyn Backend) -> Result<Self> {
        let mut records = Vec::new();
        let scanned = backend.scan(&mut |record| records.extend(record.versions()));
        let reports = reports_after(backend, scanned)?;
        let mut contents = Self { location: backend.location().into(), records, reports };
        contents.sort();
        Ok(contents)
    }

    /// Files the entries that serve `device` under that very device, where MIGraphX finds them too. Of
    /// several for one key and version, the one that a lookup would give is kept.
    pub fn narrow_to(&mut self, device: &Device) {
        let wider = device.served_by();
        self.records.sort_by_key(|record| wider.iter().position(|it| *it == record.device));
        for record in self.records.iter_mut().filter(|record| wider.contains(&record.device)) {
            record.device = device.clone();
        }
        self.sort();
    }

    /// Sorts the records, and keeps the first of each device, key and version.
    pub(crate) fn sort(&mut self) {
        self.records.sort_by(|a, b| (&a.device, &a.key).cmp(&(&b.device, &b.key)));
        let mut versions = Vec::new();
        self.records.dedup_by(|later, kept| {
            if later.key != kept.key || later.device != kept.device {
                versions.clear();
                return false;
            }
            if versions.last() != Some(&kept.entry.notes.version) {
                versions.push(kept.entry.notes.version.clone());
            }
            versions.contains(&later.entry.notes.version)
        });
    }
}

/// The state of a store.
#[derive(Clone, Debug)]
pub struct Validation {
    /// How many entries can be read.
    pub entries: usize,
    /// Damage, repeated keys and nulls. It is empty for a store that is fit to ship.
    pub reports: Vec<Report>,
}

/// Reads every record of a store, and changes nothing.
pub fn validate(backend: &mut dyn Backend) -> Result<Validation> {
    let mut entries = 0;
    let checked =
        backend.scan(&mut |record| entries += record.entry.versions().count()).and_then(|()| backend.verify());
    Ok(Validation { entries, reports: reports_after(backend, checked)? })
}

/// Conditions on an entry, for [`prune`].
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// It is stored under exactly this device.
    pub device: Option<Device>,
    /// It is this operator's.
    pub name: Option<String>,
    /// Its time is an estimate.
    pub estimated: bool,
    /// It records a version other than this one.
    pub stale: Option<String>,
}

impl Filter {
    /// Whether `record` meets every condition that is set. With none set, nothing is picked.
    pub fn picks(&self, Record { device, key, entry }: &Record) -> bool {
        let conditions = [
            self.device.as_ref().map(|wanted| wanted == device),
            self.name.as_ref().map(|wanted| *wanted == key.name()),
            self.estimated.then(|| entry.is_estimated()),
            self.stale.as_deref().map(|current| entry.is_stale(Some(current))),
        ];
        conditions.contains(&Some(true)) && !conditions.contains(&Some(false))
    }
}

/// Removes the entries that `should_remove` picks, in one transaction, and counts them. Like every write, it also
/// drops nulls, void notes and, from a file of which it keeps a copy, damaged records.
pub fn prune(backend: &mut dyn Backend, mut should_remove: impl FnMut(&Record) -> bool) -> Result<usize> {
    let (mut changes, mut removed) = (Vec::new(), 0);
    transact(backend, |backend| {
        backend.scan(&mut |record| {
            let (mut picked, kept): (Vec<_>, Vec<_>) = record.versions().partition(&mut should_remove);
            removed += picked.len();
            let left = Entry::of_versions(kept.into_iter().map(|record| record.entry));
            changes.extend(picked.pop().map(|record| (record.device, record.key, left)));
        })?;
        changes.iter().try_for_each(|(device, key, left)| backend.set(device, key, left.as_ref()))?;
        Ok(true)
    })?;
    Ok(removed)
}

fn reports_after(backend: &mut dyn Backend, read: Result<()>) -> Result<Vec<Report>> {
    let mut reports = backend.take_reports();
    match read {
        Err(damage @ Error::Damaged { .. }) => reports.push(damage.into()),
        read => read?,
    }
    Ok(reports)
}
