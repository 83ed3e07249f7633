//! A lock that the system frees when its process dies, and that leaves no file behind.
//!
//! The holder removes the file before it unlocks. So whoever gets the lock checks that the path still
//! names the file that it locked, and otherwise starts again.

use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use same_file::Handle;

use crate::file_system::Temporary;

/// An exclusive lock, held until it is dropped.
#[derive(Debug)]
pub(crate) struct LockFile {
    name: Option<Temporary>,
    handle: Handle,
}

impl LockFile {
    /// Waits for the lock.
    pub fn acquire(path: PathBuf) -> io::Result<Self> {
        let lock = Self::take(path, |file| file.lock().map(|()| true))?;
        Ok(lock.expect("a blocking lock is always granted"))
    }

    /// The lock, unless someone holds it.
    pub fn try_acquire(path: PathBuf) -> io::Result<Option<Self>> {
        Self::take(path, |file| granted(file.try_lock()))
    }

    /// Whether someone holds the lock. Creates nothing.
    pub fn is_held(path: &Path) -> io::Result<bool> {
        match File::open(path) {
            Ok(file) => granted(file.try_lock_shared()).map(|free| !free),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            Err(error) => Err(error),
        }
    }

    fn take(path: PathBuf, lock: impl Fn(&File) -> io::Result<bool>) -> io::Result<Option<Self>> {
        loop {
            // Another user's lock file may only be readable, which is enough to lock it.
            let file = File::options().append(true).create(true).open(&path);
            let file = file.or_else(|error| File::open(&path).map_err(|_| error))?;
            if !lock(&file)? {
                return Ok(None);
            }
            let handle = Handle::from_file(file)?;
            match Handle::from_path(&path) {
                Ok(named) if named == handle => {
                    let ((), name) = Temporary::new(|| Ok(((), path)))?;
                    return Ok(Some(Self { name: Some(name), handle }));
                }
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                _ => {}
            }
        }
    }
}

fn granted(attempt: Result<(), TryLockError>) -> io::Result<bool> {
    match attempt {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

impl Drop for LockFile {
    fn drop(&mut self) {
        self.name = None;
        // Closing alone would not unlock while a forked child shares it.
        let _ = self.handle.as_file().unlock();
    }
}
