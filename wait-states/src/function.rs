//! The trait through which the passes read a function, and what can be wrong with its answers.

use gpu_flow::{ControlFlow, FlowError, Inst};
use gpu_isa::{Opcode, Operand};

/// A function of AMD instructions with physical registers, in its final order.
pub trait Instructions: ControlFlow {
    /// The opcode of `inst`, or nothing if the table has no such instruction.
    fn opcode(&self, inst: Inst) -> Option<Opcode>;

    /// The operands of `inst` in the [table's order](gpu_isa::Description::operands). A VGPR has its real number,
    /// whatever bank is selected. Hidden operands come from the table, and need not be listed.
    fn operands(&self, inst: Inst) -> &[Operand];

    /// Whether `inst` belongs to one bundle with the instruction before it. Hints stay out of bundles, but padding
    /// goes wherever it is needed.
    fn is_glued(&self, _inst: Inst) -> bool {
        false
    }

    /// Whether the hardware starts the function. Any other function inherits its caller's marks on SGPRs.
    fn is_kernel(&self) -> bool;

    /// How many VGPRs the wavefront is given, if that is settled already. Otherwise it may have no more than the
    /// function names.
    fn allocated_vgprs(&self) -> Option<u16> {
        None
    }
}

/// Why a function cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The target is not one of AMD's.
    #[error("{0} has no wait states: it is not one of AMD's targets")]
    Target(&'static str),
    /// The blocks break a promise of [`ControlFlow`].
    #[error(transparent)]
    Flow(#[from] FlowError),
    /// This crate reads no text. The `Finisher` of `gpu-amdgpu` shows it the instructions of such a statement.
    #[error("{0}: {reason}", reason = Self::INLINE_ASSEMBLY)]
    InlineAssembly(Inst),
    /// An instruction cannot be analysed.
    #[error("{inst}: {reason}")]
    Instruction {
        /// The instruction.
        inst: Inst,
        /// What is wrong with it, and what to do.
        reason: &'static str,
    },
}

impl Error {
    pub(crate) const UNKNOWN_OPCODE: &'static str = "the target has no such opcode";

    pub(crate) const INLINE_ASSEMBLY: &'static str = "it is inline assembly; give its instructions in its place";

    #[cold]
    pub(crate) fn at(inst: Inst, reason: &'static str) -> Self {
        if reason == Self::INLINE_ASSEMBLY { Self::InlineAssembly(inst) } else { Self::Instruction { inst, reason } }
    }

    /// The instruction that it is about, if it is about one.
    pub fn inst(&self) -> Option<Inst> {
        match *self {
            Self::InlineAssembly(inst) | Self::Instruction { inst, .. } => Some(inst),
            _ => None,
        }
    }
}
