//! The instructions of one target.

use gpu_targets::Target;
use gpu_targets::amd::InstructionSet;

use crate::description::Description;
use crate::opcode::Opcode;
use crate::table::{self, MNEMONICS, mode_index};

/// An instruction set at one wavefront size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Isa {
    set: InstructionSet,
    is_wave64: bool,
}

impl Isa {
    /// The instructions of `target`, if it is one of AMD's.
    pub fn of(target: &Target) -> Option<Self> {
        Some(Self { set: target.amd()?.instructions, is_wave64: target.wave_size == 64 })
    }

    /// The instruction set.
    #[inline]
    pub const fn set(self) -> InstructionSet {
        self.set
    }

    /// The lanes in a wavefront.
    #[inline]
    pub const fn wave_size(self) -> u32 {
        if self.is_wave64 { 64 } else { 32 }
    }

    #[inline]
    pub(crate) const fn mode(self) -> u8 {
        mode_index(self.set, self.is_wave64)
    }

    /// What `opcode` is here, unless this target lacks it.
    #[inline]
    pub fn describe(self, opcode: Opcode) -> Option<Description> {
        Description::of(opcode, self.mode())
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

    /// The opcodes that `mnemonic`, in lower case, can stand for. Without a suffix such as `_e32` it stands for every
    /// encoding. The operands decide among them.
    pub fn find_mnemonic(self, mnemonic: &str) -> impl Iterator<Item = Description> + Clone + use<> {
        let rows = MNEMONICS.find(mnemonic.as_bytes()).into_iter().flat_map(table::rows_of_mnemonic);
        rows.filter_map(move |row| Description::new(row, self.mode()))
    }
}
