//! How virtual registers are used.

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
