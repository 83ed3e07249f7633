//! The dominator tree, by the iterative method of Cooper, Harvey and Kennedy.

use crate::{Block, EntityRef, Graph};

#[derive(Clone, Copy, Debug, Default)]
struct Node {
    parent: Option<Block>,
    /// The block dominates exactly the blocks whose `first` lies in `first..first + size`.
    first: u32,
    size: u32,
    next_child: u32,
}

/// Which blocks every path from the entry to a block must pass.
#[derive(Clone, Debug, Default)]
pub struct Dominators {
    nodes: Vec<Node>,
}

impl Dominators {
    /// The dominator tree of `graph`.
    pub fn of(graph: &Graph) -> Self {
        let mut dominators = Self::default();
        dominators.compute(graph);
        dominators
    }

    /// Replaces this tree with that of `graph`, keeping the buffers.
    pub fn compute(&mut self, graph: &Graph) {
        self.nodes.clear();
        self.nodes.resize(graph.num_blocks(), Node::default());
        while self.refine(graph) {}
        self.number(graph);
    }

    /// The nearest other block that dominates `block`. The entry and unreachable blocks have none.
    #[inline]
    pub fn immediate(&self, block: Block) -> Option<Block> {
        self.nodes[block.index()].parent
    }

    /// Whether both blocks are reachable and every path to `block` passes `dominator`, or is it.
    #[inline]
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        let (outer, inner) = (self.nodes[dominator.index()], self.nodes[block.index()]);
        inner.size > 0 && (outer.first..outer.first + outer.size).contains(&inner.first)
    }

    fn refine(&mut self, graph: &Graph) -> bool {
        let mut changed = false;
        for &block in &graph.reverse_postorder()[1..] {
            let parent = (graph.predecessors(block).iter().rev().copied())
                .filter(|&from| from == Block::ENTRY || self.immediate(from).is_some())
                .reduce(|a, b| self.common(graph, a, b));
            changed |= std::mem::replace(&mut self.nodes[block.index()].parent, parent) != parent;
        }
        changed
    }

    fn common(&self, graph: &Graph, mut a: Block, mut b: Block) -> Block {
        while a != b {
            let later = if graph.rank(a) > graph.rank(b) { &mut a } else { &mut b };
            *later = self.immediate(*later).unwrap_or(Block::ENTRY);
        }
        a
    }

    fn number(&mut self, graph: &Graph) {
        for &block in graph.reverse_postorder().iter().rev() {
            self.nodes[block.index()].size += 1;
            if let Some(parent) = self.immediate(block) {
                self.nodes[parent.index()].size += self.nodes[block.index()].size;
            }
        }
        for &block in graph.reverse_postorder() {
            let size = self.nodes[block.index()].size;
            let first = self.immediate(block).map_or(0, |parent| {
                let next = &mut self.nodes[parent.index()].next_child;
                std::mem::replace(next, *next + size)
            });
            let node = &mut self.nodes[block.index()];
            (node.first, node.next_child) = (first, first + 1);
        }
    }
}
