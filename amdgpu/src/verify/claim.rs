//! What the verifier is given.

use gpu_flow::Block;
use gpu_isa::Isa;
use gpu_regalloc::Allocation;

use crate::function::Function;
use crate::object::{KernelMetadata, Relocation, Usage};
use crate::routine::Routine;

/// What the back end started from, and what it says that it has made.
#[derive(Clone, Copy, Debug)]
pub struct Claim<'a> {
    /// The function's target and interface, and its code as it was encoded. Of that only the waits are looked at,
    /// and what it says of the memory that each access touches.
    pub routine: &'a Routine,
    /// Its code before allocation.
    pub source: &'a Function,
    /// An allocation of `source` that [`gpu_regalloc::check()`] accepts.
    pub allocation: &'a Allocation,
    /// The machine code.
    pub bytes: &'a [u8],
    /// Its references to symbols, by rising offset.
    pub relocations: &'a [Relocation],
    /// The offset among the bytes of each block of `source`.
    pub blocks: &'a [u32],
    /// The blocks of `source` in the order in which they lie. Each ends where the next starts.
    pub order: &'a [Block],
    /// For a kernel, the bytes of its descriptor and its metadata.
    pub header: Option<(&'a [u8; 64], &'a KernelMetadata)>,
    /// What it uses, with the functions that it calls.
    pub usage: &'a Usage,
    /// The instruction set of the routine's target.
    pub isa: Isa,
}
