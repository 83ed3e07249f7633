//! How much a block would spill in a given order, by Belady's rule: evict what is needed last.
//!
//! Where no order fits, the one with the lowest peak need not be the cheapest. A matrix product whose accumulators
//! exceed the file spills each of them once if it finishes one after the other, and once for each step otherwise.

use std::collections::BinaryHeap;

use super::graph::BlockGraph;

#[derive(Clone, Copy, Default)]
struct RangeState {
    next_use: u32,
    is_resident: bool,
    is_evicted: bool,
    /// Memory does not have what it holds.
    is_dirty: bool,
}

/// The halves of vector registers that are stored and loaded, if there are `capacity` halves. Whatever the block does not
/// touch is taken to be spilled outside it, and so is the first store of what is live into it.
pub fn traffic(graph: &BlockGraph, order: &[u32], capacity: i32) -> u64 {
    let size = |range: u32| graph.ranges[range as usize].size.vector;
    let touches = |node: u32| graph.touches.of(node).iter().filter(|touch| size(touch.range) > 0);
    let (end, never) = (order.len() as u32, u32::MAX);
    let at_end = |is_live_out| RangeState { next_use: if is_live_out { end } else { never }, ..RangeState::default() };
    let mut states: Vec<_> = graph.ranges.iter().map(|range| at_end(range.is_live_out)).collect();
    // For each touch, the last first, the position of the next touch of its range.
    let mut next_uses = Vec::new();
    for (at, &node) in order.iter().enumerate().rev() {
        let uses = touches(node).rev().map(|it| std::mem::replace(&mut states[it.range as usize].next_use, at as u32));
        next_uses.extend(uses);
    }

    let (mut victims, mut resident, mut traffic) = (BinaryHeap::new(), 0, 0);
    for (range, state) in (0..).zip(&mut states).filter(|&(it, _)| graph.ranges[it as usize].is_live_in && size(it) > 0)
    {
        state.is_resident = true;
        resident += size(range);
        victims.push((state.next_use, range));
    }
    for &node in order {
        for touch in touches(node) {
            let (state, size) = (&mut states[touch.range as usize], size(touch.range));
            traffic += if state.is_evicted { size as u64 } else { 0 };
            resident -= if state.is_resident { size } else { 0 };
            let next_use = next_uses.pop().unwrap_or(never);
            let is_dirty = state.is_dirty || touch.writes;
            *state = RangeState { next_use, is_resident: next_use != never, is_evicted: false, is_dirty };
            if state.is_resident {
                resident += size;
                victims.push((next_use, touch.range));
            }
        }
        while resident > capacity
            && let Some((next_use, range)) = victims.pop()
        {
            let state = &mut states[range as usize];
            if state.is_resident && state.next_use == next_use {
                traffic += if state.is_dirty { size(range) as u64 } else { 0 };
                resident -= size(range);
                *state = RangeState { next_use, is_resident: false, is_evicted: true, is_dirty: false };
            }
        }
    }
    traffic
}
