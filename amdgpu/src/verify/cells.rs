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

    /// Whether each lane has its own copy of it.
    #[inline]
    pub fn is_per_lane(self) -> bool {
        self.0 & Self::FRAME != 0 || self.is_of(Bank::Vgpr) || self.is_of(Bank::Agpr)
    }

    #[inline]
    pub fn is_of(self, bank: Bank) -> bool {
        self.0 >> 16 == bank as u32
    }

    /// Its place in [`Values::registers`], if it has one.
    #[inline]
    fn index(self) -> Option<usize> {
        let (bank, number) = (self.0 as usize >> 16, self.0 as usize & 0xFFFF);
        let &(start, count) = BANKS.get(bank)?;
        (number < count.into()).then_some(usize::from(start) + number)
    }
}

/// For each bank, where its registers start in [`Values::registers`], and how many have a place there. The vector banks
/// come last, since most functions name only the first few VGPRs.
const BANKS: [(u16, u16); Bank::ALL.len()] = {
    let (mut banks, mut bank) = ([(0, 0); _], 0);
    while bank < banks.len() {
        banks[bank] = match Bank::ALL[bank] {
            Bank::Sgpr => (64, 128),
            Bank::Vgpr => (192, 1024),
            Bank::Agpr => (1216, 256),
            _ => (2 * bank as u16, 2),
        };
        bank += 1;
    }
    assert!(2 * banks.len() <= 64);
    banks
};
const REGISTERS: usize = 1472;

/// The value of every cell.
pub(super) struct Values {
    /// It is only as long as the writes so far have needed.
    registers: Vec<Term>,
    /// A bit for each register that has been written in this block.
    written: [u64; REGISTERS / 64],
    /// The spill slots, and some registers that are hardly ever named.
    others: HashMap<Cell, Term>,
}

impl Values {
    pub fn new() -> Self {
        Self { registers: vec![0; 256], written: [0; _], others: HashMap::new() }
    }

    /// Gives every cell its value at the start of a block.
    pub fn reset(&mut self) {
        self.written = [0; _];
        if !self.others.is_empty() {
            // Clearing takes time in proportion to the capacity, which one large block would set for all small ones.
            self.others.clear();
            self.others.shrink_to(512);
        }
    }

    #[inline(always)]
    pub fn get(&self, cell: Cell) -> Term {
        match cell.index() {
            Some(index) if self.written[index / 64] >> (index % 64) & 1 == 1 => self.registers[index],
            Some(_) => cell.at_start(),
            None => self.get_other(cell),
        }
    }

    #[inline(never)]
    fn get_other(&self, cell: Cell) -> Term {
        self.others.get(&cell).copied().unwrap_or_else(|| cell.at_start())
    }

    #[inline]
    pub fn set(&mut self, cell: Cell, value: Term) {
        match cell.index() {
            Some(index) => {
                self.written[index / 64] |= 1 << (index % 64);
                if index >= self.registers.len() {
                    self.registers.resize(index + 1, 0);
                }
                self.registers[index] = value;
            }
            None => _ = self.others.insert(cell, value),
        }
    }
}
