//! Chooses among the homes that are free for a variable.

use super::{CELL, CELLS_IN_FLIGHT, Colourer, cell_of};
use crate::analysis::ranges::Range;
use crate::assign::affinities::BankHint;
use crate::collections::bits::{Bits, span};
use crate::function::Apart;
use crate::ir::ids::Position;
use crate::ir::program::Var;
use crate::ir::space::Area;
use gpu_flow::EntityRef;
use smallvec::{SmallVec, smallvec};
use std::cmp::Reverse;

impl<const W: usize> Colourer<'_, '_, W> {
    /// The `free` homes in the file that `var` should try first, or all if that has none.
    #[inline(always)]
    pub(super) fn in_preferred_file(&self, var: Var, free: Bits<W>) -> Bits<W> {
        self.preferred_file(var).map_or(free, |file| free.preferring(file))
    }

    #[inline(always)]
    pub(super) fn preferred_file(&self, var: Var) -> Option<Bits<W>> {
        let is_main = *self.strategy.files.get(var.index())? == self.space.main;
        Some(if is_main { self.main } else { Bits::ALL - self.main })
    }

    /// The best of the `free` homes for `var`, to which no copy and no hint leads. It has `width` registers.
    #[inline(always)]
    pub(super) fn choose(&mut self, var: Var, (range, width): (&Range, u8), free: Bits<W>) -> Option<u16> {
        let mut free = free.preferring(self.main);
        if self.has_costs {
            free = self.cheapest(var, width, free);
        }
        if self.strategy.avoids_padding && (!self.strategy.tight || width == 1) {
            free = self.without_padding(var, free);
        }
        if self.strategy.tight {
            // Single registers come last, and fit in one hole as well as in another.
            let is_easy = width == 1 && self.strategy.fills_step && !self.strategy.unsplittable_first;
            return if is_easy { self.best_banks(var, free) } else { free }.first();
        }
        if width > 1 {
            // A tuple on its natural boundary leaves holes that other tuples fit in.
            free = free.preferring(Bits::aligned(1 << width.ilog2().min(3), 0));
        }
        free = self.best_banks(var, free);
        if let Some(mut in_flight) = self.in_flight.get(cell_of(range.start)).copied() {
            if range.in_flight_from != Position::FIRST {
                let end = (range.in_flight_from + CELL * CELLS_IN_FLIGHT).min(self.input.program.end());
                in_flight |= self.matrix.taken(range.in_flight_from, end);
            }
            free = free.avoiding(in_flight.blocked_bases(span(0, width)));
        }
        free.first()
    }

    /// The `free` homes whose registers cost least, and that need the fewest changes of window.
    #[inline(never)]
    fn cheapest(&self, var: Var, width: u8, mut free: Bits<W>) -> Bits<W> {
        for costly in &self.costly {
            free = free.avoiding(costly.blocked_bases(span(0, width)));
        }
        if self.windows.len() > 1 && (!self.strategy.tight || width <= 2) {
            self.near_neighbours(var, free)
        } else {
            free
        }
    }

    /// The `free` homes that need the least padding.
    #[inline(never)]
    fn without_padding(&mut self, var: Var, free: Bits<W>) -> Bits<W> {
        let vars = &self.input.program.vars;
        let mut best = self.marks.best(var, vars[var].all(), free);
        for &other in self.affinities.disjoint.row(var.index()) {
            if let Some(home) = self.homes[other.index()] {
                best = best.avoiding(Bits::placed(vars[other].all(), home).blocked_bases(vars[var].all()));
            }
        }
        self.is_steered |= best != free;
        best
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
    #[inline(never)]
    pub(super) fn hinted_home(&self, var: Var, free: Bits<W>) -> Option<u16> {
        let homes =
            self.affinities.copy_hints.row(var.index()).iter().filter_map(|hint| {
                Some((self.homes[hint.other.index()]?.checked_add_signed(hint.distance)?, hint.weight))
            });
        homes
            .filter(|&(home, _)| free.contains(home))
            .max_by_key(|&(home, weight)| (weight, Reverse(home)))
            .map(|(home, _)| home)
    }

    /// The `free` homes that leave the least weight of bank hints unmet.
    #[inline(always)]
    fn best_banks(&self, var: Var, free: Bits<W>) -> Bits<W> {
        let hints = &self.affinities.bank_hints;
        if hints.is_empty_at(var.index()) { free } else { self.weigh_banks(hints.row(var.index()), free) }
    }

    #[inline(never)]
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
}
