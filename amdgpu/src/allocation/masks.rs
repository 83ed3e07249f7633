//! Reads divergent control flow back out of the arithmetic on EXEC that it has been lowered to.

use gpu_isa::{Bank, Description, ExecEffect, Kind, Opcode, Operand, OperandKind, VirtReg, op};
use gpu_regalloc::function::MaskEffect;
use hashbrown::HashSet;

const INVERTING: &[Opcode] = &[
    op::S_XOR_SAVEEXEC_B32,
    op::S_XOR_SAVEEXEC_B64,
    op::S_XNOR_SAVEEXEC_B32,
    op::S_XNOR_SAVEEXEC_B64,
    op::S_NAND_SAVEEXEC_B32,
    op::S_NAND_SAVEEXEC_B64,
    op::S_NOR_SAVEEXEC_B32,
    op::S_NOR_SAVEEXEC_B64,
    op::S_ANDN2_SAVEEXEC_B32,
    op::S_ANDN2_SAVEEXEC_B64,
    op::S_ORN1_SAVEEXEC_B32,
    op::S_ORN1_SAVEEXEC_B64,
    op::S_ORN2_SAVEEXEC_B32,
    op::S_ORN2_SAVEEXEC_B64,
    op::S_ANDN2_WREXEC_B32,
    op::S_ANDN2_WREXEC_B64,
];
const XORS: &[Opcode] = &[op::S_XOR_B32, op::S_XOR_B64, op::S_XOR_B32_term, op::S_XOR_B64_term];
const COMPLEMENTS: &[Opcode] =
    &[op::S_ANDN2_B32, op::S_ANDN2_B64, op::S_ANDN2_B32_term, op::S_ANDN2_B64_term, op::S_NOT_B32, op::S_NOT_B64];

/// What is known about EXEC from the instructions so far, in layout order.
#[derive(Default)]
pub(super) struct Masks {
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
    pub fn effect(&mut self, description: Description, operands: &[Operand]) -> MaskEffect {
        let is_result = operands.first().is_some_and(|result| is_exec(result) && result.is_def());
        match (description.exec_effect(), description.kind()) {
            (ExecEffect::OnlyIfResult | ExecEffect::WidensIfResult, Kind::Plain | Kind::Terminator) if !is_result => {
                MaskEffect::Keeps
            }
            _ => self.unusual_effect(description, operands, is_result),
        }
    }

    fn unusual_effect(&mut self, description: Description, operands: &[Operand], is_result: bool) -> MaskEffect {
        let (exec, kind, opcode) = (description.exec_effect(), description.kind(), description.opcode());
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
            _ if INVERTING.contains(&opcode) => {
                self.saved.extend(register(0));
                MaskEffect::Inverts
            }
            ExecEffect::SavesAndChanges => {
                self.saved.extend(register(0));
                MaskEffect::Narrows
            }
            _ if is_result && XORS.contains(&opcode) && !self.opens_else => MaskEffect::Inverts,
            _ if is_result && COMPLEMENTS.contains(&opcode) && last_source_is_exec() => MaskEffect::Inverts,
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
