//! LLVM's pseudos that read or write the register of a tuple which an index chooses, and what they stand for.

use gpu_isa::{Description, Flags, Opcode, Operand, OperandFlags, PhysReg, op};
use smallvec::{SmallVec, smallvec};

/// LLVM 22's numbers for `sub0` to `sub31`. A pseudo's last operand is one of them: the register at index 0.
#[rustfmt::skip]
const SUBREGISTERS: [i64; 32] = [
    3, 11, 21, 31, 41, 51, 61, 71, 81, 91, 101, 111, 121, 131, 141, 151,
    161, 171, 180, 189, 198, 207, 216, 225, 234, 243, 251, 259, 266, 272, 277, 281,
];

/// The operands of `s_set_gpr_idx_on` that add the index to the first source, and to the result.
const INDEXES_SOURCE: Operand = Operand::immediate(1);
const INDEXES_RESULT: Operand = Operand::immediate(8);

/// Opcodes with their operands.
pub(crate) type Expansion = SmallVec<[(Opcode, SmallVec<[Operand; 4]>); 3]>;

/// The instructions for `pseudo`, if it is such a pseudo and its explicit `operands` are allocated. The one that takes the
/// index lists the whole tuple as implicit operands.
pub(crate) fn expand(pseudo: Description, operands: &[Operand]) -> Option<Expansion> {
    let form = pseudo.name().strip_prefix("V_INDIRECT_REG_")?;
    let (tuple, start) = (operands.get(1)?.as_physical()?, operands.last()?.as_constant()?);
    let start = SUBREGISTERS[..].iter().take(tuple.count.into()).position(|&number| number == start)?;
    let first = PhysReg::new(tuple.bank, tuple.first + start as u16, 1);
    let [reads, writes] = [Operand::read(tuple), Operand::write(tuple)].map(|it| it.with(OperandFlags::IMPLICIT));
    let in_index_mode = |index: Operand, mode: Operand, operands| {
        smallvec![
            (op::S_SET_GPR_IDX_ON, smallvec![index, mode]),
            (op::V_MOV_B32_e32, operands),
            (op::S_SET_GPR_IDX_OFF, smallvec![]),
        ]
    };
    Some(match *operands {
        [_, _, value, _] if form.starts_with("WRITE_MOVREL") => {
            smallvec![(op::V_MOVRELD_B32_e32, smallvec![Operand::read(first), value, writes, reads])]
        }
        [_, _, value, index, _] => {
            in_index_mode(index, INDEXES_RESULT, smallvec![Operand::write(first), value, writes, reads])
        }
        [result, _, index, _] => in_index_mode(index, INDEXES_SOURCE, smallvec![result, Operand::read(first), reads]),
        _ => return None,
    })
}

/// Whether an instruction of this `description` takes an index, or switches the index mode on or off. Nothing may move
/// across it, since its explicit operands do not show which registers it bears on.
#[inline]
pub(crate) fn involves_index(description: Description) -> bool {
    description.has(Flags::INDEXED) || description.opcode() == op::S_SET_GPR_IDX_OFF
}
