//! Edge bundles: the block ends that must agree on where each unit is.
//!
//! Code is never put on an edge, since lanes that skip a region run none there. So a block's exit agrees
//! with the entries of all its successors, those with the exits of all their predecessors, and so on.
//! A block with no open gap joins the bundles on its two sides.

use super::layout::Layout;
use super::liveness::{Chunk, ChunkSet, Liveness};
use crate::collections::table::Table;
use crate::collections::union_find::UnionFind;
use crate::ir::program::Program;
use gpu_flow::{Block, EntityRef};

pub struct Bundles {
    /// The bundle of each block's entry and exit. Bundles are numbered by one of their sides.
    sides: Vec<[u32; 2]>,
    /// For each bundle, the blocks whose entry is in it.
    pub entries: Table<Block>,
    /// For each bundle, the units that are live at one of its entries, by rising chunk. Side tables
    /// with an item for each of these are indexed by [`slot`](Self::slot).
    pub live: Table<Chunk>,
}

impl Bundles {
    pub fn of(program: &Program, layout: &Layout, liveness: &Liveness) -> Self {
        let blocks = layout.num_blocks();
        let mut sets = UnionFind::new(2 * blocks);
        let (entry, exit) = (|block: Block| 2 * block.as_u32(), |block: Block| 2 * block.as_u32() + 1);
        for block in layout.blocks() {
            layout.graph.successors(block).iter().for_each(|&next| sets.unite(exit(block), entry(next)));
            if program.head(block) == program.positions(block) {
                sets.unite(entry(block), exit(block));
            }
        }
        let sides: Vec<_> =
            (0..blocks).map(Block::new).map(|block| [sets.find(entry(block)), sets.find(exit(block))]).collect();
        let entries: Vec<_> = layout.order.blocks().iter().map(|&block| (sides[block.index()][0], block)).collect();
        let entries = Table::of(2 * blocks, &entries);
        let (mut set, mut live) = (ChunkSet::new(liveness.chunks()), Vec::new());
        for bundle in 0..2 * blocks {
            set.clear();
            entries.row(bundle).iter().for_each(|&block| set.add_all(liveness.live_in(block)));
            let first = live.len();
            live.extend(set.iter().map(|chunk| (bundle as u32, chunk)));
            live[first..].sort_unstable_by_key(|(_, chunk)| chunk.index);
        }
        Self { sides, entries, live: Table::of(2 * blocks, &live) }
    }

    #[inline]
    pub fn at_entry(&self, block: Block) -> usize {
        self.sides[block.index()][0] as usize
    }

    #[inline]
    pub fn at_exit(&self, block: Block) -> usize {
        self.sides[block.index()][1] as usize
    }

    /// Where `chunk` of `bundle` lies among all items of [`live`](Self::live), if any of it is live there.
    #[inline]
    pub fn slot(&self, bundle: usize, chunk: u32) -> Option<usize> {
        let at = self.live.row(bundle).binary_search_by_key(&chunk, |live| live.index).ok()?;
        Some(self.live.indices(bundle).start + at)
    }

    /// The slot of each of `chunks`, which are live in `bundle` and go by rising index.
    #[inline]
    pub fn slots<'a>(&'a self, bundle: usize, chunks: &'a [Chunk]) -> impl Iterator<Item = (usize, Chunk)> {
        let mut slots = self.live.indices(bundle).zip(self.live.row(bundle));
        chunks.iter().filter_map(move |&chunk| Some((slots.find(|(_, live)| live.index == chunk.index)?.0, chunk)))
    }
}
