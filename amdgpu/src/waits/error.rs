//! Why a function's instructions cannot be read for waits.

use gpu_flow::Inst;
use gpu_waitcnt::WaitError;

/// Why a function cannot be shown to the wait pass.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FactsError {
    /// The target has no wait counters, or none of AMD's instruction sets.
    #[error(transparent)]
    Target(WaitError),
    /// The instruction has a virtual register.
    #[error("this instruction has a virtual register; waits are inserted after register allocation")]
    NotAllocated(Inst),
    /// The instruction names a register that no target has.
    #[error("this instruction names a register that does not exist")]
    NoSuchRegister(Inst),
    /// A wait or a mark has operands that make no sense.
    #[error("expected {1}")]
    Operand(Inst, &'static str),
}

impl FactsError {
    /// The instruction at fault, if there is one.
    pub fn inst(&self) -> Option<Inst> {
        match *self {
            Self::Target(_) => None,
            Self::NotAllocated(inst) | Self::NoSuchRegister(inst) | Self::Operand(inst, _) => Some(inst),
        }
    }
}
