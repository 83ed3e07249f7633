//! Reverse postorder, with each loop's blocks kept together.

use crate::{Block, EntityRef, Graph, Loop, Loops};

/// An order of the blocks in which each loop is one run of positions that starts at its header.
///
/// Within that rule it follows [`Graph::reverse_postorder`]. The blocks that nothing reaches come last, in layout
/// order. An analysis can therefore let a loop settle before it looks at the code after it, and "before this loop"
/// is a comparison of two numbers.
#[derive(Clone, Debug, Default)]
pub struct BlockOrder {
    blocks: Vec<Block>,
    num_reachable: usize,
    /// By block.
    positions: Vec<u32>,
    /// By loop, and then one for the whole function.
    runs: Vec<Run>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Run {
    len: u32,
    /// The first position that has not been given out. When the order is complete, this is the end of the run.
    next: u32,
}

impl BlockOrder {
    /// The order of `graph`, whose loops are `loops`.
    pub fn of(graph: &Graph, loops: &Loops) -> Self {
        let mut order = Self::default();
        order.compute(graph, loops);
        order
    }

    /// Replaces this order with that of `graph`, keeping the buffers.
    pub fn compute(&mut self, graph: &Graph, loops: &Loops) {
        let reachable = graph.reverse_postorder();
        let whole = loops.iter().len();
        let run_of = |id: Option<Loop>| id.map_or(whole, EntityRef::index);
        self.runs.clear();
        self.runs.resize(whole + 1, Run::default());
        for &block in reachable {
            self.runs[run_of(loops.innermost(block))].len += 1;
        }
        for id in loops.iter() {
            self.runs[run_of(loops.parent(id))].len += self.runs[id.index()].len;
        }

        // A loop reserves its run when its header comes up, and its blocks are then dealt into that run.
        self.num_reachable = reachable.len();
        self.blocks.clear();
        self.blocks.resize(reachable.len(), Block::ENTRY);
        for &block in reachable {
            if let Some(id) = loops.headed_by(block) {
                let parent = run_of(loops.parent(id));
                self.runs[id.index()].next = self.runs[parent].next;
                self.runs[parent].next += self.runs[id.index()].len;
            }
            let run = &mut self.runs[run_of(loops.innermost(block))];
            self.blocks[run.next as usize] = block;
            run.next += 1;
        }
        self.blocks.extend((0..graph.num_blocks()).map(Block::new).filter(|&block| !graph.is_reachable(block)));

        self.positions.resize(self.blocks.len(), 0);
        for (position, block) in (0..).zip(&self.blocks) {
            self.positions[block.index()] = position;
        }
    }

    /// Every block, by position.
    #[inline]
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    /// The blocks that the entry reaches, which are the first of [`blocks`](Self::blocks).
    #[inline]
    pub fn reachable(&self) -> &[Block] {
        &self.blocks[..self.num_reachable]
    }

    /// Where `block` stands in [`blocks`](Self::blocks).
    #[inline]
    pub fn position(&self, block: Block) -> usize {
        self.positions[block.index()] as usize
    }

    /// Whether `block` lies in `id` or in a loop inside it. Unlike [`Loops::contains`], this takes constant time.
    #[inline]
    pub fn holds(&self, id: Loop, block: Block) -> bool {
        self.positions_of(id).contains(&self.position(block))
    }

    /// The positions of the blocks of `id` and of the loops inside it. The first is its header's.
    #[inline]
    pub fn positions_of(&self, id: Loop) -> std::ops::Range<usize> {
        let Run { len, next } = self.runs[id.index()];
        (next - len) as usize..next as usize
    }
}
