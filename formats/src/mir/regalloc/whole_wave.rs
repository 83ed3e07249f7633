//! The instructions around and among edits that run with all lanes on.
//!
//! EXEC is saved, set and put back with three plain moves, which leave SCC alone:
//!
//! ```text
//! $sgpr4 = S_MOV_B32 $exec_lo
//! $exec_lo = S_MOV_B32 -1
//! ...
//! $exec_lo = S_MOV_B32 $sgpr4
//! ```

use super::facts::Facts;
use super::registers::{physical, reg};
use crate::mir::{Function, Operand, OperandKind, PhysReg};
use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_regalloc::files::Run;
use gpu_regalloc::{Allocation, Reg};
use gpu_targets::FileId;

/// The SGPRs that hold the mask meanwhile: the lowest that nothing else uses, or else those that are reserved for it.
/// Those lie at the top of the budget, where they can cost occupancy or a save. `function` is not yet rewritten.
pub(super) fn saved_mask(facts: &Facts, function: &Function, allocation: &Allocation) -> Run {
    let (files, spare) = (facts.files(), facts.spare_mask);
    let operands = (0..function.num_insts()).flat_map(|index| function.operands(Inst::new(index)));
    let named = operands.filter_map(|operand| match operand.kind {
        OperandKind::Physical(register) => Some(register),
        _ => None,
    });
    let arguments = function.blocks().flat_map(|block| function.live_ins(block)).map(|listed| listed.register);
    let ends = named.chain(arguments).filter_map(|register| {
        reg(register).filter(|first| first.file == FileId::SGPR).map(|first| first.index + u16::from(register.count))
    });
    let unused = ends.fold(allocation.statistics.used[FileId::SGPR.index()], u16::max).next_multiple_of(spare.len);
    let starts = (unused..files.budget[FileId::SGPR.index()]).step_by(spare.len.into());
    let mut runs = starts.map(|index| Run { first: Reg::new(FileId::SGPR, index), ..spare });
    runs.find(|run| run.iter().all(|reg| files.is_allocatable(reg) && !files.callee_saved.contains(reg)))
        .unwrap_or(spare)
}

/// The opcode and the operands of the move that saves the mask in `saved`, of that which switches all lanes on, and of
/// that which puts the mask back.
pub(super) fn mask_moves(saved: Run) -> (&'static str, [[Operand; 2]; 3]) {
    let (exec, saved) = (PhysReg { count: saved.len as u8, ..PhysReg::EXEC }, physical(saved.first, saved.len as u8));
    let moves = [
        [Operand::write(saved), Operand::read(exec)],
        [Operand::write(exec), Operand::immediate(-1)],
        [Operand::write(exec), Operand::read(saved)],
    ];
    (if saved.count == 1 { "S_MOV_B32" } else { "S_MOV_B64" }, moves)
}

/// The instruction that moves one vector register. A `COPY` will not do: LLVM deletes one whose result the active
/// lanes overwrite, since it does not know that the others still need it.
pub(super) fn move_opcode(to: Reg, from: Reg) -> &'static str {
    match (to.file == FileId::AGPR, from.file == FileId::AGPR) {
        (false, false) => "V_MOV_B32_e32",
        (false, true) => "V_ACCVGPR_READ_B32_e64",
        (true, false) => "V_ACCVGPR_WRITE_B32_e64",
        (true, true) => "V_ACCVGPR_MOV_B32",
    }
}
