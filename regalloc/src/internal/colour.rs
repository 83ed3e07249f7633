//! Gives each variable one home for its whole life, where it can.
//!
//! Variables are taken by priority: pinned ones, then those that a copy ties to a fixed register, then
//! the widest. The [`Matrix`] yields all homes that are free for a variable at once. Among those, copies
//! and hints decide first, then cost, waits and banks, and last the lowest number. Nothing is evicted: a
//! variable that finds no home is left to the [repair](super::repair).

use super::affinities::Affinities;
use super::analysed::Analysed;
use super::bits::Bits;
use super::matrix::Matrix;
use super::program::{Mobility, Source, Var};
use super::space::{Area, Space};
use crate::function::Apart;
use gpu_flow::EntityRef;
use std::cmp::Reverse;

/// How hard a round tries.
#[derive(Clone, Copy, Debug)]
pub struct Strategy<'a> {
    /// Variables that cannot move and that an earlier round found no home for, and that now go first.
    pub promoted: &'a [Var],
    /// Variables that cannot be moved go before all others.
    pub anchored_first: bool,
    /// Pack as tightly as possible, whatever it does to waits and banks.
    pub tight: bool,
    /// Take the most used first, so that those left homeless are cheap to spill.
    pub by_weight: bool,
    /// For each variable, the file to try first; empty if there is no choice.
    pub files: &'a [Area],
}

pub struct Colourer<'a, 'm, const W: usize> {
    pub input: &'a Analysed,
    pub space: &'a Space,
    pub affinities: &'a Affinities,
    pub strategy: Strategy<'a>,
    pub usable: Bits<W>,
    pub matrix: &'a mut Matrix<'m, W>,
    pub homes: &'a mut Vec<Option<u16>>,
}

impl<const W: usize> Colourer<'_, '_, W> {
    /// Returns the variables that found no home.
    pub fn run(mut self) -> Vec<Var> {
        let program = &self.input.program;
        super::table::refill(self.homes, program.vars.len(), None);
        let (mut homeless, mut placed) = (Vec::new(), Vec::new());
        let mut order = self.order().into_iter().peekable();
        // A call's results are written after it clobbers, so fixed registers go in before the clobbers do.
        while let Some(var) = order.next_if(|&var| program.vars[var].source == Source::Fixed) {
            program.vars[var].pin.into_iter().for_each(|pin| self.settle(var, pin));
        }
        if program.clobbers.len() > 1 {
            for (op, position) in program.ops.iter().zip(0..).filter(|(op, _)| op.clobbers != 0) {
                self.matrix.take(position, position + 1, program.clobbers[usize::from(op.clobbers)].resized());
            }
        }
        for var in order {
            if self.homes[var.index()].is_some() {
                continue;
            }
            let Some(home) = self.choose(var, self.free_homes(var)) else {
                homeless.push(var);
                continue;
            };
            self.settle(var, home);
            placed.push(var);
            self.pull_copies(&mut placed);
        }
        homeless.retain(|var| self.homes[var.index()].is_none());
        homeless
    }

    /// Settles the variables that copies link to `placed` ones, before others take their registers.
    #[inline]
    fn pull_copies(&mut self, placed: &mut Vec<Var>) {
        while let Some(var) = placed.pop() {
            for other in self.affinities.links.row(var.index()).iter().map(|link| link.other) {
                if self.homes[other.index()].is_none()
                    && self.input.program.vars[other].pin.is_none()
                    && !self.strategy.anchored_first
                    && let Some(home) = self.linked_home(other, self.free_homes(other) & self.preferred_file(other))
                {
                    self.settle(other, home);
                    placed.push(other);
                }
            }
        }
    }

    fn order(&self) -> Vec<Var> {
        let Analysed { program, ranges, .. } = self.input;
        let mut promoted = vec![false; if self.strategy.promoted.is_empty() { 0 } else { program.vars.len() }];
        self.strategy.promoted.iter().for_each(|var| promoted[var.index()] = true);
        let key = |var: Var| {
            let (data, range) = (&program.vars[var], ranges.of(var));
            let is_promoted = promoted.get(var.index()) == Some(&true);
            let tied_to_fixed =
                || self.affinities.links.row(var.index()).iter().any(|link| program.vars[link.other].pin.is_some());
            let tier: u8 = match () {
                () if data.source == Source::Fixed => 0,
                () if data.pin.is_some() => 1,
                () if is_promoted => 2,
                () if self.input.is_anchored(var) && self.strategy.anchored_first => 3,
                () if data.hint.is_some() || (!self.strategy.tight && tied_to_fixed()) => 4,
                () => 5,
            };
            let length = range.end.saturating_sub(range.start);
            let (class, rank) = match () {
                () if tier == 4 && data.hint.is_some() => (0, length),
                () if self.strategy.by_weight && self.input.is_global(var) => (1, !range.weight),
                () if !self.strategy.tight && self.input.is_global(var) => (2, !length),
                () => (3_u8, range.start),
            };
            let width = if tier == 4 { 0 } else { 64 - data.width };
            u128::from(u32::from_be_bytes([0, tier, width, class])) << 64
                | u128::from(rank) << 32
                | u128::from(var.as_u32())
        };
        let mut keys: Vec<u128> = program.vars.keys().filter(|&var| ranges.of(var).align != 0).map(key).collect();
        keys.sort_unstable();
        keys.into_iter().map(|key| Var::from_u32(key as u32)).collect()
    }

    /// The homes that suit `var` and that are free wherever it is live.
    #[inline]
    fn free_homes(&self, var: Var) -> Bits<W> {
        let (data, range) = (&self.input.program.vars[var], self.input.ranges.of(var));
        let align = if data.mobility == Mobility::Stationary { data.align } else { range.align };
        let area = match self.strategy.files {
            [] => range.area,
            _ if self.input.is_anchored(var) => range.area,
            // The repair brings it to the other file for each operand that needs that.
            _ if range.area.meet(self.space.main) == self.space.main || range.area.is_empty() => Area::ALL,
            files => {
                if range.area.meet(files[var.index()]).is_empty() {
                    Area::ALL
                } else {
                    range.area
                }
            }
        };
        let mut homes = self.space.starts(self.usable, area, data.width) & Bits::aligned(align, data.offset);
        if let Some(pin) = data.pin {
            homes &= Bits::range(pin, pin + 1);
        }
        for segment in self.input.ranges.segments(var) {
            homes = homes - self.matrix.taken(segment.start, segment.end).blocked_bases(segment.units);
        }
        homes
    }

    #[inline]
    fn preferred_file(&self, var: Var) -> Bits<W> {
        self.strategy.files.get(var.index()).map_or(self.usable, |file| Bits::range(file.start, file.end))
    }

    #[inline]
    fn choose(&self, var: Var, free: Bits<W>) -> Option<u16> {
        let data = &self.input.program.vars[var];
        let free = free.preferring(self.preferred_file(var));
        if let Some(home) = self.linked_home(var, free).or(data.hint.filter(|&hint| free.contains(hint))) {
            return Some(home);
        }
        let mut free = free.preferring(Bits::range(0, self.space.main.end));
        if self.strategy.anchored_first {
            free = free.avoiding(self.input.ranges.scarce.resized().blocked_bases(data.all()));
        }
        free = free.avoiding(self.space.callee_saved.resized().blocked_bases(data.all()));
        if data.width > 1 && !self.strategy.tight {
            // A tuple on its natural boundary leaves holes that other tuples fit in.
            free = free.preferring(Bits::aligned(1 << data.width.ilog2().min(3), 0));
        }
        if !self.strategy.tight {
            free = self.granting_wishes(var, free);
        }
        free.first()
    }

    /// The one of the `free` homes that removes the most copies.
    #[inline]
    fn linked_home(&self, var: Var, free: Bits<W>) -> Option<u16> {
        let links = self.affinities.links.row(var.index());
        let homes = links
            .iter()
            .filter_map(|link| Some((self.homes[link.other.index()]?.checked_add_signed(link.distance)?, link.weight)));
        homes
            .filter(|&(home, _)| free.contains(home))
            .max_by_key(|&(home, weight)| (weight, Reverse(home)))
            .map(|(home, _)| home)
    }

    /// The `free` homes that leave the least weight of wishes unmet.
    #[inline]
    fn granting_wishes(&self, var: Var, free: Bits<W>) -> Bits<W> {
        let wishes = self.affinities.wishes.row(var.index());
        if wishes.is_empty() {
            return free;
        }
        let mut penalties = [0_u32; 4];
        for wish in wishes {
            let Some(home) = self.homes[wish.other.index()] else { continue };
            let kinds = if wish.apart == Apart::Bank { self.space.banks } else { [0, 1, 0, 1] };
            let other = kinds[usize::from(home + u16::from(wish.other_unit)) % 4];
            for (phase, penalty) in penalties.iter_mut().enumerate() {
                *penalty = penalty
                    .saturating_add(wish.weight * u32::from(kinds[(phase + usize::from(wish.unit)) % 4] == other));
            }
        }
        let phases = (0..4)
            .map(|phase| (penalties[usize::from(phase)], free & Bits::aligned(4, phase)))
            .filter(|(_, homes)| !homes.is_empty());
        let least = phases.clone().map(|(penalty, _)| penalty).min();
        phases.filter(|&(penalty, _)| Some(penalty) == least).fold(Bits::EMPTY, |all, (_, homes)| all | homes)
    }

    #[inline]
    fn settle(&mut self, var: Var, home: u16) {
        self.homes[var.index()] = Some(home);
        for segment in self.input.ranges.segments(var) {
            self.matrix.take(segment.start, segment.end, Bits::placed(segment.units, home));
        }
    }
}
