//! The pass: a forward dataflow analysis that pads as it goes.
//!
//! The state is the list of producers in flight with their ages, the marks on scalar registers, the open soft
//! clause, and the recent writes that could be forwarded. A join keeps the youngest age, which is the shortest path.
//! Padding goes directly before its consumer, where it also counts for every later one.
//!
//! Padding changes ages, so a block is padded afresh on each visit, from the latest states of its predecessors. At a
//! fixed point of that, no padding can be shortened. It is not monotone, though: more padding here can mean less
//! there. After a few visits a block therefore keeps everything that it has been given, which makes the analysis end.

mod forwarding;
mod in_flight;
mod marks;
mod soft_clause;
mod walk;

use std::ops::Range;

use gpu_flow::{Block, ControlFlow, Direction, EntityRef, Worklist};

use crate::edit::Edit;
use crate::program::Reader;
use in_flight::Context;
use marks::Marks;
use soft_clause::SoftClause;
use walk::{State, Walk};

const VISITS_WITHOUT_MEMORY: u32 = 8;

#[derive(Clone, Debug, Default)]
struct BlockState {
    entry: State,
    exit: State,
    visits: u32,
    /// The padding of its last visit.
    edits: Range<usize>,
}

/// The buffers of the pass.
#[derive(Clone, Debug, Default)]
pub(crate) struct Padder {
    blocks: Vec<BlockState>,
    worklist: Worklist,
    state: State,
    clause: SoftClause,
    /// The padding of all visits.
    edits: Vec<Edit>,
}

impl Padder {
    /// Appends the padding for the function that `reader` has read and connected to `padding`. Blocks that nothing is
    /// known to reach are padded too.
    pub fn run(&mut self, Reader { rules, program, .. }: &Reader, padding: &mut Vec<Edit>) {
        let context = Context { rules, program };
        self.reset(program.blocks.num_blocks());
        self.edits.reserve(program.steps.len() / 8);
        while let Some(index) = self.worklist.pop() {
            let block = Block::new(index);
            if !self.enter(&context, block) {
                continue;
            }
            let first = self.edits.len();
            Walk::new(context, block, &mut self.state, &mut self.clause, &mut self.edits).run();
            let own = &mut self.blocks[index];
            (own.edits, own.visits) = (first..self.edits.len(), own.visits + 1);
            if own.exit != self.state {
                own.exit.copy_from(&self.state);
                program.graph.successors(block).iter().for_each(|next| self.worklist.push(next.index()));
            }
        }
        for block in &self.blocks[..program.blocks.num_blocks()] {
            padding.extend_from_slice(&self.edits[block.edits.clone()]);
        }
    }

    fn reset(&mut self, num_blocks: usize) {
        self.edits.clear();
        self.blocks.resize_with(num_blocks.max(self.blocks.len()), BlockState::default);
        self.worklist.reset(num_blocks, Direction::Forward);
        for (index, block) in self.blocks[..num_blocks].iter_mut().enumerate() {
            block.exit.clear();
            block.visits = 0;
            self.worklist.push(index);
        }
    }

    /// Sets the state to that at the start of `block`. Returns whether it differs from that of the last visit.
    fn enter(&mut self, context: &Context<'_>, block: Block) -> bool {
        self.state.clear();
        if block == Block::ENTRY {
            self.state.marks = Marks::at_entry(context.rules.marking, context.program);
        }
        for predecessor in context.program.graph.predecessors(block) {
            self.state.join(&self.blocks[predecessor.index()].exit);
        }
        let own = &mut self.blocks[block.index()];
        if own.visits >= VISITS_WITHOUT_MEMORY {
            self.state.join(&own.entry);
        }
        let is_new = own.visits == 0 || own.entry != self.state;
        own.entry.copy_from(&self.state);
        is_new
    }
}
