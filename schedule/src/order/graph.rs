//! The dependence graph of one block, and the live ranges in it.
//!
//! Nodes are numbered in the block's present order, so every edge leads to a higher number.

use gpu_flow::{Block, EntityRef, make_room};

use crate::function::{Bank, InstInfo};
use crate::liveness::Liveness;
use crate::program::{Atom, Node, Program, Ref, Size};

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

    /// Empties it, and makes room for so many `lists`.
    fn reset(&mut self, lists: usize) {
        self.ends.clear();
        self.items.clear();
        make_room(&mut self.ends, lists + 2);
        make_room(&mut self.items, 3 * lists);
        self.ends.push(0);
    }

    #[inline]
    fn close(&mut self) {
        self.ends.push(self.items.len() as u32);
    }

    /// Becomes the `count` lists that hold the pairs of `other` the other way round. `flip` gives an item's list and its
    /// form there.
    fn invert<U: Copy>(&mut self, other: &Lists<U>, count: usize, flip: impl Fn(u32, U) -> (u32, T)) {
        refill(&mut self.ends, count + 2, 0);
        refill(&mut self.items, other.items.len(), T::default());
        let (ends, items) = (&mut self.ends[..], &mut self.items[..]);
        other.items.iter().for_each(|&item| ends[flip(0, item).0 as usize + 2] += 1);
        let mut sum = 0;
        for end in ends.iter_mut() {
            sum += *end;
            *end = sum;
        }
        for (list, &[start, end]) in (0..).zip(other.ends.array_windows()) {
            for (to, item) in other.items[start as usize..end as usize].iter().map(|&item| flip(list, item)) {
                let next = &mut ends[to as usize + 1];
                items[*next as usize] = item;
                *next += 1;
            }
        }
    }
}

/// Makes `buffer` hold `len` copies of `value`.
#[inline]
pub fn refill<T: Clone>(buffer: &mut Vec<T>, len: usize, value: T) {
    buffer.clear();
    make_room(buffer, len);
    buffer.resize(len, value);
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
    /// How many nodes touch it.
    pub touches: u32,
}

#[derive(Clone, Copy, Default)]
pub struct Touch {
    pub range: u32,
    pub writes: bool,
}

#[derive(Default)]
pub struct BlockGraph {
    pub infos: Vec<InstInfo>,
    pub predecessors: Lists<Edge>,
    pub successors: Lists<Edge>,
    pub ranges: Vec<LiveRange>,
    /// For each node, the ranges that it touches.
    pub touches: Lists<Touch>,
    /// For each range, the nodes that touch it. Only [`Builder::build_for_sweeps`] lists them.
    pub touchers: Lists<u32>,
    /// The size of what is live through the block and not touched in it.
    pub untouched: Size,
}

impl BlockGraph {
    pub fn len(&self) -> usize {
        self.infos.len()
    }

    /// The demand after each node of `order`.
    pub fn demand(&self, order: &[u32]) -> impl Iterator<Item = Size> {
        let mut live = LiveRanges::default();
        live.start(self);
        order.iter().map(move |&node| {
            live.pass(self, node);
            live.size
        })
    }
}

/// The ranges that are live as a walk goes down a block, in any order that the graph allows.
#[derive(Default)]
pub struct LiveRanges {
    pub size: Size,
    states: Vec<RangeState>,
}

#[derive(Clone, Copy)]
struct RangeState {
    size: Size,
    has_begun: bool,
    /// How many of its touches are still to come. The block's end counts as one.
    touches_left: u32,
}

impl RangeState {
    /// Adds to `growth` what its next touch adds to the demand. There is no branch, since none could be predicted.
    #[inline(always)]
    fn add_growth(&self, growth: &mut Size) {
        let sign = i32::from(self.touches_left > 1) - i32::from(self.has_begun);
        *growth += Size { vector: sign * self.size.vector, scalar: sign * self.size.scalar };
    }
}

impl LiveRanges {
    /// Goes to the start of `graph`.
    pub fn start(&mut self, graph: &BlockGraph) {
        let mut size = graph.untouched;
        self.states.clear();
        make_room(&mut self.states, graph.ranges.capacity());
        self.states.extend(graph.ranges.iter().map(|range| {
            size += if range.is_live_in { range.size } else { Size::default() };
            let touches_left = range.touches + u32::from(range.is_live_out);
            RangeState { size: range.size, has_begun: range.is_live_in, touches_left }
        }));
        self.size = size;
    }

    /// By how much the demand would grow if `node` came next.
    #[inline]
    pub fn growth(&self, graph: &BlockGraph, node: u32) -> Size {
        let mut growth = Size::default();
        graph.touches.of(node).iter().for_each(|touch| self.states[touch.range as usize].add_growth(&mut growth));
        growth
    }

    /// Goes past `node`, and returns the growth.
    #[inline(always)]
    pub fn pass(&mut self, graph: &BlockGraph, node: u32) -> Size {
        let mut growth = Size::default();
        for touch in graph.touches.of(node) {
            let state = &mut self.states[touch.range as usize];
            state.add_growth(&mut growth);
            (state.has_begun, state.touches_left) = (true, state.touches_left - 1);
        }
        self.size += growth;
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

/// Builds graphs, each in the place of the last. It keeps a table of all atoms, so that a block costs only as much as it
/// is long.
#[derive(Default)]
pub struct Builder {
    graph: BlockGraph,
    has_successor: Vec<bool>,
    histories: Vec<History>,
    touched: Vec<Atom>,
    /// Pairs of a node and the entry before it in its chain.
    readers: Vec<(u32, u32)>,
    /// For each write of a fixed register, the last first, whether nothing reads it.
    clobbers: Vec<bool>,
}

impl Builder {
    pub fn build(&mut self, program: &Program, liveness: &Liveness, block: Block) -> &BlockGraph {
        let order = &program.blocks[block.index()];
        self.start(program, order);
        let Self { graph, has_successor, histories, touched, readers, clobbers } = self;
        let BlockGraph { infos, predecessors, ranges, touches, .. } = graph;
        let (mut boundary, mut last_grouped) = (0, NONE);
        for (at, &node) in (0..).zip(order) {
            let mut follows_boundary = false;
            // An edge from before the last boundary matters only for the latency that it carries.
            let mut follow = |node: u32, carries_data: bool| {
                if node < at && (carries_data || node >= boundary) {
                    has_successor[node as usize] = true;
                    follows_boundary |= node >= boundary;
                    predecessors.items.push(Edge { node, carries_data });
                }
            };
            for &r in program.refs(node) {
                let history = &mut histories[r.atom.index()];
                if !std::mem::replace(&mut history.is_touched, true) {
                    touched.push(r.atom);
                }
                let is_clobber = r.bank == Bank::Fixed && r.writes && clobbers.pop() == Some(true);
                history.access(r, (at, is_clobber), readers, &mut follow);
                if r.bank == Bank::Fixed {
                    continue;
                }
                if !r.reads || history.range == NONE {
                    history.range = ranges.len() as u32;
                    let size = program.atoms[r.atom].size();
                    ranges.push(LiveRange { size, is_live_in: r.reads, is_live_out: false, touches: 1 });
                } else {
                    ranges[history.range as usize].touches += 1;
                }
                touches.items.push(Touch { range: history.range, writes: r.writes });
            }
            if program.nodes[node].reads_part_of_copy {
                let copies =
                    program.refs(node).iter().map(|r| program.value_of(r.atom)).filter(|&it| program.is_new(it));
                copies
                    .flat_map(|copy| program.atoms_of(copy))
                    .for_each(|it| follow(histories[it.index()].writer, false));
            }
            if program.nodes[node].is_grouped {
                follow(std::mem::replace(&mut last_grouped, at), false);
            }
            let info = program.nodes[node].info;
            if info.role.is_boundary() {
                let ends = (boundary..at).filter(|&node| !has_successor[node as usize]);
                ends.for_each(|node| predecessors.items.push(Edge { node, carries_data: false }));
                boundary = at;
            } else if !follows_boundary {
                predecessors.items.push(Edge { node: boundary, carries_data: false });
            }
            infos.push(info);
            predecessors.close();
            touches.close();
        }
        self.finish(liveness, block);
        &self.graph
    }

    /// The same, with its [`touchers`](BlockGraph::touchers).
    pub fn build_for_sweeps(&mut self, program: &Program, liveness: &Liveness, block: Block) -> &BlockGraph {
        self.build(program, liveness, block);
        let graph = &mut self.graph;
        graph.touchers.invert(&graph.touches, graph.ranges.len(), |node, touch| (touch.range, node));
        graph
    }

    fn start(&mut self, program: &Program, order: &[Node]) {
        let graph = &mut self.graph;
        graph.infos.clear();
        graph.ranges.clear();
        self.readers.clear();
        // A small function's buffers are made once, for any of its blocks.
        let room = order.len().max(program.nodes.len().min(256));
        make_room(&mut graph.infos, room);
        make_room(&mut graph.ranges, 2 * room);
        make_room(&mut self.readers, 2 * room);
        make_room(&mut self.touched, 2 * room);
        graph.predecessors.reset(room);
        graph.successors.reset(room);
        graph.touches.reset(room);
        refill(&mut self.has_successor, order.len(), false);
        self.histories.resize(program.atoms.len(), UNTOUCHED);
        self.find_clobbers(program, order);
    }

    /// Most scalar instructions write a condition code that nothing reads. Such clobbers need no order among themselves.
    fn find_clobbers(&mut self, program: &Program, order: &[Node]) {
        for &node in order.iter().rev() {
            for r in program.refs(node).iter().rev().filter(|r| r.bank == Bank::Fixed) {
                let is_dead = std::mem::replace(&mut self.histories[r.atom.index()].is_dead, !r.reads);
                if r.writes {
                    self.clobbers.push(is_dead && !program.orders_dead_writes);
                }
            }
        }
    }

    fn finish(&mut self, liveness: &Liveness, block: Block) {
        let graph = &mut self.graph;
        graph.untouched = liveness.size_out[block.index()];
        for atom in self.touched.drain(..) {
            let range = std::mem::replace(&mut self.histories[atom.index()], UNTOUCHED).range;
            if liveness.is_live_out(block, atom) {
                graph.ranges[range as usize].is_live_out = true;
                graph.untouched -= graph.ranges[range as usize].size;
            }
        }
        let nodes = graph.len();
        graph.successors.invert(&graph.predecessors, nodes, |node, edge| (edge.node, Edge { node, ..edge }));
    }
}

impl History {
    /// Notes what the node `at` does with the atom, and has it `follow` the nodes that it depends on.
    #[inline(always)]
    fn access(
        &mut self,
        r: Ref,
        (at, is_clobber): (u32, bool),
        readers: &mut Vec<(u32, u32)>,
        follow: &mut impl FnMut(u32, bool),
    ) {
        if r.reads {
            follow(self.writer, !r.atom.is_memory());
        }
        if is_clobber && self.first_clobber != NONE {
            follow(self.first_clobber, false);
        } else if r.writes {
            if !r.reads {
                follow(self.writer, false);
            }
            while let Some(&(reader, earlier)) = readers.get(self.readers as usize) {
                follow(reader, false);
                self.readers = earlier;
            }
            (self.writer, self.first_clobber) = if is_clobber { (NONE, at) } else { (at, NONE) };
        }
        if is_clobber || !r.writes {
            readers.push((at, self.readers));
            self.readers = readers.len() as u32 - 1;
        }
    }
}
