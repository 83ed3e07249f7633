//! Reads divergent control flow back out of the arithmetic on EXEC that it has been lowered to.

use gpu_isa::{Bank, Description, ExecEffect, Kind, Operand, OperandKind, VirtReg};
use gpu_regalloc::function::MaskEffect;
use hashbrown::HashSet;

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

/// Whether EXEC is the explicit result among `operands`.
#[inline]
fn writes_exec(operands: &[Operand]) -> bool {
    operands.first().is_some_and(|result| is_exec(result) && result.is_def())
}

impl Masks {
    /// Whether an instruction is a plain one that neither changes the mask nor copies it.
    #[inline]
    pub(super) fn is_bystander(description: Description, operands: &[Operand]) -> bool {
        description.kind() == Kind::Plain && description.exec_effect().needs_result() && !writes_exec(operands)
    }

    /// What an instruction does to the mask. What is not known to switch lanes on is taken to switch them off.
    #[inline]
    pub fn effect(&mut self, description: Description, operands: &[Operand]) -> MaskEffect {
        let is_result = writes_exec(operands);
        match (description.exec_effect(), description.kind()) {
            (exec, Kind::Plain | Kind::Terminator) if exec.needs_result() && !is_result => MaskEffect::Keeps,
            _ => self.unusual_effect(description, operands, is_result),
        }
    }

    fn unusual_effect(&mut self, description: Description, operands: &[Operand], is_result: bool) -> MaskEffect {
        let (exec, kind) = (description.exec_effect(), description.kind());
        let register = |index: usize| match operands.get(index)?.kind {
            OperandKind::Virtual(register, _) => Some(register),
            _ => None,
        };
        let is_all = || operands.get(1).is_some_and(|source| source.kind == OperandKind::Immediate(-1));
        let is_saved = || register(1).is_some_and(|source| self.saved.contains(&source));
        let last_source_is_exec = || operands.iter().rfind(|source| !source.is_implicit()).is_some_and(is_exec);
        let is_move = matches!(kind, Kind::Move | Kind::Copy);
        let effect = match exec {
            ExecEffect::EntersWholeWave => return MaskEffect::EntersWholeWave,
            ExecEffect::ExitsWholeWave => return MaskEffect::ExitsWholeWave,
            ExecEffect::SavesAndWidens if is_all() => {
                self.all_lanes = true;
                return MaskEffect::EntersWholeWave;
            }
            ExecEffect::SavesAndWidens => MaskEffect::Restores,
            ExecEffect::Inverts => {
                self.saved.extend(register(0));
                MaskEffect::Inverts
            }
            ExecEffect::SavesAndChanges => {
                self.saved.extend(register(0));
                MaskEffect::Narrows
            }
            ExecEffect::XorIfResult if is_result && !self.opens_else => MaskEffect::Inverts,
            ExecEffect::ComplementsIfResult if is_result && last_source_is_exec() => MaskEffect::Inverts,
            ExecEffect::Changes => MaskEffect::Narrows,
            ExecEffect::WidensIfResult if is_result => MaskEffect::Restores,
            _ if is_result && is_move && (is_all() || is_saved()) => MaskEffect::Restores,
            _ if is_result => MaskEffect::Narrows,
            _ if kind == Kind::InlineAssembly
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
        self.opens_else = exec == ExecEffect::SavesAndWidens;
        if std::mem::take(&mut self.all_lanes) { MaskEffect::ExitsWholeWave } else { effect }
    }
}
