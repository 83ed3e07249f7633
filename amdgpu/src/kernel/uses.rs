//! How virtual registers are used.

use gpu_flow::{Block, Loops};
use gpu_isa::{Operand, OperandKind, VirtReg};

/// How one virtual register is used.
#[derive(Clone, Copy, Default)]
pub(super) struct Uses {
    pub count: u32,
    /// The highest rank, in reverse postorder, of a block that uses it.
    pub last_rank: usize,
    /// An instruction may read it in lanes that are off.
    pub is_read_across_lanes: bool,
}

/// The virtual registers whose contents `operands` read.
pub(super) fn reads(operands: &[Operand]) -> impl Iterator<Item = VirtReg> {
    operands.iter().filter(|operand| !operand.is_def() && !operand.is_undef()).filter_map(|operand| {
        match operand.kind {
            OperandKind::Virtual(register, _) => Some(register),
            _ => None,
        }
    })
}

/// Whether a value from the block `defined_in` is defined outside the innermost loop around `block`. If `block` reads
/// such a value, it stays live after that read, because the next iteration reads it again.
pub(super) fn is_loop_invariant(loops: &Loops, defined_in: Block, block: Block) -> bool {
    loops.innermost(block).is_some_and(|around| !loops.contains(around, defined_in))
}
