//! A checked register allocator for AMD and Intel GPUs, on any IR.

mod allocator;
pub mod check;
pub mod error;
pub mod files;
pub mod function;
mod internal;
pub mod output;
#[cfg(feature = "testing")]
pub mod testing;
pub mod text;

pub use allocator::{Allocator, Options};
pub use check::{CheckError, check};
pub use error::Error;
pub use files::{Files, Reg, RegSet};
pub use function::Function;
pub use output::{Allocation, Rewrite};
