//! What the stores that are files share: the path, the files beside it, rewriting, and claims.

use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::Access;
use super::lock_file::LockFile;
use crate::file_system::{Temporary, copy_owner_and_mode, link_chain, overwrite};
use crate::{Digest, Error, Report, ReportKind, Result};

/// The suffix of a finished draft that is being copied over the file.
const WHOLE: &str = "write-whole";

/// How often a file is read before giving up on finding it at rest.
const MAX_READS: usize = 1000;

/// A cache file, which may not exist yet.
#[derive(Debug)]
pub(crate) struct StoreFile {
    /// The path as it was given.
    pub location: String,
    pub access: Access,
    path: PathBuf,
    claims: HashMap<Digest, LockFile>,
}

/// Tells one state of a file from the next.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Stamp {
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

impl StoreFile {
    pub fn new(path: &Path, access: Access) -> Self {
        let location = path.display().to_string();
        let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        Self { location, access, path, claims: HashMap::new() }
    }

    /// The file behind any symbolic links: a write must not replace a link, and every name of a file must
    /// lead to the same locks.
    pub fn path(&self) -> PathBuf {
        link_chain(&self.path).last().expect("the first is given")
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

    /// Waits for the lock that every writer takes.
    pub fn lock_for_writing(&self) -> Result<LockFile> {
        self.prepare_to_write()?;
        LockFile::acquire(self.beside("write-lock")).map_err(self.error("write in its folder"))
    }

    /// Where the latest contents are: in the file, unless an overwrite in place has not reached its end.
    fn current_path(&self) -> PathBuf {
        Some(self.beside(WHOLE)).filter(|whole| whole.exists()).unwrap_or_else(|| self.path())
    }

    /// What `read` makes of the latest contents, with the file that held them and its stamp; `None` if there is no
    /// file. It reads again if the file was overwritten meanwhile.
    pub fn read<T>(&self, mut read: impl FnMut(&mut File, u64) -> Result<T>) -> Result<Option<(T, File, Stamp)>> {
        let unreadable = self.error("read");
        for _ in 0..MAX_READS {
            let path = self.current_path();
            // Opening a named pipe would block.
            if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
                return Err(unreadable(io::Error::other("not a regular file")));
            }
            let mut file = match File::open(&path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound && path == self.path() => return Ok(None),
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                opened => opened.map_err(&unreadable)?,
            };
            let stamp = Stamp::from(file.metadata().map_err(&unreadable)?);
            if self.current_path() != path {
                continue;
            }
            let result = read(&mut file, stamp.len);
            if self.current_path() == path && Stamp::from(file.metadata().map_err(&unreadable)?) == stamp {
                return Ok(Some((result?, file, stamp)));
            }
        }
        Err(unreadable(io::Error::other("it keeps changing while it is read")))
    }

    /// Whether the latest contents are still those that were read with `stamp`.
    pub fn is_unchanged(&self, stamp: &Stamp) -> bool {
        self.current_path().metadata().is_ok_and(|now| Stamp::from(now) == *stamp)
    }

    /// Under the writers' lock: replaces the contents with what `fill` writes, wholly or not at all.
    ///
    /// A draft is renamed over the file. A user who cannot give the draft to the file's owner overwrites the file
    /// in place, and readers take the draft for as long as that is unfinished.
    pub fn replace(&self, fill: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>) -> io::Result<()> {
        let (path, draft, whole) = (self.path(), self.beside("write-new"), self.beside(WHOLE));
        // A killed writer may have left one, perhaps as another user.
        let _ = fs::remove_file(&draft);
        let (new, draft) = Temporary::new(|| Ok((File::create_new(&draft)?, draft)))?;
        // Opening the file for writing asks for the permission that a rename would get past.
        let old = path.exists().then(|| File::options().write(true).open(&path)).transpose()?;
        let has_owner = old.as_ref().map_or(Ok(true), |old| copy_owner_and_mode(&new, &old.metadata()?))?;
        let mut out = BufWriter::with_capacity(1 << 16, new);
        fill(&mut out)?;
        out.into_inner()?.sync_all()?;
        match old.filter(|_| !has_owner || whole.exists()) {
            None => draft.settle(|draft| fs::rename(draft, &path))?,
            Some(old) => draft.settle(|draft| {
                fs::rename(draft, &whole)?;
                sync_folder_of(&path)?;
                overwrite_noticeably(&old, &whole)?;
                fs::remove_file(&whole)
            })?,
        }
        sync_folder_of(&path)
    }

    /// Keeps a copy of a text file that is about to lose what could not be read.
    pub fn keep_text_copy(&self) -> Result<Report> {
        self.keep_copy(|copy| overwrite(&File::options().write(true).open(copy)?, &self.current_path()))
    }

    /// Has `copy` fill an empty file beside this one, which has the same owner and mode, and makes that durable.
    pub fn keep_copy(&self, copy: impl FnOnce(&Path) -> io::Result<()>) -> Result<Report> {
        let path = (1..).map(|n| self.beside(format_args!("damaged-{n}"))).find(|it| it.symlink_metadata().is_err());
        let path = path.expect("a folder is finite");
        let keep = || {
            let (file, draft) = Temporary::new(|| Ok((File::create_new(&path)?, path.clone())))?;
            copy_owner_and_mode(&file, &self.path().metadata()?)?;
            copy(&path)?;
            file.sync_all()?;
            draft.settle(sync_folder_of)
        };
        keep().map_err(self.error("keep a copy of the damaged file"))?;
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

/// Readers tell that a file has changed by its length and its time, and the system's clock for files is coarse.
fn overwrite_noticeably(file: &File, source: &Path) -> io::Result<()> {
    let before = file.metadata()?.modified()?;
    for pause in [0, 10, 100, 1000, 1000] {
        std::thread::sleep(Duration::from_millis(pause));
        overwrite(file, source)?;
        if file.metadata()?.modified()? != before {
            break;
        }
    }
    file.sync_all()
}

/// Makes a new or renamed file's name durable. Only Unix has, or needs, a call for that.
fn sync_folder_of(path: &Path) -> io::Result<()> {
    match path.parent() {
        Some(folder) if cfg!(unix) => File::open(folder)?.sync_all(),
        _ => Ok(()),
    }
}
