//! Waits that last through many blocks, kept as ranges of the block order.
//!
//! Under `n` nested branches, or in a switch of `n` cases, a list for each block of the places at which lanes wait
//! would have `n` × `n` entries. Both halves of this file use a segment tree over the order instead: node 1 is the
//! root, the children of node `i` are `2i` and `2i + 1`, and the blocks are the nodes from their number on.

use crate::analysis::layout::Layout;
use crate::analysis::liveness::{Chunk, ChunkSet, Liveness};
use crate::collections::table::Table;
use gpu_flow::Block;
use std::ops::Range;

/// A wait through fewer blocks than this is listed block by block. The unit tests take small programs.
const LONG: usize = if cfg!(test) { 1 } else { 64 };

/// The positions of the blocks that may run while lanes wait, and the block at which they do.
pub type LongWait = (Range<usize>, Block);

/// The few nodes that together cover `positions`, in a tree of `blocks` leaves.
fn cover(positions: Range<usize>, blocks: usize, mut visit: impl FnMut(usize)) {
    let (mut low, mut high) = (blocks + positions.start, blocks + positions.end);
    while low < high {
        (low % 2 == 1).then(|| visit(low));
        (high % 2 == 1).then(|| visit(high - 1));
        (low, high) = (low.div_ceil(2), high / 2);
    }
}

/// For each node, the lowest and the highest position that an edge from one of its blocks leads to.
#[derive(Default)]
pub struct Reach(Vec<(usize, usize)>);

impl Reach {
    /// The range of blocks just before `at` in which the wavefront stays, from the ends of `parkers` until it comes to
    /// `at`, if there is such a range and it is long. It may hold blocks that the wavefront does not come to.
    pub fn long_wait(&mut self, layout: &Layout, parkers: &[Block], at: Block) -> Option<LongWait> {
        let reach = |block: Block| {
            let positions = layout.graph.successors(block).iter().map(|&next| layout.order.position(next));
            positions.map(|position| (position, position)).fold((usize::MAX, 0), hull)
        };
        let ((start, mut highest), end) = (parkers.iter().copied().map(reach).reduce(hull)?, layout.order.position(at));
        if end < start.saturating_add(LONG) {
            return None;
        }
        let (blocks, mut lowest) = (layout.num_blocks(), start);
        if self.0.is_empty() {
            self.0.resize(blocks, (0, 0));
            self.0.extend(layout.blocks().map(reach));
            (1..blocks).rev().for_each(|node| self.0[node] = hull(self.0[2 * node], self.0[2 * node + 1]));
        }
        cover(start..end, blocks, |node| (lowest, highest) = hull((lowest, highest), self.0[node]));
        (lowest == start && highest <= end).then_some((start..end, at))
    }
}

fn hull(a: (usize, usize), b: (usize, usize)) -> (usize, usize) {
    (a.0.min(b.0), a.1.max(b.1))
}

/// For each node, the units that lanes need which wait through all of its blocks. It is absent if none wait long.
pub struct LongNeeds(Option<Table<Chunk>>);

impl LongNeeds {
    pub fn of(waits: &[LongWait], layout: &Layout, liveness: &Liveness) -> Self {
        if waits.is_empty() {
            return Self(None);
        }
        let (nodes, mut places) = (2 * layout.num_blocks(), Vec::new());
        for (positions, at) in waits {
            cover(positions.clone(), layout.num_blocks(), |node| places.push((node as u32, *at)));
        }
        let (places, mut set, mut needs) = (Table::of(nodes, &places), ChunkSet::new(liveness.chunks()), Vec::new());
        for node in 1..nodes {
            places.row(node).iter().for_each(|&at| set.add_all(liveness.live_in(at)));
            needs.extend(set.iter().map(|chunk| (node as u32, chunk)));
            set.clear();
        }
        Self(Some(Table::of(nodes, &needs)))
    }

    /// Adds to `set` what lanes need which wait long through `block`.
    pub fn add_to(&self, set: &mut ChunkSet, layout: &Layout, block: Block) {
        let Some(needs) = &self.0 else { return };
        let leaf = layout.num_blocks() + layout.order.position(block);
        (0..=leaf.ilog2()).for_each(|level| set.add_all(needs.row(leaf >> level)));
    }
}
