//! MIGraphX's JSON files.
//!
//! A writer takes a lock beside the file, reads the file again if it has changed, writes a new one and
//! renames it into place. Readers therefore need no lock, and a kill leaves the old file or the new.

mod read;
mod snapshot;
mod write;

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use super::lock_file::LockFile;
use super::store_file::{Stamp, StoreFile};
use super::{Access, Backend};
use crate::{Device, Digest, Entry, Error, Key, Notes, Record, Report, Result, Solution};
use snapshot::{Slot, Snapshot};
use write::Changes;

/// A file is held in memory whole, so a larger one is neither read nor written.
const MAX_BYTES: u64 = 4 << 30;

/// A JSON file of any of MIGraphX's three generations. It is read and written whole. A new file is
/// device-keyed; a flat one stays flat, and refuses what that layout cannot hold.
#[derive(Debug)]
pub struct JsonFile {
    file: StoreFile,
    snapshot: Snapshot,
    /// The file that the snapshot came from. While it is open no other file can get its inode.
    source: Option<(File, Stamp)>,
    /// The first thing that a rewrite would drop, and that a person might want back.
    damage: Option<Report>,
    may_change_layout: bool,
    lock: Option<LockFile>,
    changes: Changes,
    reports: Vec<Report>,
}

impl JsonFile {
    /// A handle on the file at `path`. Nothing is read yet.
    pub fn new(path: &Path, access: Access) -> Self {
        Self {
            file: StoreFile::new(path, access),
            snapshot: Snapshot::default(),
            source: None,
            damage: None,
            may_change_layout: false,
            lock: None,
            changes: Changes::new(),
            reports: Vec::new(),
        }
    }

    /// Reads the file unless the snapshot is known to be current.
    fn refresh(&mut self) -> Result<()> {
        if self.lock.is_some() || self.source.as_ref().is_some_and(|(_, stamp)| self.file.is_unchanged(stamp)) {
            return Ok(());
        }
        self.load()
    }

    fn entry(&self, device: &Device, slot: &Slot, reports: &mut Vec<Report>) -> Entry {
        let notes = self.snapshot.notes(device, slot).map(Notes::parse).transpose().unwrap_or_else(|error| {
            reports.push(Report::damaged_record(&self.file.location, error));
            None
        });
        Entry { solution: Solution::from_canonical(self.snapshot.solution(slot)), notes: notes.unwrap_or_default() }
    }

    /// Refuses a file that may be another program's.
    fn check_is_cache(&self) -> Result<()> {
        match &self.damage {
            Some(damage) if self.snapshot.is_empty() => Err(Error::no_entry(&self.file.location, damage)),
            _ => Ok(()),
        }
    }

    fn stays_flat(&self) -> bool {
        self.snapshot.has_flat_entries && !self.may_change_layout
    }

    fn flat_refusal(&self) -> Error {
        let location = self.file.location.clone();
        let message = format!(
            "not written: this is MIGraphX's flat layout, which holds no device and no notes, and the MIGraphX that \
             wrote it reads no other. Name another file, or change the layout with \
             `gpu-passes cache convert {location} -o {location}`"
        );
        Error::Backend { location, message }
    }
}

fn check_size(size: u64) -> io::Result<()> {
    let advice = "a JSON cache may have 4 GiB at most; SQLite has no such limit";
    if size > MAX_BYTES { Err(io::Error::new(io::ErrorKind::FileTooLarge, advice)) } else { Ok(()) }
}

impl Backend for JsonFile {
    fn location(&self) -> &str {
        &self.file.location
    }

    fn load(&mut self) -> Result<()> {
        (self.snapshot, self.source, self.damage) = (Snapshot::default(), None, None);
        let read = self.file.read(|file, size| {
            check_size(size).map_err(self.file.error("read"))?;
            read::read(&self.file.location, file, size)
        })?;
        let Some(((snapshot, reports), file, stamp)) = read else { return Ok(()) };
        self.damage = reports.iter().find(|report| report.calls_for_copy() && !snapshot.is_blank).cloned();
        (self.snapshot, self.source) = (snapshot, Some((file, stamp)));
        self.reports.extend(reports);
        Ok(())
    }

    fn get(&mut self, device: &Device, key: &Key) -> Result<Option<Entry>> {
        if let Some(changed) = self.changes.get(device).and_then(|changes| changes.get(key)) {
            return Ok(changed.clone());
        }
        self.refresh()?;
        let mut reports = Vec::new();
        let entry = self.snapshot.find(device, key).map(|slot| self.entry(device, slot, &mut reports));
        self.reports.extend(reports);
        Ok(entry)
    }

    fn devices(&mut self) -> Result<Vec<Device>> {
        self.refresh()?;
        Ok(self.snapshot.buckets.keys().cloned().collect())
    }

    fn scan(&mut self, visit: &mut dyn FnMut(Record)) -> Result<()> {
        self.refresh()?;
        let mut reports = Vec::new();
        for (device, bucket) in &self.snapshot.buckets {
            for slot in &bucket.slots {
                let key = Key::from_canonical(self.snapshot.key(slot));
                visit(Record { device: device.clone(), key, entry: self.entry(device, slot, &mut reports) });
            }
        }
        self.reports.extend(reports);
        Ok(())
    }

    fn begin(&mut self) -> Result<()> {
        let lock = self.file.lock_for_writing()?;
        self.refresh()?;
        self.check_is_cache()?;
        self.lock = Some(lock);
        Ok(())
    }

    fn set(&mut self, device: &Device, key: &Key, entry: Option<&Entry>) -> Result<()> {
        self.changes.entry(device.clone()).or_default().insert(key.clone(), entry.cloned());
        Ok(())
    }

    fn commit(&mut self) -> Result<()> {
        if self.stays_flat() && !write::fits_flat(&self.snapshot, &self.changes) {
            return Err(self.flat_refusal());
        }
        if self.damage.is_some() {
            self.reports.push(self.file.keep_text_copy()?);
            self.damage = None;
        }
        let write = if self.stays_flat() { write::flat } else { write::device_keyed };
        let replaced = self.file.replace(|out| {
            write(out, &self.snapshot, &self.changes)?;
            out.flush()?;
            check_size(out.get_ref().metadata()?.len())
        });
        replaced.map_err(self.file.error("write"))?;
        self.source = None;
        self.rollback();
        Ok(())
    }

    fn rollback(&mut self) {
        self.changes.clear();
        self.lock = None;
    }

    fn try_claim(&mut self, id: Digest) -> Result<bool> {
        // The claimant is about to tune, and should not learn only afterwards that the result has no place.
        self.refresh()?;
        self.check_is_cache()?;
        if self.stays_flat() { Err(self.flat_refusal()) } else { self.file.try_claim(id) }
    }

    fn is_claimed(&mut self, id: Digest) -> Result<bool> {
        self.file.is_claimed(id)
    }

    fn release(&mut self, id: Digest) {
        self.file.release(id);
    }

    fn allow_new_layout(&mut self) {
        self.may_change_layout = true;
    }

    fn take_reports(&mut self) -> Vec<Report> {
        std::mem::take(&mut self.reports)
    }
}
