//! What the sections of DWARF share.

use crate::assembler::symbols::Place;

/// The unit of addresses in both kinds of table.
pub(super) const INSTRUCTION_ALIGN: u8 = 4;

/// One unit of a DWARF section, in the making.
pub(super) struct Unit {
    /// They start with the unit's length, which is filled in at the end.
    pub bytes: Vec<u8>,
    /// The offset and the size of each field that holds a place.
    pub references: Vec<(usize, u8, Place)>,
}

impl Unit {
    pub fn new() -> Self {
        Self { bytes: vec![0; 4], references: Vec::new() }
    }

    pub fn refer_to(&mut self, place: Place, size: u8) {
        self.references.push((self.bytes.len(), size, place));
        self.bytes.extend(std::iter::repeat_n(0, size.into()));
    }

    /// Sets the four bytes at `offset` to the number of bytes that follow them.
    pub fn set_length(&mut self, offset: usize) {
        let length = (self.bytes.len() - offset - 4) as u32;
        self.bytes[offset..][..4].copy_from_slice(&length.to_le_bytes());
    }
}

/// Appends `value` as LEB128, with or without a sign.
pub(in crate::assembler) fn write_leb128(bytes: &mut Vec<u8>, mut value: i128, is_signed: bool) {
    loop {
        let low = value as u8 & 0x7f;
        value >>= 7;
        if value == -i128::from(is_signed && low & 0x40 != 0) {
            return bytes.push(low);
        }
        bytes.push(low | 0x80);
    }
}
