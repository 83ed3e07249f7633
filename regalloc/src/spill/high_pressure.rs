//! Where more is live than there are registers, before anything is spilled.

use crate::analysis::analysed::Analysed;
use std::ops::Range;

pub struct HighPressure {
    stretches: Vec<Range<u32>>,
    /// For each position, by how much demand still rises before its stretch ends.
    rises: Vec<i32>,
}

impl HighPressure {
    /// `capacity` is as in [`Goal`](super::Goal).
    pub fn of(input: &Analysed, capacity: &[u32]) -> Self {
        let (mut rises, mut stretches, mut peak) = (input.levels(), Vec::<Range<u32>>::new(), 0);
        for (position, (op, level)) in input.program.ops.iter().zip(&mut rises).enumerate().rev() {
            let (position, is_crowded) = (position as u32, *level as u32 > capacity[usize::from(op.clobbers)]);
            match stretches.last_mut().filter(|later| later.start == position + 1) {
                _ if !is_crowded => peak = *level,
                Some(later) => (later.start, peak) = (position, peak.max(*level)),
                None => {
                    stretches.push(position..position + 1);
                    peak = *level;
                }
            }
            *level = peak - *level;
        }
        stretches.reverse();
        Self { stretches, rises }
    }

    /// The first position after `now` that is crowded, or an earlier one if `now` is in such a stretch.
    pub fn next(&self, now: u32) -> u32 {
        let later = self.stretches.partition_point(|stretch| stretch.end <= now + 1);
        self.stretches.get(later).map_or(u32::MAX, |stretch| stretch.start)
    }

    /// How many more units will have to go after `now`, before there is room again.
    pub fn rise(&self, now: u32) -> i32 {
        self.rises[now as usize]
    }
}
