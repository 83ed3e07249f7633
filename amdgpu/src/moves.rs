//! The instructions that copy one register.

use gpu_isa::{Bank, Opcode, op};

/// The instruction that copies one register of the bank `from` to one of the vector bank `to`.
pub(crate) fn vector_move(to: Bank, from: Bank) -> Opcode {
    match (to == Bank::Agpr, from == Bank::Agpr) {
        (false, false) => op::V_MOV_B32_e32,
        (false, true) => op::V_ACCVGPR_READ_B32_e64,
        (true, false) => op::V_ACCVGPR_WRITE_B32_e64,
        (true, true) => op::V_ACCVGPR_MOV_B32,
    }
}
