//! Reads divergent control flow back out of the arithmetic on EXEC that it has been lowered to.

use super::opcodes::{ExecWrite, Kind, OpcodeFacts};
use crate::mir::{Bank, Operand, OperandKind, VirtReg};
use gpu_regalloc::function::MaskEffect;
use std::collections::HashSet;

/// What is known about EXEC from the instructions so far, in layout order.
#[derive(Default)]
pub struct Masks {
    /// The registers into which the mask has been copied. The copy that opens an `if` is left out: its
    /// join restores it with `S_OR`.
    saved: HashSet<VirtReg>,
    /// All lanes were switched on by `S_OR_SAVEEXEC -1`.
    all_lanes: bool,
    /// The last change was the `S_OR_SAVEEXEC` with which LLVM opens an `else`. No lane waits then, so the `S_XOR`
    /// that follows only switches lanes off.
    opens_else: bool,
}

#[inline]
fn is_exec(operand: &Operand) -> bool {
    matches!(operand.kind, OperandKind::Physical(register) if register.bank == Bank::Exec)
}

impl Masks {
    /// What an instruction does to the mask. What is not known to switch lanes on is taken to switch them off.
    #[inline]
    pub fn effect(&mut self, opcode: &OpcodeFacts, operands: &[Operand]) -> MaskEffect {
        let explicit = operands.first().is_some_and(|result| is_exec(result) && result.is_def());
        match (opcode.exec, opcode.kind) {
            (
                ExecWrite::Explicit | ExecWrite::Or | ExecWrite::Xor | ExecWrite::Complement,
                Kind::Plain | Kind::Terminator,
            ) if !explicit => MaskEffect::Keeps,
            _ => self.unusual_effect(opcode, operands, explicit),
        }
    }

    fn unusual_effect(&mut self, opcode: &OpcodeFacts, operands: &[Operand], explicit: bool) -> MaskEffect {
        let register = |index: usize| match operands.get(index)?.kind {
            OperandKind::Virtual(register, _) => Some(register),
            _ => None,
        };
        let is_all = || operands.get(1).is_some_and(|source| source.kind == OperandKind::Immediate(-1));
        let is_move = matches!(opcode.kind, Kind::Move | Kind::Copy);
        let effect = match opcode.exec {
            ExecWrite::Enter => return MaskEffect::EntersWholeWave,
            ExecWrite::Exit => return MaskEffect::ExitsWholeWave,
            ExecWrite::Saving { widens: true } if is_all() => {
                self.all_lanes = true;
                return MaskEffect::EntersWholeWave;
            }
            ExecWrite::Saving { widens: true } => MaskEffect::Restores,
            ExecWrite::Saving { widens: false } => {
                self.saved.extend(register(0));
                MaskEffect::Narrows
            }
            ExecWrite::Invert => {
                self.saved.extend(register(0));
                MaskEffect::Inverts
            }
            ExecWrite::Xor if explicit && !self.opens_else => MaskEffect::Inverts,
            ExecWrite::Complement
                if explicit && operands.iter().rfind(|source| !source.is_implicit()).is_some_and(is_exec) =>
            {
                MaskEffect::Inverts
            }
            ExecWrite::Compare => MaskEffect::Narrows,
            ExecWrite::Or if explicit => MaskEffect::Restores,
            _ if explicit
                && is_move
                && (is_all() || register(1).is_some_and(|source| self.saved.contains(&source))) =>
            {
                MaskEffect::Restores
            }
            _ if explicit => MaskEffect::Narrows,
            _ if opcode.kind == Kind::InlineAsm
                && operands.iter().any(|operand| is_exec(operand) && operand.is_def()) =>
            {
                MaskEffect::Narrows
            }
            _ => {
                if is_move && operands.get(1).is_some_and(is_exec) && !operands.get(2).is_some_and(Operand::is_def) {
                    self.saved.extend(register(0));
                }
                return MaskEffect::Keeps;
            }
        };
        self.opens_else = opcode.exec == ExecWrite::Saving { widens: true };
        if std::mem::take(&mut self.all_lanes) { MaskEffect::ExitsWholeWave } else { effect }
    }
}
