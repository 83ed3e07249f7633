//! Reads the arrays that the build script wrote.

use std::ops::Range;

use gpu_targets::waits::Operation;

use super::hash::first_slot;
use super::record::{NONE, OpcodeRecord, Row};
use crate::flags::Flags;
use crate::operand_info::{Constants, NumberFormat, OperandInfo, RegisterClass};
use crate::register::{Bank, Banks};
use crate::role::Role;
use crate::traits::{ExecEffect, Kind, Traits};

// This defines `OPERANDS` and `TRAITS`.
include!(concat!(env!("OUT_DIR"), "/shared.rs"));

/// The file `name` of the build script's output, as an array of records.
macro_rules! packed {
    ($name:expr) => {
        include_bytes!(concat!(env!("OUT_DIR"), "/", $name)).as_chunks().0
    };
}

/// For each of several lists that lie end to end, where it starts. The last entry is where they all end.
struct Starts(&'static [[u8; 4]]);

impl Starts {
    #[inline]
    fn range(&self, list: usize) -> Range<usize> {
        u32::from_le_bytes(self.0[list]) as usize..u32::from_le_bytes(self.0[list + 1]) as usize
    }
}

/// Numbered names, with a hash table that finds the number of a name by linear probing.
pub struct Names {
    text: &'static str,
    starts: Starts,
    slots: &'static [[u8; 2]],
}

macro_rules! names {
    ($name:literal) => {
        Names {
            text: include_str!(concat!(env!("OUT_DIR"), "/", $name, ".text")),
            starts: Starts(packed!(concat!($name, ".starts"))),
            slots: packed!(concat!($name, ".slots")),
        }
    };
}

impl Names {
    pub fn len(&self) -> u16 {
        (self.starts.0.len() - 1) as u16
    }

    #[inline]
    pub fn get(&self, number: u16) -> &'static str {
        &self.text[self.starts.range(number.into())]
    }

    #[inline]
    pub fn find(&self, name: &[u8]) -> Option<u16> {
        let mut slot = first_slot(name, self.slots.len());
        loop {
            let number = Some(u16::from_le_bytes(self.slots[slot])).filter(|&number| number != NONE)?;
            if &self.text.as_bytes()[self.starts.range(number.into())] == name {
                return Some(number);
            }
            slot = (slot + 1) & (self.slots.len() - 1);
        }
    }
}

pub static OPCODE_NAMES: Names = names!("opcode_names");
pub static MNEMONICS: Names = names!("mnemonics");
static OPCODES: &[[u8; OpcodeRecord::SIZE]] = packed!("opcodes");
static ROWS: &[[u8; Row::SIZE]] = packed!("rows");
static OPERAND_STARTS: Starts = Starts(packed!("operands.starts"));
static MNEMONIC_ROWS: &[[u8; 2]] = packed!("mnemonic_rows");
static MNEMONIC_ROW_STARTS: Starts = Starts(packed!("mnemonic_rows.starts"));

#[inline]
pub fn opcode(number: u16) -> OpcodeRecord {
    OpcodeRecord::read(&OPCODES[usize::from(number)])
}

#[inline]
pub fn row(number: u16) -> Row {
    Row::read(&ROWS[usize::from(number)])
}

#[inline]
pub fn rows_of_opcode(number: u16) -> Range<u16> {
    opcode(number).first_row..opcode(number + 1).first_row
}

#[inline]
pub fn rows_of_mnemonic(number: u16) -> impl Iterator<Item = u16> + Clone {
    MNEMONIC_ROWS[MNEMONIC_ROW_STARTS.range(number.into())].iter().map(|&row| u16::from_le_bytes(row))
}

/// A list with a lane mask is followed by its twin for wave64. The low bit of `list` says that there is one.
#[inline]
pub fn operands(list: u16, is_wave64: bool) -> &'static [OperandInfo] {
    &OPERANDS[OPERAND_STARTS.range(usize::from((list >> 1) + (list & u16::from(is_wave64))))]
}

#[inline]
pub fn traits(number: u16) -> &'static Traits {
    &TRAITS[usize::from(number)]
}
