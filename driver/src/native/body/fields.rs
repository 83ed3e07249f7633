//! The fields that MIR spells otherwise than the encoder takes them.

use gpu_amdgpu::explicit_operands;
use gpu_isa::{Description, Flags, Operand, Role};

use super::output::Operands;

/// Gives the fields among `operands` the values that the encoder takes.
pub(super) fn spell(description: Description, operands: &mut Operands) {
    let explicit = explicit_operands(operands).len();
    // MIR leaves out the last field of most DPP instructions.
    if description.operands().get(explicit).is_some_and(|row| row.role == Role::Fi) {
        operands.insert(explicit, Operand::immediate(0));
    }
    // It prints every constant with a sign, so a true `i1` is -1.
    for (row, operand) in description.operands().iter().zip(operands) {
        // The intrinsics of `s_waitcnt`, `s_sendmsg` and their like take 32 bits, of which LLVM encodes the low half.
        if let (Role::Simm16, Some(value @ (..-0x8000 | 0x1_0000..))) = (row.role, operand.as_constant()) {
            *operand = Operand::constant(value & 0xFFFF);
        }
        let Some(value @ ..0) = operand.as_constant() else { continue };
        let bits = match row.role {
            Role::Clamp | Role::BoundCtrl | Role::Fi | Role::MatrixAReuse | Role::MatrixBReuse => 1,
            Role::A16 | Role::D16 | Role::Unorm | Role::R128 | Role::Tfe | Role::Lwe | Role::Gds => 1,
            Role::Offset0 | Role::Offset1 | Role::Bitop3 => 8,
            Role::Offset if description.has(Flags::DS) => 16,
            _ => continue,
        };
        if value >> (bits - 1) == -1 {
            *operand = Operand::constant(value + (1 << bits));
        }
    }
}
