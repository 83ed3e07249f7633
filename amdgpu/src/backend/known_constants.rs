//! Drops the move of a constant into a register that already holds it.
//!
//! Tuples that share a member, such as numbers that are extended with zeros, often get the same registers in turn.

use gpu_flow::Inst;
use gpu_isa::{Bank, Description, Isa, Operand, OperandKind, PhysReg, op};

use super::cursor::describe;
use super::footprint::is_barrier;
use crate::code::EditCode;

/// The SGPRs, and then the VGPRs.
const SGPRS: usize = 128;
const REGISTERS: usize = SGPRS + 1024;

/// Drops each move of a constant that repeats an earlier one of its block, under the same EXEC. `code` is allocated and
/// lowered, and has no waits yet.
pub fn drop_known_constants(code: &mut impl EditCode, isa: Isa) {
    let mut known = Known::default();
    for block in code.blocks() {
        known.clear();
        for inst in code.block_insts(block).iter() {
            let description = describe(code, isa, inst);
            let Some((register, bits)) = description.and_then(|it| constant_move(it, code.operands(inst))) else {
                known.pass(code, inst, description);
                continue;
            };
            if code.is_glued(inst) {
                known.clear();
            } else if !known.insert(register, bits) {
                code.remove(inst);
            }
        }
    }
    code.commit();
}

#[inline]
fn index(register: PhysReg) -> Option<usize> {
    match register.bank {
        Bank::Sgpr => Some(register.first.into()),
        Bank::Vgpr => Some(SGPRS + usize::from(register.first)),
        _ => None,
    }
}

/// The register and the number of a move. One with implicit results is indexed, and may write another register.
#[inline]
fn constant_move(description: Description, operands: &[Operand]) -> Option<(usize, i32)> {
    let (op::S_MOV_B32 | op::V_MOV_B32_e32, [to, from, rest @ ..]) = (description.opcode(), operands) else {
        return None;
    };
    let OperandKind::Immediate(bits) = from.kind else { return None };
    let register = index(to.as_physical()?).filter(|&register| register < REGISTERS);
    register.zip(Some(bits)).filter(|_| !rest.iter().any(Operand::is_def))
}

/// The constants that registers are known to hold.
#[derive(Default)]
struct Known {
    constants: Vec<Option<i32>>,
    /// The registers that have had one since the last [`clear`](Self::clear).
    used: Vec<usize>,
}

impl Known {
    #[inline]
    fn clear(&mut self) {
        self.used.drain(..).for_each(|register| self.constants[register] = None);
    }

    /// Returns whether that is news.
    fn insert(&mut self, register: usize, bits: i32) -> bool {
        self.constants.resize(self.constants.len().max(register + 1), None);
        self.used.push(register);
        self.constants[register].replace(bits) != Some(bits)
    }

    /// Forgets what `inst` may change.
    #[inline]
    fn pass(&mut self, code: &impl EditCode, inst: Inst, description: Option<Description>) {
        if self.used.is_empty() {
            return;
        }
        let operands = code.operands(inst);
        if description.is_none_or(|description| is_barrier(description, operands)) {
            return self.clear();
        }
        for register in operands.iter().filter(|operand| operand.is_def()).filter_map(Operand::as_physical) {
            let written = self.constants.iter_mut().skip(index(register).unwrap_or(usize::MAX));
            written.take(register.count.into()).for_each(|constant| *constant = None);
        }
    }
}
