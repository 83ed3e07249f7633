//! Reads the arrays that the build script wrote.

use std::ops::Range;

use gpu_targets::waits::Operation;

use super::hash::first_slot;
use super::record::{LeafRow, MnemonicRow, NONE, Node, OpcodeRecord, Row, RowHead};
use crate::flags::Flags;
use crate::layout::{Codec, Layout, Rule, Slot, Words};
use crate::operand_info::{Constants, NumberFormat, OperandInfo, OperandSets, RegisterClass};
use crate::piece::{Keyword, Piece};
use crate::register::{Bank, Banks};
use crate::role::Role;
use crate::scanner::same;
use crate::traits::{ExecEffect, Kind, Traits};

// This defines `OPERANDS`, `OPERAND_SETS`, `TRAITS`, `LAYOUTS`, `SLOTS`, `PIECES` and `CONSTANTS`.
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
            if same(&self.text.as_bytes()[self.starts.range(number.into())], name) {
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
static ROW_HEADS: &[[u8; RowHead::SIZE]] = packed!("row_heads");
/// For each mode in turn, the row of each opcode.
static ROWS_BY_MODE: &[[u8; 2]] = packed!("rows_by_mode");
static OPERAND_STARTS: Starts = Starts(packed!("operands.starts"));
static SLOT_STARTS: Starts = Starts(packed!("slots.starts"));
static PIECE_STARTS: Starts = Starts(packed!("pieces.starts"));
static CONSTANT_NAMES: Names = names!("constant_names");
/// The first nodes are the roots, by mode.
static NODES: &[[u8; 4]] = packed!("nodes");
static LEAF_ROWS: &[[u8; LeafRow::SIZE]] = packed!("leaf_rows");
/// The two halves and the opcode of each VOPD instruction, sorted.
static DUALS: &[[u8; 6]] = packed!("duals");
static MNEMONIC_ROWS: &[[u8; MnemonicRow::SIZE]] = packed!("mnemonic_rows");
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
pub fn row_head(number: u16) -> RowHead {
    RowHead::read(&ROW_HEADS[usize::from(number)])
}

#[inline]
pub fn row_of_opcode(number: u16, mode: u8) -> Option<u16> {
    let row = u16::from_le_bytes(ROWS_BY_MODE[usize::from(mode) * OPCODES.len() + usize::from(number)]);
    (row != NONE).then_some(row)
}

#[inline]
pub fn rows_of_mnemonic(number: u16) -> impl Iterator<Item = MnemonicRow> + Clone {
    MNEMONIC_ROWS[MNEMONIC_ROW_STARTS.range(number.into())].iter().map(MnemonicRow::read)
}

/// The VOPD opcodes with these halves.
#[inline]
pub fn duals(halves: [u16; 2]) -> impl Iterator<Item = u16> + Clone {
    let column = |dual: &[u8; 6], index: usize| u16::from_le_bytes([dual[2 * index], dual[2 * index + 1]]);
    let key = move |dual: &[u8; 6]| [column(dual, 0), column(dual, 1)];
    let candidates = DUALS[DUALS.partition_point(|dual| key(dual) < halves)..].iter();
    candidates.take_while(move |dual| key(dual) == halves).map(move |dual| column(dual, 2))
}

/// A list with a lane mask is followed by its twin for wave64. The low bit of `list` says that there is one.
#[inline]
pub fn operands(list: u16, is_wave64: bool) -> &'static [OperandInfo] {
    &OPERANDS[OPERAND_STARTS.range(usize::from((list >> 1) + (list & u16::from(is_wave64))))]
}

#[inline]
pub fn operand_sets(number: u16) -> &'static OperandSets {
    &OPERAND_SETS[usize::from(number)]
}

#[inline]
pub fn traits(number: u16) -> &'static Traits {
    &TRAITS[usize::from(number)]
}

#[inline]
pub fn layout(number: u16) -> (&'static Layout, &'static [Slot]) {
    (&LAYOUTS[usize::from(number)], &SLOTS[SLOT_STARTS.range(number.into())])
}

#[inline]
pub fn syntax(number: u16) -> &'static [Piece] {
    &PIECES[PIECE_STARTS.range(number.into())]
}

/// The rows of `mode` whose opcode `words` has, in order of preference.
#[inline]
pub fn rows_for_bits(mode: u8, words: &Words) -> impl Iterator<Item = u16> + use<> {
    leaf(mode, words).map(|leaf| leaf.row)
}

/// The same, without most of those that have other fixed bits.
#[inline]
pub fn likely_rows_for_bits(mode: u8, words: &Words) -> impl Iterator<Item = u16> + use<> {
    let start = u64::from(words[1]) << 32 | u64::from(words[0]);
    let passes = move |leaf: &LeafRow| (start >> (16 * (leaf.part % 4))) as u16 & leaf.mask == leaf.bits;
    leaf(mode, words).filter(passes).map(|leaf| leaf.row)
}

#[inline]
fn leaf(mode: u8, words: &Words) -> impl Iterator<Item = LeafRow> + use<> {
    let mut node = Node::read(NODES[usize::from(mode)]);
    while node.width != 0 {
        let branch = words[usize::from(node.shift / 32)] >> (node.shift % 32) & ((1 << node.width) - 1);
        node = Node::read(NODES[(node.first + branch) as usize]);
    }
    LEAF_ROWS[node.first as usize..][..node.shift.into()].iter().map(LeafRow::read)
}

/// What a name such as `HW_REG_MODE` or `vmcnt` means in some modes.
struct Constant {
    name: u16,
    value: u16,
    modes: u32,
    is_printed: bool,
}

/// The value of the constant `name` in `mode`. That of a counter is the mask of its field.
pub fn constant_value(mode: u8, name: &str) -> Option<u16> {
    let name = CONSTANT_NAMES.find(name.as_bytes())?;
    let candidates = CONSTANTS[CONSTANTS.partition_point(|constant| constant.name < name)..].iter();
    let mut named = candidates.take_while(|constant| constant.name == name);
    named.find(|constant| constant.modes >> mode & 1 != 0).map(|constant| constant.value)
}

/// The name that starts with `prefix` and is printed for `value` in `mode`.
pub fn constant_name(mode: u8, prefix: &str, value: u16) -> Option<&'static str> {
    let found = CONSTANTS.iter().filter(|it| it.value == value && it.is_printed && it.modes >> mode & 1 != 0);
    found.map(|constant| CONSTANT_NAMES.get(constant.name)).find(|name| name.starts_with(prefix))
}
