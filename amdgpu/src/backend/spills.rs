//! Lowers spills and reloads to accesses of scratch memory, at any offset.

use gpu_isa::{Operand, OperandFlags, PhysReg, op};

use super::cursor::Cursor;
use super::frame::FrameLayout;
use crate::code::EditCode;
use crate::scratch::Direction;

impl<C: EditCode> Cursor<'_, C> {
    /// Writes the accesses that load or store `registers` at `offset` bytes into the frame. None changes SCC.
    pub fn access_frame(&mut self, frame: &FrameLayout, direction: Direction, registers: PhysReg, offset: u32) {
        let scratch = frame.scratch;
        let flags = if direction == Direction::Load { OperandFlags::DEF } else { OperandFlags::empty() };
        // The scalar offset that the accesses so far have used, and the place in the frame that it points to.
        let (mut base, mut reached) = (scratch.base.map(Operand::read), 0);
        for first in (0..registers.count).step_by(scratch.widest_access().into()) {
            let count = scratch.widest_access().min(registers.count - first);
            let data =
                Operand::read(PhysReg::new(registers.bank, registers.first + u16::from(first), count)).with(flags);
            let offset = offset + 4 * u32::from(first);
            let mut access = scratch.direct(direction, data, count, base, offset - reached);
            if self.isa.describe(access.0).is_none_or(|description| description.validate(&access.1).is_err()) {
                self.point_into_frame(frame, offset);
                (base, reached) = (Some(Operand::read(frame.far_offset)), offset);
                access = scratch.direct(direction, data, count, base, 0);
            }
            self.add(access.0, &access.1);
        }
    }

    /// Sets the reserved SGPR to the scalar offset of a place that no immediate reaches.
    fn point_into_frame(&mut self, frame: &FrameLayout, offset: u32) {
        let (pointer, zero) = (frame.far_offset, Operand::immediate(0));
        let distance = Operand::immediate((offset * frame.scratch.scale).cast_signed());
        let Some(base) = frame.scratch.base else {
            return self.add(op::S_MOV_B32, &[Operand::write(pointer), distance]);
        };
        // Every scalar addition writes SCC. The sum is even, so its lowest bit can carry the old SCC across.
        self.add(op::S_ADDC_U32, &[Operand::write(pointer), Operand::read(base), distance]);
        self.add(op::S_BITCMP1_B32, &[Operand::read(pointer), zero]);
        self.add(op::S_BITSET0_B32, &[Operand::write(pointer), zero, Operand::read(pointer)]);
    }
}
