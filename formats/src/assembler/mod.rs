//! An assembler for AMD assembly with physical registers, as `llc`, Triton and people write it.
//!
//! It makes what `llvm-mc -filetype=obj` makes, as an input for [`link`](gpu_amdgpu::object::link). It adds no waits and
//! no wait states: the passes do that on the text, through [`asm`](crate::asm).
//!
//! ```
//! use gpu_amdgpu::object::{ObjectFile, link};
//! use gpu_formats::assembler::assemble;
//! use gpu_targets::GFX1201;
//!
//! let text = "
//! .globl nothing
//! .p2align 8
//! nothing:
//!     s_endpgm
//! .rodata
//! .amdhsa_kernel nothing
//!     .amdhsa_next_free_vgpr 1
//!     .amdhsa_next_free_sgpr 0
//! .end_amdhsa_kernel
//! ";
//! let assembled = assemble(text, &GFX1201)?;
//! let hsaco = link(assembled.target, assembled.version, vec![assembled.relocatable])?;
//! assert_eq!(ObjectFile::parse(&hsaco)?.functions()[0].bytes, [0x00, 0x00, 0xb0, 0xbf]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The text is read once. No instruction's size depends on a label, so each label's offset is known where it stands.
//! Values that need later symbols are filled in at the end.

mod assembled;
mod cursor;
mod data;
mod debug;
mod directives;
mod error;
mod evaluate;
mod expression;
mod fill_in;
mod finish;
mod fixups;
mod instruction;
mod kernel_directives;
mod kernels;
mod metadata;
pub mod print;
mod section_directives;
mod sections;
mod state;
mod symbols;
mod terms;
pub mod text_form;

use std::path::Path;

use gpu_targets::Target;

pub use assembled::{Assembled, SourceMap};
pub use error::{AssembleError, Problem};
use state::Assembler;

use crate::asm::Parsed;
use crate::asm::parsed::Recorder;

/// What the assembler may use besides the text.
#[derive(Clone, Copy, Debug, Default)]
pub struct Surroundings<'a> {
    /// Where `.incbin` looks for a file that the current folder lacks. Without it, no file is read at all.
    pub folder: Option<&'a Path>,
    /// For a text that was assembled before and has only gained instructions: those that need not be parsed again. Its
    /// metadata is not read again either, so the result has none.
    pub known: Option<&'a Parsed>,
}

/// Assembles `text` for `target`. [`Header::of_text`](crate::asm::Header::of_text) tells which target the text names.
pub fn assemble(text: &str, target: &'static Target) -> Result<Assembled, AssembleError> {
    assemble_in(text, target, Surroundings::default())
}

/// The same, with `surroundings`.
pub fn assemble_in(
    text: &str,
    target: &'static Target,
    surroundings: Surroundings<'_>,
) -> Result<Assembled, AssembleError> {
    let mut assembler = Assembler::new(text, target)?;
    assembler.folder = surroundings.folder;
    assembler.known = surroundings.known.map(Parsed::recall);
    assembler.recorder = Recorder::for_text(if surroundings.known.is_some() { 0 } else { text.len() });
    assembler.read().map_err(|problem| assembler.error(problem))?;
    assembler.finish()
}
