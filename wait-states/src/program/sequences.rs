//! What an instruction owes to the ones before it: a run of `ds_nop`, and the mode that indexes VGPRs.

use gpu_flow::ControlFlow;
use gpu_isa::{Flags, op};

use super::step::Program;
use crate::rules::{Class, Uses};

/// The bits of the operand of `s_set_gpr_idx_on` that index the sources, and the result.
const INDEXES_SOURCES: u16 = 7;
const INDEXES_RESULT: u16 = 8;

/// Marks the last of enough `ds_nop` in a row. It takes four, or eight in wave64.
pub(super) fn find_unmarking(program: &mut Program, wave_size: u32) {
    for block in program.blocks.blocks() {
        let mut count = 0;
        for step in program.steps[program.blocks.block_insts(block).indices()].iter_mut() {
            if program.forms[step.form as usize].description.opcode() == op::DS_NOP {
                count += 1;
                step.class.set(Class::UNMARKS, count >= wave_size / 8);
            } else if !step.class.is_empty() {
                count = 0;
            }
        }
    }
}

/// Has each indexed VGPR stand for all the later ones too, unless the instruction lists those that it may reach.
pub(super) fn widen_indexed(program: &mut Program) {
    let mut mode = 0;
    for index in 0..program.steps.len() {
        let step = program.steps[index];
        let description = program.form(&step).description;
        let indexed = match description.opcode() {
            op::S_SET_GPR_IDX_ON | op::S_SET_GPR_IDX_MODE | op::S_SET_GPR_IDX_OFF => {
                mode = step.immediate;
                continue;
            }
            _ if !step.class.contains(Class::VALU) || step.uses.contains(Uses::INDEXED) => continue,
            op::V_MOVRELS_B32_e32 | op::V_MOVRELS_B32_e64 => INDEXES_SOURCES,
            op::V_MOVRELD_B32_e32 | op::V_MOVRELD_B32_e64 => INDEXES_RESULT,
            _ if description.has(Flags::INDEXED) => INDEXES_SOURCES | INDEXES_RESULT,
            _ => mode,
        };
        for access in &mut program.accesses[step.first_access as usize..][..step.num_accesses.into()] {
            if indexed & if access.is_write() { INDEXES_RESULT } else { INDEXES_SOURCES } != 0 {
                *access = access.indexed();
                program.steps[index].uses |= access.uses;
            }
        }
    }
}
