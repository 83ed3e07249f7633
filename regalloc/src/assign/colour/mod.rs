//! Gives each variable one home for its whole life, where it can.
//!
//! This is priority-based colouring. Pinned variables go first, then those that a copy ties to a fixed register, and
//! then the others from the widest to the narrowest. The [`Matrix`] yields all homes that are free for a variable at
//! once. Among those, copies and hints decide first, then the cost of the registers, then padding, banks and
//! waits, and last the lowest number. Nothing is evicted: a variable that finds no home is left to the
//! [splitter](crate::split).

mod choice;
mod order;
mod sweep;

use super::affinities::Affinities;
use super::marks::Marks;
use super::matrix::Matrix;
use crate::analysis::analysed::Analysed;
use crate::analysis::ranges::Range;
use crate::collections::bits::{Bits, span};
use crate::ir::ids::Position;
use crate::ir::program::{RefFlags, Source, Var};
use crate::ir::space::{Area, Space, Starts};
use gpu_flow::EntityRef;
use smallvec::{SmallVec, smallvec};

/// In which order the variables are taken, and what counts when a home is chosen.
#[derive(Clone, Copy, Debug)]
pub struct Strategy<'a> {
    /// Homes that have been decided already.
    pub preassigned: &'a [(Var, u16)],
    /// Variables that cannot move and that an earlier round found no home for, and that now go first.
    pub promoted: &'a [Var],
    /// Variables that cannot be moved go before all others.
    pub unsplittable_first: bool,
    /// Pack as tightly as possible, whatever it does to waits and banks.
    pub tight: bool,
    /// Whether every usable register is as cheap as the lowest. That is not so in a function that others call.
    pub fills_step: bool,
    /// Whether the variables that find no home will be split. Otherwise the colouring fails at the first of them.
    pub is_split_later: bool,
    /// How much each variable is used, if the most used are to go first so that those left without a home are cheap
    /// to spill. Otherwise it is empty.
    pub weights: &'a [u32],
    /// Follow the hints about padding: marked registers, and variables that should be disjoint.
    pub avoids_padding: bool,
    /// For each variable, the file to try first; empty if there is no choice.
    pub files: &'a [Area],
}

/// The variables that need a home, by falling priority.
struct Order {
    ranked: Vec<Var>,
    /// Most variables are *temporaries*: single registers that live over one stretch of a block, and have no claim to
    /// go early or to a particular home. They go last, by the start of their ranges.
    temporaries: Vec<Var>,
}

/// A variable found no home after a hint about padding had been followed, which may be the cause.
pub struct Misled;

/// Positions are counted in *cells* of this many. A register that an op holds in flight is avoided in the cell of that
/// op and in the next few.
const CELL: u32 = 8;
const CELLS_IN_FLIGHT: u32 = 4;

#[inline]
fn cell_of(position: Position) -> usize {
    position.index() / CELL as usize
}

pub struct Colourer<'a, 'm, const W: usize> {
    input: &'a Analysed,
    space: &'a Space,
    affinities: &'a Affinities,
    strategy: Strategy<'a>,
    starts: Starts<'a, W>,
    main: Bits<W>,
    /// The registers to take last: those that others need more, that need one more window, and that cost a save.
    costly: SmallVec<[Bits<W>; 3]>,
    windows: SmallVec<[(Area, Bits<W>); 4]>,
    /// Whether any registers are costly, or there are several windows.
    has_costs: bool,
    /// For each cell, the registers that may still be in flight; empty if that is of no concern.
    in_flight: Vec<Bits<W>>,
    marks: Marks<'a, W>,
    /// Whether a hint about padding has ruled out any home.
    is_steered: bool,
    unassigned: Vec<Var>,
    matrix: &'a mut Matrix<'m, W>,
    homes: &'a mut [Option<u16>],
}

impl<'a, 'm, const W: usize> Colourer<'a, 'm, W> {
    pub fn new(
        (input, space, affinities): (&'a Analysed, &'a Space, &'a Affinities),
        (strategy, usable): (Strategy<'a>, Bits<W>),
        matrix: &'a mut Matrix<'m, W>,
        homes: &'a mut Vec<Option<u16>>,
    ) -> Self {
        let scarce = if strategy.unsplittable_first { input.ranges.scarce.registers.resized() } else { Bits::EMPTY };
        let windows: SmallVec<_> =
            space.windows(input.ranges.demand.units).map(|area| (area, area.registers())).collect();
        let beyond = windows.last().map_or(Bits::EMPTY, |last: &(Area, _)| usable - Bits::range(0, last.0.end));
        let costly: SmallVec<_> =
            [scarce, beyond, space.callee_saved.resized()].into_iter().filter(|set| !set.is_empty()).collect();
        let minds_flight = !strategy.tight && input.ranges.flags.has(RefFlags::IN_FLIGHT);
        let cells = if minds_flight { input.program.ops.len() as u32 / CELL + CELLS_IN_FLIGHT + 1 } else { 0 };
        let (starts, main) = (Starts::new(space, usable), Bits::range(0, space.main.end));
        let in_flight = vec![Bits::EMPTY; cells as usize];
        crate::collections::table::refill(homes, input.program.vars.len(), None);
        Self {
            has_costs: !costly.is_empty() || windows.len() > 1,
            marks: Marks::new(&affinities.marks),
            is_steered: false,
            unassigned: Vec::new(),
            input,
            space,
            affinities,
            strategy,
            starts,
            main,
            costly,
            windows,
            in_flight,
            matrix,
            homes,
        }
    }

    /// Gives homes to all variables that can have one.
    pub fn run(mut self) -> Result<Colouring, Misled> {
        let program = &self.input.program;
        let Order { ranked, temporaries } = self.order();
        let fixed = ranked.iter().take_while(|&&var| program.vars[var].source == Source::Fixed);
        // A call's results are written after it clobbers, so fixed registers go in before the clobbers do.
        fixed.for_each(|&var| program.vars[var].pin.into_iter().for_each(|pin| self.assign(var, pin)));
        self.matrix.take_clobbers(program);
        self.strategy.preassigned.iter().for_each(|&(var, home)| self.assign(var, home));
        // A variable that follows a copy could take the register of a pin, so all pins go in before any does.
        let (pinned, others) =
            ranked.split_at(ranked.iter().take_while(|&&var| program.vars[var].pin.is_some()).count());
        for &var in pinned {
            if self.homes[var.index()].is_none() {
                self.place(var)?;
            }
        }
        for &var in pinned.iter().filter(|&&var| program.vars[var].source != Source::Fixed) {
            self.coalesce(var);
        }
        for &var in others {
            if self.homes[var.index()].is_none() {
                self.place(var)?;
                self.coalesce(var);
            }
        }
        if self.unassigned.is_empty() || self.strategy.is_split_later {
            self.sweep(&temporaries)?;
        }
        self.unassigned.retain(|var| self.homes[var.index()].is_none());
        Ok(Colouring { unassigned: self.unassigned, temporaries })
    }

    #[inline(always)]
    fn place(&mut self, var: Var) -> Result<(), Misled> {
        let (data, range) = (&self.input.program.vars[var], self.input.ranges.of(var));
        let (free, has_copies) =
            (self.in_preferred_file(var, self.free_homes(var)), !self.affinities.copy_hints.is_empty_at(var.index()));
        let hinted = if has_copies { self.hinted_home(var, free) } else { None };
        let hinted = hinted.or_else(|| data.hint.filter(|&hint| free.contains(hint)));
        let Some(home) = hinted.or_else(|| self.choose(var, (range, data.width), free)) else {
            return self.give_up_on(var);
        };
        self.assign(var, home);
        Ok(())
    }

    /// Leaves `var` without a home. From then on the colouring goes as if there were no hints about padding.
    #[cold]
    fn give_up_on(&mut self, var: Var) -> Result<(), Misled> {
        self.strategy.avoids_padding = false;
        self.unassigned.push(var);
        if self.is_steered { Err(Misled) } else { Ok(()) }
    }

    /// Gives homes to the variables that copies link to `var`, before others take their registers.
    #[inline(always)]
    fn coalesce(&mut self, var: Var) {
        let has_copies = !self.affinities.copy_hints.is_empty_at(var.index());
        if has_copies && !self.strategy.unsplittable_first && self.homes[var.index()].is_some() {
            self.follow_copies(var);
        }
    }

    #[inline(never)]
    fn follow_copies(&mut self, first: Var) {
        let mut placed: SmallVec<[Var; 8]> = smallvec![first];
        while let Some(var) = placed.pop() {
            for other in self.affinities.copy_hints.row(var.index()).iter().map(|hint| hint.other) {
                if self.homes[other.index()].is_none()
                    && self.input.program.vars[other].pin.is_none()
                    && let Some(home) = self
                        .hinted_home(other, self.free_homes(other) & self.preferred_file(other).unwrap_or(Bits::ALL))
                {
                    self.assign(other, home);
                    placed.push(other);
                }
            }
        }
    }

    /// Where the home of `var` may lie.
    #[inline(always)]
    fn area(&self, var: Var, range: &Range) -> Area {
        let Some(&file) = self.strategy.files.get(var.index()) else { return range.area };
        // The splitter brings it to the other file for each operand that needs that.
        let may_lie_anywhere = range.area.meet(self.space.main) == self.space.main || range.area.meet(file).is_empty();
        if may_lie_anywhere && !self.input.is_unsplittable(var) { Area::ALL } else { range.area }
    }

    /// The homes that suit `var` and that are free wherever it is live.
    #[inline(always)]
    fn free_homes(&self, var: Var) -> Bits<W> {
        let (data, range) = (&self.input.program.vars[var], self.input.ranges.of(var));
        let mut homes = self.starts.of(self.area(var, range), data.width);
        if let align @ 2.. = self.input.alignment(var) {
            homes &= Bits::aligned(align, data.offset);
        }
        if let Some(pin) = data.pin {
            homes &= Bits::single(pin);
        }
        for segment in self.input.ranges.segments(var) {
            homes = homes - self.matrix.taken(segment.start, segment.end).blocked_bases(segment.units);
        }
        homes
    }

    #[inline(always)]
    fn assign(&mut self, var: Var, home: u16) {
        for segment in self.input.ranges.segments(var) {
            self.matrix.take_units(segment.start, segment.end, segment.units, home);
        }
        self.note_home(var, (self.input.ranges.of(var), self.input.program.vars[var].width), home);
    }

    /// Records the home of `var`, which has `width` registers, everywhere but in the matrix.
    #[inline(always)]
    fn note_home(&mut self, var: Var, (range, width): (&Range, u8), home: u16) {
        self.homes[var.index()] = Some(home);
        if self.strategy.avoids_padding {
            self.marks.assign(var, home);
        }
        let from = range.in_flight_from;
        if from != Position::FIRST
            && let Some(cells) = self.in_flight.get_mut(cell_of(from)..=cell_of(from) + CELLS_IN_FLIGHT as usize)
        {
            let registers = Bits::placed(span(0, width), home);
            cells.iter_mut().for_each(|cell| *cell |= registers);
        }
    }
}

/// What a colouring leaves to do.
pub struct Colouring {
    /// The variables that found no home, or only some of them unless they are [split later](Strategy::is_split_later).
    pub unassigned: Vec<Var>,
    /// The variables whose homes are not in the matrix.
    temporaries: Vec<Var>,
}

impl Colouring {
    /// Enters in `matrix` all `homes` that it lacks.
    pub fn complete<const W: usize>(&self, matrix: &mut Matrix<W>, input: &Analysed, homes: &[Option<u16>]) {
        for (range, home) in self.temporaries.iter().map(|&var| (input.ranges.of(var), homes[var.index()])) {
            home.into_iter().for_each(|home| matrix.take_units(range.start, range.end, 1, home));
        }
    }
}
