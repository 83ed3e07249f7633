//! MIGraphX's JSON files.
//!
//! A writer takes a lock beside the file, reads the file again if it has changed, writes a new one and
//! renames it into place. Readers therefore need no lock, and a kill leaves the old file or the new.

mod read;
mod snapshot;
mod write;

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter};
use std::path::Path;
use std::time::SystemTime;

use super::lock_file::LockFile;
use super::store_file::{StoreFile, sync_folder_of};
use super::{Access, Backend};
use crate::{Device, Digest, Entry, Key, Notes, Record, Report, Result, Solution};
use snapshot::{Slot, Snapshot};

/// The member of a device's object that holds what we add, quoted.
const EXTENSION: &str = "\"gpu_passes\"";

/// A file is held in memory whole, so a larger one is neither read nor written.
const MAX_BYTES: u64 = 4 << 30;

/// An open transaction: `None` removes.
type Changes = BTreeMap<Device, BTreeMap<Key, Option<Entry>>>;

/// A JSON file of any of MIGraphX's three generations. It is read whole, and written whole in the
/// device-keyed generation.
#[derive(Debug)]
pub struct JsonFile {
    file: StoreFile,
    snapshot: Snapshot,
    /// The file that the snapshot came from. While it is open no other file can get its inode.
    source: Option<(File, Stamp)>,
    needs_copy: bool,
    lock: Option<LockFile>,
    changes: Changes,
    reports: Vec<Report>,
}

/// Tells one state of a file from the next.
#[derive(Debug, PartialEq, Eq)]
struct Stamp {
    inode: u64,
    len: u64,
    modified: Option<SystemTime>,
}

impl From<Metadata> for Stamp {
    fn from(metadata: Metadata) -> Self {
        #[cfg(unix)]
        let inode = std::os::unix::fs::MetadataExt::ino(&metadata);
        #[cfg(not(unix))]
        let inode = 0;
        Self { inode, len: metadata.len(), modified: metadata.modified().ok() }
    }
}

impl JsonFile {
    /// A handle on the file at `path`. Nothing is read yet.
    pub fn new(path: &Path, access: Access) -> Self {
        Self {
            file: StoreFile::new(path, access),
            snapshot: Snapshot::default(),
            source: None,
            needs_copy: false,
            lock: None,
            changes: Changes::new(),
            reports: Vec::new(),
        }
    }

    /// Reads the file unless the snapshot is known to be current.
    fn refresh(&mut self) -> Result<()> {
        let unchanged = |stamp: &Stamp| self.file.path().metadata().is_ok_and(|now| Stamp::from(now) == *stamp);
        if self.lock.is_some() || self.source.as_ref().is_some_and(|(_, stamp)| unchanged(stamp)) {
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

    fn replace_file(&self, temporary: &Path) -> io::Result<()> {
        let path = self.file.path();
        // A killed writer may have left one, perhaps as another user.
        let _ = fs::remove_file(temporary);
        let new = File::create_new(temporary)?;
        if let Some((old, _)) = &self.source {
            // A rename would get past the file's own protection.
            File::options().append(true).open(&path)?;
            new.set_permissions(old.metadata()?.permissions())?;
        }
        let mut out = BufWriter::with_capacity(1 << 16, new);
        write::write(&mut out, &self.snapshot, &self.changes)?;
        let new = out.into_inner()?;
        check_size(&new.metadata()?)?;
        new.sync_all()?;
        fs::rename(temporary, &path)?;
        sync_folder_of(&path)
    }
}

fn check_size(metadata: &Metadata) -> io::Result<()> {
    let advice = "a JSON cache may have 4 GiB at most; SQLite has no such limit";
    if metadata.len() > MAX_BYTES { Err(io::Error::new(io::ErrorKind::FileTooLarge, advice)) } else { Ok(()) }
}

impl Backend for JsonFile {
    fn location(&self) -> &str {
        &self.file.location
    }

    fn load(&mut self) -> Result<()> {
        (self.snapshot, self.source, self.needs_copy) = (Snapshot::default(), None, false);
        let mut file = match File::open(self.file.path()) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            opened => opened.map_err(self.file.error("read"))?,
        };
        let metadata = file.metadata().map_err(self.file.error("read"))?;
        if !metadata.is_file() {
            return Err(self.file.error("read")(io::Error::other("not a regular file")));
        }
        check_size(&metadata).map_err(self.file.error("read"))?;
        let (snapshot, reports) = read::read(&self.file.location, &mut file, metadata.len())?;
        self.needs_copy = metadata.len() > 0 && reports.iter().any(Report::calls_for_copy);
        (self.snapshot, self.source) = (snapshot, Some((file, metadata.into())));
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
        self.file.prepare_to_write()?;
        let lock = LockFile::acquire(self.file.beside("write-lock")).map_err(self.file.error("write in its folder"))?;
        self.refresh()?;
        self.lock = Some(lock);
        Ok(())
    }

    fn set(&mut self, device: &Device, key: &Key, entry: Option<&Entry>) -> Result<()> {
        self.changes.entry(device.clone()).or_default().insert(key.clone(), entry.cloned());
        Ok(())
    }

    fn commit(&mut self) -> Result<()> {
        if self.needs_copy {
            self.reports.push(self.file.keep_copy(|copy| fs::copy(self.file.path(), copy).map(drop))?);
            self.needs_copy = false;
        }
        let temporary = self.file.beside("write-new");
        self.replace_file(&temporary)
            .inspect_err(|_| drop(fs::remove_file(&temporary)))
            .map_err(self.file.error("write"))?;
        self.source = None;
        self.rollback();
        Ok(())
    }

    fn rollback(&mut self) {
        self.changes.clear();
        self.lock = None;
    }

    fn try_claim(&mut self, id: Digest) -> Result<bool> {
        self.file.try_claim(id)
    }

    fn is_claimed(&mut self, id: Digest) -> Result<bool> {
        self.file.is_claimed(id)
    }

    fn release(&mut self, id: Digest) {
        self.file.release(id);
    }

    fn take_reports(&mut self) -> Vec<Report> {
        std::mem::take(&mut self.reports)
    }
}
