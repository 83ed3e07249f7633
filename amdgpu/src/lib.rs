//! AMD's machine code, whoever holds it.
//!
//! - [`object`] writes and reads code objects, the ELF files that AMD's runtimes load.
//! - [`waits`] shows any [`Code`] to the wait pass and the hazard checker.

mod code;
mod function;
pub mod object;
pub mod waits;

pub use code::{Code, EditCode, MemoryAccess, ScopeList, explicit_operands, with_hidden};
pub use function::{Function, Origin};
