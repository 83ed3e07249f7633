//! `.debug_line`, from the directives `.file` and `.loc` (DWARF 4 and 5, section 6.2).
//!
//! Other debug sections name files by the numbers of `.file`, so the table keeps those numbers.

use std::collections::BTreeMap;

use hashbrown::HashMap;

use super::unit::{INSTRUCTION_ALIGN, Unit, write_leb128};
use crate::assembler::error::Problem;
use crate::assembler::symbols::Place;

/// A special opcode advances the line by at least this, and by less than this plus [`LINE_RANGE`].
const LINE_BASE: i8 = -5;
const LINE_RANGE: u8 = 14;

/// The number of operands of each standard opcode. The special opcodes follow.
const OPERAND_COUNTS: [u8; 12] = [0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1];
const OPCODE_BASE: u8 = OPERAND_COUNTS.len() as u8 + 1;

const DW_LNS_ADVANCE_PC: u8 = 2;
const DW_LNS_ADVANCE_LINE: u8 = 3;
const DW_LNS_SET_FILE: u8 = 4;
const DW_LNS_SET_COLUMN: u8 = 5;
const DW_LNS_NEGATE_STMT: u8 = 6;

/// The words of `.loc` that set a flag for one row, each with its opcode.
pub(super) const FLAGS: [(&str, u8); 3] = [("basic_block", 7), ("prologue_end", 10), ("epilogue_begin", 11)];

/// Extended opcodes, each after a zero and its length.
const END_SEQUENCE: [u8; 3] = [0, 1, 1];
const SET_ADDRESS: [u8; 3] = [0, 9, 2];
const DW_LNE_SET_DISCRIMINATOR: u8 = 4;

/// Pairs of a content and its form, for the lists of directories and files in DWARF 5.
const PATH_AS_STRING: [u8; 2] = [1, 0x08];
const DIRECTORY_AS_UDATA: [u8; 2] = [2, 0x0f];
const MD5_AS_DATA16: [u8; 2] = [5, 0x1e];

#[derive(Default)]
pub(in crate::assembler) struct LineTable {
    /// A file 0 makes the table one of DWARF 5.
    pub(super) files: BTreeMap<u32, File>,
    pub(super) rows: Vec<(Place, Row)>,
    pub(super) last: Row,
    /// The last `.loc` waits for the instruction that it describes.
    pub(super) is_pending: bool,
}

#[derive(PartialEq)]
pub(super) struct File {
    pub(super) directory: String,
    pub(super) name: String,
    pub(super) md5: Option<u128>,
}

#[derive(Clone, Copy)]
pub(super) struct Row {
    pub(super) file: u32,
    pub(super) line: u32,
    pub(super) column: u32,
    pub(super) discriminator: u32,
    pub(super) is_statement: bool,
    /// A bit for each of [`FLAGS`].
    pub(super) flags: u8,
}

impl Default for Row {
    fn default() -> Self {
        Self { file: 1, line: 1, column: 0, discriminator: 0, is_statement: true, flags: 0 }
    }
}

impl LineTable {
    /// Notes that an instruction or data starts at `place`.
    #[inline]
    pub fn mark(&mut self, place: Place) {
        if std::mem::take(&mut self.is_pending) {
            self.rows.push((place, self.last));
        }
    }

    pub fn forget_pending(&mut self) {
        self.is_pending = false;
    }

    /// Starts the table, up to where its program begins.
    pub(super) fn header(&self) -> Result<Unit, Problem> {
        let root = self.files.get(&0);
        if !self
            .files
            .keys()
            .copied()
            .eq(u32::from(root.is_none())..self.files.len() as u32 + u32::from(root.is_none()))
        {
            return Err("the numbers of `.file` must leave no gap".into());
        }
        let mut unit = Unit::new();
        // The version, and in DWARF 5 the sizes of an address and of a segment selector.
        unit.bytes.extend_from_slice(if root.is_some() { &[5, 0, 8, 0] } else { &[4, 0] });
        let header_length = unit.bytes.len();
        unit.bytes.extend([0, 0, 0, 0, INSTRUCTION_ALIGN, 1, 1, LINE_BASE as u8, LINE_RANGE, OPCODE_BASE]);
        unit.bytes.extend(OPERAND_COUNTS);

        // Directory 0 is that of the compilation.
        let mut directories = vec![root.map_or("", |root| root.directory.as_str())];
        let mut numbers = HashMap::<_, _>::from([("", 0), (directories[0], 0)]);
        let has_md5 = root.is_some() && self.files.values().all(|file| file.md5.is_some());
        let mut files = Vec::new();
        for file in self.files.values() {
            let directory = *numbers.entry(&file.directory).or_insert_with(|| {
                directories.push(&file.directory);
                directories.len() - 1
            });
            files.extend(file.name.bytes().chain([0]));
            write_leb128(&mut files, directory as i128, false);
            match file.md5.filter(|_| has_md5) {
                Some(md5) => files.extend(md5.to_be_bytes()),
                // DWARF 4 has a time and a size here.
                None if root.is_none() => files.extend([0, 0]),
                None => {}
            }
        }
        let names = directories[usize::from(root.is_none())..].iter().flat_map(|name| name.bytes().chain([0]));
        let bytes = &mut unit.bytes;
        if root.is_some() {
            bytes.extend([1].into_iter().chain(PATH_AS_STRING));
            write_leb128(bytes, directories.len() as i128, false);
            let formats = &[PATH_AS_STRING, DIRECTORY_AS_UDATA, MD5_AS_DATA16][..2 + usize::from(has_md5)];
            bytes.extend(names.chain([formats.len() as u8]).chain(formats.concat()));
            write_leb128(bytes, self.files.len() as i128, false);
            bytes.extend(files);
        } else {
            bytes.extend(names.chain([0]).chain(files).chain([0]));
        }
        unit.set_length(header_length);
        Ok(unit)
    }
}

/// Appends the program for the `rows` of one section, which ends at the offset `end`.
pub(super) fn write_sequence(unit: &mut Unit, rows: &[(Place, Row)], end: u64) {
    let with_operand = |bytes: &mut Vec<u8>, opcode, operand: i128| {
        bytes.push(opcode);
        write_leb128(bytes, operand, opcode == DW_LNS_ADVANCE_LINE);
    };
    unit.bytes.extend(SET_ADDRESS);
    unit.refer_to(rows[0].0, 8);
    let (bytes, mut last) = (&mut unit.bytes, Row::default());
    let units = |offset: u64| (offset - rows[0].0.offset) / u64::from(INSTRUCTION_ALIGN);
    let mut address = 0;
    for &(place, row) in rows {
        if row.file != last.file {
            with_operand(bytes, DW_LNS_SET_FILE, row.file.into());
        }
        if row.column != last.column {
            with_operand(bytes, DW_LNS_SET_COLUMN, row.column.into());
        }
        if row.discriminator != 0 {
            bytes.extend([0, 2 + (row.discriminator.ilog2() / 7) as u8]);
            with_operand(bytes, DW_LNE_SET_DISCRIMINATOR, row.discriminator.into());
        }
        bytes.extend((row.is_statement != last.is_statement).then_some(DW_LNS_NEGATE_STMT));
        bytes.extend(FLAGS.iter().enumerate().filter(|(bit, _)| row.flags >> bit & 1 != 0).map(|(_, flag)| flag.1));

        // A special opcode adds the row. What it cannot advance is advanced before it.
        let (mut lines, mut advance) = (i64::from(row.line) - i64::from(last.line), units(place.offset) - address);
        if !(0..LINE_RANGE.into()).contains(&(lines - i64::from(LINE_BASE))) {
            with_operand(bytes, DW_LNS_ADVANCE_LINE, std::mem::take(&mut lines).into());
        }
        let special = (lines - i64::from(LINE_BASE)) as u8 + OPCODE_BASE;
        if advance > u64::from((u8::MAX - special) / LINE_RANGE) {
            with_operand(bytes, DW_LNS_ADVANCE_PC, std::mem::take(&mut advance).into());
        }
        bytes.push(special + advance as u8 * LINE_RANGE);
        (last, address) = (row, units(place.offset));
    }
    with_operand(bytes, DW_LNS_ADVANCE_PC, (units(end) - address).into());
    bytes.extend(END_SEQUENCE);
}
