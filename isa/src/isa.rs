//! The instructions of one target.

use gpu_targets::Target;
use gpu_targets::amd::InstructionSet;

use crate::description::Description;
use crate::flags::Flags;
use crate::mode::Mode;
use crate::opcode::Opcode;
use crate::table::{self, MNEMONICS, without_suffix};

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
        let (stem, suffix) = without_suffix(mnemonic);
        let long = Flags::VOP3 | Flags::VOP3P;
        // An opcode needs one flag of each of the first two sets that is not empty, and none of the third.
        let (needs, excluded) = match suffix {
            "_e32" => ([Flags::empty(); 2], long | Flags::DPP | Flags::SDWA),
            "_e64" => ([long, Flags::empty()], Flags::empty()),
            "_e64_dpp" => ([long, Flags::DPP], Flags::empty()),
            "_dpp" => ([Flags::DPP; 2], Flags::empty()),
            "_sdwa" => ([Flags::SDWA; 2], Flags::empty()),
            _ => ([Flags::empty(); 2], Flags::empty()),
        };
        let rows = MNEMONICS.find(stem.as_bytes()).into_iter().flat_map(table::rows_of_mnemonic);
        rows.filter_map(move |row| Description::new(row, self.mode)).filter(move |description| {
            !description.has(excluded) && needs.iter().all(|&flags| flags.is_empty() || description.has(flags))
        })
    }
}
