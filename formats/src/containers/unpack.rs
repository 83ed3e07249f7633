//! Decompression, and where its result is kept.

use std::io::{BufRead, Read, Write};

use super::{Error, Region};

/// Anything larger is unpacked into a temporary file.
const MOST_IN_MEMORY: u64 = 4 << 20;

/// The methods that LLVM compresses with.
#[derive(Clone, Copy)]
pub(crate) enum Method {
    Zlib,
    Zstd,
}

/// Decompresses the stream at the start of `source`, and takes no byte from it beyond that stream.
pub(crate) fn decoder<'a>(method: Method, source: impl BufRead + 'a) -> Result<Box<dyn Read + 'a>, Error> {
    Ok(match method {
        Method::Zlib => Box::new(flate2::bufread::ZlibDecoder::new(source)),
        Method::Zstd => Box::new(ruzstd::decoding::StreamingDecoder::new(source).map_err(undecodable)?),
    })
}

fn undecodable(cause: impl std::fmt::Display) -> Error {
    Error::Damaged(format!("it does not decompress ({cause})"))
}

/// The next `count` bytes of `stream`, or as many as it has.
pub(crate) fn take(stream: &mut dyn Read, count: u64) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::with_capacity(count.min(MOST_IN_MEMORY) as usize);
    stream.take(count).read_to_end(&mut bytes).map_err(undecodable)?;
    Ok(bytes)
}

/// Stores all of `stream`, which must have `size` bytes. `observe` sees each piece.
pub(super) fn store(stream: &mut dyn Read, size: u64, mut observe: impl FnMut(&[u8])) -> Result<Region, Error> {
    const PIECE_BYTES: u64 = 256 << 10;
    let region = if size <= MOST_IN_MEMORY {
        let bytes = take(stream, size)?;
        observe(&bytes);
        Region::of_bytes(bytes)
    } else {
        let mut file = tempfile::tempfile().map_err(Error::Temporary)?;
        let mut limited = stream.take(size);
        loop {
            let piece = take(&mut limited, PIECE_BYTES)?;
            if piece.is_empty() {
                break Region::of_file(file).map_err(Error::Temporary)?;
            }
            observe(&piece);
            file.write_all(&piece).map_err(Error::Temporary)?;
        }
    };
    // Reading on to the end also has the decoder compare its checksum.
    if region.len() < size || !take(stream, 1)?.is_empty() {
        return Err(Error::Damaged(format!("it does not unpack to the {size} bytes that it states")));
    }
    Ok(region)
}
