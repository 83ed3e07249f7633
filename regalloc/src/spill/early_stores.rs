//! A unit that is evicted in many places is better stored once after each write. That is always under
//! the right mask, too.

use super::Spiller;
use crate::ir::ids::{Positions, UnitId};
use crate::ir::program::{Change, Op, OpKind};

impl Spiller<'_> {
    /// Finds the units whose stores cost more than one after each write would. Returns whether there are any.
    pub(super) fn choose_early_stores(&mut self) -> bool {
        let (program, mut savings) = (&self.input.program, vec![0_i64; self.owners.len()]);
        let (mut changes, mut stored) = (self.changes.iter().peekable(), vec![0; self.clean.len()]);
        for block in self.layout.blocks() {
            while let Some((_, change)) = changes.next_if(|change| change.0 <= program.ends(block).exit) {
                let Change::Insert(Op { kind: OpKind::Store, .. }, r) = change else { continue };
                let units = self.chunk(r.var, r.reads);
                stored[units.index as usize] |= units.bits;
                units.units().for_each(|unit| savings[unit.index()] += i64::from(self.layout.loops.frequency(block)));
            }
        }
        for block in self.layout.blocks() {
            let tail = program.ref_indices(program.tail(block));
            for index in program.ref_indices(program.positions(block)) {
                let r = &program.refs[index];
                let units = self.chunk(r.var, r.writes & r.after);
                let units = units.masked(stored[units.index as usize]);
                // There is no place for a store after the block's last zone.
                let cost = if tail.contains(&index) { 1 << 30 } else { self.layout.loops.frequency(block) };
                units.units().for_each(|unit| savings[unit.index()] -= i64::from(cost));
            }
        }
        for unit in (0..savings.len()).filter(|&unit| savings[unit] > 0).map(UnitId::new) {
            self.stored_early[unit.chunk() as usize] |= unit.mask();
            self.stores_early = true;
        }
        if self.stores_early {
            self.residency.forget_dirty();
        }
        self.stores_early
    }

    /// Has what `zone` wrote stored before the next zone, as far as it is to be stored early.
    pub(super) fn store_early(&mut self, zone: Positions) {
        for r in self.input.program.refs_in(zone) {
            let units = self.chunk(r.var, r.writes);
            let index = units.index as usize;
            let dirty = self.dirty(units.masked(self.stored_early[index] & self.resident.get(units.index)));
            if dirty.bits != 0 {
                self.stores.add(dirty);
                self.clean[index] |= dirty.bits;
            }
        }
    }
}
