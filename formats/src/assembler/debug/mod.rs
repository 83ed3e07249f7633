//! The debug information that the assembler itself must write: line tables and call frames. All other DWARF comes as
//! data in its own sections.

mod frames;
mod line_table;

pub(super) use frames::Frames;
pub(super) use line_table::LineTable;

use super::expression::{Expression, Term};
use super::fixups::Usage;
use super::symbols::Place;
use super::{Assembler, Problem};

/// The unit of addresses in both kinds of table.
const INSTRUCTION_ALIGN: u8 = 4;

/// One unit of a DWARF section, in the making.
struct Unit {
    /// They start with the unit's length, which is filled in at the end.
    bytes: Vec<u8>,
    /// The offset and the size of each field that holds a place.
    references: Vec<(usize, u8, Place)>,
}

impl Unit {
    fn new() -> Self {
        Self { bytes: vec![0; 4], references: Vec::new() }
    }

    fn refer_to(&mut self, place: Place, size: u8) {
        self.references.push((self.bytes.len(), size, place));
        self.bytes.extend(std::iter::repeat_n(0, size.into()));
    }

    /// Sets the four bytes at `offset` to the number of bytes that follow them.
    fn set_length(&mut self, offset: usize) {
        let length = (self.bytes.len() - offset - 4) as u32;
        self.bytes[offset..][..4].copy_from_slice(&length.to_le_bytes());
    }
}

impl Assembler<'_> {
    /// Appends `unit` to the current section.
    fn append_unit(&mut self, mut unit: Unit) -> Result<(), Problem> {
        unit.set_length(0);
        let start = self.sections.here();
        self.sections.bytes()?.extend(unit.bytes);
        for (offset, size, place) in unit.references {
            let terms = Expression::from_slice(&[Term::Symbol(self.symbols.unnamed(place), None)]);
            self.defer(Place { offset: start.offset + offset as u64, ..start }, Usage::Data(size), terms);
        }
        Ok(())
    }
}
