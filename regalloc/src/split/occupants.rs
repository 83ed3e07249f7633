//! Where each live unit is while the [splitter](crate::split) walks a block.

use crate::collections::bits::Bits;
use crate::ir::ids::UnitId;

/// Where a unit is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    Register(u16),
    /// In a slot of its own: the last resort when no register can be made free.
    Memory,
}

pub struct Occupants<const W: usize> {
    locations: Vec<Option<Location>>,
    /// For each unit, the register that it was in before its last move.
    previous: Vec<Option<u16>>,
    moved: Vec<UnitId>,
    /// For each register, the unit that was last put in it, live or not.
    contents: Vec<Option<UnitId>>,
    pub busy: Bits<W>,
}

impl<const W: usize> Occupants<W> {
    pub fn new(units: usize) -> Self {
        Self {
            locations: vec![None; units],
            previous: vec![None; units],
            moved: Vec::new(),
            contents: vec![None; W * 64],
            busy: Bits::EMPTY,
        }
    }

    /// Forgets where units were before: another way into a block need not have left them there.
    pub fn forget_copies(&mut self) {
        self.moved.drain(..).for_each(|unit| self.previous[unit.index()] = None);
    }

    #[inline]
    pub fn location(&self, unit: UnitId) -> Option<Location> {
        self.locations[unit.index()]
    }

    #[inline]
    pub fn register(&self, unit: UnitId) -> Option<u16> {
        match self.location(unit)? {
            Location::Register(reg) => Some(reg),
            Location::Memory => None,
        }
    }

    /// The live unit in `reg`.
    #[inline]
    pub fn occupant(&self, reg: u16) -> Option<UnitId> {
        self.contents[usize::from(reg)].filter(|_| self.busy.contains(reg))
    }

    /// Another register that still holds what `unit` does, so that going back there needs no move.
    #[inline]
    pub fn copy(&self, unit: UnitId) -> Option<u16> {
        self.previous[unit.index()].filter(|&reg| self.contents[usize::from(reg)] == Some(unit))
    }

    /// Gives `unit` new contents at `location`.
    #[inline]
    pub fn define(&mut self, unit: UnitId, location: Location) {
        self.previous[unit.index()] = None;
        self.put(unit, location);
    }

    /// Frees the register of a live `unit` that ends.
    #[inline]
    pub fn free(&mut self, unit: UnitId) {
        if let Some(Location::Register(reg)) = self.locations[unit.index()].take() {
            self.busy.remove(reg);
        }
    }

    /// Frees the register of a live `unit` that is about to be [`put`](Self::put) elsewhere.
    #[inline]
    pub fn free_for_move(&mut self, unit: UnitId) {
        if let Some(reg) = self.register(unit) {
            self.previous[unit.index()] = Some(reg);
            self.moved.push(unit);
        }
        self.free(unit);
    }

    #[inline]
    pub fn put(&mut self, unit: UnitId, location: Location) {
        self.locations[unit.index()] = Some(location);
        if let Location::Register(reg) = location {
            self.contents[usize::from(reg)] = Some(unit);
            self.busy.insert(reg);
        }
    }

    /// Notes that a free register was written over.
    pub fn clobber(&mut self, reg: u16) {
        self.contents[usize::from(reg)] = None;
    }
}
