//! Live ranges and demand, from one backward walk.
//!
//! A variable's range is a list of *segments*: stretches of positions over which the same units take a
//! register. Demand is the most units that do so at once.

use super::bits::{Units, WideBits, bounds, span};
use super::layout::Layout;
use super::liveness::{Chunk, ChunkSet, Liveness};
use super::program::{Program, RefFlags, Var};
use super::space::Area;
use super::table::refill;
use gpu_flow::EntityRef;

#[derive(Clone, Copy, Debug)]
pub struct Segment {
    pub units: Units,
    pub start: u32,
    pub end: u32,
    next: u32,
}

/// A class of fewer registers than this is scarce.
const SCARCE: u16 = 32;

const NO_SEGMENT: u32 = u32::MAX;

/// What all the references to a variable add up to.
#[derive(Clone, Copy, Debug)]
pub struct Range {
    live: Units,
    live_until: u32,
    first_segment: u32,
    /// All segments lie in `start..end`.
    pub start: u32,
    pub end: u32,
    /// Where every reference allows it.
    pub area: Area,
    /// The strictest alignment that a reference needs; 0 if there is no reference.
    pub align: u8,
    /// It is named where no move can be inserted, so it must stay at its home.
    pub in_zone: bool,
    /// Its references, weighted by how often their blocks run.
    pub weight: u32,
}

const UNSEEN: Range = Range {
    live: 0,
    live_until: 0,
    first_segment: NO_SEGMENT,
    start: u32::MAX,
    end: 0,
    area: Area::ALL,
    align: 0,
    in_zone: false,
    weight: 0,
};

/// The most units that are live at once, and where.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Peak {
    pub units: u32,
    pub position: u32,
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
}

impl Ranges {
    /// Also fills in [`Ref::after`](super::program::Ref::after).
    pub fn compute(&mut self, program: &mut Program, layout: &Layout, liveness: &Liveness) {
        refill(&mut self.ranges, program.vars.len(), UNSEEN);
        refill(&mut self.through_calls, program.clobbers.len(), 0);
        self.segments.clear();
        (self.demand, self.flags, self.scarce) = Default::default();
        let mut live_out = ChunkSet::new(liveness.chunks());
        let (mut following, mut live): (&[Chunk], u32) = (&[], 0);
        for &block in layout.order.iter().rev() {
            let positions = program.positions(block);
            liveness.live_out(layout, block, &mut live_out);
            live = self.change_to(program, liveness, following, &mut live_out, positions.end);
            self.demand = self.demand.max(Peak { units: live, position: positions.end - 1 });
            let frequency = layout.loops.frequency(block);
            for position in (positions.start + 1..positions.end - 1).rev() {
                live = self.step_back(program, position, live, frequency);
            }
            following = liveness.live_in(block);
        }
        self.demand = self.demand.max(Peak { units: live, position: 0 });
        live_out.clear();
        self.change_to(program, liveness, following, &mut live_out, 0);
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

    /// The most units of `vars` that are live at once.
    pub fn peak_of(&self, vars: impl Iterator<Item = Var>) -> u32 {
        let ends = |segment: &Segment| {
            [(segment.start, count(segment.units) as i32), (segment.end, -(count(segment.units) as i32))]
        };
        let mut changes: Vec<_> = vars.flat_map(|var| self.segments(var)).flat_map(ends).collect();
        changes.sort_unstable();
        changes.iter().fold((0, 0), |(live, peak), (_, change)| (live + change, peak.max(live + change))).1 as u32
    }

    /// Goes from the units that are live at `position` and after, `following`, to those of `preceding`.
    /// Returns how many the latter are.
    fn change_to(
        &mut self,
        program: &Program,
        liveness: &Liveness,
        following: &[Chunk],
        preceding: &mut ChunkSet,
        position: u32,
    ) -> u32 {
        following.iter().for_each(|chunk| preceding.add(Chunk { index: chunk.index, bits: 0 }));
        let mut live = 0;
        for Chunk { index, bits } in preceding.iter() {
            live += bits.count_ones();
            let old = following.binary_search_by_key(&index, |chunk| chunk.index).map_or(0, |at| following[at].bits);
            for (var, changed, _) in liveness.vars(program, Chunk { index, bits: bits ^ old }) {
                self.set_live(var, position, self.of(var).live ^ changed);
            }
        }
        live
    }

    /// Walks back over the op at `position`, after which `live` units are live. Returns how many are before it.
    #[inline]
    fn step_back(&mut self, program: &mut Program, position: u32, live: u32, frequency: u32) -> u32 {
        let op = *program.op(position);
        let in_zone = op.gap.is_none() || program.op(position + 1).gap.is_none();
        let (mut born, mut dead, mut dying, mut held) = (0, 0, 0, 0);
        let indices = program.ref_indices(position..position + 1);
        for r in &mut program.refs[indices] {
            let range = &mut self.ranges[r.var.index()];
            r.after = range.live;
            if r.flags.has(RefFlags::BEGINS) {
                (r.lo, r.hi) = bounds(span(r.lo, r.hi) | r.after);
            }
            range.area = range.area.meet(r.area);
            range.align = range.align.max(r.align);
            range.in_zone |= in_zone;
            range.weight = range.weight.saturating_add(frequency);
            if r.area.end < r.area.start + SCARCE {
                self.scarce |= WideBits::range(r.area.start, r.area.end);
            }
            self.flags.set(r.flags, true);
            let (through, before) = (r.after & !r.kills(), r.before());
            born += count(r.after & !through);
            dying += count(before & !through);
            if r.writes & !r.after != 0 {
                dead += count(r.writes & !r.after);
                self.set_live(r.var, position + 1, r.after | r.writes);
            }
            self.set_live(r.var, position, before);
            if r.flags.has(RefFlags::EARLY) && r.inputs() & !before != 0 {
                held += count(r.inputs() & !before);
                self.push(r.var, r.inputs() & !before, position - 1, position);
            }
        }
        let through = live - born;
        let units = (live + dead).max(through + dying + held);
        if units > self.demand.units {
            self.demand = Peak { units, position };
        }
        if op.clobbers != 0 {
            let most = &mut self.through_calls[usize::from(op.clobbers)];
            *most = through.max(*most);
        }
        through + dying
    }

    /// Notes that just `units` of `var` are live before `position`.
    #[inline]
    fn set_live(&mut self, var: Var, position: u32, units: Units) {
        let range = &mut self.ranges[var.index()];
        if range.live != units {
            let (old, end) =
                (std::mem::replace(&mut range.live, units), std::mem::replace(&mut range.live_until, position));
            if old != 0 && position < end {
                self.push(var, old, position, end);
            }
        }
    }

    #[inline]
    fn push(&mut self, var: Var, units: Units, start: u32, end: u32) {
        let range = &mut self.ranges[var.index()];
        (range.start, range.end) = (range.start.min(start), range.end.max(end));
        let next = std::mem::replace(&mut range.first_segment, self.segments.len() as u32);
        self.segments.push(Segment { units, start, end, next });
    }
}

/// Most variables are one register, and the baseline x86-64 has no instruction that counts bits.
#[inline]
fn count(units: Units) -> u32 {
    if units <= 1 { units as u32 } else { units.count_ones() }
}
