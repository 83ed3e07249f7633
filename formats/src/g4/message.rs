//! What the descriptors of `send` instructions say.

use super::kernel::{Instruction, Kernel, Use};
use super::opcode::Kind;

/// A message that spills registers to scratch memory or fills them from there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct ScratchBlock {
    pub writes: bool,
    /// In registers.
    pub slot: u32,
    /// 1, 2, 4 or 8.
    pub registers: u32,
}

impl ScratchBlock {
    const IS_SCRATCH: u32 = 1 << 18;

    /// The message with a header of one register. A write honours the mask dword by dword.
    pub fn descriptor(self) -> u32 {
        let direction = if self.writes { 3 << 16 } else { self.registers << 20 };
        1 << 25 | 1 << 19 | Self::IS_SCRATCH | direction | self.registers.ilog2() << 12 | self.slot
    }

    /// The payload's length, and the number of the `dc0` unit.
    pub fn extended_descriptor(self) -> u32 {
        self.registers << 6 | 0xa
    }
}

/// The lengths, in registers, of the result and of the first payload.
pub(super) fn lengths(descriptor: u32) -> [u32; 2] {
    [descriptor >> 20 & 31, descriptor >> 25 & 15]
}

impl Kernel<'_> {
    /// The descriptor of a message, unless that is in a register.
    fn descriptor(&self, inst: &Instruction) -> Option<u32> {
        self.operands_of(inst).last().filter(|last| last.usage == Use::Descriptor)?.immediate()
    }

    pub(super) fn scratch_block(&self, inst: &Instruction) -> Option<ScratchBlock> {
        if inst.kind != Kind::Send {
            return None;
        }
        let descriptor = self.descriptor(inst)?;
        (descriptor & ScratchBlock::IS_SCRATCH != 0 && inst.mnemonic.ends_with(".dc0")).then(|| ScratchBlock {
            writes: descriptor >> 17 & 1 == 1,
            slot: descriptor & 0xfff,
            registers: 1 << (descriptor >> 12 & 3),
        })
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
