//! Writes a schedule into AMD code.

use gpu_flow::{Block, EntityRef, Inst};
use gpu_isa::{Operand, OperandFlags, OperandKind, VirtReg};
use gpu_schedule::{Placement, Schedule};

use crate::code::EditCode;

/// A function of AMD instructions that can be scheduled.
pub trait ReorderCode: EditCode {
    /// Adds a virtual register of the same class as `register`.
    fn add_register_like(&mut self, register: VirtReg) -> VirtReg;

    /// Queues a copy of `inst`, with all that the IR knows of it, as [`insert`](EditCode::insert) queues an instruction.
    /// Returns the copy's operands, to change.
    fn insert_copy(&mut self, block: Block, before: Inst, inst: Inst) -> &mut [Operand];
}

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
