//! How far off each unit's next use is.
//!
//! A wavefront runs both arms of a divergent branch, so distance is measured along the layout. Inside a
//! loop, a unit that was used earlier in the body is used again on the next trip, and a use after the
//! loop is further off than any inside it.

use crate::analysis::layout::Layout;
use crate::collections::bits::ones;
use crate::collections::table::Table;
use crate::ir::ids::{Position, Positions, UnitId};
use crate::ir::program::Program;
use gpu_flow::{EntityRef, Loop};

/// The distance that leaving a loop adds.
const LOOP_EXIT: u64 = 1 << 32;

/// Uses that are at most this many positions apart can share a transfer.
pub const NEAR: u32 = 4;

pub struct NextUses {
    /// For each unit, the positions that read or write it, and those that write it.
    touches: Table<Position>,
    writes: Table<Position>,
    /// For each loop, its positions.
    loops: Vec<Positions>,
}

/// A unit's next use as seen from somewhere in a loop.
#[derive(Clone, Copy, Debug, Default)]
pub struct NextUse {
    /// A position, past the end of the loop if the use is on a later trip or after it.
    pub next: u64,
    /// The answer holds until this position, or until the innermost loop changes.
    pub holds_until: Position,
    /// The unit is written in the innermost loop, or there is none.
    pub rewritten: bool,
}

impl NextUses {
    pub fn of(program: &Program, layout: &Layout, first_units: &[UnitId], units: usize) -> Self {
        let (mut touches, mut writes) =
            (Vec::with_capacity(4 * program.refs.len()), Vec::with_capacity(2 * program.refs.len()));
        for position in program.all_positions().iter() {
            for r in program.refs_at(position) {
                let (first, defined) = (first_units[r.var.index()], r.defines());
                ones(r.reads | defined).for_each(|unit| touches.push((first.plus(unit).index() as u32, position)));
                ones(defined).for_each(|unit| writes.push((first.plus(unit).index() as u32, position)));
            }
        }
        let stretch =
            |id: Loop| program.ends(layout.loops.header(id)).entry.until(program.ends(layout.last_block(id)).exit + 1);
        Self {
            touches: Table::of(units, &touches),
            writes: Table::of(units, &writes),
            loops: layout.loops.iter().map(stretch).collect(),
        }
    }

    pub fn stretch(&self, id: Loop) -> Positions {
        self.loops[id.index()]
    }

    pub fn is_touched(&self, unit: UnitId, positions: Positions) -> bool {
        first_in(self.touches.row(unit.index()), positions).is_some()
    }

    pub fn is_written(&self, unit: UnitId, positions: Positions) -> bool {
        first_in(self.writes.row(unit.index()), positions).is_some()
    }

    /// The next use of `unit` after `now`. `around` lists the loops around `now`, from the inside out.
    pub fn next_use(&self, unit: UnitId, now: Position, around: &[Loop]) -> NextUse {
        let touches = self.touches.row(unit.index());
        let holds_until = first_in(touches, (now + 1).until(Position::NEVER)).unwrap_or(Position::NEVER);
        let rewritten = around.first().is_none_or(|&id| self.is_written(unit, self.stretch(id)));
        let (mut next, mut exits) = (u64::from(holds_until.as_u32()), 0);
        for trip in around.iter().map(|&id| self.stretch(id)).take_while(|stretch| stretch.end <= holds_until) {
            if let Some(first) = first_in(touches, trip) {
                next = u64::from(trip.end.as_u32()) + u64::from(first.since(trip.start));
                break;
            }
            exits += 1;
        }
        NextUse { next: next + exits * LOOP_EXIT, holds_until, rewritten }
    }
}

#[inline]
fn first_in(positions: &[Position], within: Positions) -> Option<Position> {
    positions
        .get(positions.partition_point(|&position| position < within.start))
        .copied()
        .filter(|&position| position < within.end)
}
