//! An instruction set at one wavefront size, and the few rules of encoding that are not in the table.

use gpu_targets::amd::InstructionSet;

use crate::table::mode_index;

/// An instruction set at one wavefront size, as its [`mode_index`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Mode(u8);

/// The generations of AMD's encodings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Generation {
    Gfx9,
    Gfx10,
    Gfx11,
    Gfx12,
    Gfx1250,
}

impl Mode {
    pub const fn new(set: InstructionSet, is_wave64: bool) -> Self {
        Self(mode_index(set, is_wave64))
    }

    #[inline]
    pub const fn index(self) -> u8 {
        self.0
    }

    #[inline]
    pub const fn set(self) -> InstructionSet {
        InstructionSet::ALL[self.0 as usize / 2]
    }

    #[inline]
    pub const fn is_wave64(self) -> bool {
        self.0 & 1 != 0
    }

    /// How many registers a lane mask takes.
    #[inline]
    pub const fn mask_registers(self) -> u8 {
        1 + self.is_wave64() as u8
    }

    #[inline]
    pub const fn generation(self) -> Generation {
        use InstructionSet::*;
        match self.set() {
            Gfx90a | Gfx942 | Gfx950 | Gfx9_4Generic => Generation::Gfx9,
            Gfx1030 => Generation::Gfx10,
            Gfx1100 | Gfx1150 => Generation::Gfx11,
            Gfx1200 => Generation::Gfx12,
            Gfx1250 => Generation::Gfx1250,
        }
    }
}
