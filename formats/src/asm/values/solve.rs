//! The values at each instruction of a function whose blocks are known.

use gpu_flow::{Block, BlockList, ControlFlow, Direction, EntityRef, Worklist};
use gpu_targets::waits::Operation;

use super::state::State;
use super::step::step;
use crate::asm::listing::Listing;

/// Shows `visit` each statement that can run, with the state before it. The function starts at statement `first`, in
/// the state `entry`. A block that can fall through lists that successor first.
pub(in crate::asm) fn solve(
    listing: &Listing<'_>,
    first: usize,
    blocks: &BlockList,
    entry: State,
    mut visit: impl FnMut(usize, &State),
) {
    let statements = |block| blocks.block_insts(block).indices().map(move |index| first + index);
    let advance = |state: &mut State, at: usize| {
        step(listing, at, state);
        if listing.statements[at].operation() == Operation::Call {
            state.forget();
        }
    };
    let mut entries: Vec<Option<(State, u32)>> = vec![None; blocks.num_blocks()];
    entries[0] = Some((entry, 0));
    let mut worklist = Worklist::default();
    worklist.reset(blocks.num_blocks(), Direction::Forward);
    worklist.push(Block::ENTRY.index());
    while let Some(block) = worklist.pop().map(Block::new) {
        let Some((mut state, _)) = entries[block.index()].clone() else { continue };
        statements(block).for_each(|at| advance(&mut state, at));
        let successors = blocks.successors(block);
        let branch = statements(block).next_back().filter(|_| successors.len() == 2);
        for (index, &next) in successors.iter().enumerate() {
            let state = branch.map_or_else(|| state.clone(), |at| state.along(&listing.statements[at], index == 1));
            let has_changed = match &mut entries[next.index()] {
                Some((known, changes)) => known.join(&state, next <= block, changes),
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
