//! Instructions that add an index to their register numbers.
//!
//! MIR lists the range that such an instruction may reach as an implicit operand. Without that it is taken to read and
//! write every register of the files that it names.

use gpu_flow::{Block, Direction, EntityRef, Inst, Worklist};
use gpu_isa::{Bank, Banks, Description, Flags, Operand, op};
use gpu_targets::waits::Operation;

use super::classify::Class;
use crate::code::Code;

/// Whether the opcode adds an index to register numbers. One that only switches indexing on or off writes the mode.
pub(super) fn indexes(description: Description) -> bool {
    description.has(Flags::INDEXED) && !description.hidden_writes().contains(Bank::Mode)
}

/// Makes `class` touch the whole of each of `files` that `operands` name, unless they list the range themselves.
pub(super) fn widen(class: &mut Class, operands: &[Operand], files: &[Bank]) {
    let file_of = |operand: &Operand| operand.as_physical().map(|each| each.bank).filter(|bank| files.contains(bank));
    if operands.iter().any(|operand| operand.is_implicit() && file_of(operand).is_some()) {
        return;
    }
    for file in operands.iter().filter_map(file_of).map(|bank| Banks::of(&[bank])) {
        class.unlisted = class.unlisted.and(file, file);
    }
}

/// Widens each vector ALU instruction that can run between `s_set_gpr_idx_on` and `s_set_gpr_idx_off`.
#[cold]
pub(super) fn follow_index_mode(code: &impl Code, classes: &mut [Class]) {
    use Operation::{Matrix, OtherValu, Transcendental, Valu};
    let after = |is_on, inst: Inst| match code.opcode(inst) {
        Some(op::S_SET_GPR_IDX_ON) => true,
        Some(op::S_SET_GPR_IDX_OFF) => false,
        _ => is_on,
    };
    let (mut is_on_at_top, mut worklist) = (vec![false; code.num_blocks()], Worklist::default());
    worklist.reset(code.num_blocks(), Direction::Forward);
    code.blocks().for_each(|block| worklist.push(block.index()));
    while let Some(block) = worklist.pop().map(Block::new) {
        let mut is_on = is_on_at_top[block.index()];
        for inst in code.block_insts(block).iter() {
            let Some(class) = classes.get_mut(inst.index()) else { break };
            if is_on && matches!(class.operation, Valu | Transcendental | Matrix | OtherValu) {
                widen(class, code.operands(inst), &[Bank::Vgpr, Bank::Agpr]);
            }
            is_on = after(is_on, inst);
        }
        for next in code.successors(block).iter().filter(|_| is_on) {
            if is_on_at_top.get_mut(next.index()).is_some_and(|was_on| !std::mem::replace(was_on, true)) {
                worklist.push(next.index());
            }
        }
    }
}
