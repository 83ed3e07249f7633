//! What either way of allocating adds to a kernel.

use gpu_targets::FileId;

use super::kernel::{Base, GRF_BYTES, Instruction, Kernel, Operand, Region, Use};
use super::opcode::{Kind, Type};

impl<'t> Instruction<'t> {
    /// A NoMask instruction that has no operands yet.
    pub fn unmasked(kind: Kind, mnemonic: &'t str, lanes: u32, comment: &'t str, line: u32) -> Self {
        Self {
            kind,
            mnemonic,
            lanes: lanes as u8,
            first_lane: 0,
            no_mask: true,
            predicated: false,
            saturates: false,
            ends_thread: false,
            condition: None,
            options: "",
            comment,
            line,
            first_operand: 0,
            num_operands: 0,
        }
    }
}

impl<'t> Kernel<'t> {
    /// Records that it is being allocated for `grfs` registers. Returns the instruction that must come first, which
    /// copies r0 to the last of them.
    pub(super) fn begin_allocation(&mut self, grfs: u16) -> Instruction<'t> {
        (self.grfs, self.implied_header, self.marking, self.is_allocated_here) = (Some(grfs), None, None, true);
        let first_operand = self.operands.len() as u32;
        let general =
            |usage, byte, region| Operand::new(usage, Base::Register(FileId::GRF), byte, region, Some(Type::DWORD));
        self.operands.push(general(Use::Destination, u32::from(grfs - 1) * GRF_BYTES, Region::Stride(1)));
        self.operands.push(general(Use::Source, 0, Region::Rows(1, 1, 0)));
        let line = self.insts.first().map_or(self.line, |inst| inst.line);
        Instruction {
            first_operand,
            num_operands: 2,
            ..Instruction::unmasked(Kind::Move, "mov", 8, " copy of r0", line)
        }
    }
}
