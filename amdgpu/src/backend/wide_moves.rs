//! Joins the moves to the two halves of an aligned pair of registers into one move of 64 bits.

use gpu_isa::source_modifiers::{OP_SEL, OP_SEL_HI};
use gpu_isa::{Bank, Description, Isa, Operand, OperandKind, PhysReg, op};

use super::joining::{Join, Joined, join_neighbours};
use crate::code::EditCode;

/// Joins moves of constants and of registers in `code`, which has been [shrunk](super::shrink) and has no waits yet.
pub fn widen_moves(code: &mut impl EditCode, isa: Isa) {
    let [scalar, vector, packed] = [op::S_MOV_B64, op::V_MOV_B64_e32, op::V_PK_MOV_B32].map(|it| isa.describe(it));
    // AMD's simulator misreads the constants and the SGPRs of `v_pk_mov_b32`, so that is used only where LLVM uses it for
    // the same: on a target without `v_mov_b64`, for a pair of registers or for one constant in both halves.
    join_neighbours(code, isa, &WideMoves { scalar, vector, packed: packed.filter(|_| vector.is_none()) });
}

/// The moves of 64 bits that the target has.
struct WideMoves {
    scalar: Option<Description>,
    vector: Option<Description>,
    packed: Option<Description>,
}

struct Move {
    to: PhysReg,
    from: Operand,
}

impl Join for WideMoves {
    type Half = Move;

    #[inline]
    fn half(&self, description: Description, operands: &[Operand]) -> Option<Move> {
        let has_wide_form = match description.opcode() {
            op::S_MOV_B32 => true,
            op::S_MOVK_I32 => matches!(operands.get(1)?.kind, OperandKind::Immediate(0..0x8000)),
            op::V_MOV_B32_e32 => self.vector.or(self.packed).is_some(),
            _ => false,
        };
        let [to, from, ..] = *operands.get(..2).filter(|_| has_wide_form)? else { return None };
        Some(Move { to: to.as_physical().filter(|to| matches!(to.bank, Bank::Sgpr | Bank::Vgpr))?, from })
    }

    #[inline]
    fn may_join(&self, first: &Move, second: &Move) -> bool {
        first.to.bank == second.to.bank && first.to.first ^ second.to.first == 1
    }

    fn join(&self, first: &Move, second: &Move) -> Option<Joined> {
        let (low, high) = if first.to.first < second.to.first { (first, second) } else { (second, first) };
        let to = Operand::write(PhysReg { count: 2, ..low.to });
        let (whole, packed) = if low.to.bank == Bank::Sgpr { (self.scalar, None) } else { (self.vector, self.packed) };
        let source = wide_source(low.from, high.from);
        let joined: Joined = match (whole.zip(source), packed) {
            (Some((whole, source)), _) => (whole, [to, source][..].into()),
            (None, Some(packed)) => {
                let is_small = |from: Operand| matches!(from.kind, OperandKind::Immediate(-16..=64));
                // The low half of the result comes from the first source, and the high half from the second.
                let (sources, selector) = match source.filter(|source| source.as_physical().is_some()) {
                    Some(pair) => ([pair; 2], OP_SEL | OP_SEL_HI),
                    None if is_small(low.from) && low.from.kind == high.from.kind => ([low.from, high.from], OP_SEL_HI),
                    None => return None,
                };
                let [first, second, zero] = [OP_SEL_HI, selector, 0].map(Operand::immediate);
                (packed, [to, first, sources[0], second, sources[1], zero, zero, zero, zero, zero][..].into())
            }
            (None, None) => return None,
        };
        joined.0.validate(&joined.1).is_ok().then_some(joined)
    }
}

/// The operand of 64 bits that has these halves. A number must be one that every opcode extends in the same way.
fn wide_source(low: Operand, high: Operand) -> Option<Operand> {
    match (low.kind, high.kind) {
        (OperandKind::Immediate(0..), OperandKind::Immediate(0)) => Some(low),
        (OperandKind::Immediate(-16..0), OperandKind::Immediate(-1)) => Some(low),
        (OperandKind::Physical(low), OperandKind::Physical(high)) => {
            let is_pair = low.first.is_multiple_of(2) && high == PhysReg { first: low.first + 1, ..low };
            (is_pair && matches!(low.bank, Bank::Sgpr | Bank::Vgpr)).then(|| Operand::read(PhysReg { count: 2, ..low }))
        }
        _ => None,
    }
}
