//! What replacing a file safely takes: temporary files that a signal can remove, links, and owners.
//!
//! The file backends are built on this, and so are the outputs of the `gpu-passes` command.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Links followed before giving up on a loop, as Linux does.
const MAX_LINKS: usize = 40;

/// The path of each live [`Temporary`], in the order of their making.
static TEMPORARIES: Mutex<BTreeMap<u64, PathBuf>> = Mutex::new(BTreeMap::new());

fn temporaries() -> MutexGuard<'static, BTreeMap<u64, PathBuf>> {
    TEMPORARIES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A file or a folder that is removed when this is dropped, or by [`remove_temporaries_before_exit`].
#[derive(Debug)]
pub struct Temporary {
    /// `None` once the file has been given its final name.
    id: Option<u64>,
    path: PathBuf,
}

impl Temporary {
    /// Takes charge of the path that `make` creates. `make` must not block, nor drop a `Temporary`.
    pub fn new<T>(make: impl FnOnce() -> io::Result<(T, PathBuf)>) -> io::Result<(T, Self)> {
        let mut live = temporaries();
        let (made, path) = make()?;
        let id = live.last_key_value().map_or(0, |(last, _)| last + 1);
        live.insert(id, path.clone());
        Ok((made, Self { id: Some(id), path }))
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Has `settle` rename or use up the file, with no removal in between. After an error the file is removed.
    pub fn settle(mut self, settle: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
        let mut live = temporaries();
        let settled = settle(&self.path);
        if let Some(id) = self.id.take_if(|_| settled.is_ok()) {
            live.remove(&id);
        }
        drop(live);
        settled
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        if let Some(id) = self.id {
            let mut live = temporaries();
            live.remove(&id).as_deref().into_iter().for_each(remove);
        }
    }
}

fn remove(path: &Path) {
    // Nothing can be done about a file that stays, and it does no harm.
    let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
}

/// Removes every temporary file of this process, the locks and drafts of its caches included.
///
/// Call it when a signal is about to end the process. From then on, any thread that would make, rename or
/// remove a temporary file blocks for good, so no write goes on without its lock.
pub fn remove_temporaries_before_exit() {
    let live = temporaries();
    live.values().rev().for_each(|path| remove(path));
    std::mem::forget(live);
}

/// `path`, and then each name that it leads to as a symbolic link. The last need not exist.
pub fn link_chain(path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let follow = |path: &PathBuf| Some(path.parent()?.join(path.read_link().ok()?));
    std::iter::successors(Some(path.to_owned()), follow).take(MAX_LINKS)
}

/// Gives `new` the owner, group and mode of the file that `old` describes.
///
/// The answer is false if the system does not let this user give the file away. Renaming `new` over the old file
/// would then take that from its owner, so the caller uses [`overwrite`].
pub fn copy_owner_and_mode(new: &File, old: &Metadata) -> io::Result<bool> {
    #[cfg(unix)]
    let has_owner = {
        use std::os::unix::fs::{MetadataExt, fchown};
        let now = new.metadata()?;
        let has_group = now.gid() == old.gid() || fchown(new, None, Some(old.gid())).is_ok();
        has_group && (now.uid() == old.uid() || fchown(new, Some(old.uid()), None).is_ok())
    };
    #[cfg(not(unix))]
    let has_owner = true;
    new.set_permissions(old.permissions())?;
    Ok(has_owner)
}

/// Makes the contents of `file`, which is open for writing, those of the file at `source`.
pub fn overwrite(mut file: &File, source: &Path) -> io::Result<()> {
    file.rewind()?;
    let length = io::copy(&mut File::open(source)?, &mut file)?;
    file.set_len(length)
}
