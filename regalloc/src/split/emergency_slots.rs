//! The slots of the units for which the [splitter](crate::split) finds no register.

use crate::ir::ids::{SpillSlot, UnitId};
use std::collections::BTreeMap;

pub struct EmergencySlots {
    slots: BTreeMap<UnitId, SpillSlot>,
    /// Slots that held a unit within one block. Only such units take them again: any other might be in
    /// memory while that block runs.
    vacated: Vec<SpillSlot>,
    /// The first slot that has not been handed out.
    pub next: SpillSlot,
}

impl EmergencySlots {
    pub fn new(first_slot: SpillSlot) -> Self {
        Self { slots: BTreeMap::new(), vacated: Vec::new(), next: first_slot }
    }

    pub fn slot(&mut self, unit: UnitId, is_local: bool) -> SpillSlot {
        *self.slots.entry(unit).or_insert_with(|| {
            self.vacated.pop_if(|_| is_local).unwrap_or_else(|| {
                let slot = self.next;
                self.next = slot.plus(1);
                slot
            })
        })
    }

    /// Notes that `unit`, which lives within one block, has been loaded.
    pub fn vacate(&mut self, unit: UnitId) {
        self.vacated.extend(self.slots.remove(&unit));
    }
}
