//! The order in which blocks are analysed: reverse postorder, with each loop's blocks kept together.
//!
//! A loop can then settle before anything after it is looked at, and "issued before this loop" is a
//! comparison of two numbers.

use gpu_flow::{Block, ControlFlow, EntityRef, Graph, Loops};

/// An instruction's number when the function is laid out in this order.
pub(super) type Sequence = u32;

#[derive(Clone, Debug, Default)]
pub(super) struct Order {
    /// The reachable blocks, then the others.
    pub blocks: Vec<Block>,
    pub num_reachable: usize,
    positions: Vec<u32>,
    /// By position: the sequence number of the block's first instruction.
    starts: Vec<Sequence>,
    /// By position: the last position of the cycles that come back to it, if any do.
    cycle_ends: Vec<Option<u32>>,
    /// Each of those as (last position, first position), sorted by end and then from the inside out.
    pub cycles: Vec<(u32, u32)>,
    /// By loop: how many blocks it holds, and then the next free position in it.
    cursors: Vec<(u32, u32)>,
}

impl Order {
    pub fn compute(&mut self, function: &impl ControlFlow, graph: &Graph, loops: &Loops) {
        let reachable = graph.reverse_postorder();
        self.num_reachable = reachable.len();
        self.blocks.clear();
        self.blocks.resize(reachable.len(), Block::ENTRY);
        self.cycle_ends.clear();
        self.cycle_ends.resize(function.num_blocks(), None);
        self.nest(reachable, loops);
        self.blocks.extend(function.blocks().filter(|&block| !graph.is_reachable(block)));

        self.positions.resize(function.num_blocks(), 0);
        self.starts.clear();
        let mut next = 0;
        for (position, &block) in self.blocks.iter().enumerate() {
            self.positions[block.index()] = position as u32;
            self.starts.push(next);
            next += function.block_insts(block).len() as Sequence;
        }

        // An irreducible loop also has edges back to blocks that head nothing.
        for (from, &block) in (0..).zip(&self.blocks[..reachable.len()]) {
            let targets = graph.successors(block).iter().map(|successor| self.positions[successor.index()]);
            for to in targets.filter(|&to| to <= from) {
                self.cycle_ends[to as usize] = self.cycle_ends[to as usize].max(Some(from));
            }
        }
        self.cycles.clear();
        self.cycles.extend((0..).zip(&self.cycle_ends).filter_map(|(first, last)| Some(((*last)?, first))));
        self.cycles.sort_unstable_by_key(|&(last, first)| (last, std::cmp::Reverse(first)));
    }

    /// Gives each loop a run of positions when its header comes up, and deals its blocks into that run.
    fn nest(&mut self, reachable: &[Block], loops: &Loops) {
        let whole = loops.iter().len();
        let slot = |id: Option<gpu_flow::Loop>| id.map_or(whole, EntityRef::index);
        self.cursors.clear();
        self.cursors.resize(whole + 1, (0, 0));
        for &block in reachable {
            self.cursors[slot(loops.innermost(block))].0 += 1;
        }
        for id in loops.iter() {
            self.cursors[slot(loops.parent(id))].0 += self.cursors[id.index()].0;
        }
        for &block in reachable {
            if let Some(id) = loops.headed_by(block) {
                let (size, parent) = (self.cursors[id.index()].0, slot(loops.parent(id)));
                let first = self.cursors[parent].1;
                self.cursors[parent].1 += size;
                self.cursors[id.index()].1 = first;
                self.cycle_ends[first as usize] = Some(first + size - 1);
            }
            let (_, next) = &mut self.cursors[slot(loops.innermost(block))];
            self.blocks[*next as usize] = block;
            *next += 1;
        }
    }

    #[inline]
    pub fn position(&self, block: Block) -> usize {
        self.positions[block.index()] as usize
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
        self.blocks[self.starts.partition_point(|&start| start <= sequence) - 1]
    }
}
