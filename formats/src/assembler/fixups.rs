//! Values that are filled in once the whole text has been read.

use super::error::Problem;
use super::symbols::Place;
use super::terms::Expression;

/// What a value is for. The numbers are sizes in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Usage {
    Data(u8),
    /// An instruction's literal. A plain address in it counts from the literal itself.
    Literal(u8),
    /// The 16-bit distance in a branch.
    Branch,
}

pub(super) struct Fixup {
    pub place: Place,
    pub line: u32,
    pub usage: Usage,
    pub terms: Expression,
}

/// `value`, if it fits `size` bytes with or without a sign.
#[inline]
pub(super) fn fits(value: i64, size: u8) -> Result<i64, Problem> {
    let bits = 8 * u32::from(size);
    if bits == 64 || (-1 << (bits - 1)..1 << bits).contains(&value) {
        return Ok(value);
    }
    Err(format!("{value} does not fit in {bits} bits").into())
}

impl Fixup {
    pub fn size(&self) -> u8 {
        match self.usage {
            Usage::Data(size) | Usage::Literal(size) => size,
            Usage::Branch => 2,
        }
    }
}
