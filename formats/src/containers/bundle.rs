//! One offload bundle, as `clang-offload-bundler` writes it. Clang's documentation of that tool has the layout.

use std::io::{BufReader, Read, Seek};

use md5::{Digest, Md5};

use super::child::{Child, Container, Content};
use super::kind::BUNDLE_MAGIC;
use super::limits::Budget;
use super::unpack::{self, Method};
use super::{Error, Region};

/// An entry of the table has its code's offset and size and the length of its id, and then that id.
const ENTRY_BYTES: u64 = 24;

/// Real ids have under a hundred bytes, and real bundles a few dozen entries.
const MAX_ID_BYTES: u64 = 1024;
const MAX_ENTRIES: u64 = 1 << 16;

/// Opens the bundle at the start of `region`. Also returns its size.
pub(super) fn open(region: &Region, budget: &mut Budget) -> Result<(Box<dyn Container>, u64), Error> {
    let mut position = BUNDLE_MAGIC.len() as u64;
    let count = region.number::<8>(position)?;
    if count > MAX_ENTRIES {
        return Err(Error::Damaged(format!("its table has {count} entries, and a bundle may have {MAX_ENTRIES}")));
    }
    position += 8;
    let (mut children, mut end) = (Vec::new(), 0);
    for _ in 0..count {
        let (offset, size) = (region.number::<8>(position)?, region.number::<8>(position + 8)?);
        let id_bytes = region.number::<8>(position + 16)?;
        if id_bytes > MAX_ID_BYTES {
            return Err(Error::Damaged(format!("an entry's id has {id_bytes} bytes")));
        }
        budget.charge(ENTRY_BYTES + id_bytes)?;
        let id = region.part(position + ENTRY_BYTES, id_bytes)?.into_bytes()?;
        position += ENTRY_BYTES + id_bytes;
        let code = region.part(offset, size);
        end = end.max(code.as_ref().map_or(0, |_| offset + size));
        children.extend(entry(&String::from_utf8_lossy(&id), code));
    }
    Ok((Box::new(children.into_iter()), end.max(position)))
}

/// The entry called `id`, such as `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-`, unless it is the host's.
pub(super) fn entry(id: &str, code: Result<Region, Error>) -> Option<Child> {
    // The number of fields in the triple has changed over time, so the processor is told by its spelling.
    let target = id.find("-gfx").map(|at| &id[at + 1..]).or_else(|| Some(id.split_once("--")?.1));
    let target = target.filter(|target| !target.is_empty()).unwrap_or(id);
    let content = code.map(|code| Content::Device(code, target.to_owned()));
    (!id.starts_with("host-")).then(|| Child::named(id, content))
}

/// What stands in front of a compressed bundle.
pub(super) struct CompressedHeader {
    method: Method,
    /// The size of the header and the stream together. Version 1 does not state it.
    pub total_bytes: Option<u64>,
    unpacked_bytes: u64,
    /// The first eight bytes of the MD5 digest of the unpacked bundle.
    hash: u64,
    header_bytes: u64,
}

impl CompressedHeader {
    pub fn read(region: &Region) -> Result<Self, Error> {
        let (total_bytes, unpacked_bytes, hash_offset) = match region.number::<2>(4)? {
            1 => (None, region.number::<4>(8)?, 12),
            2 => (Some(region.number::<4>(8)?), region.number::<4>(12)?, 16),
            3 => (Some(region.number::<8>(8)?), region.number::<8>(16)?, 24),
            version => {
                return Err(Error::Refused(format!("this compressed bundle has version {version}; 1 to 3 are read")));
            }
        };
        let method = match region.number::<2>(6)? {
            0 => Method::Zlib,
            1 => Method::Zstd,
            number => {
                return Err(Error::Refused(format!("this bundle has compression {number}; zlib and zstd are read")));
            }
        };
        let (hash, header_bytes) = (region.number::<8>(hash_offset)?, hash_offset + 8);
        Ok(Self { method, total_bytes, unpacked_bytes, hash, header_bytes })
    }

    /// Unpacks and opens the bundle at the start of `region`, whose header this is. Also returns its packed size.
    pub fn open(&self, region: &Region, budget: &mut Budget) -> Result<(Box<dyn Container>, u64), Error> {
        let packed = region.part(0, self.total_bytes.unwrap_or(region.len()))?;
        budget.charge_unpacking(self.unpacked_bytes)?;
        let mut source = BufReader::with_capacity(64 << 10, packed.reader_at(self.header_bytes));
        let mut digest = Md5::new();
        let unpacked = {
            let mut stream = unpack::decoder(self.method, &mut source)?;
            if unpack::take(&mut stream, BUNDLE_MAGIC.len() as u64)? != BUNDLE_MAGIC {
                return Err(Error::damaged("what it unpacks to is no offload bundle"));
            }
            unpack::store(&mut BUNDLE_MAGIC.chain(stream), self.unpacked_bytes, |piece| digest.update(piece))?
        };
        // LLVM's zstd streams have no checksum, so only the hash keeps a flipped bit from becoming a finding. The
        // runtime does not need it, and a writer that does not compute it leaves a zero.
        if self.hash != 0 && digest.finalize()[..8] != self.hash.to_le_bytes() {
            return Err(Error::damaged("what it unpacks to does not have the hash that it states"));
        }
        // The stream's own end counts, so that a stated size that is too large cannot hide the next bundle.
        Ok((open(&unpacked, budget)?.0, source.stream_position()?))
    }
}
