//! The members of a wheel, or of any other zip file.

use std::io::{BufReader, Read};
use std::ops::Range;
use std::path::Path;

use zip::ZipArchive;
use zip::result::ZipError;

use super::child::{Child, Container, Content};
use super::limits::{Budget, check_code_size};
use super::region::Reader;
use super::{Error, Kind, Region, launch_file_of, unpack};

/// Deflate decodes up to a window of this size before it gives the first byte.
const LOOK_BYTES: u64 = 32 << 10;

pub(super) struct Wheel {
    archive: ZipArchive<BufReader<Reader>>,
    indices: Range<usize>,
}

impl Wheel {
    pub fn open(region: &Region) -> Result<Self, Error> {
        let archive = ZipArchive::new(BufReader::with_capacity(2048, region.reader_at(0)))?;
        Ok(Self { indices: 0..archive.len(), archive })
    }

    /// Unpacks a member, if its first bytes show that it may hold code.
    fn unpack(&mut self, index: usize, name: &str, budget: &mut Budget) -> Result<Option<Content>, Error> {
        let mut member = self.archive.by_index(index)?;
        let size = member.size();
        budget.charge(size.min(LOOK_BYTES))?;
        let head = unpack::take(&mut member, Kind::HEAD_BYTES)?;
        match Kind::of(&head) {
            Kind::CodeObject | Kind::Zebin => check_code_size(size)?,
            kind if kind.may_hold_code() => {}
            _ if member.is_file() && Kind::is_promised_by(Path::new(name), &head) => {
                return Err(Error::no_code_object());
            }
            _ => return Ok(None),
        }
        budget.charge_unpacking(size)?;
        let bytes = unpack::store(&mut head.as_slice().chain(member), size, |_| {})?;
        Ok(Some(Content::File(bytes, self.launch_file(name, budget)?)))
    }

    fn launch_file(&mut self, name: &str, budget: &mut Budget) -> Result<Option<Region>, Error> {
        let path = launch_file_of(Path::new(name));
        let Some(index) = path.and_then(|path| self.archive.index_for_name(path.to_str()?)) else { return Ok(None) };
        let mut member = self.archive.by_index(index)?;
        let size = member.size();
        budget.charge_unpacking(size)?;
        unpack::store(&mut member, size, |_| {}).map(Some)
    }
}

impl Container for Wheel {
    fn next_child(&mut self, budget: &mut Budget) -> Option<Child> {
        loop {
            let index = self.indices.next()?;
            let name = self.archive.name_for_index(index)?.map_or_else(|_| format!("member#{index}"), Into::into);
            if let Some(content) = self.unpack(index, &name, budget).transpose() {
                return Some(Child::named(name, content));
            }
        }
    }
}

impl From<ZipError> for Error {
    fn from(error: ZipError) -> Self {
        match error {
            ZipError::UnsupportedArchive(_) | ZipError::CompressionMethodNotSupported(_) => {
                Self::Refused(format!("{error}; a zip file's members must be stored or deflated, without a password"))
            }
            _ => Self::damaged(error),
        }
    }
}
