//! All of a module that is not an instruction: how its functions are entered, their metadata, its data and its lines.
//!
//! The compiled module is printed as assembly, and our assembler makes the object. So `--emit asm` shows exactly what
//! is linked.

mod arguments;
mod data;
mod debug_info;
mod interface;
mod lines;
mod metadata;
mod program;
mod symbols;
mod text;

pub(crate) use lines::warning;
pub(super) use program::Program;
