//! A row of offload bundles and offload binaries. A linker makes one by joining a section of each of its inputs, with
//! zeros between them.

use memchr::memmem;

use super::bundle::{self, CompressedHeader};
use super::child::{Child, Container, Content};
use super::kind::{BUNDLE_MAGIC, COMPRESSED_BUNDLE_MAGIC, OFFLOAD_BINARY_MAGIC};
use super::limits::Budget;
use super::{Error, Kind, Region};

/// The bytes that are searched at a time. Most gaps are shorter.
const PIECE_BYTES: u64 = 4096;

/// Clang puts each bundle at a multiple of this.
const USUAL_ALIGNMENT: u64 = 4096;

pub(super) struct Row {
    region: Region,
    position: u64,
    /// How many bundles have been met.
    count: usize,
    /// The last bundle was damaged, so what follows may be a part of it.
    is_lost: bool,
}

impl Row {
    pub fn new(region: Region) -> Self {
        Self { region, position: 0, count: 0, is_lost: false }
    }

    /// Moves to the next bundle, or to the end. Returns whether only padding lay on the way.
    fn seek_bundle(&mut self) -> Result<bool, Error> {
        let mut is_padding = true;
        while self.position < self.region.len() {
            let piece = self.region.bytes_at(self.position, PIECE_BYTES + Kind::HEAD_BYTES)?;
            let first = |magic| memmem::find_iter(&piece, magic).find(|&at| Kind::of(&piece[at..]) == Kind::Offload);
            let magics = [BUNDLE_MAGIC, COMPRESSED_BUNDLE_MAGIC, OFFLOAD_BINARY_MAGIC];
            let found = magics.into_iter().filter_map(first).min().filter(|&at| at < PIECE_BYTES as usize);
            let passed = found.unwrap_or(piece.len().min(PIECE_BYTES as usize));
            is_padding &= piece[..passed].iter().all(|&byte| byte == 0);
            self.position += passed as u64;
            if found.is_some() {
                break;
            }
        }
        Ok(is_padding)
    }

    /// Opens the bundle at the position, and moves past as much as is known to belong to it.
    fn open_bundle(&mut self, budget: &mut Budget) -> Result<Box<dyn Container>, Error> {
        let start = self.position;
        self.position += 1;
        let rest = self.region.rest(start)?;
        // Each attempt reads a piece, which a row of nothing but magic numbers must pay for.
        budget.charge(PIECE_BYTES)?;
        let (content, size) = match &rest.bytes_at(0, 4)?[..] {
            OFFLOAD_BINARY_MAGIC => offload_binary(&rest)?,
            COMPRESSED_BUNDLE_MAGIC => {
                let header = CompressedHeader::read(&rest)?;
                self.position = start + header.total_bytes.filter(|&size| size <= rest.len()).unwrap_or(0).max(1);
                header.open(&rest, budget)?
            }
            _ => bundle::open(&rest, budget)?,
        };
        self.position = start + size.max(1);
        Ok(content)
    }
}

impl Container for Row {
    fn next_child(&mut self, budget: &mut Budget) -> Option<Child> {
        loop {
            let start = self.position;
            match self.seek_bundle() {
                Err(error) => {
                    self.position = self.region.len();
                    return Some(Child::unnamed(Err(error)));
                }
                Ok(false) if !self.is_lost => {
                    let message = format!("the bytes from {start} to {} belong to no offload bundle", self.position);
                    return Some(Child::unnamed(Err(Error::Damaged(message))));
                }
                Ok(_) if self.position >= self.region.len() => return None,
                Ok(_) => {}
            }
            // A magic number in the remains of a damaged bundle is no second one, unless it opens.
            let is_doubtful = self.is_lost && !self.position.is_multiple_of(USUAL_ALIGNMENT);
            let content = self.open_bundle(budget);
            if is_doubtful && content.is_err() && !budget.is_spent() {
                continue;
            }
            self.is_lost = content.as_ref().map_or(true, |bundle| bundle.has_damaged_table());
            self.count += 1;
            return Some(Child::named(format!("{BUNDLE_PREFIX}{}", self.count), content.map(Content::Opened)));
        }
    }
}

/// In a [place](super::Member::place), a bundle is called this and its number in its row, counted from 1.
pub const BUNDLE_PREFIX: &str = "bundle#";

/// Opens the offload binary at the start of `region`, and returns its size too. Clang's newer driver and OpenMP wrap
/// each image in one: a header, an entry that points to the image, and pairs of strings that describe it.
fn offload_binary(region: &Region) -> Result<(Box<dyn Container>, u64), Error> {
    const MAX_STRINGS: u64 = 64;
    const MAX_STRING_BYTES: u64 = 256;
    let version = region.number::<4>(4)?;
    if version != 1 {
        return Err(Error::Refused(format!("this offload binary has version {version}; 1 is read")));
    }
    let binary = region.part(0, region.number::<8>(8)?)?;
    let entry = binary.rest(binary.number::<8>(16)?)?;
    let strings = binary.rest(entry.number::<8>(8)?)?;
    let string = |offset| -> Result<String, Error> {
        let bytes = binary.bytes_at(strings.number::<8>(offset)?, MAX_STRING_BYTES)?;
        Ok(String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned())
    };
    let mut target = "image".to_owned();
    for pair in 0..entry.number::<8>(16)?.min(MAX_STRINGS) {
        if string(16 * pair)? == "arch" {
            target = string(16 * pair + 8)?;
        }
    }
    let image = binary.part(entry.number::<8>(24)?, entry.number::<8>(32)?)?;
    let child = Child::named(target.clone(), Ok(Content::Device(image, target)));
    Ok((Box::new(vec![child].into_iter()), binary.len()))
}
