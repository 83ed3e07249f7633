//! List scheduling that hides latency without raising the demand past a limit.
//!
//! The given order is the guarantee. Its first node that is not placed yet can always come next, and any other node may
//! overtake it only if its results fit at every point that it moves past. Among the nodes that can issue soonest, the one
//! with the earliest *deadline* wins: the cycle by which it must issue for the given order to run without a stall. A
//! node that makes a clause or a pair with the one before it goes ahead of that rule.

use super::graph::{BlockGraph, LiveRanges};
use crate::function::{InstInfo, Neighbour, Timing};
use crate::program::Size;

/// A node moves up past at most this many others, which keeps the cost linear. It exceeds the latency of a load.
const REACH: usize = 384;

/// The kinds of ready node, each with a queue of its own so that many that cannot issue do not hide those of another kind.
const MATRIX: usize = 0;
const LOADS: usize = 1;
const OTHERS: usize = 2;
/// How many nodes at the front of each queue are looked at.
const LOOKED_AT: [usize; 3] = [12, 6, 16];

/// When a wave can issue its next instructions.
#[derive(Clone, Copy, Default)]
struct Clock {
    now: i64,
    matrix_free: i64,
}

impl Clock {
    #[inline]
    fn start(self, timing: Timing, operands_ready: i64) -> i64 {
        if timing.issue == 0 {
            return self.now;
        }
        self.now.max(operands_ready).max(if timing.matrix > 0 { self.matrix_free } else { 0 })
    }

    /// Issues `node`, and tells its successors when its results are `ready`.
    #[inline]
    fn issue(&mut self, graph: &BlockGraph, node: u32, ready: &mut [i64]) {
        let timing = graph.infos[node as usize].timing;
        let mut start = ready[node as usize];
        if timing.issue > 0 {
            start = self.start(timing, start);
            self.now = start + i64::from(timing.issue);
            self.matrix_free = self.matrix_free.max(start + i64::from(timing.matrix));
        }
        for edge in graph.successors.of(node).iter().filter(|edge| edge.carries_data) {
            ready[edge.node as usize] = ready[edge.node as usize].max(start + i64::from(timing.latency));
        }
    }
}

/// The cycles in which one wave issues `order`.
pub fn cycles(graph: &BlockGraph, order: &[u32]) -> i64 {
    let (mut clock, mut ready) = (Clock::default(), vec![0; graph.len()]);
    order.iter().for_each(|&node| clock.issue(graph, node, &mut ready));
    clock.now
}

struct Walk<'g> {
    graph: &'g BlockGraph,
    positions: Vec<u32>,
    deadlines: Vec<i64>,
    /// For vector and for scalar registers: what is left of the limit just before each position of the given order.
    room: [Vec<i16>; 2],
    live: LiveRanges,
    clock: Clock,
    ready: Vec<i64>,
    /// The nodes within reach whose predecessors are placed, each with its deadline, the latest first.
    queues: [Vec<(i64, u32)>; 3],
    /// What would join the last instruction that was placed.
    wanted: Neighbour,
}

/// A new order for the nodes of `order`, whose demand is higher than that of `order` only where it is within `limit`.
pub fn hide(graph: &BlockGraph, order: &[u32], limit: Size) -> Vec<u32> {
    let mut walk = Walk::new(graph, order, limit);
    let mut blockers: Vec<_> = (0..graph.len() as u32).map(|node| graph.predecessors.of(node).len()).collect();
    let (mut placed, mut is_placed) = (Vec::with_capacity(order.len()), vec![false; order.len()]);
    let (mut head, mut reached) = (0, 0);
    while head < order.len() {
        while reached < order.len().min(head + REACH) {
            if blockers[order[reached] as usize] == 0 {
                walk.enqueue(order[reached]);
            }
            reached += 1;
        }
        let node = walk.choose(order[head], head);
        walk.place(node, head);
        placed.push(node);
        is_placed[node as usize] = true;
        for edge in graph.successors.of(node) {
            blockers[edge.node as usize] -= 1;
            if blockers[edge.node as usize] == 0 && (walk.positions[edge.node as usize] as usize) < reached {
                walk.enqueue(edge.node);
            }
        }
        head += order[head..].iter().take_while(|&&node| is_placed[node as usize]).count();
    }
    placed
}

impl<'g> Walk<'g> {
    fn new(graph: &'g BlockGraph, order: &[u32], limit: Size) -> Self {
        let (mut positions, mut deadlines, mut time) = (vec![0; order.len()], vec![0; order.len()], 0);
        for (at, &node) in order.iter().enumerate().rev() {
            let timing = graph.infos[node as usize].timing;
            time -= i64::from(timing.issue.max(timing.matrix));
            let needed = graph.successors.of(node).iter().map(|edge| {
                deadlines[edge.node as usize]
                    - if edge.carries_data { timing.latency.into() } else { i64::from(timing.issue) }
            });
            deadlines[node as usize] = needed.fold(time, i64::min);
            positions[node as usize] = at as u32;
        }
        let (live, demand) = (LiveRanges::new(graph), graph.demand(order));
        let room = |bank: fn(Size) -> i32| {
            let before = std::iter::once(&live.size).chain(&demand);
            before.map(|&size| (bank(limit) - bank(size)).clamp(-10_000, 10_000) as i16).collect()
        };
        let room = [room(|size| size.vector), room(|size| size.scalar)];
        let (clock, ready, queues) = (Clock::default(), vec![0; order.len()], Default::default());
        Self { graph, positions, deadlines, room, live, clock, ready, queues, wanted: Neighbour::Any }
    }

    /// The queue of `node`, and its place there.
    #[inline]
    fn find(&self, node: u32) -> (usize, usize) {
        let info = &self.graph.infos[node as usize];
        let kind = match () {
            () if info.timing.matrix > 0 => MATRIX,
            () if info.loads.0 != 0 => LOADS,
            () => OTHERS,
        };
        let key = (self.deadlines[node as usize], node);
        (kind, self.queues[kind].partition_point(|&other| other > key))
    }

    fn enqueue(&mut self, node: u32) {
        let (kind, at) = self.find(node);
        self.queues[kind].insert(at, (self.deadlines[node as usize], node));
    }

    /// The node to place next. `first` is the first of the given order that is left, at position `head`.
    fn choose(&self, first: u32, head: usize) -> u32 {
        // A matrix instruction goes as soon as its pipeline is free, so that the others run beside it.
        let rank = |node: u32| {
            let InstInfo { timing, neighbour, .. } = self.graph.infos[node as usize];
            let joins = self.wanted != Neighbour::Any && neighbour == self.wanted;
            let urgency = if timing.matrix > 1 { 0 } else { 2 - u8::from(joins) };
            (self.clock.start(timing, self.ready[node as usize]), urgency, self.deadlines[node as usize])
        };
        let mut best = (rank(first), first);
        for (kind, (queue, count)) in self.queues.iter().zip(LOOKED_AT).enumerate() {
            let highest_urgency = match (kind, self.wanted) {
                (MATRIX, _) => 0,
                (LOADS, Neighbour::Clause(_)) | (OTHERS, Neighbour::Pair) => 1,
                _ => 2,
            };
            for &(deadline, node) in queue.iter().rev().take(count) {
                if best.0 <= (self.clock.now, highest_urgency, deadline) {
                    break;
                }
                let rank = rank(node);
                if rank < best.0 && self.fits(node, head) {
                    best = (rank, node);
                }
            }
        }
        best.1
    }

    #[inline]
    fn fits(&self, node: u32, head: usize) -> bool {
        let (growth, passed) = (self.live.growth(self.graph, node), head..self.positions[node as usize] as usize + 1);
        // A copy emits no code only as long as its source dies at it.
        if self.graph.infos[node as usize].timing.issue == 0 && growth.weight() > 0 {
            return false;
        }
        [growth.vector, growth.scalar].into_iter().zip(&self.room).all(|(growth, room)| {
            let is_enough = |chunk: &[i16]| i32::from(chunk.iter().copied().fold(i16::MAX, i16::min)) >= growth;
            growth <= 0 || room[passed.clone()].chunks(32).all(is_enough)
        })
    }

    fn place(&mut self, node: u32, head: usize) {
        let (kind, at) = self.find(node);
        self.queues[kind].remove(at);
        self.clock.issue(self.graph, node, &mut self.ready);
        let InstInfo { timing, neighbour, .. } = self.graph.infos[node as usize];
        if timing.issue > 0 {
            let completes_pair = (self.wanted, neighbour) == (Neighbour::Pair, Neighbour::Pair);
            self.wanted = if completes_pair { Neighbour::Any } else { neighbour };
        }
        let growth = self.live.pass(self.graph, node);
        let passed = head..self.positions[node as usize] as usize + 1;
        for (growth, room) in [growth.vector, growth.scalar].into_iter().zip(&mut self.room).filter(|it| it.0 != 0) {
            room[passed.clone()].iter_mut().for_each(|room| *room = room.saturating_sub(growth as i16));
        }
    }
}
