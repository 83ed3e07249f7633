//! A checked register allocator for AMD and Intel GPUs, on any IR.

pub mod check;
pub mod files;
pub mod function;
pub mod output;
#[cfg(feature = "testing")]
pub mod testing;
pub mod text;

pub use check::{CheckError, check};
pub use files::{Files, Reg, RegSet};
pub use function::Function;
pub use output::{Allocation, Rewrite};
