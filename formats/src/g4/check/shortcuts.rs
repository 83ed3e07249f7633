//! Takes an equation on scratch memory past all the blocks that cannot change it, in one step.
//!
//! Without this, a kernel that keeps `n` variables in memory across `n` branches would cost `n` × `n` to check.
//!
//! Each jump and each wait *spans* the starts of the blocks that it passes over. If the same spans cover the starts
//! of two blocks, the thread enters the blocks between them only through the first, and every lane that wakes there
//! has parked there. So an equation that none of those blocks writes to says the same at both.

use super::lanes::{Change, Position, Situations};
use super::steps::{Action, Program};
use super::waits::{Operation, Waits};
use crate::g4::kernel::REGISTER_BITS;
use std::collections::BTreeSet;
use std::ops::Range;

pub(super) struct Shortcuts {
    /// For each block, a name for the spans that cover its start: their number, and the one that began last.
    levels: Vec<(usize, usize)>,
    /// Each level with each block that has it, rising.
    by_level: Vec<((usize, usize), usize)>,
    /// Each register's worth of bits with each block that writes to it on either side, rising.
    writers: Vec<(u32, usize)>,
    /// The blocks at which lanes join a wait whose span has begun earlier, rising.
    late_parks: Vec<usize>,
}

impl Shortcuts {
    pub fn of(program: &Program, situations: &mut Situations) -> Self {
        let (spans, late_parks) = spans(program.blocks.len(), situations);
        let (mut covering, mut next, mut levels) = (BTreeSet::new(), 0, Vec::new());
        let mut by_end: Vec<_> = spans.iter().enumerate().map(|(index, span)| (span.end, index)).collect();
        by_end.sort_unstable_by(|a, b| b.cmp(a));
        for block in 0..program.blocks.len() {
            while spans.get(next).is_some_and(|span| span.start == block) {
                covering.insert(next);
                next += 1;
            }
            while let Some((_, ended)) = by_end.pop_if(|span| span.0 == block) {
                covering.remove(&ended);
            }
            levels.push((covering.len(), covering.last().copied().unwrap_or(0)));
        }
        let mut by_level: Vec<_> = levels.iter().copied().zip(0..).collect();
        by_level.sort_unstable();
        Self { levels, by_level, writers: writers(program), late_parks }
    }

    /// The earliest block from which on up to `block` nothing bears on an equation about the `bits` of each side.
    pub fn destination(&self, block: usize, bits: [Range<u32>; 2], is_waiting: bool) -> usize {
        let last_writer = |register: u32| {
            let earlier = &self.writers[..self.writers.partition_point(|&writer| writer < (register, block))];
            earlier.last().filter(|writer| writer.0 == register).map(|writer| writer.1)
        };
        let last_park = self.late_parks[..self.late_parks.partition_point(|&park| park < block)].last().copied();
        let barriers =
            bits.into_iter().flat_map(registers).filter_map(last_writer).chain(last_park.filter(|_| is_waiting));
        let lowest = (self.levels[block], barriers.max().map_or(0, |barrier| barrier + 1));
        self.by_level[self.by_level.partition_point(|&entry| entry < lowest)].1
    }
}

fn registers(bits: Range<u32>) -> Range<u32> {
    if bits.is_empty() { 0..0 } else { bits.start / REGISTER_BITS..bits.end.div_ceil(REGISTER_BITS) }
}

/// The spans by rising start, and the late parks. All the jumps and waits that end at one block make one span.
fn spans(blocks: usize, situations: &mut Situations) -> (Vec<Range<usize>>, Vec<usize>) {
    // For each block, the first start that a jump or a wait for it covers, and one past the last.
    let mut extents: Vec<_> = (0..blocks).map(|block| block..block).collect();
    let (mut seen, mut parks) = (Waits::NONE, Vec::new());
    let Situations { list, sets } = situations;
    for situation in list.iter() {
        let block = situation.position.block;
        for &(from, change) in &situation.predecessors {
            let after = list[from].position.block + 1;
            extents[block] = extents[block].start.min(after)..extents[block].end.max(after);
            if let Change::Parks(at) = change {
                extents[at.block].start = extents[at.block].start.min(after);
                parks.push((after - 1, at.block));
            }
        }
        let new = sets.combine(situation.waits, Operation::Difference, seen);
        seen = sets.combine(seen, Operation::Union, new);
        for target in sets.members(new).map(Position::block_of) {
            extents[target].start = extents[target].start.min(block);
        }
    }
    let is_late = |&(block, target): &(usize, usize)| extents[target].start <= block;
    let mut late_parks: Vec<_> = parks.into_iter().filter(is_late).map(|park| park.0).collect();
    late_parks.sort_unstable();
    let halves = extents.iter().enumerate().flat_map(|(block, extent)| [extent.start..block, block..extent.end]);
    let mut spans: Vec<_> = halves.filter(|span| !span.is_empty()).collect();
    spans.sort_by_key(|span| span.start);
    (spans, late_parks)
}

fn writers(program: &Program) -> Vec<(u32, usize)> {
    let mut writers = Vec::new();
    for (block, (steps, _)) in program.blocks.iter().enumerate() {
        for step in &program.steps[steps.clone()] {
            let shifts: &[i32] = match step.action {
                Action::Read { .. } => &[],
                Action::Write { shift, .. } => &[0, shift],
                Action::Copy { .. } => &[0],
            };
            let moved =
                |&shift: &i32| step.at.start.wrapping_add_signed(shift)..step.at.end().wrapping_add_signed(shift);
            writers.extend(shifts.iter().map(moved).flat_map(registers).map(|register| (register, block)));
        }
    }
    writers.sort_unstable();
    writers.dedup();
    writers
}
