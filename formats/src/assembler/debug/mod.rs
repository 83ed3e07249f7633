//! The debug information that the assembler itself must write: line tables and call frames. All other DWARF comes as
//! data in its own sections.

mod directives;
mod frames;
mod line_table;
mod unit;

pub(super) use frames::Frames;
pub(super) use line_table::LineTable;
pub(super) use unit::write_leb128;
