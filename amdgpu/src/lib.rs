//! AMD's machine code, whoever holds it.
//!
//! - [`kernel`] builds a function in SSA form, and the [`backend`] compiles it to bytes.
//! - [`Code`] is the trait through which any IR shows its instructions, and [`Function`] is an IR that has it.
//! - [`allocation`] shows any [`Code`] to the register allocator and its checker.
//! - [`object`] writes and reads code objects, the ELF files that AMD's runtimes load.
//! - [`schedule`] shows any [`Code`] to the scheduler, and chooses its goal.
//! - [`verify`] checks the bytes that the back end has made against the code that it was given.
//! - [`wait_states`] pads any [`Code`], and places its switches of banks, clauses and delays.
//! - [`waits`] shows any [`Code`] to the wait pass and the hazard checker.

mod accesses;
pub mod allocation;
pub mod backend;
pub mod calls;
mod code;
pub mod convention;
pub mod forms;
mod function;
mod indexing;
pub mod kernel;
pub mod memory_model;
mod moves;
pub mod numbers;
pub mod object;
pub mod registers;
mod routine;
pub mod schedule;
pub mod scratch;
#[cfg(feature = "testing")]
pub mod testing;
mod types;
pub mod verify;
pub mod wait_states;
pub mod waits;

pub use accesses::AliasScope;
pub use code::{Code, EditCode, MemoryAccess, ReorderCode, ScopeList, explicit_operands, with_hidden};
pub use function::{Function, Origin, falls_through};
