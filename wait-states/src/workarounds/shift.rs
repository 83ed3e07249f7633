//! A 64-bit shift on gfx90a, which reads the VGPR after its amount too, and fails if the wavefront does not have it.

use gpu_flow::{EntityRef, Inst};
use gpu_isa::{Bank, Instruction, Isa, Operand, PhysReg, Role, op};

use super::workaround::{build, control, part, swap};
use crate::function::Instructions;
use crate::program::InstRef;
use crate::rules::Rule;
use crate::rules::errata::SHIFT_AMOUNT;

/// VGPRs are given out in groups of this many.
const GRANULE: u16 = 8;

/// How many VGPRs the wavefront is sure to have.
pub(super) fn vgprs_of(function: &impl Instructions) -> u16 {
    let operands = (0..function.num_insts()).flat_map(|index| function.operands(Inst::new(index)));
    let named = operands.filter_map(Operand::as_physical).filter(|register| register.bank == Bank::Vgpr);
    let count = named.map(|register| register.first.saturating_add(register.count.into())).max().unwrap_or(0);
    count.max(function.allocated_vgprs().unwrap_or(0))
}

/// The fault of `inst`, if it has it, and instructions that shift by the same amount in another register.
pub(super) fn rewrite(
    inst: InstRef<'_>,
    isa: Isa,
    vgprs: impl FnOnce() -> u16,
) -> Option<(&'static Rule, Vec<Instruction>)> {
    let (result, value) = (inst.operand(Role::Vdst)?.as_physical()?, *inst.operand(Role::Src1)?);
    let amount = inst.operand(Role::Src0)?.as_physical()?;
    if amount.bank != Bank::Vgpr || amount.first % GRANULE != GRANULE - 1 || vgprs() > amount.first.saturating_add(1) {
        return None;
    }
    let shift = |result, amount, value| {
        let given = [(Role::Vdst, Operand::write(result)), (Role::Src0, Operand::read(amount)), (Role::Src1, value)];
        build(isa, inst.description.opcode(), &given)
    };
    let holds_value = |pair: PhysReg| value.as_physical().is_some_and(|register| register.overlaps(pair));
    if !holds_value(result) {
        let given = [(Role::Vdst, Operand::write(part(result, 0))), (Role::Src0, Operand::read(amount))];
        let copy = build(isa, op::V_MOV_B32_e32, &given);
        return Some((&SHIFT_AMOUNT, vec![copy, shift(result, part(result, 0), value)]));
    }

    // The value is shifted in place, so the amount borrows another register. A load may be on its way into that one.
    let (last, spare) = (PhysReg::new(Bank::Vgpr, amount.first - 1, 2), if result.first == 0 { 2 } else { 0 });
    let spare = PhysReg::new(Bank::Vgpr, spare, 2);
    let (pair, moved) = if result == last { (spare, &[0, 1][..]) } else { (result, &[1][..]) };
    let swaps = moved.iter().map(|&nth| swap(isa, part(spare, nth), part(last, nth)));
    let mut instructions = vec![control(isa, op::S_WAITCNT, 0)];
    instructions.extend(swaps.clone().chain([shift(pair, part(spare, 1), Operand::read(pair))]).chain(swaps));
    Some((&SHIFT_AMOUNT, instructions))
}
