//! What the passes return: instructions to insert, and operands to change.

use std::fmt;

use gpu_flow::{Block, Inst};
use gpu_isa::{Bank, Instruction, Isa, Opcode, Operand, PhysReg, Role, op};
use smallvec::{SmallVec, smallvec};

use crate::rules::Rule;

/// One change to a function. A pass returns its edits in layout order, and insertions at one place go in as they come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edit {
    /// The block that it is made in.
    pub block: Block,
    /// The instruction that it is made before or to. An insertion may also be at the end of the block.
    pub inst: Inst,
    /// What to do there.
    pub change: Change,
    /// What it protects. A hint or a switch of banks has no reason.
    pub reason: Option<Reason>,
}

/// What an [`Edit`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// Inserts this before the instruction.
    Insert(NewInst),
    /// Gives the instruction's operand with this role a new value. That makes an `s_wait_alu` wait for more, or a
    /// parameter load wait by itself.
    Set(Role, u16),
}

impl Edit {
    /// The insertion of an instruction that cures no hazard: a hint, or a switch of banks.
    #[inline]
    pub(crate) fn without_reason(block: Block, inst: Inst, new: NewInst) -> Self {
        Self { block, inst, change: Change::Insert(new), reason: None }
    }

    /// The instruction that it inserts, if it inserts one.
    #[inline]
    pub fn inserted(&self) -> Option<NewInst> {
        match self.change {
            Change::Insert(new) => Some(new),
            Change::Set(..) => None,
        }
    }
}

/// The hazard that a piece of padding cures. Where it cures several, this is the one that needs the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reason {
    /// The rule.
    pub rule: &'static Rule,
    /// The instruction that starts the hazard. The pass does not know it for a marked SGPR or for partial
    /// forwarding.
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
    /// Its opcode.
    #[inline]
    pub fn opcode(self) -> Opcode {
        match self {
            Self::Nop(_) => op::S_NOP,
            Self::VectorNop => op::V_NOP_e32,
            Self::VectorFiller => op::V_CMP_EQ_U32_e64,
            Self::AluWait(_) => op::S_WAITCNT_DEPCTR,
            Self::TensorWait(_) => op::S_WAIT_TENSORCNT,
            Self::Banks(_) => op::S_SET_VGPR_MSB,
            Self::Delay(_) => op::S_DELAY_ALU,
            Self::Clause(_) => op::S_CLAUSE,
        }
    }

    /// Its operands.
    #[inline]
    pub fn operands(self, isa: Isa) -> SmallVec<[Operand; 3]> {
        let number = match self {
            Self::VectorNop => return SmallVec::new(),
            Self::VectorFiller => {
                let null = Operand::write(PhysReg::new(Bank::Null, 0, (isa.wave_size() / 32) as u8));
                return smallvec![null, Operand::immediate(0), Operand::immediate(0)];
            }
            Self::Nop(count) | Self::Clause(count) => i32::from(count) - 1,
            Self::TensorWait(count) => count.into(),
            Self::AluWait(bits) | Self::Banks(bits) | Self::Delay(bits) => bits.into(),
        };
        SmallVec::from_buf_and_len([Operand::immediate(number); 3], 1)
    }

    /// Its opcode and operands.
    ///
    /// # Panics
    /// If `isa` lacks it, which is never so for the target that the edit was made for.
    pub fn instruction(self, isa: Isa) -> Instruction {
        let description = isa.describe(self.opcode()).expect("the edit was made for this target");
        Instruction { description, operands: self.operands(isa).into_iter().collect() }
    }
}
