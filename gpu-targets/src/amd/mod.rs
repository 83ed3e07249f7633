//! AMD's processors. A [`Family`] has the facts, and a [`Processor`] is one row that names a member of it.
//!
//! The register steps follow LLVM 22's model, `waves = file / round_up(registers, granule)`, and tests hold them
//! against `llc`. The LDS granules are from each family's instruction set manual.

mod cdna;
mod family;
mod processors;
mod rdna;

pub use crate::caches::Caches;
pub use crate::dispatch::{Dispatch, NOP_WORD, Padding};
pub use crate::subtarget::{DualIssue, Features, InstructionSet, Settings, Subtarget};
pub use cdna::{CDNA2, CDNA3, CDNA3_GENERIC, CDNA4, CDNA5};
pub use family::{Family, Processor, WaveMode};
pub use processors::{
    GFX90A, GFX942, GFX950, GFX1030, GFX1100, GFX1151, GFX1201, GFX1201_WAVE64, GFX1250, PROCESSORS,
    generic_processor_of, processor_name,
};
pub use rdna::{RDNA2, RDNA3_5_LARGE, RDNA3_5_SMALL, RDNA3_GENERIC, RDNA3_LARGE, RDNA3_SMALL, RDNA4};
