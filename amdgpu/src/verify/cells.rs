//! The registers and spill slots of the symbolic machine, and their values.

use gpu_isa::{Bank, PhysReg};
use hashbrown::HashMap;

use super::fault::Location;

/// The value of one register. The high half is 0 for a constant, and adding a constant changes only the low half.
pub(super) type Term = u64;

#[inline]
pub(super) fn mix(a: u64, b: u64) -> Term {
    let product = u128::from(a ^ 0x9E37_79B9_7F4A_7C15) * u128::from(b ^ 0xD1B5_4A32_D192_ED03);
    (product as u64 ^ (product >> 64) as u64) | 1 << 63
}

/// One register or one spill slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Cell(u32);

impl Cell {
    const FRAME: u32 = 1 << 31;

    #[inline]
    pub fn of(register: PhysReg, index: u8) -> Self {
        Self((register.bank as u32) << 16 | (u32::from(register.first) + u32::from(index)))
    }

    pub fn frame(offset: u32) -> Self {
        Self(Self::FRAME | offset)
    }

    #[inline]
    pub fn location(self) -> Location {
        match Bank::ALL.get(self.0 as usize >> 16) {
            Some(&bank) => Location::Register(PhysReg::new(bank, self.0 as u16, 1)),
            None => Location::Frame(self.0 & !Self::FRAME),
        }
    }

    /// What it holds at the start of a block.
    #[inline]
    pub fn at_start(self) -> Term {
        mix(self.0.into(), 1)
    }

    /// A value that equals no other.
    pub fn unknown(self) -> Term {
        mix(self.0.into(), 2)
    }

    /// Its place in [`Values::low`], if it has one.
    #[inline]
    fn low_index(self) -> Option<usize> {
        let (bank, number) = (self.0 as usize >> 16, self.0 as usize & 0xFFFF);
        (bank < LOW_BANKS && number < LOW_NUMBERS).then_some(number * LOW_BANKS + bank)
    }
}

/// The banks up to that of MODE are those that nearly every instruction touches.
const LOW_BANKS: usize = Bank::Mode as usize + 1;
const LOW_NUMBERS: usize = 32;

/// The value of every cell. The first registers of the usual banks lie in an array, since hashing took much of the time.
pub(super) struct Values {
    low: [Term; LOW_BANKS * LOW_NUMBERS],
    /// For each bank, a bit for each of those registers that has been written.
    written: [u32; LOW_BANKS],
    others: HashMap<Cell, Term>,
}

impl Values {
    pub fn new() -> Self {
        Self { low: [0; _], written: [0; _], others: HashMap::new() }
    }

    /// Gives every cell its value at the start of a block.
    pub fn reset(&mut self) {
        self.written = [0; _];
        // Clearing takes time in proportion to the capacity, which one large block would set for all small ones.
        self.others.clear();
        self.others.shrink_to(512);
    }

    #[inline]
    pub fn get(&self, cell: Cell) -> Term {
        match cell.low_index() {
            Some(index) if self.written[cell.0 as usize >> 16] >> (cell.0 as usize % LOW_NUMBERS) & 1 == 1 => {
                self.low[index]
            }
            Some(_) => cell.at_start(),
            None => self.others.get(&cell).copied().unwrap_or_else(|| cell.at_start()),
        }
    }

    #[inline]
    pub fn set(&mut self, cell: Cell, value: Term) {
        match cell.low_index() {
            Some(index) => {
                self.written[cell.0 as usize >> 16] |= 1 << (cell.0 as usize % LOW_NUMBERS);
                self.low[index] = value;
            }
            None => _ = self.others.insert(cell, value),
        }
    }
}
