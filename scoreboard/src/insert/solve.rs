//! Carries what is unfinished along every edge, and finds what each instruction must wait for.
//!
//! A wait that one visit adds takes facts away from the blocks after it. So a block starts from what its predecessors
//! leave now, and not from all that they ever left, which would keep waits that are no longer needed. That alone might
//! never settle; after a few visits a block therefore keeps its old facts too.

use std::ops::Range;

use gpu_flow::{Block, Direction, EntityRef, Graph, Worklist};
use gpu_targets::waits::Scoreboard;

use super::machine::{Fact, Machine, Unfinished};
use super::program::{ChainLink, Program, Slot, Touch};
use super::tokens::TokenChooser;
use crate::{Entry, Execution};

/// The visits after which the facts at a block's start only grow.
const EXACT_VISITS: u32 = 8;

#[derive(Clone, Debug, Default)]
struct BlockState {
    visits: u32,
    /// In [`Solver::facts`]. It is kept only from [`EXACT_VISITS`] on.
    at_start: Range<usize>,
    /// In [`Solver::facts`].
    at_end: Range<usize>,
}

/// The analysis, with its buffers.
#[derive(Clone, Debug, Default)]
pub(super) struct Solver {
    machine: Machine,
    worklist: Worklist,
    blocks: Vec<BlockState>,
    facts: Vec<Fact>,
    incoming: Union,
}

/// The facts of several paths, of which those that differ only in their bytes are made one.
#[derive(Clone, Debug, Default)]
struct Union {
    facts: Vec<Fact>,
    /// For each slot, one more than the index of its latest fact, or 0.
    latest: Vec<u32>,
    /// For each fact, the same of the one before it in its slot.
    earlier: Vec<u32>,
}

impl Union {
    fn clear(&mut self) {
        self.latest.resize(Slot::COUNT, 0);
        self.facts.drain(..).for_each(|fact| self.latest[fact.slot.index()] = 0);
        self.earlier.clear();
    }

    #[inline(always)]
    fn add(&mut self, fact: Fact) {
        let latest = self.latest[fact.slot.index()];
        let mut link = latest;
        while let Some(index) = (link as usize).checked_sub(1) {
            if self.facts[index].by == fact.by {
                self.facts[index].bytes |= fact.bytes;
                return;
            }
            link = self.earlier[index];
        }
        self.facts.push(fact);
        self.earlier.push(latest);
        self.latest[fact.slot.index()] = self.facts.len() as u32;
    }
}

impl Solver {
    /// Fills in the waits of every instruction of `program`. Blocks that nothing reaches start with nothing unfinished.
    pub fn solve(&mut self, program: &mut Program, graph: &Graph, scoreboard: &Scoreboard, entry: &Entry) {
        let count = graph.num_blocks();
        self.machine.reset(scoreboard);
        self.facts.clear();
        self.facts.reserve(if count > 1 { program.touches.len() } else { 0 });
        self.blocks.clear();
        self.blocks.resize(count, BlockState::default());
        self.worklist.reset(count, Direction::Forward);
        // A block that only the one before it leads to is walked with that one, and never queued.
        let continues = |block: usize| {
            block > 0 && block < count && *graph.predecessors(Block::new(block)) == [Block::new(block - 1)]
        };
        (0..count).filter(|&block| !continues(block)).for_each(|block| self.worklist.push(block));
        let mut chooser = TokenChooser::new(scoreboard.tokens);
        while let Some(first) = self.worklist.pop() {
            self.enter(Block::new(first), graph, entry);
            for block in (first..count).take_while(|&block| block == first || continues(block)).map(Block::new) {
                walk(&mut self.machine, &mut chooser, program, block);
                let mut others = graph.successors(block).iter().filter(|it| !continues(it.index())).peekable();
                if others.peek().is_some() && self.leave(block) {
                    others.for_each(|successor| self.worklist.push(successor.index()));
                }
            }
        }
    }

    fn enter(&mut self, block: Block, graph: &Graph, entry: &Entry) {
        let Self { machine, blocks, facts, incoming, .. } = self;
        blocks[block.index()].visits += 1;
        let is_exact = blocks[block.index()].visits < EXACT_VISITS;
        if let (&[only], true) = (graph.predecessors(block), is_exact && block != Block::ENTRY) {
            return machine.enter(&facts[blocks[only.index()].at_end.clone()]);
        }

        incoming.clear();
        let predecessors = graph.predecessors(block).iter().map(|predecessor| &blocks[predecessor.index()].at_end);
        for saved in std::iter::once(&blocks[block.index()].at_start).chain(predecessors) {
            facts[saved.clone()].iter().for_each(|&fact| incoming.add(fact));
        }
        if block == Block::ENTRY {
            add_entry_facts(entry, incoming);
        }
        let at_start = &mut blocks[block.index()].at_start;
        if !is_exact && incoming.facts != facts[at_start.clone()] {
            *at_start = facts.len()..facts.len() + incoming.facts.len();
            facts.extend_from_slice(&incoming.facts);
        }
        machine.enter(&incoming.facts);
    }

    /// Saves the facts at the end of `block`, and returns whether they have changed.
    fn leave(&mut self, block: Block) -> bool {
        let (start, saved) = (self.facts.len(), &mut self.blocks[block.index()].at_end);
        self.machine.leave(&mut self.facts);
        let has_changed = self.facts[start..] != self.facts[saved.clone()];
        if has_changed {
            *saved = start..self.facts.len();
        } else {
            self.facts.truncate(start);
        }
        has_changed
    }
}

fn add_entry_facts(entry: &Entry, facts: &mut Union) {
    for &(token, operand) in &entry.in_flight {
        Touch::each_of(operand, |Touch { slot, bytes, .. }| {
            facts.add(Fact { by: Unfinished::Holder(token), slot, bytes })
        });
    }
    if entry.pipes_are_busy {
        facts.add(Fact::drain());
    }
}

fn walk(machine: &mut Machine, chooser: &mut TokenChooser, program: &mut Program, block: Block) {
    for position in program.ops_of(block) {
        let op = &mut program.ops[position];
        let touches = &program.touches[op.touches.start as usize..op.touches.end as usize];
        let pipe = if let Execution::InOrder(pipe) = op.execution { Some(pipe) } else { None };
        if matches!(op.link, ChainLink::Middle | ChainLink::Last) {
            continue;
        }
        let needs = machine.needs(touches, pipe);
        machine.wait_for_pipes(op, &needs);
        (op.waits.finished, op.waits.sources_read) = (needs.finished, needs.sources_read & !needs.finished);
        if let Some(pipe) = pipe {
            machine.wait_for_tokens(needs.finished, needs.sources_read);
            machine.issue_in_order(pipe, touches);
        } else if op.takes_token() {
            // A chain sets its token at its end, which is too late to stand for a wait.
            let implied = if op.link == ChainLink::Alone { u32::MAX } else { 0 };
            let token = *op.waits.token.get_or_insert_with(|| {
                let has_result = touches.iter().any(|touch| touch.slot.is_write());
                chooser.choose(position as u32, has_result, needs.finished & implied, machine.writing & !needs.finished)
            });
            op.waits.finished &= !(1 << token & implied);
            op.waits.sources_read &= !(1 << token & implied);
            machine.wait_for_tokens(needs.finished | 1 << token, needs.sources_read);
            machine.issue_out_of_order(token, touches);
        } else {
            machine.wait_for_tokens(needs.finished, needs.sources_read);
        }
    }
}
