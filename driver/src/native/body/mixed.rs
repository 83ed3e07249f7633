//! The true16 pseudo of `v_fma_mix`, which has one opcode for a low half as its result and another for a high half.

use gpu_isa::{Description, Opcode, Operand, OperandFlags, OperandKind, Role, SubReg, op};
use smallvec::SmallVec;

use super::output::Output;
use super::values::Slice;

/// The opcodes that write the low half and the high half, if `opcode` is such a pseudo.
pub(super) fn forms(opcode: Opcode) -> Option<[Opcode; 2]> {
    match opcode {
        op::V_FMA_MIX_F16_t16 => Some([op::V_FMA_MIXLO_F16, op::V_FMA_MIXHI_F16]),
        op::V_FMA_MIX_BF16_t16 => Some([op::V_FMA_MIXLO_BF16, op::V_FMA_MIXHI_BF16]),
        _ => None,
    }
}

impl Output<'_, '_> {
    /// Appends the instruction that computes `result`, and returns nothing if the target has none. It names a whole register,
    /// so a result that is in no tuple goes through one of its own.
    pub fn add_mixed(&mut self, pseudo: Description, operands: &[Operand], result: Slice) -> Option<()> {
        let home = self.values.home_of(result);
        let is_in_tuple = self.values.whole(home.value).halves > 1;
        let real = self.isa.describe(forms(pseudo.opcode())?[usize::from(home.first % 2)])?;
        let (written, kept) = if is_in_tuple {
            let is_first = !self.has_written(home.value);
            let whole = self.write(Slice { first: home.first / 2 * 2, halves: 2, ..home });
            (whole, Operand::new(whole.kind).with(if is_first { OperandFlags::UNDEF } else { OperandFlags::empty() }))
        } else {
            let whole = self.new_vector();
            (whole.with(OperandFlags::DEF), whole.with(OperandFlags::UNDEF))
        };
        let operand = |role| match role {
            Role::Vdst => Some(written),
            Role::VdstIn => Some(kept),
            _ => Some(self.operand(operands.get(pseudo.position(role)?)?)),
        };
        let mut operands: SmallVec<_> =
            real.operands().iter().map(|row| row.role).map(operand).collect::<Option<_>>()?;
        super::fields::spell(real, &mut operands);
        self.function.push(real, &operands);
        if let (false, OperandKind::Virtual(register, _)) = (is_in_tuple, written.kind) {
            let low = OperandKind::Virtual(register, Some(SubReg { first_half: 0, halves: 1 }));
            let operands = [self.write(result), Operand::new(low)];
            self.add(op::COPY, &operands);
        }
        Some(())
    }
}
