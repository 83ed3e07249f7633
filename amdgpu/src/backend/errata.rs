//! What the allocator must leave room for, so that the workarounds of [`wait_states`](crate::wait_states) stay simple.

use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_isa::source_modifiers::{OP_SEL, OP_SEL_HI};
use gpu_isa::{OperandFlags, Role, op};
use gpu_targets::Target;

use crate::code::{Code, EditCode};
use crate::function::Function;

/// Keeps the result of a `v_pk_fma_f32` apart from its sources if each of its halves reads the other half of a source.
/// Such an instruction may have to become two, of which neither may overwrite what the other reads.
pub(super) fn separate_crossed_halves(function: &mut Function, target: &Target) {
    if !target.amd().is_some_and(|amd| amd.features.faulty_packed_op_sel) {
        return;
    }
    for inst in (0..function.num_insts()).map(Inst::new) {
        let description = function.description(inst);
        if description.opcode() != op::V_PK_FMA_F32 {
            continue;
        }
        let modifiers = [Role::Src0Modifiers, Role::Src1Modifiers, Role::Src2Modifiers].map(|role| {
            description.position(role).and_then(|at| function.operands(inst)[at].as_constant()).unwrap_or(0)
        });
        let has = |bit: i32| modifiers.map(|bits| bits & i64::from(bit) != 0);
        if matches!(has(OP_SEL), [true, true, _] | [_, _, true]) && has(OP_SEL_HI).contains(&false) {
            function.operands_mut(inst)[0].flags |= OperandFlags::EARLY_CLOBBER;
        }
    }
}
