//! Facts about gfx950, gfx1201, gfx1250 and dg2, as data.
//!
//! A pass reads a [`Target`] and knows no GPU by name. Every field is public, so a GPU that is not
//! shipped here is one more value of the same type.
//!
//! ```
//! use gpu_targets::Target;
//!
//! let target = Target::find("gfx1201", Some(64))?;
//! assert_eq!(target.wave_size, 64);
//! # Ok::<(), gpu_targets::TargetError>(())
//! ```

#![no_std]

mod occupancy;
mod register_tables;
mod registers;
mod target;
pub mod waits;

pub use occupancy::{Launch, Workgroups};
pub use registers::{
    FileCounts, FileId, Lanes, MAX_FILES, RegisterFile, RegisterGroup, Registers, SpillHome, Step, Widths,
};
pub use target::{DG2, GFX950, GFX1201, GFX1201_WAVE64, GFX1250, Target, TargetError, Vendor};
