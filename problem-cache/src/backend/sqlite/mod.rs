//! MIGraphX's SQLite files.
//!
//! The file keeps SQLite's rollback journal, as MIGraphX leaves it: with a write-ahead log it could not be
//! read from a read-only folder, nor be shipped by copying one file. This process never opens the file
//! except through SQLite, because closing any descriptor of it would drop SQLite's locks.

mod session;

use std::io;
use std::path::Path;

use rusqlite::{ErrorCode, OpenFlags, ffi};

use super::store_file::StoreFile;
use super::{Access, Backend};
use crate::{Device, Digest, Entry, Error, Key, Record, Report, Result};
use session::{Failure, Session};

const LEFT_ALONE: &str = "; it is left as it is: move it away to start anew";

/// An SQLite file with MIGraphX's `solutions` table. Lookups use its index, so neither their time nor
/// their memory follows the file's size.
#[derive(Debug)]
pub struct SqliteFile {
    file: StoreFile,
    session: Option<Session>,
    writing: bool,
    reports: Vec<Report>,
}

impl SqliteFile {
    /// A handle on the file at `path`. Nothing is read yet.
    pub fn new(path: &Path, access: Access) -> Self {
        Self { file: StoreFile::new(path, access), session: None, writing: false, reports: Vec::new() }
    }

    fn connect(&self, flags: OpenFlags) -> Result<Session, Failure> {
        Session::open(&self.file.location, &self.file.path(), flags)
    }

    /// Closing rolls back whatever is open.
    fn disconnect(&mut self) {
        self.writing = false;
        self.reports.extend(self.session.take().into_iter().flat_map(|session| session.reports));
    }

    /// Runs `query` on one state of the file. A file that does not exist gives the default.
    fn read<T: Default>(&mut self, query: impl FnOnce(&mut Session) -> Result<T, Failure>) -> Result<T> {
        if self.writing {
            return self.write(query);
        }
        if self.session.is_none() && !self.file.path().try_exists().map_err(self.file.error("read"))? {
            return Ok(T::default());
        }
        let answer = self.start_reading().and_then(|mut session| {
            let answer = query(&mut session);
            self.reports.append(&mut session.reports);
            let answer = answer?;
            session.execute("COMMIT", [])?;
            self.session = Some(session);
            Ok(answer)
        });
        answer.map_err(|failure| self.explain(failure, "read"))
    }

    fn start_reading(&mut self) -> Result<Session, Failure> {
        let start = |mut session: Session| {
            session.execute("BEGIN", [])?;
            session.inspect().map(|()| session)
        };
        let session = self.session.take().map_or_else(|| self.connect(OpenFlags::SQLITE_OPEN_READ_ONLY), Ok)?;
        match start(session) {
            // A writer was killed. Only a writable connection can put back the bytes of its last commit.
            Err(Failure::Sqlite(error))
                if error.sqlite_extended_error_code() == Some(ffi::SQLITE_READONLY_ROLLBACK) =>
            {
                start(self.connect(OpenFlags::SQLITE_OPEN_READ_WRITE)?)
            }
            started => started,
        }
    }

    /// Runs `step` in the open transaction.
    fn write<T>(&mut self, step: impl FnOnce(&mut Session) -> Result<T, Failure>) -> Result<T> {
        let session = self.session.as_mut().filter(|_| self.writing).expect("a transaction is open");
        step(session).map_err(|failure| self.explain(failure, "write"))
    }

    /// Refuses a file that may be another program's. It only reads: even a connection that writes nothing would
    /// move that program's write-ahead log into the file.
    fn check_is_cache(&mut self) -> Result<()> {
        // SQLite takes a file of one byte for an empty database.
        if self.file.path().metadata().is_ok_and(|metadata| metadata.len() == 1) {
            return Err(Error::NotACache { location: self.file.location.clone(), reason: "it is no database".into() });
        }
        self.read(|session| session.check_is_cache()).map_err(|error| match error {
            Error::Damaged { location, reason } => Error::Damaged { location, reason: reason + LEFT_ALONE },
            _ => error,
        })
    }

    fn start_writing(&self) -> Result<Session, Failure> {
        let mut session = self.connect(OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE)?;
        // EXTRA also syncs the folder after the journal is removed, which is the moment of commit.
        session.db.execute_batch("PRAGMA synchronous = EXTRA; BEGIN IMMEDIATE")?;
        session.inspect()?;
        session.check_is_cache()?;
        session.tidy(|| {
            self.file.keep_copy(|copy| {
                let copy = rusqlite::types::ValueRef::Text(copy.as_os_str().as_encoded_bytes());
                let reader = self.connect(OpenFlags::SQLITE_OPEN_READ_ONLY).map_err(io::Error::other)?;
                reader.execute("VACUUM INTO ?1", [copy]).map_err(io::Error::other)
            })
        })?;
        Ok(session)
    }

    fn explain(&self, failure: Failure, action: &'static str) -> Error {
        let error = match failure {
            Failure::Sqlite(error) => error,
            Failure::Cache(error) => return error,
        };
        let location = self.file.location.clone();
        let (kind, cause) = match error.sqlite_error_code() {
            _ if self.file.path().is_dir() => (io::ErrorKind::IsADirectory, "it is a folder".into()),
            Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => {
                let advice = if action == "write" { LEFT_ALONE } else { "" };
                return Error::Damaged { location, reason: format!("{error}{advice}") };
            }
            Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen) if action == "write" => {
                (io::ErrorKind::PermissionDenied, "the file or its folder is read-only".into())
            }
            Some(ErrorCode::DiskFull) => (io::ErrorKind::StorageFull, "the disk is full".into()),
            _ => (io::ErrorKind::Other, error.to_string()),
        };
        Error::Io { location, action, cause: io::Error::new::<String>(kind, cause) }
    }
}

impl Backend for SqliteFile {
    fn location(&self) -> &str {
        &self.file.location
    }

    fn load(&mut self) -> Result<()> {
        self.disconnect();
        self.read(|_| Ok(()))
    }

    fn get(&mut self, device: &Device, key: &Key) -> Result<Option<Entry>> {
        self.read(|session| session.get(device, key))
    }

    fn devices(&mut self) -> Result<Vec<Device>> {
        self.read(Session::devices)
    }

    fn scan(&mut self, visit: &mut dyn FnMut(Record)) -> Result<()> {
        self.read(|session| session.scan(visit))
    }

    fn begin(&mut self) -> Result<()> {
        self.file.prepare_to_write()?;
        // New connections see the file that has the name now, should someone have replaced it.
        self.disconnect();
        self.check_is_cache()?;
        self.disconnect();
        self.session = Some(self.start_writing().map_err(|failure| self.explain(failure, "write"))?);
        self.writing = true;
        Ok(())
    }

    fn set(&mut self, device: &Device, key: &Key, entry: Option<&Entry>) -> Result<()> {
        self.write(|session| session.set(device, key, entry))
    }

    fn commit(&mut self) -> Result<()> {
        self.write(Session::commit)?;
        self.writing = false;
        Ok(())
    }

    fn rollback(&mut self) {
        if self.writing {
            self.disconnect();
        }
    }

    fn try_claim(&mut self, id: Digest) -> Result<bool> {
        self.check_is_cache()?;
        self.file.try_claim(id)
    }

    fn is_claimed(&mut self, id: Digest) -> Result<bool> {
        self.file.is_claimed(id)
    }

    fn release(&mut self, id: Digest) {
        self.file.release(id);
    }

    fn verify(&mut self) -> Result<()> {
        match self.read(|session| session.cell("PRAGMA main.integrity_check(1)", []))? {
            Some(verdict) if verdict != b"ok" => {
                let reason = String::from_utf8_lossy(&verdict).replace('\n', " ");
                Err(Error::Damaged { location: self.file.location.clone(), reason })
            }
            _ => Ok(()),
        }
    }

    fn take_reports(&mut self) -> Vec<Report> {
        let current = self.session.as_mut().map(|session| std::mem::take(&mut session.reports));
        self.reports.drain(..).chain(current.into_iter().flatten()).collect()
    }
}
