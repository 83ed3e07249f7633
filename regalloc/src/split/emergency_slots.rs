//! The slots of the units for which the [repair](super::repair) finds no register.

use std::collections::BTreeMap;

pub struct EmergencySlots {
    slots: BTreeMap<u32, u32>,
    /// Slots that held a unit within one block. Only such units take them again: any other might be in
    /// memory while that block runs.
    vacated: Vec<u32>,
    pub next: u32,
}

impl EmergencySlots {
    pub fn new(first_slot: u32) -> Self {
        Self { slots: BTreeMap::new(), vacated: Vec::new(), next: first_slot }
    }

    pub fn slot(&mut self, unit: u32, is_local: bool) -> u32 {
        *self.slots.entry(unit).or_insert_with(|| {
            self.vacated.pop_if(|_| is_local).unwrap_or_else(|| {
                self.next += 1;
                self.next - 1
            })
        })
    }

    /// Notes that `unit`, which lives within one block, has been loaded.
    pub fn vacate(&mut self, unit: u32) {
        self.vacated.extend(self.slots.remove(&unit));
    }
}
