//! How much one file may ask of its reader. Each limit is tested against a stated size, before anything is unpacked.

use super::Error;

/// The most containers that may lie inside each other.
pub const MAX_DEPTH: usize = 16;

/// The largest code object.
pub const MAX_CODE_BYTES: u64 = 1 << 30;

/// The most that one member of a zip file, or one compressed bundle, may unpack to.
pub const MAX_UNPACKED_BYTES: u64 = 8 << 30;

/// Any file may yield this much, and [`YIELD_RATIO`] times its own size on top.
const FREE_YIELD_BYTES: u64 = 256 << 20;

/// A bundle with one kernel for 27 processors shrinks to a 55th, so this leaves real files ample room.
const YIELD_RATIO: u64 = 500;

/// The bytes that a file may still yield, over all its levels. Members can overlap and nest, so without this a small
/// file could take any amount of time.
pub(super) struct Budget {
    /// Nothing once a charge has been refused.
    left: Option<u64>,
}

impl Budget {
    pub fn for_file_of(bytes: u64) -> Self {
        Self { left: Some(bytes.saturating_mul(YIELD_RATIO).saturating_add(FREE_YIELD_BYTES)) }
    }

    pub fn is_spent(&self) -> bool {
        self.left.is_none()
    }

    pub fn charge(&mut self, bytes: u64) -> Result<(), Error> {
        self.left = self.left.and_then(|left| left.checked_sub(bytes));
        self.left.map(drop).ok_or_else(|| {
            let free = FREE_YIELD_BYTES >> 20;
            Error::Refused(format!(
                "a file may unpack to {free} MiB and {YIELD_RATIO} times its size at most; the rest of it is not read"
            ))
        })
    }

    /// Charges for a member that says that it unpacks to `bytes`.
    pub fn charge_unpacking(&mut self, bytes: u64) -> Result<(), Error> {
        if bytes > MAX_UNPACKED_BYTES {
            let limit = MAX_UNPACKED_BYTES >> 30;
            return Err(Error::Refused(format!("this unpacks to {bytes} bytes, and the limit is {limit} GiB")));
        }
        self.charge(bytes)
    }
}

pub(super) fn check_code_size(bytes: u64) -> Result<(), Error> {
    if bytes > MAX_CODE_BYTES {
        let limit = MAX_CODE_BYTES >> 30;
        return Err(Error::Refused(format!("this code object has {bytes} bytes, and the limit is {limit} GiB")));
    }
    Ok(())
}
