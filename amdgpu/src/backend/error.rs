//! Why a function cannot be compiled.

use gpu_flow::Inst;
use gpu_isa::{EncodeError, Opcode};

use crate::allocation::Unsupported;
use crate::kernel::BuildError;
use crate::waits::FactsError;

/// Why a function cannot be compiled. An [`Inst`] is numbered as the failing step found the code.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The builder found a fault when it finished.
    #[error(transparent)]
    Build(#[from] BuildError),
    /// The allocator does not take an instruction.
    #[error(transparent)]
    Unsupported(#[from] Unsupported),
    /// There is no allocation within the budget.
    #[error("register allocation: {0}")]
    Allocation(#[from] gpu_regalloc::Error),
    /// An instruction cannot be lowered.
    #[error("{inst}: {opcode} cannot be lowered: {reason}")]
    Lowering {
        /// The instruction.
        inst: Inst,
        /// Its opcode.
        opcode: Opcode,
        /// Why.
        reason: &'static str,
    },
    /// The wait pass does not take an instruction.
    #[error("wait insertion: {0}")]
    WaitOperands(#[from] FactsError),
    /// The wait pass failed.
    #[error("wait insertion: {0}")]
    Waits(#[from] gpu_waitcnt::WaitError),
    /// The passes for wait states and banks do not take an instruction.
    #[error("wait states: {0}")]
    WaitStates(#[from] gpu_wait_states::Error),
    /// An instruction cannot be encoded.
    #[error("{0}: {1}")]
    Encoding(Inst, EncodeError),
    /// The function needs more of something than its target or its launch allows.
    #[error("the function needs {needed} {resource}, but can have only {available}")]
    Exceeds {
        /// What it is, such as "VGPRs".
        resource: &'static str,
        /// How much it needs, with the functions that it calls.
        needed: u32,
        /// How much there is.
        available: u32,
    },
    /// A checker objects to the back end's own work. This is a fault of the back end.
    #[error("the check of {step} failed, which is a fault of the back end: {cause}")]
    Rejected {
        /// What was checked.
        step: &'static str,
        /// What the checker says.
        cause: Box<dyn std::error::Error + Send + Sync>,
    },
}

impl Error {
    pub(crate) fn rejected(step: &'static str, cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Rejected { step, cause: cause.into() }
    }
}

impl From<std::convert::Infallible> for Error {
    fn from(never: std::convert::Infallible) -> Self {
        match never {}
    }
}
