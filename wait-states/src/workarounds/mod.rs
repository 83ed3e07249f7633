//! Finds the instructions that have one of the [errata](crate::rules::errata), and writes what to put in their place.
//!
//! The pattern of an erratum is its rule, so the pass and the checker both use this.

mod exports;
mod packed;
mod shift;
mod workaround;

use gpu_flow::{Block, EntityRef, Inst};
use gpu_isa::{Flags, Opcode, op};

pub use workaround::{Place, Workaround};

use crate::function::Instructions;
use crate::program::InstRef;
use crate::rules::Rules;

/// The faults of `function` in layout order. One for which we know no workaround has no instructions.
pub(crate) fn find(function: &impl Instructions, rules: &Rules) -> Vec<Workaround> {
    let (isa, features, mut found) = (rules.isa, rules.features, Vec::new());
    if features.needs_export_priority {
        exports::find(function, isa, &mut found);
    }
    if !features.faulty_packed_op_sel && !features.shift_reads_next_vgpr {
        return found;
    }
    let (mut vgprs, mut block) = (None, Block::ENTRY);
    let is_suspect = |opcode: &Opcode| match *opcode {
        op::V_PK_ADD_F32 | op::V_PK_MUL_F32 | op::V_PK_FMA_F32 => features.faulty_packed_op_sel,
        op::V_LSHLREV_B64_e64 | op::V_LSHRREV_B64_e64 | op::V_ASHRREV_I64_e64 => features.shift_reads_next_vgpr,
        _ => false,
    };
    for inst in (0..function.num_insts()).map(Inst::new) {
        let Some(description) = function.opcode(inst).filter(is_suspect).and_then(|it| isa.describe(it)) else {
            continue;
        };
        let written = InstRef { description, operands: function.operands(inst) };
        let fault = match description.has(Flags::VOP3P) {
            true => packed::rewrite(written, isa),
            false => shift::rewrite(written, isa, || *vgprs.get_or_insert_with(|| shift::vgprs_of(function))),
        };
        if let Some((rule, instructions)) = fault {
            while function.block_insts(block).end <= inst {
                block = Block::new(block.index() + 1);
            }
            found.push(Workaround { rule, block, inst, place: Place::Instead, instructions });
        }
    }
    found
}
