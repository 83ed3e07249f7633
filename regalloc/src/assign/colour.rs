//! Gives each variable one home for its whole life, where it can.
//!
//! This is priority-based colouring. Pinned variables go first, then those that a copy ties to a fixed register, and
//! then the others from the widest to the narrowest. The [`Matrix`] yields all homes that are free for a variable at
//! once. Among those, copies and hints decide first, then the cost of the registers, then banks and waits, and last the
//! lowest number. Nothing is evicted: a variable that finds no home is left to the [splitter](crate::split).

use super::affinities::{Affinities, BankHint};
use super::matrix::Matrix;
use crate::analysis::analysed::Analysed;
use crate::collections::bits::Bits;
use crate::function::Apart;
use crate::ir::ids::Position;
use crate::ir::program::{RefFlags, Source, Var};
use crate::ir::space::{Area, Space, Starts};
use gpu_flow::EntityRef;
use smallvec::{SmallVec, smallvec};
use std::cmp::Reverse;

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
    /// Take the most used first, so that those left without a home are cheap to spill.
    pub by_weight: bool,
    /// For each variable, the file to try first; empty if there is no choice.
    pub files: &'a [Area],
}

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
    /// For each cell, the registers that may still be in flight; empty if that is of no concern.
    in_flight: Vec<Bits<W>>,
    matrix: &'a mut Matrix<'m, W>,
    homes: &'a mut Vec<Option<u16>>,
}

impl<'a, 'm, const W: usize> Colourer<'a, 'm, W> {
    pub fn new(
        (input, space, affinities): (&'a Analysed, &'a Space, &'a Affinities),
        (strategy, usable): (Strategy<'a>, Bits<W>),
        matrix: &'a mut Matrix<'m, W>,
        homes: &'a mut Vec<Option<u16>>,
    ) -> Self {
        let scarce = if strategy.unsplittable_first { input.ranges.scarce.resized() } else { Bits::EMPTY };
        let windows: SmallVec<_> =
            space.windows(input.ranges.demand.units).map(|area| (area, area.registers())).collect();
        let beyond = windows.last().map_or(Bits::EMPTY, |last: &(Area, _)| usable - Bits::range(0, last.0.end));
        let costly = [scarce, beyond, space.callee_saved.resized()].into_iter().filter(|set| !set.is_empty()).collect();
        let minds_flight = !strategy.tight && input.ranges.flags.has(RefFlags::IN_FLIGHT);
        let cells = if minds_flight { input.program.ops.len() as u32 / CELL + CELLS_IN_FLIGHT + 1 } else { 0 };
        let (starts, main) = (Starts::new(space, usable), Bits::range(0, space.main.end));
        let in_flight = vec![Bits::EMPTY; cells as usize];
        Self { input, space, affinities, strategy, starts, main, costly, windows, in_flight, matrix, homes }
    }

    /// Returns the variables that found no home.
    pub fn run(mut self) -> Vec<Var> {
        let program = &self.input.program;
        crate::collections::table::refill(self.homes, program.vars.len(), None);
        let (mut unassigned, mut placed) = (Vec::new(), Vec::new());
        let mut order = self.order().into_iter().peekable();
        // A call's results are written after it clobbers, so fixed registers go in before the clobbers do.
        while let Some(var) = order.next_if(|&var| program.vars[var].source == Source::Fixed) {
            program.vars[var].pin.into_iter().for_each(|pin| self.assign(var, pin));
        }
        self.matrix.take_clobbers(program);
        self.strategy.preassigned.iter().for_each(|&(var, home)| self.assign(var, home));
        for var in order {
            if self.homes[var.index()].is_some() {
                continue;
            }
            let Some(home) = self.choose(var, self.free_homes(var)) else {
                unassigned.push(var);
                continue;
            };
            self.assign(var, home);
            placed.push(var);
            self.coalesce(&mut placed);
        }
        unassigned.retain(|var| self.homes[var.index()].is_none());
        unassigned
    }

    /// Gives homes to the variables that copies link to `placed` ones, before others take their registers.
    #[inline]
    fn coalesce(&mut self, placed: &mut Vec<Var>) {
        while let Some(var) = placed.pop() {
            for other in self.affinities.copy_hints.row(var.index()).iter().map(|hint| hint.other) {
                if self.homes[other.index()].is_none()
                    && self.input.program.vars[other].pin.is_none()
                    && !self.strategy.unsplittable_first
                    && let Some(home) = self
                        .hinted_home(other, self.free_homes(other) & self.preferred_file(other).unwrap_or(Bits::ALL))
                {
                    self.assign(other, home);
                    placed.push(other);
                }
            }
        }
    }

    /// The variables that need a home, by falling priority.
    fn order(&self) -> Vec<Var> {
        let Analysed { program, ranges, .. } = self.input;
        let mut promoted = vec![false; if self.strategy.promoted.is_empty() { 0 } else { program.vars.len() }];
        self.strategy.promoted.iter().for_each(|var| promoted[var.index()] = true);
        let key = |var: Var| {
            let (data, range) = (&program.vars[var], ranges.of(var));
            let is_promoted = promoted.get(var.index()) == Some(&true);
            let tied_to_fixed = || {
                self.affinities.copy_hints.row(var.index()).iter().any(|hint| program.vars[hint.other].pin.is_some())
            };
            let tier: u8 = match () {
                () if data.source == Source::Fixed => 0,
                () if data.pin.is_some() => 1,
                () if is_promoted => 2,
                () if self.input.is_unsplittable(var) && self.strategy.unsplittable_first => 3,
                () if data.hint.is_some() || (!self.strategy.tight && tied_to_fixed()) => 4,
                () => 5,
            };
            let length = range.end.since(range.start);
            let is_global = self.input.is_global(var);
            let (class, rank) = match () {
                () if tier == 4 && data.hint.is_some() => (0, length),

                () if self.strategy.by_weight && is_global => (1, !range.weight),
                () if !self.strategy.tight && is_global => (2, !length),
                () => (3_u8, range.start.as_u32()),
            };
            let width = if tier == 4 { 0 } else { 64 - data.width };
            (u32::from_be_bytes([0, tier, width, class]), rank)
        };
        // Most variables are single registers with no other claim to go early. They go last, and are nearly in order
        // already.
        const LAST: u32 = u32::from_be_bytes([0, 5, 63, 3]);
        let (mut keyed, mut rest) = (Vec::new(), Vec::with_capacity(program.vars.len()));
        for var in program.vars.keys().filter(|&var| self.input.is_named(var)) {
            match key(var) {
                (LAST, _) => rest.push(var),
                (class, rank) => keyed.push((u64::from(class) << 32 | u64::from(rank), var)),
            }
        }
        keyed.sort_by_key(|&(key, _)| key);
        keyed.into_iter().map(|(_, var)| var).chain(rest).collect()
    }

    /// The homes that suit `var` and that are free wherever it is live.
    #[inline(always)]
    fn free_homes(&self, var: Var) -> Bits<W> {
        let (data, range) = (&self.input.program.vars[var], self.input.ranges.of(var));
        let align = self.input.alignment(var);
        let area = match self.strategy.files {
            [] => range.area,
            _ if self.input.is_unsplittable(var) => range.area,
            // The splitter brings it to the other file for each operand that needs that.
            _ if range.area.meet(self.space.main) == self.space.main || range.area.is_empty() => Area::ALL,
            files => {
                if range.area.meet(files[var.index()]).is_empty() {
                    Area::ALL
                } else {
                    range.area
                }
            }
        };
        let mut homes = self.starts.of(area, data.width) & Bits::aligned(align, data.offset);
        if let Some(pin) = data.pin {
            homes &= Bits::single(pin);
        }
        for segment in self.input.ranges.segments(var) {
            homes = homes - self.matrix.taken(segment.start, segment.end).blocked_bases(segment.units);
        }
        homes
    }

    #[inline]
    fn preferred_file(&self, var: Var) -> Option<Bits<W>> {
        let is_main = *self.strategy.files.get(var.index())? == self.space.main;
        Some(if is_main { self.main } else { Bits::ALL - self.main })
    }

    /// The best of the `free` homes for `var`.
    #[inline(always)]
    fn choose(&self, var: Var, free: Bits<W>) -> Option<u16> {
        let (data, range) = (&self.input.program.vars[var], self.input.ranges.of(var));
        let free = self.preferred_file(var).map_or(free, |file| free.preferring(file));
        if let Some(home) = self.hinted_home(var, free).or(data.hint.filter(|&hint| free.contains(hint))) {
            return Some(home);
        }
        let mut free = if self.space.extra.is_empty() { free } else { free.preferring(self.main) };
        for costly in &self.costly {
            free = free.avoiding(costly.blocked_bases(data.all()));
        }
        if self.windows.len() > 1 && (!self.strategy.tight || data.width <= 2) {
            free = self.near_neighbours(var, free);
        }
        if self.strategy.tight {
            // Single registers come last, and fit in one hole as well as in another.
            let is_easy = data.width == 1 && self.strategy.fills_step && !self.strategy.unsplittable_first;
            return if is_easy { self.best_banks(var, free) } else { free }.first();
        }
        if data.width > 1 {
            // A tuple on its natural boundary leaves holes that other tuples fit in.
            free = free.preferring(Bits::aligned(1 << data.width.ilog2().min(3), 0));
        }
        free = self.best_banks(var, free);
        if let Some(mut in_flight) = self.in_flight.get(cell_of(range.start)).copied() {
            if range.in_flight_from != Position::FIRST {
                let end = (range.in_flight_from + CELL * CELLS_IN_FLIGHT).min(self.input.program.end());
                in_flight |= self.matrix.taken(range.in_flight_from, end);
            }
            free = free.avoiding(in_flight.blocked_bases(data.all()));
        }
        free.first()
    }

    /// The `free` homes in the window that has the most weight of neighbours.
    fn near_neighbours(&self, var: Var, free: Bits<W>) -> Bits<W> {
        let is_open = |(_, registers): &&(Area, Bits<W>)| !(free & *registers).is_empty();
        if self.windows.iter().filter(is_open).count() < 2 {
            return self.windows.iter().find(is_open).map_or(free, |&(_, registers)| free & registers);
        }
        let mut gains: SmallVec<[u64; 4]> = smallvec![0; self.windows.len()];
        for &(other, weight) in self.affinities.neighbours.row(var.index()) {
            let window =
                self.homes[other.index()].and_then(|home| gains.get_mut(usize::from(home / self.windows[0].0.end)));
            window.into_iter().for_each(|gain| *gain += u64::from(weight));
        }
        // Short-lived values have the most operands. They get the first window, and the others the last.
        let is_bulk = self.input.program.vars[var].width >= 8 || self.input.is_global(var);
        let open = self.windows.iter().zip(gains).filter(|(window, _)| is_open(window));
        let best = open.max_by_key(|&((area, _), gain)| (gain, if is_bulk { area.start } else { !area.start }));
        best.map_or(free, |(&(_, registers), _)| free & registers)
    }

    /// The one of the `free` homes that removes the most copies.
    #[inline]
    fn hinted_home(&self, var: Var, free: Bits<W>) -> Option<u16> {
        let copy_hints =
            Some(self.affinities.copy_hints.row(var.index())).filter(|copy_hints| !copy_hints.is_empty())?;
        let homes = copy_hints
            .iter()
            .filter_map(|hint| Some((self.homes[hint.other.index()]?.checked_add_signed(hint.distance)?, hint.weight)));
        homes
            .filter(|&(home, _)| free.contains(home))
            .max_by_key(|&(home, weight)| (weight, Reverse(home)))
            .map(|(home, _)| home)
    }

    /// The `free` homes that leave the least weight of bank hints unmet.
    #[inline(always)]
    fn best_banks(&self, var: Var, free: Bits<W>) -> Bits<W> {
        match self.affinities.bank_hints.row(var.index()) {
            [] => free,
            bank_hints => self.weigh_banks(bank_hints, free),
        }
    }

    fn weigh_banks(&self, bank_hints: &[BankHint], free: Bits<W>) -> Bits<W> {
        let mut penalties = [0_u32; 4];
        for hint in bank_hints {
            let Some(home) = self.homes[hint.other.index()] else { continue };
            let kinds = if hint.apart == Apart::Bank { self.space.banks } else { [0, 1, 0, 1] };
            let other = kinds[usize::from(home + u16::from(hint.other_unit)) % 4];
            for (phase, penalty) in penalties.iter_mut().enumerate() {
                *penalty = penalty
                    .saturating_add(hint.weight * u32::from(kinds[(phase + usize::from(hint.unit)) % 4] == other));
            }
        }
        // The cheapest phases, then the next cheapest, until one is free.
        let mut floor = 0;
        loop {
            let Some(least) = penalties.into_iter().filter(|&penalty| u64::from(penalty) >= floor).min() else {
                return free;
            };
            let phases = (0..4).fold(0, |bits, phase| bits | u64::from(penalties[phase] == least) << phase);
            let homes = free & Bits([phases * 0x1111_1111_1111_1111; W]);
            if !homes.is_empty() {
                return homes;
            }
            floor = u64::from(least) + 1;
        }
    }

    #[inline(always)]
    fn assign(&mut self, var: Var, home: u16) {
        self.homes[var.index()] = Some(home);
        for segment in self.input.ranges.segments(var) {
            self.matrix.take_units(segment.start, segment.end, segment.units, home);
        }
        let from = self.input.ranges.of(var).in_flight_from;
        if from != Position::FIRST
            && let Some(cells) = self.in_flight.get_mut(cell_of(from)..=cell_of(from + CELL * CELLS_IN_FLIGHT))
        {
            cells.iter_mut().for_each(|cell| cell.insert_units(self.input.program.vars[var].all(), home));
        }
    }
}
