//! Which of an instruction's operands the hardware touches, and their registers as the wait pass numbers them.

use gpu_isa::{Bank, Banks, PhysReg};
use gpu_waitcnt::Registers;

/// By bank: all its registers, if an operand in that bank counts.
pub(super) type Files = [Option<Registers>; Bank::ALL.len()];

const NO_FILES: Files = [None; Bank::ALL.len()];

const fn with(mut files: Files, mut added: &[(Bank, Registers)]) -> Files {
    while let [(bank, registers), rest @ ..] = added {
        files[*bank as usize] = Some(*registers);
        added = rest;
    }
    files
}

/// The special registers other than M0. No instruction in flight can write M0, and only a vector memory instruction
/// may read it again after issue.
const NAMED_BUT_M0: Files = with(
    NO_FILES,
    &[
        (Bank::Vcc, Registers::VCC),
        (Bank::Exec, Registers::EXEC),
        (Bank::Scc, Registers::SCC),
        (Bank::FlatScratch, Registers::FLAT_SCRATCH),
        (Bank::XnackMask, Registers::XNACK_MASK),
        (Bank::SrcScc, Registers::SCC),
        (Bank::Vccz, Registers::VCC),
        (Bank::Execz, Registers::EXEC),
    ],
);

const NAMED: Files = with(NAMED_BUT_M0, &[(Bank::M0, Registers::M0)]);

pub(super) const EVERY: Files = with(
    NAMED,
    &[
        (Bank::Vgpr, Registers::VGPRS),
        (Bank::Agpr, Registers::AGPRS),
        (Bank::Sgpr, Registers::SGPRS),
        (Bank::Ttmp, Registers::TTMPS),
    ],
);

/// LLVM's parser wants `implicit $vcc` and `implicit $exec` where wave32 means their low halves.
const WAVE32_MASKS: &[(Bank, Registers)] = &[(Bank::Vcc, Registers::VCC_LO), (Bank::Exec, Registers::EXEC_LO)];

/// Which of an instruction's operands the hardware reads or writes. MIR lists others too, as implicit operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Touches {
    All,
    /// Implicit numbered registers only record liveness, as in a spill.
    AllButLiveness,
    /// The same, and M0 is read at issue although the other sources are read later (RDNA4's manual, 5.7.1.5).
    AllButLivenessAndM0,
    /// Implicit operands are arguments and results, for which the other function waits.
    Explicit,
    Nothing,
}

/// By [`Touches`]: the files of explicit operands, and then those of implicit ones.
pub(super) type Filters = [[Files; 2]; 5];

const fn filters(masks: &[(Bank, Registers)]) -> Filters {
    [
        [EVERY, with(EVERY, masks)],
        [EVERY, with(NAMED, masks)],
        [EVERY, with(NAMED_BUT_M0, masks)],
        [EVERY, NO_FILES],
        [NO_FILES, NO_FILES],
    ]
}

pub(super) static WAVE64_FILTERS: Filters = filters(&[]);
pub(super) static WAVE32_FILTERS: Filters = filters(WAVE32_MASKS);

/// The wait pass's name for `register`. Nothing is ever in flight to one that has none, such as `null`.
#[inline]
pub fn registers(register: PhysReg) -> Option<Registers> {
    in_file(EVERY[register.bank as usize]?, register)
}

#[inline(always)]
pub(super) fn in_file(file: Registers, register: PhysReg) -> Option<Registers> {
    // A flag such as `src_vccz` is one register wide, and depends on the whole of its file.
    let is_flag = matches!(register.bank, Bank::Vccz | Bank::Execz);
    if is_flag { Some(file) } else { file.clipped(register.first, register.count.into()) }
}

/// The banks that an instruction can touch without listing them: those that the table has as hidden operands, and the
/// whole files that an index may reach. In an [`Unlisted`], each has a bit for a read and then one for a write.
pub(super) const UNLISTED: [Bank; 8] =
    [Bank::Vcc, Bank::Exec, Bank::Scc, Bank::M0, Bank::FlatScratch, Bank::Sgpr, Bank::Vgpr, Bank::Agpr];

/// The reads and writes of whole banks that are not among an instruction's operands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Unlisted(pub u16);

impl Unlisted {
    pub const NONE: Self = Self(0);

    /// These, and also the banks `reads` and `writes`.
    pub fn and(self, reads: Banks, writes: Banks) -> Self {
        let bits = |&bank: &Bank| u16::from(reads.contains(bank)) | u16::from(writes.contains(bank)) << 1;
        Self(self.0 | UNLISTED.iter().rev().fold(0, |all, bank| all << 2 | bits(bank)))
    }

    /// Whether it has a whole file of numbered registers.
    pub fn is_indexed(self) -> bool {
        const NUMBERED: Banks = Banks::of(&[Bank::Sgpr, Bank::Vgpr, Bank::Agpr]);
        self.0 & Self::NONE.and(NUMBERED, NUMBERED).0 != 0
    }
}
