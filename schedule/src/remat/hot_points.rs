//! A sample of the points at which the demand is too high, and for each atom those of them at which it is live.

use gpu_flow::{Block, EntityRef};

use super::flow::Flow;
use crate::liveness::Liveness;
use crate::program::Program;

/// As many as a word has bits.
pub const MOST_POINTS: usize = 64;

/// The moment after a node.
#[derive(Clone, Copy)]
pub struct Point {
    block: Block,
    /// The node's position, counted through all blocks.
    position: u32,
    pub frequency: u32,
    /// By how many halves of registers the demand is too high.
    pub excess: i32,
}

pub struct HotPoints {
    /// By rising position. A set of them is a word with a bit for each.
    pub points: Vec<Point>,
    /// For each atom, the points at which it is live.
    pub live: Vec<u64>,
    /// For each position, how many before it have too high a demand, and how many of those are among the points.
    counts: Vec<(u32, u8)>,
    /// Two uses at most this many nodes apart share one copy, whatever the demand between them.
    near: u32,
}

impl HotPoints {
    pub fn find(program: &Program, liveness: &Liveness, flow: &Flow, limit: i32, near: u32) -> Self {
        let points = sample(liveness, flow, limit);
        let (mut counts, mut count) = (Vec::with_capacity(program.nodes.len() + 1), (0, 0));
        for (position, size) in (0..).zip(liveness.demand.iter().flatten()) {
            counts.push(count);
            count.0 += u32::from(size.vector > limit);
            count.1 += u8::from(points.get(usize::from(count.1)).is_some_and(|point| point.position == position));
        }
        counts.push(count);
        let mut this = Self { points, live: vec![0; program.atoms.len()], counts, near };
        this.find_live(program, liveness);
        this
    }

    /// The points from the node at `start` up to the one at `end`.
    #[inline]
    pub fn between(&self, start: u32, end: u32) -> u64 {
        let before = |position: u32| ((1_u128 << self.counts[position as usize].1) - 1) as u64;
        before(end) & !before(start)
    }

    /// Whether a value that the node at `start` touches should stay in its register for the one at `end`, in the same block.
    #[inline]
    pub fn is_worth_keeping(&self, start: u32, end: u32) -> bool {
        end - start <= self.near || self.counts[start as usize].0 == self.counts[end as usize].0
    }

    fn find_live(&mut self, program: &Program, liveness: &Liveness) {
        // The walk goes up each block. What it last learnt of an atom holds for all the points above.
        let mut end = 0;
        for (block, order) in (0..).map(Block::from_u32).zip(&program.blocks) {
            let start = end;
            end += order.len() as u32;
            let all = self.between(start, end);
            if all == 0 {
                continue;
            }
            debug_assert_eq!(self.points[all.trailing_zeros() as usize].block, block);
            liveness.live_out(block).for_each(|atom| self.live[atom.index()] |= all);
            for (position, &node) in (start..end).zip(order).rev() {
                let above = self.between(start, position);
                for r in program.refs(node) {
                    let live = &mut self.live[r.atom.index()];
                    *live = if r.reads { *live | above } else { *live & !above };
                }
            }
        }
    }
}

/// The peak of each stretch in which the demand is too high, as far as it is among the costliest.
fn sample(liveness: &Liveness, flow: &Flow, limit: i32) -> Vec<Point> {
    let hot = liveness.demand.iter().flatten().filter(|size| size.vector > limit).count();
    let (stretch, mut points, mut position) = (hot.div_ceil(MOST_POINTS).max(16), Vec::<Point>::new(), 0);
    for (block, demand) in (0..).map(Block::from_u32).zip(&liveness.demand) {
        let hot = (position..).zip(demand).filter(|(_, size)| size.vector > limit);
        for (index, (position, size)) in hot.enumerate() {
            let point = Point { block, position, frequency: flow.loops.frequency(block), excess: size.vector - limit };
            match points.last_mut() {
                Some(peak) if index % stretch != 0 => *peak = if point.excess > peak.excess { point } else { *peak },
                _ => points.push(point),
            }
        }
        position += demand.len() as u32;
    }
    points.sort_by_key(|point| std::cmp::Reverse(i64::from(point.frequency) * i64::from(point.excess)));
    points.truncate(MOST_POINTS);
    points.sort_by_key(|point| point.position);
    points
}
