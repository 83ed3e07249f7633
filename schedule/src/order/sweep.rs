//! List scheduling for low demand, down a block or up it.
//!
//! Both directions are one algorithm. A live range opens when the sweep places the first node that touches it, and closes
//! with the last. A ready node that closes at least as much as it opens is placed at once, which can raise the demand
//! nowhere. Going down, that pulls consumers up to their operands; going up, it sinks producers to their first use.
//! When there is no such node, the sweep keeps the order that it was given, or goes depth first.
//!
//! A comparison frees vector registers and takes a scalar one. Such trades stop when the scalar registers run out.

use super::graph::{BlockGraph, Edge, Lists, LiveRange};

/// The scalar registers that a sweep may always add, so that a mask can get from its comparison to its use.
const LEAST_SCALAR_ROOM: i32 = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Down,
    Up,
}

/// Which node is placed when every ready one raises the demand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Choice {
    /// The next in the given order.
    InOrder,
    /// One that shares a value with the nodes just placed, so that one expression is finished before the next begins.
    DepthFirst,
    /// The next in the given order, where a scalar register counts for more than a few vector ones.
    ScalarsFirst,
}

#[derive(Clone, Copy, Default)]
struct NodeState {
    /// How many of its edges come from nodes that are not placed yet.
    blockers: u32,
    /// The weight of the ranges that it would open, less that of those it would close.
    growth: i32,
    /// The same for scalar registers alone. It stays as it was when the node was placed.
    scalar_growth: i32,
    /// The length of the longest chain of values that leads on from it, in the direction of the sweep.
    height: u32,
    /// In a sweep up, how many barriers come before it in the given order.
    section: u32,
    is_barrier: bool,
    is_placed: bool,
}

#[derive(Clone, Copy)]
struct RangeState {
    weight: i32,
    scalar: i32,
    is_open: bool,
    /// How many nodes that touch it are not placed yet. If it stays open beyond the block, one more.
    touches_left: u32,
    /// The exclusive or of those nodes, which is the last one once it is alone.
    nodes_left: u32,
    stays_open: bool,
}

struct Sweep<'g> {
    graph: &'g BlockGraph,
    ahead: &'g Lists<Edge>,
    choice: Choice,
    nodes: Vec<NodeState>,
    ranges: Vec<RangeState>,
    /// Ready nodes that do not raise the demand.
    free: Vec<u32>,
    /// Ready nodes that share a value with a placed one, the latest last.
    related: Vec<u32>,
}

/// A new order for the nodes of `order`, which takes about `scalar_room` more scalar registers at most.
pub fn sweep(
    graph: &BlockGraph,
    order: &[u32],
    (direction, choice): (Direction, Choice),
    scalar_room: i32,
) -> Vec<u32> {
    let mut given = order.to_vec();
    if direction == Direction::Up {
        given.reverse();
    }
    let mut sweep = Sweep::new(graph, &given, direction, choice);
    let (mut placed, mut room) = (Vec::with_capacity(order.len()), scalar_room.max(LEAST_SCALAR_ROOM));
    for due in given {
        // A node that goes ahead of its turn borrows its scalar registers until then.
        let NodeState { is_placed, scalar_growth, .. } = sweep.nodes[due as usize];
        if is_placed {
            room += scalar_growth;
            continue;
        }
        sweep.place(due);
        placed.push(due);
        while let Some(node) = sweep.free.pop().or_else(|| sweep.related.pop()) {
            let NodeState { is_placed, scalar_growth, .. } = sweep.nodes[node as usize];
            if !is_placed && scalar_growth <= room.max(0) {
                room -= scalar_growth;
                sweep.place(node);
                placed.push(node);
            }
        }
    }
    if direction == Direction::Up {
        placed.reverse();
    }
    placed
}

/// All nodes by falling length of the longest chain of values that leads on from them.
///
/// Chains that share their operands then advance together, as the sums of a small tile do over a long dimension.
pub fn breadth_first(graph: &BlockGraph) -> Vec<u32> {
    let mut heights = vec![0; graph.len()];
    for node in (0..graph.len()).rev() {
        let step = u32::from(graph.infos[node].timing.issue > 0);
        let height = |edge: &Edge| heights[edge.node as usize] + if edge.carries_data { step } else { 0 };
        heights[node] = graph.successors.of(node as u32).iter().map(height).max().unwrap_or(0);
    }
    let mut order: Vec<_> = (0..graph.len() as u32).collect();
    order.sort_by_key(|&node| std::cmp::Reverse(heights[node as usize]));
    order
}

impl<'g> Sweep<'g> {
    fn new(graph: &'g BlockGraph, given: &[u32], direction: Direction, choice: Choice) -> Self {
        let (behind, ahead) = match direction {
            Direction::Down => (&graph.predecessors, &graph.successors),
            Direction::Up => (&graph.successors, &graph.predecessors),
        };
        let state = |(index, &LiveRange { size, is_live_in, is_live_out, touches }): (u32, &LiveRange)| {
            let (is_open, stays_open) =
                if direction == Direction::Down { (is_live_in, is_live_out) } else { (is_live_out, is_live_in) };
            let touches_left = touches + u32::from(stays_open);
            let nodes_left = graph.touchers.of(index).iter().fold(0, |all, node| all ^ node);
            let weight = size.weight() + if choice == Choice::ScalarsFirst { 32 * size.scalar } else { 0 };
            RangeState { weight, scalar: size.scalar, is_open, touches_left, nodes_left, stays_open }
        };
        let ranges: Vec<_> = (0..).zip(&graph.ranges).map(state).collect();
        let (mut nodes, mut section) = (vec![NodeState::default(); graph.len()], 0);
        for &node in given.iter().rev() {
            let (mut growth, mut scalar_growth) = (0, 0);
            for range in graph.touches.of(node).iter().map(|touch| &ranges[touch.range as usize]) {
                let sign = i32::from(!range.is_open) - i32::from(range.touches_left == 1);
                (growth, scalar_growth) = (growth + sign * range.weight, scalar_growth + sign * range.scalar);
            }
            let (mut height, is_barrier) = (0, is_barrier(graph, node));
            if choice == Choice::DepthFirst {
                let values = ahead.of(node).iter().filter(|edge| edge.carries_data);
                height = values.map(|edge| nodes[edge.node as usize].height + 1).max().unwrap_or(0);
                section += u32::from(direction == Direction::Up && is_barrier);
            }
            let blockers = behind.of(node).len() as u32;
            nodes[node as usize] =
                NodeState { blockers, growth, scalar_growth, height, section, is_barrier, is_placed: false };
        }
        Self { graph, ahead, choice, nodes, ranges, free: Vec::new(), related: Vec::new() }
    }

    fn place(&mut self, node: u32) {
        self.nodes[node as usize].is_placed = true;
        for touch in self.graph.touches.of(node) {
            let range = &mut self.ranges[touch.range as usize];
            let was_open = std::mem::replace(&mut range.is_open, true);
            (range.touches_left, range.nodes_left) = (range.touches_left - 1, range.nodes_left ^ node);
            let RangeState { weight, scalar, touches_left, nodes_left, stays_open, .. } = *range;
            if !was_open {
                // Most ranges have two touches, and so no list need be read.
                if touches_left == 1 && !stays_open {
                    self.lower_growth(nodes_left, 2 * weight, 2 * scalar);
                    continue;
                }
                let others = self.graph.touchers.of(touch.range).iter().filter(|&&other| other != node);
                others.for_each(|&other| self.lower_growth(other, weight, scalar));
            }
            if touches_left == 1 && !stays_open {
                self.lower_growth(nodes_left, weight, scalar);
            }
        }

        let (first_related, section) = (self.related.len(), self.nodes[node as usize].section);
        for edge in self.ahead.of(node) {
            let next = &mut self.nodes[edge.node as usize];
            next.blockers -= 1;
            // An expression that followed its consumer across a barrier would leave the loads of its operands behind.
            let is_related = edge.carries_data && next.section == section;
            if next.blockers > 0 {
                continue;
            } else if next.is_free() {
                self.free.push(edge.node);
            } else if is_related && self.choice == Choice::DepthFirst {
                self.related.push(edge.node);
            }
        }
        // The shallowest operand is finished first, while the deeper ones take a register each (Sethi and Ullman).
        if self.related.len() > first_related + 1 {
            self.related[first_related..].sort_by_key(|&next| std::cmp::Reverse(self.nodes[next as usize].height));
        }
    }

    /// `node` is not placed yet.
    #[inline]
    fn lower_growth(&mut self, node: u32, weight: i32, scalar: i32) {
        let state = &mut self.nodes[node as usize];
        let did_grow = state.growth > 0;
        state.growth -= weight;
        state.scalar_growth -= scalar;
        if state.blockers == 0 && did_grow && state.is_free() {
            self.free.push(node);
        }
    }
}

impl NodeState {
    /// A barrier keeps its place among the computations, since moving it frees nothing.
    #[inline]
    fn is_free(&self) -> bool {
        self.growth <= 0 && !self.is_barrier
    }
}

/// Whether `node` orders accesses to memory and touches no register.
#[inline]
fn is_barrier(graph: &BlockGraph, node: u32) -> bool {
    graph.infos[node as usize].stores.0 != 0 && graph.touches.of(node).is_empty()
}
