//! Live ranges and demand, from one backward walk.
//!
//! A variable's range is a list of *segments*: stretches of positions over which the same units take a
//! register. Demand is the most units that do so at once.

use super::layout::Layout;
use super::liveness::{Chunk, Liveness};
use crate::collections::bits::{Units, WideBits, bounds, count, span};
use crate::collections::table::refill;
use crate::ir::ids::Position;
use crate::ir::program::{Ends, Program, Ref, RefFlags, Var};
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
    /// Whether a reference that [begins](RefFlags::BEGINS) its variable leaves units live that it does not write.
    pub begins_unwritten_units: bool,
    pub scarce: Scarce,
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
        gpu_flow::make_room(&mut self.segments, if FULL { 2 * program.vars.len() } else { 0 });
        (self.demand, self.flags, self.begins_unwritten_units, self.scarce) = Default::default();
        let mut buffer = Vec::new();
        let (mut following, mut live): (&[Chunk], u32) = (&[], 0);
        for block in layout.blocks().rev() {
            let ends = program.ends(block);
            let live_out = liveness.live_out(layout, block, &mut buffer);
            self.change::<FULL>(liveness, (following, live_out), ends.exit + 1, &mut live);
            self.demand = self.demand.max(Peak { units: live, position: ends.exit });
            live = self.walk_block::<FULL>(program, ends, live);
            following = liveness.live_in(block);
        }
        self.demand = self.demand.max(Peak { units: live, position: Position::FIRST });
        self.change::<FULL>(liveness, (following, &[]), Position::FIRST, &mut live);
    }

    #[inline]
    pub fn of(&self, var: Var) -> &Range {
        &self.ranges[var.index()]
    }

    /// The range of each variable.
    #[inline]
    pub fn all(&self) -> &[Range] {
        &self.ranges
    }

    /// The segment of `range`, if it has just one.
    #[inline]
    pub fn only_segment(&self, range: &Range) -> Option<&Segment> {
        self.segments.get(range.first_segment as usize).filter(|segment| segment.next == NO_SEGMENT)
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

    /// Walks back over the ops between the `ends` of a block, at whose exit `live` units are live. Returns how many are
    /// at its entry.
    #[inline(never)]
    fn walk_block<const FULL: bool>(&mut self, program: &mut Program, ends: Ends, mut live: u32) -> u32 {
        let mut refs = &mut program.refs[..program.ops[ends.exit.index()].refs_end as usize];
        let mut position = ends.exit;
        for [before, op, after] in program.ops[ends.entry.index()..=ends.exit.index()].array_windows().rev() {
            let own;
            (refs, own) = refs.split_at_mut(before.refs_end as usize);
            position = position - 1;
            let counts = self.step_back::<FULL>(own, position);
            if !FULL {
                continue;
            }
            if op.gap.is_none() || after.gap.is_none() {
                own.iter().for_each(|r| self.ranges[r.var.index()].in_zone = true);
            }
            let through = live - counts.born;
            let units = (live + counts.dead).max(through + counts.dying + counts.held);
            if units > self.demand.units {
                self.demand = Peak { units, position };
            }
            if op.clobbers != 0 {
                let most = &mut self.through_calls[usize::from(op.clobbers)];
                *most = through.max(*most);
            }
            live = through + counts.dying;
        }
        live
    }

    /// Walks back over the `refs` of the op at `position`. The counts are left at 0 unless the walk is `FULL`.
    #[inline(always)]
    fn step_back<const FULL: bool>(&mut self, refs: &mut [Ref], position: Position) -> Counts {
        let (mut counts, count) = (Counts::default(), |units| if FULL { count(units) } else { 0 });
        for r in refs {
            let (range, segments) = (&mut self.ranges[r.var.index()], &mut self.segments);
            r.after = range.live;
            if r.area != range.area {
                range.area = range.area.meet(r.area);
                if FULL && r.area.end < r.area.start + SCARCE {
                    self.scarce.add(r.area);
                }
            }
            if r.flags != RefFlags::default() {
                self.flags.add_if(r.flags, true);
                if r.flags.has(RefFlags::BEGINS) && r.writes != 0 && r.after & !r.writes != 0 {
                    (r.lo, r.hi) = bounds(span(r.lo, r.hi) | r.after);
                    self.begins_unwritten_units = true;
                }
                if FULL && r.flags.has(RefFlags::IN_FLIGHT) && (r.reads | r.writes) & !r.after != 0 {
                    range.in_flight_from = range.in_flight_from.max(position);
                }
            }
            if FULL && (r.hi > range.named || r.align > range.align) {
                (range.named, range.align) = (range.named.max(r.hi), range.align.max(r.align));
            }
            let mut through = r.after;
            if r.writes != 0 {
                through &= !r.kills();
                counts.born += count(r.after ^ through);
                if r.writes & !r.after != 0 {
                    counts.dead += count(r.writes & !r.after);
                    range.set_live::<FULL>(segments, position + 1, r.after | r.writes);
                }
            }
            let before = through | r.reads;
            if before != through {
                counts.dying += count(before ^ through);
            }
            range.set_live::<FULL>(segments, position, before);
            if r.flags.has(RefFlags::EARLY) && r.inputs() & !before != 0 {
                counts.held += count(r.inputs() & !before);
                range.push::<FULL>(segments, r.inputs() & !before, position - 1, position);
            }
        }
        counts
    }
}

/// How many units an op makes live, writes for nobody, reads for the last time, and takes early without reading them.
#[derive(Default)]
struct Counts {
    born: u32,
    dead: u32,
    dying: u32,
    held: u32,
}

/// The registers of the classes that have few, which others had best leave alone.
#[derive(Debug, Default)]
pub struct Scarce {
    pub registers: WideBits,
    latest: Option<Area>,
}

impl Scarce {
    #[inline(never)]
    fn add(&mut self, area: Area) {
        if self.latest.replace(area) != Some(area) {
            self.registers |= area.registers();
        }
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
