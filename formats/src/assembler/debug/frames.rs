//! `.debug_frame`, from the few `.cfi_` directives that compilers print for AMD's GPUs (DWARF 4, section 6.4).

use super::unit::INSTRUCTION_ALIGN;
use crate::assembler::symbols::Place;

pub(super) const DW_CFA_ADVANCE_LOC4: u8 = 0x04;
pub(super) const DW_CFA_UNDEFINED: u8 = 0x07;

/// The common entry after its length: its id, version 4, no augmentation, addresses of 8 bytes, no segments, the
/// factors for code and for data, the register of the return address, and one byte of padding.
pub(super) const COMMON_ENTRY: [u8; 12] = [0xff, 0xff, 0xff, 0xff, 4, 0, 8, 0, INSTRUCTION_ALIGN, 4, 16, 0];

#[derive(Default)]
pub(in crate::assembler) struct Frames {
    /// `.cfi_sections` has asked for `.debug_frame`.
    pub(super) is_chosen: bool,
    pub(super) open: Option<Frame>,
    pub(super) closed: Vec<Frame>,
}

pub(super) struct Frame {
    pub(super) start: Place,
    /// The offset at which the last rule holds, and once the frame is closed, that of its end.
    pub(super) end: u64,
    pub(super) rules: Vec<u8>,
}
