//! Which unit the [spiller](super) evicts next: the one whose next use is furthest off for what
//! bringing it back costs.
//!
//! Units wait in a heap for each cost. They are queued only when something must be evicted, and an
//! entry that has gone stale is dropped when it comes to the top. Code without pressure thus pays one
//! mask operation for each operand.

use super::next_use::{NEAR, NextUse, NextUses};
use crate::analysis::liveness::Chunk;
use crate::ir::ids::{Position, UnitId};
use gpu_flow::Loop;
use std::collections::BinaryHeap;

/// What bringing a unit back takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cost {
    StoreAndLoad,
    Load,
    Remat,
}

/// For each [`Cost`], the factor by which the distance to the next use is multiplied. The highest product is evicted.
const CHEAPNESS: [u64; 3] = [2, 3, 32];

pub struct Victims {
    /// For each cost: next uses with their units.
    heaps: [BinaryHeap<(u64, UnitId)>; 3],
    /// For each chunk: the units whose entry is up to date.
    queued: Vec<u64>,
    queued_chunks: Vec<u32>,
    /// For each unit: the next use and the cost with which it was last queued.
    entries: Vec<(u64, usize)>,
    /// For each unit: its next use, which holds only in the epoch that is given with it.
    next_uses: Vec<(u32, NextUse)>,
    epoch: u32,
}

impl Victims {
    pub fn new(chunks: usize) -> Self {
        Self {
            heaps: Default::default(),
            queued: vec![0; chunks],
            queued_chunks: Vec::new(),
            entries: vec![(0, 0); 64 * chunks],
            next_uses: vec![Default::default(); 64 * chunks],
            epoch: 0,
        }
    }

    /// Forgets the queue, and with `next_uses` also what is known about them.
    pub fn clear(&mut self, next_uses: bool) {
        self.heaps.iter_mut().for_each(BinaryHeap::clear);
        self.queued_chunks.drain(..).for_each(|index| self.queued[index as usize] = 0);
        self.epoch += u32::from(next_uses);
    }

    /// Takes `units` out of the queue.
    #[inline]
    pub fn withdraw(&mut self, units: Chunk) {
        self.queued[units.index as usize] &= !units.bits;
    }

    /// Queues those of `units` that are not queued yet. `around` lists the loops around `now`.
    #[inline]
    pub fn offer(
        &mut self,
        units: Chunk,
        uses: &NextUses,
        (now, around): (Position, &[Loop]),
        cost: impl Fn(UnitId, NextUse) -> Cost,
    ) {
        let queued = &mut self.queued[units.index as usize];
        let new = units.masked(!*queued);
        if *queued == 0 && new.bits != 0 {
            self.queued_chunks.push(units.index);
        }
        *queued |= new.bits;
        for unit in new.units() {
            let (epoch, next_use) = &mut self.next_uses[unit.index()];
            if *epoch != self.epoch || next_use.holds_until <= now {
                (*epoch, *next_use) = (self.epoch, uses.next_use(unit, now, around));
            }
            let cost = cost(unit, *next_use) as usize;
            self.entries[unit.index()] = (next_use.next, cost);
            self.heaps[cost].push((next_use.next, unit));
        }
    }

    /// The queued unit that is best evicted at `now`.
    pub fn best(&mut self, now: Position) -> Option<UnitId> {
        let mut best = None;
        for (cost, heap) in self.heaps.iter_mut().enumerate() {
            while let Some(&(next, unit)) = heap.peek() {
                if unit.is_in(&self.queued) && self.entries[unit.index()] == (next, cost) {
                    best = best.max(Some(((next - u64::from(now.as_u32())) * CHEAPNESS[cost], unit)));
                    break;
                }
                heap.pop();
            }
        }
        best.map(|(_, unit)| unit)
    }

    /// Those of `units` that are queued and about as good a choice as `unit`.
    pub fn equals(&self, unit: UnitId, units: Chunk) -> Chunk {
        let queued = units.masked(self.queued[units.index as usize]);
        let (next, cost) = self.entries[unit.index()];
        let is_equal = |(other, other_cost): (u64, usize)| other_cost == cost && other.abs_diff(next) <= NEAR.into();
        let equal = queued.units().filter(|&other| is_equal(self.entries[other.index()]));
        Chunk { bits: equal.fold(0, |bits, other| bits | other.mask()), ..units }
    }
}
