//! Refreshes the vccz flag where a write to half of VCC may have left it stale.

use gpu_flow::{Block, ControlFlow, EntityRef};
use gpu_targets::waits::Operation;

use super::additions::terminators;
use super::solve::Problem;
use crate::{Access, Change, NewInst, Registers, WaitFunction, Waits};

/// Appends a refresh in front of each branch on vccz that needs one.
///
/// By default only a whole write in the branch's own block spares it. Finished code is repaired only where
/// a partial write does reach the branch, since its author chose the rest.
pub(super) fn refresh(problem: &Problem, out: &mut Waits) {
    let &Problem { function, plan, survey, .. } = problem;
    if !plan.rules.model().partial_write_leaves_vccz_stale || !survey.has(Operation::BranchOnVccz) {
        return;
    }
    let is_exact = survey.properties.finished || plan.rules.mode().assumptions.vccz_survives_branches;
    let reached = is_exact.then(|| reached_by_partial_writes(problem));
    for block in function.blocks() {
        let on_entry = || reached.as_ref().is_none_or(|reached| reached[block.index()]);
        if terminators(function, survey, block).any(|operation| operation == Operation::BranchOnVccz)
            && last_write_is_partial(problem, block).unwrap_or_else(on_entry)
        {
            out.push(block, survey.terminator(block), Change::Insert(NewInst::RefreshVccz), []);
        }
    }
}

/// Whether the last write to VCC in `block` is to one half only; none if nothing there writes it.
fn last_write_is_partial(problem: &Problem, block: Block) -> Option<bool> {
    let &Problem { function, survey, .. } = problem;
    let insts = function.block_insts(block).iter().filter(|&inst| survey.operation(inst) != Operation::Meta);
    insts.rev().find_map(|inst| {
        let written = function.operands(inst).filter(|operand| operand.access == Access::Write);
        let (low, high) = written.fold((false, false), |(low, high), operand| {
            (low | operand.registers.overlaps(Registers::VCC_LO), high | operand.registers.overlaps(Registers::VCC_HI))
        });
        (low || high).then_some(low != high)
    })
}

/// By block, whether a partial write of VCC can reach its top without meeting a whole one or a refresh.
fn reached_by_partial_writes(problem: &Problem) -> Vec<bool> {
    let &Problem { function, survey, graph, .. } = problem;
    let refreshes = |block| terminators(function, survey, block).any(|operation| operation == Operation::BranchOnVccz);
    let leaves_stale = |block| if refreshes(block) { Some(false) } else { last_write_is_partial(problem, block) };
    let exits: Vec<_> = function.blocks().map(leaves_stale).collect();
    let sources = graph.reverse_postorder().iter().filter(|block| exits[block.index()] == Some(true));
    let mut frontier: Vec<_> = sources.flat_map(|&block| graph.successors(block)).copied().collect();
    let mut reached = vec![false; function.num_blocks()];
    while let Some(block) = frontier.pop() {
        if !std::mem::replace(&mut reached[block.index()], true) && exits[block.index()].is_none() {
            frontier.extend(graph.successors(block));
        }
    }
    reached
}
