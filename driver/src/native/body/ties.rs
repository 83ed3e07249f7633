//! Instructions whose result replaces one of their sources. In SSA form the two are still different values.

use gpu_amdgpu::forms::accumulating_apart;
use gpu_isa::{Description, Isa, Operand, Role, op};
use smallvec::SmallVec;

/// The index of each tied source among `operands`, with that of its result.
pub(super) fn ties(description: Description, operands: &[Operand]) -> impl Iterator<Item = (usize, usize)> {
    let rows = description.operands();
    operands.iter().enumerate().filter_map(move |(index, operand)| {
        Some((index, operand.tied_def.or_else(|| rows.get(index)?.tied_to)?.into()))
    })
}

/// The opcode that computes the same as `tied`, and leaves its accumulator alone.
pub(super) fn untied_form(isa: Isa, tied: Description) -> Option<Description> {
    match tied.opcode() {
        op::V_FMAC_F32_e64 => isa.describe(op::V_FMA_F32_e64),
        op::V_FMAC_F64_e64 => isa.describe(op::V_FMA_F64_e64),
        op::V_FMAC_F32_e32 => isa.describe(op::V_FMA_F32_e64),
        _ => accumulating_apart(isa, tied),
    }
}

/// `tied` in its [`untied_form`], unless that has no room for its literal.
pub(super) fn untie(
    isa: Isa,
    tied: Description,
    operands: &[Operand],
) -> Option<(Description, SmallVec<[Operand; 16]>)> {
    let untied = untied_form(isa, tied)?;
    let given = |role: Role| Some(Operand { tied_def: None, ..*operands.get(tied.position(role)?)? });
    if tied.takes_literal() && !untied.takes_literal() && given(Role::Src0)?.as_constant().is_some() {
        let reordered = [Role::Vdst, Role::Src1, Role::Src0, Role::Src2].into_iter().map(given);
        return isa.describe(op::V_FMAMK_F32).zip(reordered.collect());
    }
    Some((untied, untied.operands().iter().map(|row| given(row.role).unwrap_or(Operand::immediate(0))).collect()))
}
