//! The worklist on which dataflow analyses reach their fixed points.

use crate::{Block, Graph};

/// Which way facts flow along the edges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From a block to its successors.
    Forward,
    /// From a block to its predecessors, as in liveness.
    Backward,
}

/// The positions, in some order of the blocks, that an analysis has yet to visit.
///
/// It hands them out in sweeps. The first three go with the flow, which settles nearly every function. Later sweeps
/// alternate, so that a fact which must travel against the order, over a chain of back edges, needs one sweep and
/// not one for each edge.
///
/// [`solve`](Self::solve) runs a whole analysis. One that queues only some of a block's neighbours, or that has an
/// order of its own, calls [`reset`](Self::reset), [`push`](Self::push) and [`pop`](Self::pop) itself.
#[derive(Clone, Debug, Default)]
pub struct Worklist {
    /// A bit for each position.
    queued: Vec<u64>,
    count: usize,
    /// A rising sweep goes on from this position, and a falling one from just below it.
    cursor: usize,
    is_rising: bool,
    sweeps: u32,
}

const SWEEPS_WITH_THE_FLOW: u32 = 3;

impl Worklist {
    /// Visits every reachable block of `graph`, and then each block whose input has changed, until none has.
    ///
    /// `visit` recomputes a block's result from those of its neighbours, and returns whether it changed. The
    /// analysis ends if results only grow and cannot grow for ever.
    pub fn solve(&mut self, graph: &Graph, direction: Direction, mut visit: impl FnMut(Block) -> bool) {
        let order = graph.reverse_postorder();
        self.reset(order.len(), direction);
        (0..order.len()).for_each(|rank| self.push(rank));
        while let Some(rank) = self.pop() {
            if visit(order[rank]) {
                let dependents = match direction {
                    Direction::Forward => graph.successors(order[rank]),
                    Direction::Backward => graph.predecessors(order[rank]),
                };
                dependents.iter().filter_map(|&block| graph.rank(block)).for_each(|rank| self.push(rank));
            }
        }
    }

    /// Empties the list and makes room for the positions below `len`. A forward analysis gets low positions first.
    pub fn reset(&mut self, len: usize, direction: Direction) {
        self.queued.clear();
        self.queued.resize(len.div_ceil(64), 0);
        (self.count, self.sweeps, self.is_rising) = (0, 0, direction == Direction::Forward);
        self.start_sweep();
    }

    /// Queues `position`, unless it is queued already.
    #[inline]
    pub fn push(&mut self, position: usize) {
        let (word, bit) = (&mut self.queued[position / 64], 1 << (position % 64));
        self.count += usize::from(*word & bit == 0);
        *word |= bit;
    }

    /// Takes the next position off the list.
    #[inline]
    pub fn pop(&mut self) -> Option<usize> {
        self.count = self.count.checked_sub(1)?;
        let position = loop {
            match if self.is_rising { self.next_above() } else { self.next_below() } {
                Some(position) => break position,
                None => self.start_sweep(),
            }
        };
        self.queued[position / 64] &= !(1 << (position % 64));
        self.cursor = position + usize::from(self.is_rising);
        Some(position)
    }

    fn start_sweep(&mut self) {
        self.is_rising ^= self.sweeps >= SWEEPS_WITH_THE_FLOW;
        self.sweeps = self.sweeps.saturating_add(1);
        self.cursor = if self.is_rising { 0 } else { 64 * self.queued.len() };
    }

    #[inline]
    fn next_above(&self) -> Option<usize> {
        let mut index = self.cursor / 64;
        let mut word = self.queued.get(index)? & u64::MAX << (self.cursor % 64);
        while word == 0 {
            index += 1;
            word = *self.queued.get(index)?;
        }
        Some(64 * index + word.trailing_zeros() as usize)
    }

    #[inline]
    fn next_below(&self) -> Option<usize> {
        let last = self.cursor.checked_sub(1)?;
        let mut index = last / 64;
        let mut word = self.queued[index] & u64::MAX >> (63 - last % 64);
        while word == 0 {
            index = index.checked_sub(1)?;
            word = self.queued[index];
        }
        Some(64 * index + word.ilog2() as usize)
    }
}
