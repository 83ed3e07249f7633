//! Where an operand of several registers may start.

use crate::{FileId, Lanes, Target, Vendor};

impl Target {
    /// An instruction takes an operand of `len` registers of `file` only from a multiple of this on. Intel's rules
    /// depend on the instruction, so there it is 1.
    #[inline]
    pub fn tuple_alignment(&self, file: FileId, len: u8) -> u16 {
        match (self.vendor, self.registers.group_of(file)) {
            (Vendor::Amd, Some(group)) if group.lanes == Lanes::Uniform && len > 2 => 2 * group.moves.align,
            (Vendor::Amd, Some(group)) if len > 1 => group.moves.align,
            _ => 1,
        }
    }
}
