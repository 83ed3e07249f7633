//! List scheduling that hides latency without raising the demand past a limit.
//!
//! The given order is the guarantee. Its first node that is not placed yet can always come next, and any other node may
//! overtake it only if its results fit at every point that it moves past. Among the nodes that can issue soonest, the one
//! with the earliest *deadline* wins: the cycle by which it must issue for the given order to run without a stall. A
//! node that makes a clause or a pair with the one before it goes ahead of that rule.

use std::ops::Range;

use gpu_flow::make_room;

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

    /// Issues an instruction, and returns when its results are ready.
    #[inline]
    fn issue(&mut self, timing: Timing, operands_ready: i64) -> i64 {
        let mut start = operands_ready;
        if timing.issue > 0 {
            start = self.start(timing, start);
            self.now = start + i64::from(timing.issue);
            self.matrix_free = self.matrix_free.max(start + i64::from(timing.matrix));
        }
        start + i64::from(timing.latency)
    }
}

#[derive(Clone, Copy)]
struct NodeState {
    timing: Timing,
    neighbour: Neighbour,
    queue: u8,
    is_placed: bool,
    /// How many of its edges come from nodes that are not placed yet.
    blockers: u32,
    /// When its operands are ready, as far as they have been issued.
    ready: i64,
    deadline: i64,
}

/// Hides latency in one block after another, and keeps its buffers. A node's number is its position in the given order.
#[derive(Default)]
pub struct Walk {
    nodes: Vec<NodeState>,
    /// For vector and for scalar registers: what is left of the limit just before each position of the given order.
    room: [Vec<i16>; 2],
    /// How much of that room for vector registers is for loads alone.
    overdraft: i32,
    live: LiveRanges,
    clock: Clock,
    /// The nodes within reach whose predecessors are placed, each with its deadline, the latest first.
    queues: [Vec<(i64, u32)>; 3],
    /// What would join the last instruction that was placed.
    wanted: Neighbour,
    /// The nodes that are placed, and the demand after each.
    order: Vec<u32>,
    demand: Vec<Size>,
}

impl Walk {
    /// An order that takes fewer cycles than the given one, and its demand. That is higher than the given `demand` only
    /// where it is within `limit`, or where loads raise it by no more than `overdraft`.
    pub fn hide(
        &mut self,
        graph: &BlockGraph,
        demand: &[Size],
        (limit, overdraft): (Size, i32),
    ) -> Option<(&[u32], &[Size])> {
        let given_cycles = self.time_given_order(graph)?;
        self.find_deadlines(graph);
        self.start(graph, demand, limit);
        self.overdraft = overdraft.min(10_000);
        if overdraft > 0 {
            self.room[0].iter_mut().for_each(|room| *room = (*room).max(self.overdraft as i16));
        }
        let (mut head, mut reached) = (0, 0);
        while head < graph.len() {
            while reached < graph.len().min(head + REACH) {
                if self.nodes[reached].blockers == 0 {
                    self.enqueue(reached as u32);
                }
                reached += 1;
            }
            self.place(graph, self.choose(graph, head), head..reached);
            head += self.nodes[head..].iter().take_while(|node| node.is_placed).count();
        }
        (self.clock.now < given_cycles).then_some((&self.order, &self.demand))
    }

    /// Makes the nodes. Returns the cycles in which one wave issues them in their given order, if it ever stalls.
    fn time_given_order(&mut self, graph: &BlockGraph) -> Option<i64> {
        let (mut clock, mut busy) = (Clock::default(), 0);
        self.nodes.clear();
        make_room(&mut self.nodes, graph.infos.capacity());
        for (node, &InstInfo { timing, neighbour, loads, .. }) in (0..).zip(&graph.infos) {
            // For now, `deadline` says when the results are ready.
            let edges = graph.predecessors.of(node);
            let arrivals =
                edges.iter().filter(|edge| edge.carries_data).map(|it| self.nodes[it.node as usize].deadline);
            let deadline = clock.issue(timing, arrivals.fold(0, i64::max));
            busy += i64::from(timing.issue);
            let queue = match () {
                () if timing.matrix > 0 => MATRIX,
                () if loads.0 != 0 => LOADS,
                () => OTHERS,
            };
            let (queue, blockers) = (queue as u8, edges.len() as u32);
            self.nodes.push(NodeState { timing, neighbour, queue, is_placed: false, blockers, ready: 0, deadline });
        }
        (clock.now > busy).then_some(clock.now)
    }

    fn find_deadlines(&mut self, graph: &BlockGraph) {
        let mut time = 0;
        for node in (0..graph.len()).rev() {
            let timing = self.nodes[node].timing;
            time -= i64::from(timing.issue.max(timing.matrix));
            let needed = graph.successors.of(node as u32).iter().map(|edge| {
                self.nodes[edge.node as usize].deadline
                    - if edge.carries_data { timing.latency.into() } else { i64::from(timing.issue) }
            });
            self.nodes[node].deadline = needed.fold(time, i64::min);
        }
    }

    fn start(&mut self, graph: &BlockGraph, demand: &[Size], limit: Size) {
        (self.clock, self.wanted) = (Clock::default(), Neighbour::Any);
        self.live.start(graph);
        let (before, room) = (self.live.size, graph.infos.capacity());
        let left = |amount: i32| amount.clamp(-10_000, 10_000) as i16;
        let [vector, scalar] = &mut self.room;
        for (buffer, first) in [(&mut *vector, limit.vector - before.vector), (scalar, limit.scalar - before.scalar)] {
            buffer.clear();
            make_room(buffer, room + 1);
            buffer.push(left(first));
        }
        self.room[0].extend(demand.iter().map(|size| left(limit.vector - size.vector)));
        self.room[1].extend(demand.iter().map(|size| left(limit.scalar - size.scalar)));
        self.order.clear();
        self.demand.clear();
        make_room(&mut self.order, room);
        make_room(&mut self.demand, room);
        make_room(&mut self.queues[OTHERS], 32);
    }

    #[inline]
    fn enqueue(&mut self, node: u32) {
        let NodeState { queue, deadline, .. } = self.nodes[node as usize];
        let queue = &mut self.queues[usize::from(queue)];
        queue.insert(queue.partition_point(|&other| other > (deadline, node)), (deadline, node));
    }

    /// The node to place next. `head` is the first of the given order that is left.
    fn choose(&self, graph: &BlockGraph, head: usize) -> u32 {
        // A matrix instruction goes as soon as its pipeline is free, so that the others run beside it.
        let rank = |node: u32| {
            let NodeState { timing, neighbour, ready, deadline, .. } = self.nodes[node as usize];
            let joins = self.wanted != Neighbour::Any && neighbour == self.wanted;
            let urgency = if timing.matrix > 1 { 0 } else { 2 - u8::from(joins) };
            (self.clock.start(timing, ready), urgency, deadline)
        };
        let mut best = (rank(head as u32), head as u32);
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
                if rank < best.0 && self.fits(graph, node, head) {
                    best = (rank, node);
                }
            }
        }
        best.1
    }

    #[inline]
    fn fits(&self, graph: &BlockGraph, node: u32, head: usize) -> bool {
        let growth = self.live.growth(graph, node);
        // A copy emits no code only as long as its source dies at it.
        if self.nodes[node as usize].timing.issue == 0 && growth.weight() > 0 {
            return false;
        }
        let has_room = |room: &[i16], growth: i32| {
            let is_enough = |chunk: &[i16]| i32::from(chunk.iter().copied().fold(i16::MAX, i16::min)) >= growth;
            growth <= 0 || room[head..=node as usize].chunks(32).all(is_enough)
        };
        let is_load = usize::from(self.nodes[node as usize].queue) == LOADS;
        let reserved = if growth.vector > 0 && !is_load { self.overdraft } else { 0 };
        has_room(&self.room[0], growth.vector + reserved) && has_room(&self.room[1], growth.scalar)
    }

    /// Places `node`. `reach` starts at the first node that is left.
    fn place(&mut self, graph: &BlockGraph, node: u32, reach: Range<usize>) {
        self.nodes[node as usize].is_placed = true;
        let NodeState { timing, neighbour, queue, ready, .. } = self.nodes[node as usize];
        let queue = &mut self.queues[usize::from(queue)];
        queue.remove(queue.iter().rposition(|entry| entry.1 == node).expect("a node is queued once it is ready"));
        if timing.issue > 0 {
            let completes_pair = (self.wanted, neighbour) == (Neighbour::Pair, Neighbour::Pair);
            self.wanted = if completes_pair { Neighbour::Any } else { neighbour };
        }

        let growth = self.live.pass(graph, node);
        for (growth, room) in [growth.vector, growth.scalar].into_iter().zip(&mut self.room) {
            if growth != 0 && node as usize > reach.start {
                room[reach.start..=node as usize]
                    .iter_mut()
                    .for_each(|room| *room = room.saturating_sub(growth as i16));
            }
        }
        self.order.push(node);
        self.demand.push(self.live.size);

        let results_ready = self.clock.issue(timing, ready);
        for edge in graph.successors.of(node) {
            let next = &mut self.nodes[edge.node as usize];
            next.ready = next.ready.max(if edge.carries_data { results_ready } else { 0 });
            next.blockers -= 1;
            if next.blockers == 0 && (edge.node as usize) < reach.end {
                self.enqueue(edge.node);
            }
        }
    }
}
