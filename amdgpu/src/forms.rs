//! Opcodes that stand for the same instruction as another, where the table does not link the two.

use std::sync::OnceLock;

use gpu_isa::{Description, Flags, Isa, Opcode, OperandInfo, op};
use gpu_targets::amd::InstructionSet;

/// The opcode that `pseudo` stands for, if it differs from that only in standing among a block's terminators.
pub(crate) fn outside_terminators(pseudo: Opcode) -> Option<Opcode> {
    Some(match pseudo {
        op::S_MOV_B32_term => op::S_MOV_B32,
        op::S_MOV_B64_term => op::S_MOV_B64,
        op::S_AND_B32_term => op::S_AND_B32,
        op::S_AND_B64_term => op::S_AND_B64,
        op::S_ANDN2_B32_term => op::S_ANDN2_B32,
        op::S_ANDN2_B64_term => op::S_ANDN2_B64,
        op::S_OR_B32_term => op::S_OR_B32,
        op::S_OR_B64_term => op::S_OR_B64,
        op::S_XOR_B32_term => op::S_XOR_B32,
        op::S_XOR_B64_term => op::S_XOR_B64,
        op::S_AND_SAVEEXEC_B32_term => op::S_AND_SAVEEXEC_B32,
        op::S_AND_SAVEEXEC_B64_term => op::S_AND_SAVEEXEC_B64,
        _ => return None,
    })
}

/// The form of a matrix instruction whose result replaces its accumulator, if the result of `untied` may overlap no
/// source. Both have the same bytes.
pub fn accumulating_in_place(isa: Isa, untied: Description) -> Option<Description> {
    const MODES: usize = 2 * InstructionSet::ALL.len();
    static TIED: [OnceLock<Vec<Description>>; MODES] = [const { OnceLock::new() }; MODES];
    let has_tie = |description: Description| description.operands().iter().any(|row| row.tied_to.is_some());
    if !untied.has(Flags::MATRIX) || !untied.operands().first()?.is_early_clobber || has_tie(untied) {
        return None;
    }
    let tied = TIED[2 * isa.set() as usize + usize::from(isa.wave_size() == 64)]
        .get_or_init(|| isa.descriptions().filter(|&other| other.has(Flags::MATRIX) && has_tie(other)).collect());
    let shape = |row: &OperandInfo| (row.role, row.class.halves, row.is_def.then_some(row.class.banks));
    tied.iter().copied().find(|other| {
        other.mnemonic() == untied.mnemonic()
            && other.operands().iter().map(shape).eq(untied.operands().iter().map(shape))
    })
}

/// The reverse of [`accumulating_in_place`]: the form of the matrix instruction `tied` that leaves its accumulator alone.
pub fn accumulating_apart(isa: Isa, tied: Description) -> Option<Description> {
    let candidates = isa.find_mnemonic(tied.mnemonic().filter(|_| tied.has(Flags::MATRIX))?);
    candidates.into_iter().find(|&untied| accumulating_in_place(isa, untied) == Some(tied))
}
