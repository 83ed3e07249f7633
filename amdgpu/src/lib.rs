//! AMD's machine code, whoever holds it.
//!
//! - [`object`] writes and reads code objects, the ELF files that AMD's runtimes load.

pub mod object;
