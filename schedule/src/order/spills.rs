//! How much a block would spill in a given order, by Belady's rule: evict what is needed last.
//!
//! Where no order fits, the one with the lowest peak need not be the cheapest. A matrix product whose accumulators
//! exceed the file spills each of them once if it finishes one after the other, and once for each step otherwise.

use super::graph::BlockGraph;

const NEVER: u32 = u32::MAX;

/// One touch of a range of vector registers, or the block's end for a range that is live there. They are numbered from
/// the last one back, so the lower the number, the later the use.
#[derive(Clone, Copy)]
struct Use {
    /// The number of the range's next use.
    next: u32,
    size: u8,
    writes: bool,
    /// The range has lost its registers since its last use.
    is_evicted: bool,
    /// Memory does not have what the range holds before this use.
    was_dirty: bool,
}

/// A set of uses that quickly finds its lowest member.
struct UseSet {
    words: Vec<u64>,
    /// A bit for each word that may have a member.
    summary: Vec<u64>,
}

impl UseSet {
    fn new(len: usize) -> Self {
        Self { words: vec![0; len.div_ceil(64)], summary: vec![0; len.div_ceil(64 * 64)] }
    }

    #[inline]
    fn insert(&mut self, number: u32) {
        let word = number as usize / 64;
        self.words[word] |= 1 << (number % 64);
        self.summary[word / 64] |= 1 << (word % 64);
    }

    /// Returns whether it was a member.
    #[inline]
    fn remove(&mut self, number: usize) -> bool {
        let (word, bit) = (&mut self.words[number / 64], 1 << (number % 64));
        std::mem::replace(word, *word & !bit) & bit != 0
    }

    fn pop_lowest(&mut self) -> Option<usize> {
        for (index, summary) in self.summary.iter_mut().enumerate() {
            while *summary != 0 {
                let at = 64 * index + summary.trailing_zeros() as usize;
                let word = self.words[at];
                if word != 0 {
                    self.words[at] &= word - 1;
                    return Some(64 * at + word.trailing_zeros() as usize);
                }
                *summary &= *summary - 1;
            }
        }
        None
    }
}

/// The halves of vector registers that are stored and loaded, if there are `capacity` halves. Whatever the block does not
/// touch is taken to be spilled outside it, and so is the first store of what is live into it. The count stops once it is
/// above `most`.
pub fn traffic(graph: &BlockGraph, order: &[u32], capacity: i32, most: u64) -> u64 {
    let mut uses = Vec::with_capacity(graph.ranges.len() + 3 * order.len());
    let mut add = |range: usize, next: &mut u32, writes: bool| {
        let size = graph.ranges[range].size.vector as u8;
        if size > 0 {
            let next = std::mem::replace(next, uses.len() as u32);
            uses.push(Use { next, size, writes, is_evicted: false, was_dirty: false });
        }
        uses.len() as u32
    };
    let (mut first_uses, mut end) = (vec![NEVER; graph.ranges.len()], 0);
    for range in (0..graph.ranges.len()).rev().filter(|&range| graph.ranges[range].is_live_out) {
        end = add(range, &mut first_uses[range], false);
    }
    // For each node, the last first, where the numbers of its uses start.
    let mut starts = Vec::with_capacity(order.len());
    for &node in order.iter().rev() {
        starts.push(end);
        for touch in graph.touches.of(node).iter().rev() {
            end = add(touch.range as usize, &mut first_uses[touch.range as usize], touch.writes);
        }
    }

    // The next use of each range that is in registers.
    let (mut awaited, mut resident, mut traffic) = (UseSet::new(uses.len()), 0, 0);
    for (range, &first) in graph.ranges.iter().zip(&first_uses).filter(|(it, _)| it.is_live_in && it.size.vector > 0) {
        awaited.insert(first);
        resident += range.size.vector;
    }
    for &start in starts.iter().rev() {
        for number in start as usize..std::mem::replace(&mut end, start) as usize {
            let Use { next, size, writes, is_evicted, was_dirty } = uses[number];
            traffic += u64::from(size) * u64::from(is_evicted);
            resident -= i32::from(size) * i32::from(awaited.remove(number));
            if next != NEVER {
                uses[next as usize].was_dirty = writes || was_dirty;
                awaited.insert(next);
                resident += i32::from(size);
            }
        }
        while resident > capacity
            && let Some(victim) = awaited.pop_lowest()
        {
            let victim = &mut uses[victim];
            traffic += u64::from(victim.size) * u64::from(victim.was_dirty);
            resident -= i32::from(victim.size);
            (victim.is_evicted, victim.was_dirty) = (true, false);
        }
        if traffic > most {
            break;
        }
    }
    traffic
}
