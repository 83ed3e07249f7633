//! A range of bytes in a file or in memory, which is read only on demand.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::{Arc, Mutex, PoisonError};

use super::Error;

/// A range of bytes in a file or in memory. Clones and parts share the file, and any thread can read them.
#[derive(Clone, Debug)]
pub struct Region {
    store: Arc<Store>,
    start: u64,
    len: u64,
}

#[derive(Debug)]
enum Store {
    Memory(Vec<u8>),
    File(Mutex<File>),
}

impl Region {
    /// All of `file`, which must allow seeking.
    pub fn of_file(file: File) -> io::Result<Self> {
        Ok(Self { len: file.metadata()?.len(), start: 0, store: Arc::new(Store::File(Mutex::new(file))) })
    }

    /// All of `bytes`.
    pub fn of_bytes(bytes: Vec<u8>) -> Self {
        Self { len: bytes.len() as u64, start: 0, store: Arc::new(Store::Memory(bytes)) }
    }

    /// The number of bytes.
    pub fn len(&self) -> u64 {
        self.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// All its bytes.
    pub fn into_bytes(self) -> io::Result<Vec<u8>> {
        let Self { store, start, len } = self;
        match Arc::try_unwrap(store) {
            Ok(Store::Memory(bytes)) if bytes.len() as u64 == len => Ok(bytes),
            other => Self { store: other.map_or_else(|shared| shared, Arc::new), start, len }.bytes_at(0, len),
        }
    }

    /// The `count` bytes at `offset`, or as many of them as there are.
    pub fn bytes_at(&self, offset: u64, count: u64) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; count.min(self.len.saturating_sub(offset)) as usize];
        self.reader_at(offset).read_exact(&mut bytes)?;
        Ok(bytes)
    }

    /// The `len` bytes at `offset`, which a table claims to be there.
    pub(super) fn part(&self, offset: u64, len: u64) -> Result<Self, Error> {
        if offset.checked_add(len).is_none_or(|end| end > self.len) {
            return Err(Error::Damaged(format!(
                "it is cut short, or a table is wrong: {len} bytes at {offset} do not fit in {} bytes",
                self.len
            )));
        }
        Ok(Self { store: self.store.clone(), start: self.start + offset, len })
    }

    /// All from `offset` on.
    pub(super) fn rest(&self, offset: u64) -> Result<Self, Error> {
        self.part(offset, self.len.saturating_sub(offset))
    }

    /// The little-endian number of `N` bytes at `offset`.
    pub(super) fn number<const N: u64>(&self, offset: u64) -> Result<u64, Error> {
        let mut bytes = [0; 8];
        self.part(offset, N)?.reader_at(0).read_exact(&mut bytes[..N as usize])?;
        Ok(u64::from_le_bytes(bytes))
    }

    pub(super) fn reader_at(&self, position: u64) -> Reader {
        Reader { region: self.clone(), position }
    }
}

/// A position in a region.
pub(super) struct Reader {
    region: Region,
    position: u64,
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.region.len.saturating_sub(self.position).min(buffer.len() as u64) as usize;
        if count == 0 {
            return Ok(0);
        }
        let (buffer, start) = (&mut buffer[..count], self.region.start + self.position);
        match &*self.region.store {
            Store::Memory(bytes) => buffer.copy_from_slice(&bytes[start as usize..][..count]),
            Store::File(file) => {
                let mut file = file.lock().unwrap_or_else(PoisonError::into_inner);
                file.seek(SeekFrom::Start(start))?;
                file.read_exact(buffer)?;
            }
        }
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Reader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(distance) => self.region.len.checked_add_signed(distance),
            SeekFrom::Current(distance) => self.position.checked_add_signed(distance),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
