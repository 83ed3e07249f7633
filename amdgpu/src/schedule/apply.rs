//! Writes a schedule into AMD code.

use gpu_flow::{EntityRef, Inst};
use gpu_isa::{OperandFlags, OperandKind, VirtReg};
use gpu_schedule::{Placement, Schedule};

use crate::code::ReorderCode;

/// Gives `code` the order of `schedule`, and numbers its instructions afresh.
pub fn apply(code: &mut impl ReorderCode, schedule: &Schedule) {
    if schedule.is_empty() {
        return;
    }
    // The read that was the last may no longer be.
    for inst in (0..code.num_insts()).map(Inst::new) {
        if code.operands(inst).iter().any(|operand| operand.flags.contains(OperandFlags::KILLED)) {
            code.operands_mut(inst).iter_mut().for_each(|operand| operand.flags.remove(OperandFlags::KILLED));
        }
    }
    let like = |value: &gpu_schedule::function::Value| code.add_register_like(VirtReg::new(value.index()));
    let registers: Vec<_> = schedule.new_values.iter().map(like).collect();
    for &(block, ref steps) in &schedule.blocks {
        let insts = code.block_insts(block);
        let mut start = insts.start.index();
        for region in steps.split_inclusive(|step| step.placement == Placement::Stays) {
            let (end, moved) = match region {
                [moved @ .., last] if last.placement == Placement::Stays => (last.inst, moved),
                _ => (insts.end, region),
            };
            (start..end.index()).for_each(|index| code.remove(Inst::new(index)));
            start = end.index() + 1;
            for step in moved {
                if step.placement == Placement::Moves && step.renames.is_empty() {
                    code.insert_again(block, end, step.inst);
                    continue;
                }
                for operand in code.insert_copy(block, end, step.inst) {
                    if let OperandKind::Virtual(register, _) = &mut operand.kind
                        && let Some(&(_, new)) = step.renames.iter().find(|it| it.0.index() == register.index())
                    {
                        *register = registers[new as usize];
                    }
                }
            }
        }
        (start..insts.end.index()).for_each(|index| code.remove(Inst::new(index)));
    }
    code.commit();
}
