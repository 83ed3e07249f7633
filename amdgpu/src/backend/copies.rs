//! Lowers a `COPY` between physical registers to moves.

use gpu_isa::{Bank, Half, Operand, PhysReg, op};

use super::cursor::Cursor;
use crate::code::EditCode;
use crate::moves::vector_move;

impl<C: EditCode> Cursor<'_, C> {
    /// Writes the moves that copy `from` to `to`, which may overlap. None changes SCC. The error is the reason why
    /// there are no such moves.
    pub fn copy(&mut self, to: PhysReg, from: PhysReg) -> Result<(), &'static str> {
        if to.count != from.count {
            return Err("its operands differ in width");
        }
        if from.bank.is_vector() && !to.bank.is_vector() {
            return Err("a vector register cannot be copied to a scalar one; use `v_readfirstlane_b32`");
        }
        if to == from {
            return Ok(());
        }
        if to.half.is_some() || from.half.is_some() {
            return self.copy_half(to, from);
        }
        let pair_move = match (to.bank, from.bank) {
            (Bank::Agpr, _) | (_, Bank::Agpr) => None,
            (Bank::Vgpr, _) => self.isa.describe(op::V_MOV_B64_e32).map(|_| op::V_MOV_B64_e32),
            _ => Some(op::S_MOV_B64),
        };
        let mut pieces = smallvec::SmallVec::<[_; 8]>::new();
        let mut done = 0;
        while done < to.count {
            let [to, from] =
                [to, from].map(|whole| PhysReg::new(whole.bank, whole.first + u16::from(done), whole.count - done));
            let (opcode, count) = match pair_move {
                Some(opcode) if to.count >= 2 && (to.first | from.first).is_multiple_of(2) => (opcode, 2),
                _ if to.bank.is_vector() => (vector_move(to.bank, from.bank), 1),
                _ => (op::S_MOV_B32, 1),
            };
            pieces.push((opcode, [Operand::write(PhysReg { count, ..to }), Operand::read(PhysReg { count, ..from })]));
            done += count;
        }
        // A copy upwards starts at the top, so that no register is overwritten before it has been read.
        if to.overlaps(from) && to.first > from.first {
            pieces.reverse();
        }
        pieces.iter().for_each(|(opcode, operands)| self.add(*opcode, operands));
        Ok(())
    }

    fn copy_half(&mut self, to: PhysReg, from: PhysReg) -> Result<(), &'static str> {
        if to.bank != Bank::Vgpr || from.bank == Bank::Agpr || self.isa.describe(op::V_MOV_B16_t16_e64).is_none() {
            return Err("only a target with true16 instructions copies halves, and only into VGPRs");
        }
        let to = PhysReg { half: to.half.or(Some(Half::Low)), ..to };
        let from = PhysReg { half: from.half.or(Some(Half::Low)).filter(|_| from.bank == Bank::Vgpr), ..from };
        let zero = Operand::immediate(0);
        self.add(op::V_MOV_B16_t16_e64, &[Operand::write(to), zero, Operand::read(from), zero]);
        Ok(())
    }
}
