//! The dependence graph of one block, and the live ranges in it.
//!
//! Nodes are numbered in the block's present order, so every edge leads to a higher number.

use gpu_flow::{Block, EntityRef};

use crate::function::{Bank, InstInfo};
use crate::liveness::Liveness;
use crate::program::{Atom, Node, Program, Size};

const NONE: u32 = u32::MAX;

/// A list for each of a run of numbers, all in one array.
#[derive(Default)]
pub struct Lists<T> {
    ends: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy + Default> Lists<T> {
    #[inline]
    pub fn of(&self, index: u32) -> &[T] {
        &self.items[self.ends[index as usize] as usize..self.ends[index as usize + 1] as usize]
    }

    fn with_capacity(lists: usize) -> Self {
        let mut ends = Vec::with_capacity(lists + 1);
        ends.push(0);
        Self { ends, items: Vec::with_capacity(3 * lists) }
    }

    fn close(&mut self) {
        self.ends.push(self.items.len() as u32);
    }

    /// The `count` lists that hold the same pairs the other way round. `flip` gives an item's list and its form there.
    fn inverted<U: Copy + Default>(&self, count: usize, flip: impl Fn(u32, T) -> (u32, U)) -> Lists<U> {
        let mut ends = vec![0; count + 2];
        self.items.iter().for_each(|&item| ends[flip(0, item).0 as usize + 2] += 1);
        (2..ends.len()).for_each(|at| ends[at] += ends[at - 1]);
        let mut items = vec![U::default(); self.items.len()];
        for list in 0..self.ends.len() as u32 - 1 {
            for (to, item) in self.of(list).iter().map(|&item| flip(list, item)) {
                items[ends[to as usize + 1] as usize] = item;
                ends[to as usize + 1] += 1;
            }
        }
        Lists { ends, items }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Edge {
    /// The node at the other end.
    pub node: u32,
    /// The later node reads a register that the earlier one writes. Any other edge only keeps the two in order.
    pub carries_data: bool,
}

/// One stay of an atom in registers: from a write, or the block's start, to the last node that reads or modifies it.
#[derive(Clone, Copy)]
pub struct LiveRange {
    pub size: Size,
    pub is_live_in: bool,
    pub is_live_out: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Touch {
    pub range: u32,
    pub writes: bool,
}

pub struct BlockGraph {
    pub infos: Vec<InstInfo>,
    pub predecessors: Lists<Edge>,
    pub successors: Lists<Edge>,
    pub ranges: Vec<LiveRange>,
    /// For each node, the ranges that it touches.
    pub touches: Lists<Touch>,
    /// For each range, the nodes that touch it.
    pub touchers: Lists<u32>,
    /// The size of what is live through the block and not touched in it.
    pub untouched: Size,
}

impl BlockGraph {
    pub fn len(&self) -> usize {
        self.infos.len()
    }

    /// The demand after each node of `order`.
    pub fn demand(&self, order: &[u32]) -> Vec<Size> {
        let mut live = LiveRanges::new(self);
        let after = |&node: &u32| {
            live.pass(self, node);
            live.size
        };
        order.iter().map(after).collect()
    }
}

/// The ranges that are live as a walk goes down a block, in any order that the graph allows.
pub struct LiveRanges {
    pub size: Size,
    /// For each range, whether it has begun, and how many of its touches are still to come. The block's end counts as one.
    states: Vec<(bool, u32)>,
}

impl LiveRanges {
    pub fn new(graph: &BlockGraph) -> Self {
        let mut size = graph.untouched;
        graph.ranges.iter().filter(|range| range.is_live_in).for_each(|range| size += range.size);
        let state = |(index, range): (u32, &LiveRange)| {
            (range.is_live_in, graph.touchers.of(index).len() as u32 + u32::from(range.is_live_out))
        };
        Self { size, states: (0..).zip(&graph.ranges).map(state).collect() }
    }

    /// By how much the demand would grow if `node` came next.
    #[inline]
    pub fn growth(&self, graph: &BlockGraph, node: u32) -> Size {
        let mut growth = Size::default();
        for touch in graph.touches.of(node) {
            match self.states[touch.range as usize] {
                (false, 2..) => growth += graph.ranges[touch.range as usize].size,
                (true, 1) => growth -= graph.ranges[touch.range as usize].size,
                _ => {}
            }
        }
        growth
    }

    /// Goes past `node`, and returns the growth.
    #[inline]
    pub fn pass(&mut self, graph: &BlockGraph, node: u32) -> Size {
        let growth = self.growth(graph, node);
        self.size += growth;
        for touch in graph.touches.of(node) {
            let state = &mut self.states[touch.range as usize];
            *state = (true, state.1 - 1);
        }
        growth
    }
}

/// What the nodes so far have done with an atom.
#[derive(Clone, Copy)]
struct History {
    writer: u32,
    /// The last entry in the chain of those nodes that the next write must follow.
    readers: u32,
    /// The first node since `writer` whose write nothing reads.
    first_clobber: u32,
    range: u32,
    is_touched: bool,
    /// During the backward walk: the next access replaces the atom without reading it.
    is_dead: bool,
}

const UNTOUCHED: History =
    History { writer: NONE, readers: NONE, first_clobber: NONE, range: NONE, is_touched: false, is_dead: false };

/// Builds graphs. It keeps a table of all atoms, so that a block costs only as much as it is long.
#[derive(Default)]
pub struct Builder {
    histories: Vec<History>,
    touched: Vec<Atom>,
    /// Pairs of a node and the entry before it in its chain.
    readers: Vec<(u32, u32)>,
    /// For each write of a fixed register, the last first, whether nothing reads it.
    clobbers: Vec<bool>,
}

impl Builder {
    pub fn build(&mut self, program: &Program, liveness: &Liveness, block: Block) -> BlockGraph {
        let order = &program.blocks[block.index()];
        self.histories.resize(program.atoms.len(), UNTOUCHED);
        self.readers.clear();
        self.find_clobbers(program, order);
        let (mut predecessors, mut touches) = (Lists::with_capacity(order.len()), Lists::with_capacity(order.len()));
        let (mut ranges, mut has_successor, mut boundary) = (Vec::new(), vec![false; order.len()], 0);
        for (at, &node) in (0..).zip(order) {
            let first_edge = predecessors.items.len();
            // An edge from before the last boundary matters only for the latency that it carries.
            let mut follow = |node: u32, carries_data: bool| {
                if node != NONE && node != at && (carries_data || node >= boundary) {
                    has_successor[node as usize] = true;
                    predecessors.items.push(Edge { node, carries_data });
                }
            };
            self.add_dependences(program, (node, at), &mut follow);
            if program.role(node).is_boundary() {
                let ends = (boundary..at).filter(|&node| !has_successor[node as usize]);
                predecessors.items.extend(ends.map(|node| Edge { node, carries_data: false }));
                boundary = at;
            } else if predecessors.items[first_edge..].iter().all(|edge| edge.node < boundary) {
                predecessors.items.push(Edge { node: boundary, carries_data: false });
            }
            predecessors.close();
            self.add_touches(program, node, &mut ranges, &mut touches);
        }

        let mut untouched = liveness.size_out[block.index()];
        for atom in self.touched.drain(..) {
            let range = std::mem::replace(&mut self.histories[atom.index()], UNTOUCHED).range;
            if liveness.is_live_out(block, atom) {
                ranges[range as usize].is_live_out = true;
                untouched -= ranges[range as usize].size;
            }
        }
        BlockGraph {
            infos: order.iter().map(|&node| program.nodes[node].info).collect(),
            successors: predecessors.inverted(order.len(), |node, edge| (edge.node, Edge { node, ..edge })),
            touchers: touches.inverted(ranges.len(), |node, touch| (touch.range, node)),
            predecessors,
            ranges,
            touches,
            untouched,
        }
    }

    /// Most scalar instructions write a condition code that nothing reads. Such clobbers need no order among themselves.
    fn find_clobbers(&mut self, program: &Program, order: &[Node]) {
        for r in order.iter().rev().flat_map(|&node| program.refs(node).iter().rev()) {
            let history = &mut self.histories[r.atom.index()];
            if !std::mem::replace(&mut history.is_touched, true) {
                self.touched.push(r.atom);
            }
            if r.writes && program.atoms[r.atom].bank == Bank::Fixed {
                self.clobbers.push(history.is_dead && !program.orders_dead_writes);
            }
            history.is_dead = !r.reads;
        }
    }

    #[inline]
    fn add_dependences(&mut self, program: &Program, (node, at): (Node, u32), follow: &mut impl FnMut(u32, bool)) {
        for r in program.refs(node) {
            let history = &mut self.histories[r.atom.index()];
            if r.reads {
                follow(history.writer, !r.atom.is_memory());
            }
            let is_clobber = r.writes && program.atoms[r.atom].bank == Bank::Fixed && self.clobbers.pop() == Some(true);
            if is_clobber && history.first_clobber != NONE {
                follow(history.first_clobber, false);
            } else if r.writes {
                if !r.reads {
                    follow(history.writer, false);
                }
                while let Some(&(reader, earlier)) = self.readers.get(history.readers as usize) {
                    follow(reader, false);
                    history.readers = earlier;
                }
                (history.writer, history.first_clobber) = if is_clobber { (NONE, at) } else { (at, NONE) };
            }
            if is_clobber || !r.writes {
                self.readers.push((at, history.readers));
                history.readers = self.readers.len() as u32 - 1;
            }
        }
    }

    #[inline]
    fn add_touches(&mut self, program: &Program, node: Node, ranges: &mut Vec<LiveRange>, touches: &mut Lists<Touch>) {
        for r in program.refs(node).iter().filter(|r| program.atoms[r.atom].bank != Bank::Fixed) {
            let range = &mut self.histories[r.atom.index()].range;
            if !r.reads || *range == NONE {
                *range = ranges.len() as u32;
                ranges.push(LiveRange { size: program.atoms[r.atom].size(), is_live_in: r.reads, is_live_out: false });
            }
            touches.items.push(Touch { range: *range, writes: r.writes });
        }
        touches.close();
    }
}
