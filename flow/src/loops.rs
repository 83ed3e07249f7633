//! The loop nest, and the block frequencies that follow from it.
//!
//! A loop is headed by a block that a descendant in the depth-first search jumps back to. Its body is
//! every descendant that reaches such a jump. An irreducible loop is therefore a loop like any other,
//! headed by whichever of its entries the search met first.

use crate::{Block, EntityRef, Graph};
use cranelift_entity::{PrimaryMap, entity_impl};

/// A loop. An inner loop has a lower number than the loops around it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

#[derive(Clone, Debug)]
struct LoopData {
    header: Block,
    parent: Option<Loop>,
    depth: u32,
    /// The outermost loop around it, or itself. While the nest is built, this may be any loop further out.
    outermost: Loop,
}

/// Which loops there are, and which of them hold each block.
#[derive(Clone, Debug, Default)]
pub struct Loops {
    loops: PrimaryMap<Loop, LoopData>,
    innermost: Vec<Option<Loop>>,
    worklist: Vec<Block>,
}

impl Loops {
    /// A loop is taken to run this many times for each time that it is entered.
    pub const TRIPS: u32 = 8;
    /// Nesting beyond this depth adds no weight.
    pub const MAX_WEIGHTED_DEPTH: u32 = 3;

    /// The loops of `graph`.
    pub fn of(graph: &Graph) -> Self {
        let mut loops = Self::default();
        loops.compute(graph);
        loops
    }

    /// Replaces these loops with those of `graph`, keeping the buffers.
    pub fn compute(&mut self, graph: &Graph) {
        self.loops.clear();
        self.innermost.clear();
        self.innermost.resize(graph.num_blocks(), None);
        for &header in graph.preorder().iter().rev() {
            self.push_predecessors(graph, header, header);
            if !self.worklist.is_empty() {
                self.collect_body(graph, header);
            }
        }
        for id in self.loops.keys().rev() {
            self.loops[id].depth = self.loops[id].parent.map_or(1, |parent| self.loops[parent].depth + 1);
            self.loops[id].outermost = self.loops[id].parent.map_or(id, |parent| self.loops[parent].outermost);
        }
    }

    /// Every loop, inner ones first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Loop> + ExactSizeIterator + use<> {
        self.loops.keys()
    }

    /// The innermost loop that holds `block`.
    #[inline]
    pub fn innermost(&self, block: Block) -> Option<Loop> {
        self.innermost[block.index()]
    }

    /// The outermost loop that holds `block`.
    #[inline]
    pub fn outermost(&self, block: Block) -> Option<Loop> {
        self.innermost(block).map(|id| self.loops[id].outermost)
    }

    /// The loops that hold `block`, from the inside out.
    pub fn around(&self, block: Block) -> impl Iterator<Item = Loop> {
        std::iter::successors(self.innermost(block), |&inner| self.parent(inner))
    }

    /// The block at which `id` is entered. An irreducible loop has other entries too.
    #[inline]
    pub fn header(&self, id: Loop) -> Block {
        self.loops[id].header
    }

    /// The loop that `block` heads.
    #[inline]
    pub fn headed_by(&self, block: Block) -> Option<Loop> {
        self.innermost(block).filter(|&id| self.header(id) == block)
    }

    /// The loop directly around `id`.
    #[inline]
    pub fn parent(&self, id: Loop) -> Option<Loop> {
        self.loops[id].parent
    }

    /// Whether `block` lies in `id` or in a loop inside it.
    pub fn contains(&self, id: Loop, block: Block) -> bool {
        self.around(block).find(|&around| around >= id) == Some(id)
    }

    /// How many loops hold `block`.
    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.innermost(block).map_or(0, |id| self.loops[id].depth)
    }

    /// How often `block` is taken to run for each run of the function: [`TRIPS`](Self::TRIPS) to the
    /// power of its depth, which counts up to [`MAX_WEIGHTED_DEPTH`](Self::MAX_WEIGHTED_DEPTH).
    #[inline]
    pub fn frequency(&self, block: Block) -> u32 {
        Self::TRIPS.pow(self.depth(block).min(Self::MAX_WEIGHTED_DEPTH))
    }

    fn push_predecessors(&mut self, graph: &Graph, block: Block, header: Block) {
        self.worklist.extend(graph.predecessors(block).iter().filter(|&&from| graph.descends_from(from, header)));
    }

    fn collect_body(&mut self, graph: &Graph, header: Block) {
        let id = self.loops.next_key();
        self.loops.push(LoopData { header, parent: None, depth: 0, outermost: id });
        self.innermost[header.index()] = Some(id);
        while let Some(block) = self.worklist.pop() {
            match self.innermost(block).map(|inner| self.find_outermost(inner)) {
                None => {
                    self.innermost[block.index()] = Some(id);
                    self.push_predecessors(graph, block, header);
                }
                Some(inner) if inner != id => {
                    self.loops[inner].parent = Some(id);
                    self.loops[inner].outermost = id;
                    self.push_predecessors(graph, self.header(inner), header);
                }
                Some(_) => {}
            }
        }
    }

    fn find_outermost(&mut self, mut id: Loop) -> Loop {
        while self.loops[id].outermost != id {
            let further = self.loops[self.loops[id].outermost].outermost;
            self.loops[id].outermost = further;
            id = further;
        }
        id
    }
}
