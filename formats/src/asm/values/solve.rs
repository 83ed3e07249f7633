//! The values at each instruction of a function whose blocks are known.

use std::ops::Range;

use gpu_flow::{Block, BlockList, ControlFlow, Direction, EntityRef, Worklist};
use gpu_targets::waits::Operation;

use super::state::{BackEdge, Carried, Comparison, Key, State};
use super::step::{comparison, step};
use crate::asm::listing::{Listing, StatementFlags};

/// Shows `visit` each statement that can run, with the state before it. The function starts at statement `first`, in
/// the state `entry`. A block that can fall through lists that successor first.
pub(in crate::asm) fn solve(
    listing: &Listing<'_>,
    first: usize,
    blocks: &BlockList,
    entry: State,
    carried: Carried,
    mut visit: impl FnMut(usize, &State),
) {
    let statements = |block| blocks.block_insts(block).indices().map(move |index| first + index);
    let advance = |state: &mut State, at: usize| {
        step(listing, at, state);
        if listing.statements[at].operation() == Operation::Call {
            state.forget();
        }
    };
    let bounds = bounds(listing, first..first + blocks.num_insts());
    let mut entries: Vec<Option<(State, u32)>> = vec![None; blocks.num_blocks()];
    entries[0] = Some((entry, 0));
    let mut worklist = Worklist::default();
    worklist.reset(blocks.num_blocks(), Direction::Forward);
    worklist.push(Block::ENTRY.index());
    while let Some(block) = worklist.pop().map(Block::new) {
        let Some((mut state, _)) = entries[block.index()].clone() else { continue };
        statements(block).for_each(|at| advance(&mut state, at));
        state.leave_block(carried);
        let successors = blocks.successors(block);
        let branch = statements(block).next_back().filter(|_| successors.len() == 2);
        for (index, &next) in successors.iter().enumerate() {
            let state = branch.map_or_else(|| state.clone(), |at| state.along(&listing.statements[at], index == 1));
            let has_changed = match &mut entries[next.index()] {
                Some((known, changes)) => {
                    known.join(&state, (next <= block).then_some(BackEdge { changes, bounds: &bounds }))
                }
                none => {
                    *none = Some((state, 0));
                    true
                }
            };
            if has_changed {
                worklist.push(next.index());
            }
        }
    }
    for (block, entry) in blocks.blocks().zip(entries) {
        let Some((mut state, _)) = entry.filter(|(state, _)| !state.is_dead) else { continue };
        for at in statements(block) {
            visit(at, &state);
            advance(&mut state, at);
        }
    }
}

/// The values at which the counters of `statements` may stop. Following a counter is slow, and only an index needs it.
fn bounds(listing: &Listing<'_>, statements: Range<usize>) -> Vec<(Key, u32)> {
    if !listing.statements[statements.clone()].iter().any(|statement| statement.is(StatementFlags::INDEXES)) {
        return Vec::new();
    }
    let comparisons = statements.filter_map(|at| comparison(listing.statements[at].opcode()?, listing.operands_of(at)));
    let around =
        |Comparison { register, constant, .. }| [1, 0].map(|less| (register, (constant as u32).wrapping_sub(less)));
    let mut bounds: Vec<_> = comparisons.flat_map(around).collect();
    bounds.sort_unstable();
    bounds
}
