//! What the two file backends share: the path, the files beside it, and claims.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::Access;
use super::lock_file::LockFile;
use crate::{Digest, Error, Report, ReportKind, Result};

/// Links followed before giving up on a loop, as Linux does.
const MAX_LINKS: usize = 40;

/// A cache file, which may not exist yet.
#[derive(Debug)]
pub(super) struct StoreFile {
    /// The path as it was given.
    pub location: String,
    pub access: Access,
    path: PathBuf,
    claims: HashMap<Digest, LockFile>,
}

impl StoreFile {
    pub fn new(path: &Path, access: Access) -> Self {
        let location = path.display().to_string();
        let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        Self { location, access, path, claims: HashMap::new() }
    }

    /// The file behind any symbolic links: a write must not replace a link, and every name of a file must
    /// lead to the same locks.
    pub fn path(&self) -> PathBuf {
        let follow = |path: &PathBuf| Some(path.parent()?.join(path.read_link().ok()?));
        std::iter::successors(Some(self.path.clone()), follow).take(MAX_LINKS).last().expect("the first is given")
    }

    /// The path with `.suffix` added.
    pub fn beside(&self, suffix: impl std::fmt::Display) -> PathBuf {
        self.path().with_added_extension(suffix.to_string())
    }

    pub fn error(&self, action: &'static str) -> impl Fn(io::Error) -> Error + use<'_> {
        move |cause| Error::Io { location: self.location.clone(), action, cause }
    }

    /// Refuses a read-only handle, and makes the folder.
    pub fn prepare_to_write(&self) -> Result<()> {
        self.access.check_writable(&self.location)?;
        self.path().parent().map_or(Ok(()), fs::create_dir_all).map_err(self.error("create its folder"))
    }

    /// Has `copy` fill a new file beside this one, and makes that durable.
    pub fn keep_copy(&self, copy: impl FnOnce(&Path) -> io::Result<()>) -> Result<Report> {
        let path = (1..).map(|n| self.beside(format_args!("damaged-{n}"))).find(|path| !path.exists());
        let path = path.expect("a folder is finite");
        copy(&path)
            .and_then(|()| File::open(&path)?.sync_all())
            .and_then(|()| sync_folder_of(&path))
            .inspect_err(|_| drop(fs::remove_file(&path)))
            .map_err(self.error("keep a copy of the damaged file"))?;
        let detail = format_args!("kept the damaged file as {}", path.display());
        Ok(Report::new(ReportKind::Copied, &self.location, detail))
    }

    pub fn try_claim(&mut self, id: Digest) -> Result<bool> {
        self.prepare_to_write()?;
        let lock = LockFile::try_acquire(self.claim_path(id)).map_err(self.error("write in its folder"))?;
        Ok(lock.map(|lock| self.claims.insert(id, lock)).is_some())
    }

    pub fn is_claimed(&self, id: Digest) -> Result<bool> {
        Ok(!self.claims.contains_key(&id) && LockFile::is_held(&self.claim_path(id)).map_err(self.error("read"))?)
    }

    pub fn release(&mut self, id: Digest) {
        self.claims.remove(&id);
    }

    fn claim_path(&self, id: Digest) -> PathBuf {
        self.beside(format_args!("claim-{id}"))
    }
}

/// Makes a new or renamed file's name durable. Only Unix has, or needs, a call for that.
pub(super) fn sync_folder_of(path: &Path) -> io::Result<()> {
    match path.parent() {
        Some(folder) if cfg!(unix) => File::open(folder)?.sync_all(),
        _ => Ok(()),
    }
}
