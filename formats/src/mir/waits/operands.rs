//! Which of an instruction's operands the hardware touches, and their registers.

use gpu_targets::waits::Operation;
use gpu_waitcnt::{Access, Operand, Registers};

use crate::mir::{self, Bank, OperandKind, PhysReg};

/// Which of an instruction's operands are real.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Touches {
    All,
    /// Implicit numbered registers only record liveness, as in a spill.
    AllButLiveness,
    /// Implicit operands are arguments and results, for which the other function waits.
    Explicit,
    Nothing,
}

/// By bank: all its registers, if an operand in that bank counts.
type Files = [Option<Registers>; Bank::ALL.len()];

/// The files of explicit operands, and then those of implicit ones.
pub(super) type Filter = [Files; 2];

const NO_FILES: Files = [None; Bank::ALL.len()];

const fn with(mut files: Files, mut added: &[(Bank, Registers)]) -> Files {
    while let [(bank, registers), rest @ ..] = added {
        files[*bank as usize] = Some(*registers);
        added = rest;
    }
    files
}

const NAMED: Files = with(
    NO_FILES,
    &[
        (Bank::Vcc, Registers::VCC),
        (Bank::Exec, Registers::EXEC),
        (Bank::M0, Registers::M0),
        (Bank::Scc, Registers::SCC),
    ],
);

const EVERY: Files = with(
    NAMED,
    &[
        (Bank::Vgpr, Registers::VGPRS),
        (Bank::Agpr, Registers::AGPRS),
        (Bank::Sgpr, Registers::SGPRS),
        (Bank::Ttmp, Registers::TTMPS),
    ],
);

/// LLVM's parser wants `implicit $vcc` where wave32 means the low half.
const WAVE32_VCC: &[(Bank, Registers)] = &[(Bank::Vcc, Registers::VCC_LO)];

impl Touches {
    pub fn of(operation: Operation) -> Self {
        use Operation::*;
        match operation {
            Meta | Wait | SoftWait | LdsCopyFence | Mark | WaitForMarks => Self::Nothing,
            Call | TailCall | Return | ReturnToEpilog | End => Self::Explicit,
            Unknown | Salu | Valu | Transcendental | Matrix | OtherValu | Interpolation | InlineAssembly => Self::All,
            _ => Self::AllButLiveness,
        }
    }

    pub const fn filter(self, wave32: bool) -> &'static Filter {
        match (self, wave32) {
            (Self::All, false) => &[EVERY, EVERY],
            (Self::All, true) => const { &[EVERY, with(EVERY, WAVE32_VCC)] },
            (Self::AllButLiveness, false) => &[EVERY, NAMED],
            (Self::AllButLiveness, true) => const { &[EVERY, with(NAMED, WAVE32_VCC)] },
            (Self::Explicit, _) => &[EVERY, NO_FILES],
            (Self::Nothing, _) => &[NO_FILES, NO_FILES],
        }
    }
}

/// The operands of one instruction that pass its filter.
pub(super) struct Operands<'f> {
    pub rest: std::slice::Iter<'f, mir::Operand>,
    pub filter: &'static Filter,
    /// The input that only carries the half which a 16-bit load leaves alone.
    pub kept: Option<&'f mir::Operand>,
    pub aliases: &'f [(PhysReg, Registers)],
}

impl Iterator for Operands<'_> {
    type Item = Operand;

    // This is the pass's innermost loop, and the optimiser leaves an adapter's `next` out of line.
    #[inline(always)]
    fn next(&mut self) -> Option<Operand> {
        loop {
            let operand = self.rest.next()?;
            let OperandKind::Physical(register) = operand.kind else { continue };
            let found = match self.filter[usize::from(operand.is_implicit())][register.bank as usize] {
                Some(_) if self.kept.is_some_and(|kept| std::ptr::eq(kept, operand)) => None,
                Some(file) => file.clipped(register.first, register.count.into()),
                None if self.aliases.is_empty() => None,
                None => alias(self.aliases, register),
            };
            if let Some(registers) = found {
                return Some(Operand {
                    registers,
                    access: if operand.is_def() { Access::Write } else { Access::Read },
                });
            }
        }
    }
}

#[cold]
fn alias(aliases: &[(PhysReg, Registers)], register: PhysReg) -> Option<Registers> {
    aliases.iter().find(|(alias, _)| *alias == register).map(|&(_, registers)| registers)
}

/// Whether `register` runs past the end of its bank.
#[inline]
pub(super) fn is_out_of_range(register: PhysReg) -> bool {
    EVERY[register.bank as usize].is_some_and(|file| file.part(register.first.into(), register.count.into()).is_none())
}
