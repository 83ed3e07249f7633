//! Opcodes that stand for the same instruction as another, where the table does not link the two.

use std::sync::OnceLock;

use gpu_isa::{Description, Flags, Isa, Opcode, Operand, OperandInfo, Role, op};
use gpu_targets::amd::InstructionSet;
use gpu_targets::waits::Operation;
use smallvec::SmallVec;

/// The operations that `v_dual_bitop2_b32` stands for, each with its truth table. Bit `4a + 2b` of that is the result
/// for the source bits `a` and `b`.
pub(crate) const BIT_OPERATIONS: [(Opcode, u8); 4] =
    [(op::V_AND_B32_e32, 0x40), (op::V_OR_B32_e32, 0x54), (op::V_XOR_B32_e32, 0x14), (op::V_XNOR_B32_e32, 0x41)];

/// The two instructions that the VOPD instruction `dual` with `operands` issues. Those of the 12-byte encoding are given
/// in their long forms.
pub(crate) fn halves_of_dual(
    isa: Isa,
    dual: Description,
    operands: &[Operand],
) -> Option<[(Description, SmallVec<[Operand; 8]>); 2]> {
    let opcodes = dual.halves()?;
    let half = |half: usize| {
        let operand = |role| (0..operands.len()).find(|&index| dual.role_in_half(index) == Some((half, role)));
        let table = operand(Role::Bitop3).and_then(|index| operands[index].as_constant());
        let named = BIT_OPERATIONS.iter().find(|row| Some(row.1.into()) == table);
        let own = isa.describe(named.map_or(opcodes[half], |row| row.0))?;
        let own = own.long_form().filter(|_| dual.has(Flags::VOPD3)).unwrap_or(own);
        let rows = own.operands().iter();
        Some((own, rows.map(|row| operand(row.role).map_or(Operand::immediate(0), |index| operands[index])).collect()))
    };
    Some([half(0)?, half(1)?])
}

/// Whether the instruction is an access of LDS in which each active lane has an address of its own. It then touches no
/// memory if EXEC is zero, unlike `ds_append` and the accesses of GDS.
pub(crate) fn is_lanes_access_of_lds(description: Description, operands: &[Operand]) -> bool {
    let is_gds = || description.position(Role::Gds).is_some_and(|index| operands[index].as_constant() != Some(0));
    description.operation() == Operation::Lds && description.position(Role::Addr).is_some() && !is_gds()
}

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
