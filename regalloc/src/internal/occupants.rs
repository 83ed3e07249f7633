//! Where each live unit is while the [repair](super::repair) walks a block.

use super::bits::Bits;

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
    /// For each register, the unit that was last put in it, live or not.
    contents: Vec<Option<u32>>,
    pub busy: Bits<W>,
}

impl<const W: usize> Occupants<W> {
    pub fn new(units: usize) -> Self {
        Self {
            locations: vec![None; units],
            previous: vec![None; units],
            contents: vec![None; W * 64],
            busy: Bits::EMPTY,
        }
    }

    /// Forgets what the registers hold. Locations are set anew before they are asked for.
    pub fn start_block(&mut self) {
        self.contents.fill(None);
        self.busy = Bits::EMPTY;
    }

    #[inline]
    pub fn location(&self, unit: u32) -> Option<Location> {
        self.locations[unit as usize]
    }

    #[inline]
    pub fn register(&self, unit: u32) -> Option<u16> {
        match self.location(unit)? {
            Location::Register(reg) => Some(reg),
            Location::Memory => None,
        }
    }

    /// The live unit in `reg`.
    #[inline]
    pub fn occupant(&self, reg: u16) -> Option<u32> {
        self.contents[usize::from(reg)].filter(|_| self.busy.contains(reg))
    }

    /// Another register that still holds what `unit` does, so that going back there needs no move.
    #[inline]
    pub fn copy(&self, unit: u32) -> Option<u16> {
        self.previous[unit as usize].filter(|&reg| self.contents[usize::from(reg)] == Some(unit))
    }

    /// Gives `unit` new contents at `location`.
    #[inline]
    pub fn define(&mut self, unit: u32, location: Location) {
        self.previous[unit as usize] = None;
        self.put(unit, location);
    }

    /// Frees the register of a live `unit`, which is about to be [`put`](Self::put) elsewhere or to end.
    #[inline]
    pub fn lift(&mut self, unit: u32) {
        if let Some(reg) = self.register(unit) {
            self.busy.remove(reg);
            self.previous[unit as usize] = Some(reg);
        }
        self.locations[unit as usize] = None;
    }

    #[inline]
    pub fn put(&mut self, unit: u32, location: Location) {
        self.locations[unit as usize] = Some(location);
        if let Location::Register(reg) = location {
            self.contents[usize::from(reg)] = Some(unit);
            self.busy.insert(reg);
        }
    }

    /// Notes that a free register was written over.
    pub fn spoil(&mut self, reg: u16) {
        self.contents[usize::from(reg)] = None;
    }
}
