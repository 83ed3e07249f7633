//! Why a function cannot be compiled.

use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_isa::{EncodeError, Opcode};

use crate::allocation::Unsupported;
use crate::function::{Function, Origin};
use crate::kernel::BuildError;
use crate::object::DescriptorError;
use crate::waits::FactsError;

/// Why a function cannot be compiled. An [`Inst`] is numbered as the failing step found the code, so
/// [`origin`](Self::origin) is the way back to the source.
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
    #[error("{opcode} cannot be lowered: {reason}")]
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
    #[error("{1}")]
    Encoding(Inst, EncodeError),
    /// The kernel's inputs or modes make no descriptor.
    #[error("the descriptor: {0}")]
    Descriptor(#[from] DescriptorError),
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
    /// Any of the others, about an instruction that has an origin.
    #[error("{cause}")]
    At {
        /// Where the instruction came from.
        origin: Origin,
        /// What is wrong with it.
        cause: Box<Error>,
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
    /// Where the instruction at fault came from, if there is one and its function has origins.
    pub fn origin(&self) -> Option<Origin> {
        if let Self::At { origin, .. } = self { Some(*origin) } else { None }
    }

    /// The instruction at fault, if there is one.
    pub fn inst(&self) -> Option<Inst> {
        match self {
            Self::Unsupported(unsupported) => unsupported.inst,
            Self::Allocation(error) => error.inst(),
            Self::WaitOperands(error) => error.inst(),
            Self::Waits(error) => error.inst(),
            Self::WaitStates(gpu_wait_states::Error::Instruction { inst, .. })
            | Self::Lowering { inst, .. }
            | Self::Encoding(inst, _) => Some(*inst),
            Self::At { cause, .. } => cause.inst(),
            _ => None,
        }
    }

    /// The same error with its origin. `function` is as the failing step left it.
    pub(super) fn located_in(self, function: &Function) -> Self {
        let insts = (0..function.num_insts()).map(Inst::new);
        let has_origins = insts.clone().any(|inst| function.origin(inst) != Origin::default());
        match self.inst().filter(|inst| has_origins && inst.index() < insts.len()) {
            Some(inst) => Self::At { origin: function.origin(inst), cause: Box::new(self) },
            None => self,
        }
    }

    pub(crate) fn rejected(step: &'static str, cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Rejected { step, cause: cause.into() }
    }
}

impl From<std::convert::Infallible> for Error {
    fn from(never: std::convert::Infallible) -> Self {
        match never {}
    }
}
