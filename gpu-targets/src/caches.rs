//! How each of AMD's generations keeps its caches coherent.

use crate::subtarget::{InstructionSet, Subtarget};

/// A hierarchy of caches, with the instructions and the policy bits that control it. Each has a section of its own
/// under "Memory Model" in LLVM's AMDGPU guide.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caches {
    /// gfx90a: a first level that writes through, and a second that is written back only for the system.
    Cdna2,
    /// gfx942 and gfx950: a GPU has several second levels, and each access names its scope.
    Cdna3,
    /// gfx1030: two levels that write through, which a load passes by with `glc` and `dlc`.
    Rdna2,
    /// gfx11: the same, but `glc` alone passes both.
    Rdna3,
    /// gfx1200: each access names its scope.
    Rdna4,
    /// gfx1250: the same, but a GPU has several second levels.
    Cdna5,
}

impl Subtarget {
    /// Its caches.
    pub const fn caches(&self) -> Caches {
        use InstructionSet::*;
        match self.instructions {
            Gfx90a => Caches::Cdna2,
            Gfx942 | Gfx950 | Gfx9_4Generic => Caches::Cdna3,
            Gfx1030 => Caches::Rdna2,
            Gfx1100 | Gfx1150 => Caches::Rdna3,
            Gfx1200 => Caches::Rdna4,
            Gfx1250 => Caches::Cdna5,
        }
    }
}
