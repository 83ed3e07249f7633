//! The stretches of code in which more units are live than there are registers, before anything is spilled.

use crate::analysis::analysed::Analysed;
use crate::ir::ids::{Position, Positions};

pub struct HighPressure {
    stretches: Vec<Positions>,
    /// For each position, by how much demand still rises before its stretch ends.
    rises: Vec<i32>,
}

impl HighPressure {
    /// `capacity` is as in [`Goal`](super::Goal).
    pub fn of(input: &Analysed, capacity: &[u32]) -> Self {
        let (mut rises, mut stretches, mut peak) = (input.levels(), Vec::<Positions>::new(), 0);
        for (position, (op, level)) in input.program.ops.iter().zip(&mut rises).enumerate().rev() {
            let (position, is_crowded) = (Position::new(position), *level as u32 > capacity[usize::from(op.clobbers)]);
            match stretches.last_mut().filter(|later| later.start == position + 1) {
                _ if !is_crowded => peak = *level,
                Some(later) => (later.start, peak) = (position, peak.max(*level)),
                None => {
                    stretches.push(position.until(position + 1));
                    peak = *level;
                }
            }
            *level = peak - *level;
        }
        stretches.reverse();
        Self { stretches, rises }
    }

    /// The start of the first stretch that goes on after `now`. It is before `now` if `now` lies inside the stretch.
    pub fn next(&self, now: Position) -> Position {
        let later = self.stretches.partition_point(|stretch| stretch.end <= now + 1);
        self.stretches.get(later).map_or(Position::NEVER, |stretch| stretch.start)
    }

    /// How many more units will have to go after `now`, before there is room again.
    pub fn rise(&self, now: Position) -> i32 {
        self.rises[now.index()]
    }
}
