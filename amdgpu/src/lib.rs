//! AMD's machine code, whoever holds it.
//!
//! - [`object`] writes and reads code objects, the ELF files that AMD's runtimes load.

mod code;
mod function;
pub mod object;

pub use code::{Code, EditCode, explicit_operands, with_hidden};
pub use function::{Function, Origin};
