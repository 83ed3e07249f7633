//! The table as the build script packed it. It holds no pointers, so loading a program does not touch it.

mod hash;
mod packed;
mod record;

pub use packed::*;
pub use record::{NONE, Row, Suffix, mode_index, without_suffix};
