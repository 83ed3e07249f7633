//! A validated copy of a function's edges, in both directions, with a depth-first order.

use crate::{Block, ControlFlow, EntityRef, make_room};

/// A broken promise of [`ControlFlow`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FlowError {
    /// The function has no block.
    #[error("the function has no block; it needs at least an entry block")]
    NoBlocks,
    /// The block's instructions do not follow those of the block before it.
    #[error("the instructions of {0} do not start where those of the block before it end")]
    Numbering(Block),
    /// An edge leads to a block that does not exist.
    #[error("{from} has the successor {to}, which does not exist")]
    MissingSuccessor {
        /// Where the edge starts.
        from: Block,
        /// Where it claims to end.
        to: Block,
    },
}

const UNREACHED: u32 = u32::MAX;

/// Where a block stands in the depth-first search from the entry.
#[derive(Clone, Copy, Debug)]
struct Visit {
    preorder: u32,
    /// One past the preorder number of the block's last descendant.
    subtree_end: u32,
    rank: u32,
}

/// Predecessors, successors and reverse postorder. No edge is listed twice.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    successor_starts: Vec<u32>,
    successors: Vec<Block>,
    predecessor_starts: Vec<u32>,
    predecessors: Vec<Block>,
    visits: Vec<Visit>,
    preorder: Vec<Block>,
    reverse_postorder: Vec<Block>,
    stack: Vec<(Block, u32)>,
}

impl Graph {
    /// The graph of `function`.
    pub fn of(function: &impl ControlFlow) -> Result<Self, FlowError> {
        let mut graph = Self::default();
        graph.compute(function)?;
        Ok(graph)
    }

    /// Replaces this graph with that of `function`, keeping the buffers.
    pub fn compute(&mut self, function: &impl ControlFlow) -> Result<(), FlowError> {
        self.copy_successors(function)?;
        self.invert();
        self.search();
        Ok(())
    }

    /// How many blocks there are, reachable or not.
    #[inline]
    pub fn num_blocks(&self) -> usize {
        self.visits.len()
    }

    /// The blocks that `block` may go on to.
    #[inline]
    pub fn successors(&self, block: Block) -> &[Block] {
        row(&self.successors, &self.successor_starts, block)
    }

    /// The blocks that may go on to `block`, in layout order, unreachable ones included.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        row(&self.predecessors, &self.predecessor_starts, block)
    }

    /// The reachable blocks, each before its successors except along an edge that closes a loop.
    /// Where there is a choice it follows the layout.
    #[inline]
    pub fn reverse_postorder(&self) -> &[Block] {
        &self.reverse_postorder
    }

    /// The position of `block` in [`reverse_postorder`](Self::reverse_postorder), if it is reachable.
    #[inline]
    pub fn rank(&self, block: Block) -> Option<usize> {
        let rank = self.visits[block.index()].rank;
        (rank != UNREACHED).then_some(rank as usize)
    }

    /// Whether a path leads from the entry to `block`.
    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.rank(block).is_some()
    }

    pub(crate) fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// Whether the search found `block` while it was inside `ancestor`.
    pub(crate) fn descends_from(&self, block: Block, ancestor: Block) -> bool {
        let ancestor = self.visits[ancestor.index()];
        (ancestor.preorder..ancestor.subtree_end).contains(&self.visits[block.index()].preorder)
    }

    fn copy_successors(&mut self, function: &impl ControlFlow) -> Result<(), FlowError> {
        let count = function.num_blocks();
        if count == 0 {
            return Err(FlowError::NoBlocks);
        }
        self.make_room(count);
        self.successors.clear();
        self.successor_starts.clear();
        self.successor_starts.push(0);
        // Until `invert` fills it, this remembers the last block that listed each successor.
        let listed_by = &mut self.predecessor_starts;
        listed_by.clear();
        listed_by.resize(count, UNREACHED);
        let mut next_inst = 0;
        for from in function.blocks() {
            let insts = function.block_insts(from);
            if insts.start.index() != next_inst || insts.end < insts.start {
                return Err(FlowError::Numbering(from));
            }
            next_inst = insts.end.index();
            let first = self.successors.len();
            for &to in function.successors(from) {
                let last = listed_by.get_mut(to.index()).ok_or(FlowError::MissingSuccessor { from, to })?;
                if std::mem::replace(last, from.as_u32()) != from.as_u32() {
                    self.successors.push(to);
                }
            }
            self.successors[first..].sort_unstable();
            self.successor_starts.push(self.successors.len() as u32);
        }
        Ok(())
    }

    /// Most graphs are small and used once, so that growing their buffers would cost more than filling them.
    fn make_room(&mut self, blocks: usize) {
        make_room(&mut self.successors, 2 * blocks);
        make_room(&mut self.successor_starts, blocks + 1);
        make_room(&mut self.predecessor_starts, blocks + 1);
        make_room(&mut self.preorder, blocks);
        make_room(&mut self.reverse_postorder, blocks);
        make_room(&mut self.stack, blocks);
    }

    fn invert(&mut self) {
        let starts = &mut self.predecessor_starts;
        starts.clear();
        starts.resize(self.successor_starts.len(), 0);
        for to in &self.successors {
            starts[to.index()] += 1;
        }
        let mut end = 0;
        for start in starts.iter_mut() {
            end += *start;
            *start = end;
        }
        self.predecessors.clear();
        self.predecessors.resize(self.successors.len(), Block::ENTRY);
        for from in (0..starts.len() - 1).rev().map(Block::new) {
            for to in row(&self.successors, &self.successor_starts, from) {
                starts[to.index()] -= 1;
                self.predecessors[starts[to.index()] as usize] = from;
            }
        }
    }

    fn search(&mut self) {
        self.visits.clear();
        let unreached = Visit { preorder: UNREACHED, subtree_end: 0, rank: UNREACHED };
        self.visits.resize(self.successor_starts.len() - 1, unreached);
        self.preorder.clear();
        self.reverse_postorder.clear();
        self.enter(Block::ENTRY);
        while let Some((block, left)) = self.stack.last_mut() {
            let block = *block;
            if *left == 0 {
                self.stack.pop();
                self.visits[block.index()].subtree_end = self.preorder.len() as u32;
                self.reverse_postorder.push(block);
                continue;
            }
            // The last successor in the layout is finished first, so it comes last in the order.
            *left -= 1;
            let next = row(&self.successors, &self.successor_starts, block)[*left as usize];
            if self.visits[next.index()].preorder == UNREACHED {
                self.enter(next);
            }
        }
        self.reverse_postorder.reverse();
        for (rank, block) in self.reverse_postorder.iter().enumerate() {
            self.visits[block.index()].rank = rank as u32;
        }
    }

    fn enter(&mut self, block: Block) {
        self.visits[block.index()].preorder = self.preorder.len() as u32;
        self.preorder.push(block);
        self.stack.push((block, self.successors(block).len() as u32));
    }
}

#[inline]
fn row<'a>(edges: &'a [Block], starts: &[u32], block: Block) -> &'a [Block] {
    &edges[starts[block.index()] as usize..starts[block.index() + 1] as usize]
}
