//! Live ranges and demand, from one backward walk.
//!
//! A variable's range is a list of *segments*: stretches of positions over which the same units take a
//! register. Demand is the most units that do so at once.

use super::layout::Layout;
use super::liveness::{Chunk, Liveness};
use crate::collections::bits::{Units, WideBits, bounds, count, span};
use crate::collections::table::refill;
use crate::ir::ids::Position;
use crate::ir::program::{Program, Ref, RefFlags, Var};
use crate::ir::space::Area;
use gpu_flow::EntityRef;

#[derive(Clone, Copy, Debug)]
pub struct Segment {
    pub units: Units,
    pub start: Position,
    pub end: Position,
    next: u32,
}

/// A class of fewer registers than this is scarce.
const SCARCE: u16 = 32;

const NO_SEGMENT: u32 = u32::MAX;

/// What all the references to a variable add up to.
#[derive(Clone, Copy, Debug)]
pub struct Range {
    /// During the backward walk: the units that are live, and the position up to which they have been.
    live: Units,
    live_until: Position,
    first_segment: u32,
    /// All segments lie in `start..end`.
    pub start: Position,
    pub end: Position,
    /// The registers that every reference allows.
    pub area: Area,
    /// The strictest alignment that a reference needs; 0 if there is no reference.
    pub align: u8,
    /// Whether it is named where no move can be inserted, so that it cannot be split.
    pub in_zone: bool,
    /// Its references, weighted by how often their blocks run.
    pub weight: u32,
    /// The last op that stays in flight with a register that the variable then gives up. If there is none, this
    /// is the first position.
    pub in_flight_from: Position,
    /// One past the highest unit that a reference names.
    pub named: u8,
}

const UNSEEN: Range = Range {
    live: 0,
    live_until: Position::FIRST,
    first_segment: NO_SEGMENT,
    start: Position::NEVER,
    end: Position::FIRST,
    area: Area::ALL,
    align: 0,
    in_zone: false,
    weight: 0,
    in_flight_from: Position::FIRST,
    named: 0,
};

/// The most units that are live at once, and where.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Peak {
    pub units: u32,
    pub position: Position,
}

#[derive(Debug, Default)]
pub struct Ranges {
    ranges: Vec<Range>,
    segments: Vec<Segment>,
    pub demand: Peak,
    /// For each clobber set, the most units that live through an op with it.
    pub through_calls: Vec<u32>,
    /// The flags of all references.
    pub flags: RefFlags,
    /// The registers of the classes that have few, which others had best leave alone.
    pub scarce: WideBits,
    latest_scarce: Option<Area>,
}

impl Ranges {
    /// Also fills in [`Ref::after`](crate::ir::program::Ref::after).
    pub fn compute(&mut self, program: &mut Program, layout: &Layout, liveness: &Liveness) {
        self.walk::<true>(program, layout, liveness);
    }

    /// Fills in [`Ref::after`](crate::ir::program::Ref::after), and of the ranges only `start`, `end` and `area`.
    pub fn outline(&mut self, program: &mut Program, layout: &Layout, liveness: &Liveness) {
        self.walk::<false>(program, layout, liveness);
    }

    fn walk<const FULL: bool>(&mut self, program: &mut Program, layout: &Layout, liveness: &Liveness) {
        refill(&mut self.ranges, program.vars.len(), UNSEEN);
        refill(&mut self.through_calls, program.clobbers.len(), 0);
        self.segments.clear();
        self.segments.reserve(if FULL { 2 * program.vars.len() } else { 0 });
        (self.demand, self.flags, self.scarce, self.latest_scarce) = Default::default();
        let mut buffer = Vec::new();
        let (mut following, mut live): (&[Chunk], u32) = (&[], 0);
        for block in layout.blocks().rev() {
            let ends = program.ends(block);
            let live_out = liveness.live_out(layout, block, &mut buffer);
            self.change::<FULL>(liveness, (following, live_out), ends.exit + 1, &mut live);
            self.demand = self.demand.max(Peak { units: live, position: ends.exit });
            let frequency = layout.loops.frequency(block);
            let mut refs = &mut program.refs[..program.ops[ends.exit.index()].refs_end as usize];
            let ops = program.ops[ends.entry.index()..=ends.exit.index()].array_windows();
            for ([before, op, after], position) in ops.rev().zip(Position::FIRST.until(ends.exit).iter().rev()) {
                let own;
                (refs, own) = refs.split_at_mut(before.refs_end as usize);
                let in_zone = op.gap.is_none() | after.gap.is_none();
                live = self.step_back::<FULL>(own, (position, op.clobbers), live, (frequency, in_zone));
            }
            following = liveness.live_in(block);
        }
        self.demand = self.demand.max(Peak { units: live, position: Position::FIRST });
        self.change::<FULL>(liveness, (following, &[]), Position::FIRST, &mut live);
    }

    #[inline]
    pub fn of(&self, var: Var) -> &Range {
        &self.ranges[var.index()]
    }

    #[inline]
    pub fn segments(&self, var: Var) -> impl Iterator<Item = &Segment> {
        let first = self.segments.get(self.of(var).first_segment as usize);
        std::iter::successors(first, |segment| self.segments.get(segment.next as usize))
    }

    pub fn all_segments(&self) -> &[Segment] {
        &self.segments
    }

    /// The most units of `vars` that are live at once.
    pub fn peak_of(&self, vars: impl Iterator<Item = Var>) -> u32 {
        let ends = |segment: &Segment| {
            [(segment.start, count(segment.units) as i32), (segment.end, -(count(segment.units) as i32))]
        };
        let mut changes: Vec<_> = vars.flat_map(|var| self.segments(var)).flat_map(ends).collect();
        changes.sort_unstable();
        changes.iter().fold((0, 0), |(live, peak), (_, change)| (live + change, peak.max(live + change))).1 as u32
    }

    /// Crosses the boundary between two blocks at `position`: `following` is live after it, and `preceding` before it.
    /// Updates the count of `live` units.
    fn change<const FULL: bool>(
        &mut self,
        liveness: &Liveness,
        (following, preceding): (&[Chunk], &[Chunk]),
        position: Position,
        live: &mut u32,
    ) {
        liveness.differences(following, preceding, |var, changed| {
            let range = &mut self.ranges[var.index()];
            if FULL {
                *live = *live + count(changed & !range.live) - count(changed & range.live);
            }
            range.set_live::<FULL>(&mut self.segments, position, range.live ^ changed);
        });
    }

    /// Walks back over the op at `position`, after which `live` units are live. Returns how many are before it.
    #[inline(always)]
    fn step_back<const FULL: bool>(
        &mut self,
        refs: &mut [Ref],
        (position, clobbers): (Position, u8),
        live: u32,
        (frequency, in_zone): (u32, bool),
    ) -> u32 {
        let (mut born, mut dead, mut dying, mut held) = (0, 0, 0, 0);
        let (count, segments) = (|units| if FULL { count(units) } else { 0 }, &mut self.segments);
        for r in refs {
            let range = &mut self.ranges[r.var.index()];
            r.after = range.live;
            if r.area != range.area {
                range.area = range.area.meet(r.area);
                if FULL
                    && r.area.end < r.area.start + SCARCE
                    && std::mem::replace(&mut self.latest_scarce, r.area.into()) != Some(r.area)
                {
                    self.scarce |= WideBits::range(r.area.start, r.area.end);
                }
            }
            if FULL {
                range.align = range.align.max(r.align);
                range.in_zone |= in_zone;
                range.weight = range.weight.saturating_add(frequency);
                self.flags.set(r.flags, true);
            }
            let (mut through, mut before) = (r.after, r.after | r.reads);
            if r.writes != 0 {
                if r.flags.has(RefFlags::BEGINS) {
                    (r.lo, r.hi) = bounds(span(r.lo, r.hi) | r.after);
                }
                (through, before) = (r.after & !r.kills(), r.before());
                born += count(r.after ^ through);
                if r.writes & !r.after != 0 {
                    dead += count(r.writes & !r.after);
                    range.set_live::<FULL>(segments, position + 1, r.after | r.writes);
                }
            }
            if FULL {
                range.named = range.named.max(r.hi);
                if r.flags.has(RefFlags::IN_FLIGHT) && (r.reads | r.writes) & !r.after != 0 {
                    range.in_flight_from = range.in_flight_from.max(position);
                }
            }
            if before != through {
                dying += count(before ^ through);
            }
            range.set_live::<FULL>(segments, position, before);
            if r.flags.has(RefFlags::EARLY) && r.inputs() & !before != 0 {
                held += count(r.inputs() & !before);
                range.push::<FULL>(segments, r.inputs() & !before, position - 1, position);
            }
        }
        let through = live - born;
        let units = (live + dead).max(through + dying + held);
        if FULL && units > self.demand.units {
            self.demand = Peak { units, position };
        }
        if FULL && clobbers != 0 {
            let most = &mut self.through_calls[usize::from(clobbers)];
            *most = through.max(*most);
        }
        through + dying
    }
}

impl Range {
    /// Notes that just `units` are live before `position`.
    #[inline(always)]
    fn set_live<const FULL: bool>(&mut self, segments: &mut Vec<Segment>, position: Position, units: Units) {
        if self.live != units {
            let (old, end) =
                (std::mem::replace(&mut self.live, units), std::mem::replace(&mut self.live_until, position));
            if old != 0 && position < end {
                self.push::<FULL>(segments, old, position, end);
            }
        }
    }

    #[inline(always)]
    fn push<const FULL: bool>(&mut self, segments: &mut Vec<Segment>, units: Units, start: Position, end: Position) {
        (self.start, self.end) = (self.start.min(start), self.end.max(end));
        if FULL {
            let next = std::mem::replace(&mut self.first_segment, segments.len() as u32);
            segments.push(Segment { units, start, end, next });
        }
    }
}
