//! The instructions of one target.

use gpu_targets::Target;
use gpu_targets::amd::InstructionSet;

use crate::description::Description;
use crate::flags::Flags;
use crate::mode::Mode;
use crate::opcode::Opcode;
use crate::table::{self, MNEMONICS, NONE, Suffix, without_suffix};

/// An instruction set at one wavefront size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Isa {
    mode: Mode,
}

impl Isa {
    /// The instructions of `target`, if it is one of AMD's.
    pub fn of(target: &Target) -> Option<Self> {
        Some(Self { mode: Mode::new(target.amd()?.instructions, target.wave_size == 64) })
    }

    /// The instruction set.
    #[inline]
    pub const fn set(self) -> InstructionSet {
        self.mode.set()
    }

    /// The lanes in a wavefront.
    #[inline]
    pub const fn wave_size(self) -> u32 {
        32 * self.mode.mask_registers() as u32
    }

    #[inline]
    pub(crate) const fn mode(self) -> Mode {
        self.mode
    }

    /// What `opcode` is here, unless this target lacks it.
    #[inline]
    pub fn describe(self, opcode: Opcode) -> Option<Description> {
        Description::of(opcode, self.mode())
    }

    /// What `opcode` is on the first target that has it. Its kind and its wait class are the same on all of them.
    pub fn describe_anywhere(opcode: Opcode) -> Option<Description> {
        Target::all().iter().find_map(|target| Self::of(target)?.describe(opcode))
    }

    /// The opcode that MIR spells `name`, unless this target lacks it. [`Opcode::find`] tells whether another has it.
    #[inline]
    pub fn find(self, name: &str) -> Option<Description> {
        self.describe(Opcode::find(name)?)
    }

    /// Every opcode of this target.
    pub fn descriptions(self) -> impl Iterator<Item = Description> + Clone {
        Opcode::all().filter_map(move |opcode| self.describe(opcode))
    }

    /// The VOPD instructions whose [halves](Description::halves) are `first` and `second`, the shorter encoding first.
    pub fn dual(self, first: Opcode, second: Opcode) -> impl Iterator<Item = Description> + Clone {
        let all = table::duals([first.0, second.0]).filter_map(move |opcode| self.describe(Opcode(opcode)));
        all.clone().filter(|dual| !dual.has(Flags::VOPD3)).chain(all.filter(|dual| dual.has(Flags::VOPD3)))
    }

    /// The opcodes that `mnemonic`, in lower case, can stand for, in the order in which the parser tries them. It may be
    /// another spelling that `llvm-mc` accepts. Without a suffix such as `_e32` it stands for every encoding.
    pub fn find_mnemonic(self, mnemonic: &str) -> impl Iterator<Item = Description> + Clone + use<> {
        Mnemonic::find(mnemonic).into_iter().flat_map(move |mnemonic| self.candidates(mnemonic, None))
    }

    /// The opcodes for `mnemonic`, in the parser's order. With `second`, they are the VOPD instructions whose second
    /// half has the mnemonic with that number.
    #[inline]
    pub(crate) fn candidates(
        self,
        mnemonic: Mnemonic,
        second: Option<u16>,
    ) -> impl Iterator<Item = Description> + Clone {
        let rows = table::rows_of_mnemonic(mnemonic.stem).filter(move |row| {
            row.is_for(self.mode.index()) && second.is_none_or(|second| second == row.second && second != NONE)
        });
        rows.map(move |row| Description::at(row.row, self.mode)).filter(move |&it| mnemonic.admits(it))
    }

    /// The number of the mnemonic that is printed for the one with `number`, which may be another spelling of it.
    #[inline]
    pub(crate) fn printed_spelling(self, number: u16) -> u16 {
        table::rows_of_mnemonic(number).find(|row| row.is_for(self.mode.index())).map_or(number, |row| row.stem)
    }
}

/// A mnemonic that some target has.
#[derive(Clone, Copy)]
pub(crate) struct Mnemonic {
    /// The number of its name without the suffix.
    stem: u16,
    suffix: Suffix,
}

impl Mnemonic {
    #[inline]
    pub fn find(name: &str) -> Option<Self> {
        let (stem, suffix) = without_suffix(name);
        Some(Self { stem: MNEMONICS.find(stem.as_bytes())?, suffix })
    }

    /// Whether `description` has the encoding that the suffix asks for.
    #[inline]
    fn admits(self, description: Description) -> bool {
        const LONG: Flags = Flags::VOP3.union(Flags::VOP3P);
        match self.suffix {
            Suffix::None => true,
            Suffix::E32 => !description.has(LONG | Flags::DPP | Flags::SDWA),
            Suffix::E64 => description.has(LONG),
            Suffix::E64Dpp => description.has(LONG) && description.has(Flags::DPP),
            Suffix::Dpp => description.has(Flags::DPP),
            Suffix::Sdwa => description.has(Flags::SDWA),
        }
    }
}
