//! What the descriptors of `send` instructions say.

use super::kernel::{Instruction, Kernel, Use};
use super::opcode::Kind;
pub(super) use crate::xe::ScratchBlock;

/// The lengths, in registers, of the result and of the first payload.
pub(super) fn lengths(descriptor: u32) -> [u32; 2] {
    [descriptor >> 20 & 31, descriptor >> 25 & 15]
}

impl<'t> Instruction<'t> {
    /// The `ugm` of `sends.ugm`.
    pub fn unit(&self) -> &'t str {
        self.mnemonic.bytes().position(|byte| byte == b'.').map_or("", |dot| &self.mnemonic[dot + 1..])
    }
}

impl Kernel<'_> {
    /// The descriptor of a message, unless that is in a register.
    pub(super) fn descriptor(&self, inst: &Instruction) -> Option<u32> {
        self.operands_of(inst).last().filter(|last| last.usage == Use::Descriptor)?.immediate()
    }

    pub(super) fn scratch_block(&self, inst: &Instruction) -> Option<ScratchBlock> {
        if inst.kind != Kind::Send {
            return None;
        }
        ScratchBlock::of(inst.unit(), self.descriptor(inst)?)
    }

    /// If a message's result is rows of one element for each lane, the size of that element.
    pub(super) fn result_lane_bytes(&self, inst: &Instruction) -> Option<u32> {
        let descriptor = self.descriptor(inst)?;
        let field = |low: u32, bits: u32| descriptor >> low & ((1 << bits) - 1);
        let wide_if = |wide: bool| Some(if wide { 8 } else { 4 });
        match (inst.mnemonic.rsplit('.').next()?, field(14, 5)) {
            ("smpl", _) => (field(30, 1) == 0).then_some(4),
            // Scattered reads; then untyped and typed reads and atomics.
            ("dc0", 3 | 4) | ("dc1", 1 | 2 | 5 | 6 | 0x11 | 0x1b | 0x1d) => Some(4),
            // Gathers and atomics with 64-bit addresses.
            ("dc1", 0x10) => wide_if(field(8, 2) == 2),
            ("dc1", 0x12) => wide_if(field(12, 1) == 1),
            // A transposed load is a block, which has no lanes.
            ("ugm" | "slm" | "tgm", _) if field(0, 6) != 0 || field(15, 1) == 0 => match field(9, 3) {
                size @ 2..=5 => wide_if(size == 3),
                _ => None,
            },
            _ => None,
        }
    }
}
