//! Taking units out of their registers, and what that teaches about the loops around.

use super::next_use::NextUse;
use super::victims::Cost;
use super::{Spiller, remat};
use crate::analysis::liveness::Chunk;
use crate::collections::bits::{count, span};
use crate::ir::ids::{Position, Positions, UnitId};
use gpu_flow::EntityRef;
use smallvec::SmallVec;

impl Spiller<'_> {
    /// Evicts the units that are to be spilled everywhere, but for those that the zone or its `exit` bundle needs.
    pub(super) fn evict_spilled_everywhere(&mut self, now: Position, exit: Option<usize>) {
        self.resident.prune();
        let required = |index: u32| exit.map_or(0, |bundle| self.residency.required(bundle, index));
        let idle = |chunk: Chunk| {
            chunk.masked(
                self.spilled_everywhere[chunk.index as usize] & !self.named.get(chunk.index) & !required(chunk.index),
            )
        };
        let victims: SmallVec<[Chunk; 8]> = self.resident.iter().map(idle).collect();
        victims.into_iter().for_each(|chunk| self.spill(chunk, now));
        self.holds_spilled_everywhere =
            self.resident.iter().any(|chunk| chunk.bits & self.spilled_everywhere[chunk.index as usize] != 0);
    }

    /// Stores sources that are needed again later, so that the op at `last` may clobber their registers or write its
    /// results there. That op is the last of `zone` to read them. Returns how many units that saves.
    pub(super) fn evict_sources(&mut self, excess: i32, last: Position, zone: Positions, exit: Option<usize>) -> i32 {
        let program = &self.input.program;
        let mut saved = 0;
        for r in program.refs_in(zone.start.until(last + 1)) {
            let units = self.chunk(r.var, r.inputs());
            let kept = self.unspillable[units.index as usize]
                | exit.map_or(0, |bundle| self.residency.required(bundle, units.index));
            let mut units = units.masked(self.resident.get(units.index) & !kept);
            for unit in units.units().filter(|&unit| {
                self.uses.is_written(unit, zone) || self.uses.is_touched(unit, (last + 1).until(zone.end))
            }) {
                units.bits &= !(unit.mask());
            }
            if saved < excess || units.bits & self.spilled_everywhere[units.index as usize] != 0 {
                saved += units.bits.count_ones() as i32;
                self.spill(units, zone.start);
                exit.into_iter().for_each(|bundle| self.residency.demote(bundle, units));
            }
        }
        saved
    }

    /// Evicts `wanted` units that the zone does not name, and demotes them at the `bundle` that the zone
    /// touches. Returns how many it evicted.
    #[inline]
    pub(super) fn evict(&mut self, wanted: i32, now: Position, bundle: Option<usize>) -> i32 {
        if wanted <= 0 {
            return 0;
        }
        let mut evicted = 0;
        self.resident.prune();
        for resident in self.resident.iter() {
            let index = resident.index as usize;
            let required = bundle.map_or(0, |bundle| self.residency.required(bundle, resident.index));
            let held = self.named.get(resident.index) | self.unspillable[index] | required;
            let cost = |unit: UnitId, next_use: NextUse| {
                let is = |units: &[u64]| unit.is_in(units);
                match () {
                    () if is(&self.rematerialisable) => Cost::Remat,
                    () if is(&self.clean) || !next_use.rewritten => Cost::Load,
                    () => Cost::StoreAndLoad,
                }
            };
            self.victims.withdraw(resident.masked(held));
            self.victims.offer(resident.masked(!held), &self.uses, (now, &self.around), cost);
        }
        while evicted < wanted
            && let Some(unit) = self.victims.best(now)
        {
            // Neighbours that are as good a choice go too, if their room will be needed: one transfer carries them all.
            let neighbours = self.transfer_group(unit);
            let mut victims = self.victims.equals(unit, neighbours);
            while self.goal.counts_units
                && self.remat_defs[unit.index()].is_none()
                && count(victims.bits) as i32 > wanted - evicted + self.high_pressure.rise(now)
            {
                let other = victims.bits & !Chunk::of(unit, 1).bits;
                victims.bits ^=
                    if other < Chunk::of(unit, 1).bits { other & other.wrapping_neg() } else { 1 << other.ilog2() };
            }
            evicted += victims.bits.count_ones() as i32;
            self.spill(victims, now);
            bundle.into_iter().for_each(|bundle| self.residency.demote(bundle, victims));
        }

        evicted
    }

    /// The units that one transfer or recomputation can carry together with `unit`.
    pub(super) fn transfer_group(&self, unit: UnitId) -> Chunk {
        let var = self.owners[unit.index()];
        let width = match self.remat_defs[unit.index()] {
            Some(_) => remat::WIDEST,
            None => self.goal.transfers.lengths.last().copied().unwrap_or(1),
        };
        let lo = unit.offset_from(self.first_units[var.index()]) / width * width;
        self.chunk(var, span(lo, lo.saturating_add(width).min(self.input.program.vars[var].width)))
    }

    /// Takes resident `units` out of their registers.
    pub(super) fn spill(&mut self, units: Chunk, now: Position) {
        if units.bits == 0 {
            return;
        }
        let dirty = self.dirty(units);
        self.loads.remove(units.masked(!self.named.get(units.index)));
        self.stores.add(dirty);
        self.release(units);
        self.victims.withdraw(units);
        for unit in units.units().filter(|_| self.learning) {
            let single = Chunk::of(unit, 1);
            let untouched = self
                .around
                .iter()
                .take_while(|&&id| !self.uses.is_touched(unit, self.uses.stretch(id).start.until(now + 1)));
            for &id in untouched {
                let bundle = self.residency.bundles.at_entry(self.layout.loops.header(id));
                if self.uses.is_written(unit, self.uses.stretch(id)) {
                    self.residency.make_optional(bundle, single);
                } else {
                    self.residency.demote(bundle, single);
                }
            }
            let unwritten = self
                .around
                .iter()
                .take_while(|&&id| dirty.bits & single.bits != 0 && !self.uses.is_written(unit, self.uses.stretch(id)));
            if let Some(&outermost) = unwritten.last() {
                self.residency.want_clean(self.input, self.layout.loops.header(outermost), single);
            }
        }
    }
}
