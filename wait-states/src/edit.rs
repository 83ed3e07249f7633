//! What the passes return: instructions to insert.

use std::fmt;

use gpu_flow::{Block, Inst};
use gpu_isa::{Bank, Instruction, Isa, Operand, PhysReg, op};

use crate::rules::Rule;

/// An instruction to insert. A pass returns its edits in layout order, and those for one place go in as they come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edit {
    /// The block that it goes into.
    pub block: Block,
    /// The instruction that it goes before, or the end of the block.
    pub before: Inst,
    /// What goes there.
    pub new: NewInst,
    /// What it protects. A hint or a switch of banks has no reason.
    pub reason: Option<Reason>,
}

/// The hazard that a piece of padding cures. Where it cures several, this is the one that needs the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reason {
    /// The rule.
    pub rule: &'static Rule,
    /// The instruction that starts the hazard. It is not known for a write of a marked SGPR in another block.
    pub producer: Option<Inst>,
    /// The first register that the two share, if the rule is about registers.
    pub register: Option<PhysReg>,
    /// Whether the next instruction is a call or a return, so that the consumer may lie in another function.
    pub is_drain: bool,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(register) = self.register {
            write!(f, "{}: ", register.assembly())?;
        }
        f.write_str(self.rule.text)?;
        f.write_str(if self.is_drain { ", as may happen in another function" } else { "" })
    }
}

/// An instruction that a pass inserts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NewInst {
    /// An `s_nop` that is worth this many wait states, which is one more than its operand.
    Nop(u8),
    /// `v_nop`.
    VectorNop,
    /// A comparison whose result is discarded. It is a VALU instruction that the hardware cannot drop as it may drop
    /// `v_nop`. LLVM moves a VGPR onto itself instead, but that has hazards of its own and depends on the banks.
    VectorFiller,
    /// `s_wait_alu`, which is `s_waitcnt_depctr` before gfx12, with this operand.
    AluWait(u16),
    /// `s_wait_tensorcnt` with this operand.
    TensorWait(u8),
    /// `s_set_vgpr_msb` with this operand.
    Banks(u16),
    /// `s_delay_alu` with this operand.
    Delay(u16),
    /// `s_clause` for this many instructions, which is one more than its operand.
    Clause(u8),
}

impl NewInst {
    /// Its opcode and operands.
    ///
    /// # Panics
    /// If `isa` lacks it, which is never so for the target that the edit was made for.
    pub fn instruction(self, isa: Isa) -> Instruction {
        let number = |value: i32| smallvec::smallvec![Operand::immediate(value)];
        let (opcode, operands) = match self {
            Self::Nop(wait_states) => (op::S_NOP, number(i32::from(wait_states) - 1)),
            Self::VectorNop => (op::V_NOP_e32, Default::default()),
            Self::VectorFiller => {
                let null = Operand::write(PhysReg::new(Bank::Null, 0, (isa.wave_size() / 32) as u8));
                (op::V_CMP_EQ_U32_e64, smallvec::smallvec![null, Operand::immediate(0), Operand::immediate(0)])
            }
            Self::AluWait(fields) => (op::S_WAITCNT_DEPCTR, number(fields.into())),
            Self::TensorWait(count) => (op::S_WAIT_TENSORCNT, number(count.into())),
            Self::Banks(banks) => (op::S_SET_VGPR_MSB, number(banks.into())),
            Self::Delay(dependencies) => (op::S_DELAY_ALU, number(dependencies.into())),
            Self::Clause(length) => (op::S_CLAUSE, number(i32::from(length) - 1)),
        };
        Instruction { description: isa.describe(opcode).expect("the edit was made for this target"), operands }
    }
}
