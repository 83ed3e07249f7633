//! The order in which blocks are analysed, with the numbers of their instructions and the cycles among them.

use gpu_flow::{Block, BlockOrder, ControlFlow, Graph, Loops};

/// An instruction's number when the function is laid out in this order.
pub(super) type Sequence = u32;

#[derive(Clone, Debug, Default)]
pub(super) struct Order {
    order: BlockOrder,
    /// By position: the sequence number of the block's first instruction.
    starts: Vec<Sequence>,
    /// By position: the last position of the cycles that come back to it, if any do.
    cycle_ends: Vec<Option<u32>>,
    /// Each of those as (last position, first position), sorted by end and then from the inside out.
    pub cycles: Vec<(u32, u32)>,
}

impl std::ops::Deref for Order {
    type Target = BlockOrder;

    fn deref(&self) -> &BlockOrder {
        &self.order
    }
}

impl Order {
    pub fn compute(&mut self, function: &impl ControlFlow, graph: &Graph, loops: &Loops) {
        self.order.compute(graph, loops);
        self.starts.clear();
        let mut next = 0;
        for &block in self.order.blocks() {
            self.starts.push(next);
            next += function.block_insts(block).len() as Sequence;
        }

        self.cycle_ends.clear();
        self.cycle_ends.resize(function.num_blocks(), None);
        self.cycles.clear();
        if loops.iter().len() == 0 {
            return;
        }
        for positions in loops.iter().map(|id| self.order.positions_of(id)) {
            self.cycle_ends[positions.start] = Some(positions.end as u32 - 1);
        }
        // An irreducible loop also has edges back to blocks that head nothing.
        for (from, &block) in self.order.reachable().iter().enumerate() {
            let targets = graph.successors(block).iter().map(|&successor| self.order.position(successor));
            for to in targets.filter(|&to| to <= from) {
                self.cycle_ends[to] = self.cycle_ends[to].max(Some(from as u32));
            }
        }
        self.cycles.extend((0..).zip(&self.cycle_ends).filter_map(|(first, last)| Some(((*last)?, first))));
        self.cycles.sort_unstable_by_key(|&(last, first)| (last, std::cmp::Reverse(first)));
    }

    /// The last position of the cycles that start at `position`.
    #[inline]
    pub fn cycle_end(&self, position: usize) -> Option<usize> {
        self.cycle_ends[position].map(|end| end as usize)
    }

    #[inline]
    pub fn first_sequence(&self, block: Block) -> Sequence {
        self.starts[self.position(block)]
    }

    /// The block that holds the instruction numbered `sequence`.
    pub fn block_at(&self, sequence: Sequence) -> Block {
        self.blocks()[self.starts.partition_point(|&start| start <= sequence) - 1]
    }
}
