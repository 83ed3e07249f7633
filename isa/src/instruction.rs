//! One instruction: an opcode on a target, with its operands.

use smallvec::SmallVec;

use crate::description::Description;
use crate::operand::{Operand, OperandFlags};
use crate::operand_info::OperandInfo;
use crate::role::Role;

/// The operands of an [`Instruction`]. Only images and some DPP instructions have so many that they are on the heap.
pub type Operands = SmallVec<[Operand; 14]>;

/// The operands that hold the modifiers of the first, the second and the third source.
pub(crate) const SOURCE_MODIFIERS: [Role; 3] = [Role::Src0Modifiers, Role::Src1Modifiers, Role::Src2Modifiers];

/// Makes `operands` a zero for each of `infos`, with the flag of a result where it is one.
#[inline(always)]
pub(crate) fn blank_operands<'a>(operands: &'a mut Operands, infos: &[OperandInfo]) -> &'a mut [Operand] {
    const ZERO: Operand = Operand::immediate(0);
    operands.resize(infos.len(), ZERO);
    let operands = &mut operands[..];
    for (operand, info) in operands.iter_mut().zip(infos) {
        *operand = ZERO.with(if info.is_def { OperandFlags::DEF } else { OperandFlags::empty() });
    }
    operands
}

/// An instruction that was decoded or parsed.
///
/// Its operands are those that [`Description::operands`] lists, in MIR's order and with MIR's values. Results have
/// [`DEF`](crate::OperandFlags::DEF), and an operand that the text leaves out because it is tied is filled in. Hidden
/// operands are not included.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instruction {
    /// The opcode.
    pub description: Description,
    /// The explicit operands.
    pub operands: Operands,
}

impl Instruction {
    /// The operand with `role`.
    #[inline]
    pub fn operand(&self, role: Role) -> Option<&Operand> {
        self.operands.get(self.description.position(role)?)
    }

    /// The value of the operand with `role`, if there is one and it is a number.
    #[inline]
    pub fn number(&self, role: Role) -> Option<i64> {
        self.operand(role)?.as_constant()
    }
}

/// The bits of a source's modifiers, as LLVM packs them into the operand before the source.
pub mod source_modifiers {
    /// `-`, or `neg_lo` in a packed instruction.
    pub const NEG: i32 = 1;
    /// `|...|`, or `neg_hi` in a packed instruction.
    pub const ABS: i32 = 2;
    /// `op_sel`.
    pub const OP_SEL: i32 = 4;
    /// `op_sel_hi` in a packed instruction. In the first source of any other, it is the result's `op_sel`.
    pub const OP_SEL_HI: i32 = 8;
    /// `sext(...)`.
    pub const SEXT: i32 = 16;
}
