//! A place in the code at which a step writes instructions.

use gpu_flow::{Block, Inst};
use gpu_isa::{Description, Isa, Opcode, Operand};

use crate::code::{Code, EditCode};

/// What the table says about `inst`, if the target has its opcode.
#[inline]
pub(super) fn describe(code: &impl Code, isa: Isa, inst: Inst) -> Option<Description> {
    isa.describe(code.opcode(inst)?)
}

/// The gap before an instruction, or the end of a block.
pub(super) struct Cursor<'c, C> {
    pub code: &'c mut C,
    pub isa: Isa,
    pub block: Block,
    pub before: Inst,
}

impl<C: EditCode> Cursor<'_, C> {
    /// Queues an instruction of the step's own choice, which the target must have.
    pub fn add(&mut self, opcode: Opcode, operands: &[Operand]) {
        let description = self.isa.describe(opcode).expect("a step chooses opcodes that the target has");
        self.code.insert(self.block, self.before, description, operands);
    }

    /// The first opcode in wave32, and the second in wave64.
    pub fn by_wave(&self, [wave32, wave64]: [Opcode; 2]) -> Opcode {
        if self.isa.wave_size() == 32 { wave32 } else { wave64 }
    }
}
