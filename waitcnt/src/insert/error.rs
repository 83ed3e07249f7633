//! Why the inserter refuses a function.

use gpu_flow::{FlowError, Inst};
use gpu_targets::waits::Operation;

use crate::Contradiction;

/// Why no waits could be computed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WaitError {
    /// The target orders its instructions some other way.
    #[error("{0} has no wait counters: each instruction carries scoreboard tokens, which its assembler assigns")]
    NoCounters(&'static str),
    /// The target's description breaks a rule.
    #[error("the target's wait model cannot be used: {0}")]
    Model(&'static str),
    /// The function breaks a promise of [`ControlFlow`](gpu_flow::ControlFlow).
    #[error(transparent)]
    Flow(#[from] FlowError),
    /// The instruction is [`Operation::Unknown`].
    #[error("{0} is not a known instruction, so the waits that it needs are not known either")]
    Unknown(Inst),
    /// The instruction is [`Operation::Indexed`].
    #[error("{0} indexes registers, so the ones that it touches are not known")]
    Indexed(Inst),
    /// The instruction is an indirect jump in a block with no successor.
    #[error("{0} jumps to an unknown place; list the blocks that it can reach as successors")]
    IndirectJump(Inst),
    /// The target has no such instruction.
    #[error("{inst} ({operation:?}) does not exist on {target}; check the target")]
    Unsupported {
        /// The instruction.
        inst: Inst,
        /// What it claims to do.
        operation: Operation,
        /// The target's name.
        target: &'static str,
    },
    /// The answers about the instruction cannot all be true.
    #[error("{0} {1}")]
    Contradiction(Inst, Contradiction),
    /// Ordinary instructions follow a branch in its block.
    #[error("{0} is a branch in the middle of a block; end the block after it")]
    BranchInsideBlock(Inst),
    /// The function asks for expert scheduling mode on a target without one.
    #[error("{0} has no expert scheduling mode")]
    NoExpertMode(&'static str),
    /// The kernel is to open with a prefetch, whose address would overwrite registers on every trip.
    #[error("the kernel must open with a prefetch, so no branch may lead to its first block; add a block in front")]
    EntryInLoop,
}

impl WaitError {
    /// The message, with `name` in place of the instruction's number.
    pub fn of(&self, name: &str) -> String {
        let message = self.to_string();
        self.inst().map_or_else(|| message.clone(), |inst| message.replacen(&inst.to_string(), name, 1))
    }

    /// The instruction at fault, if there is one.
    pub fn inst(&self) -> Option<Inst> {
        match *self {
            Self::Unknown(inst)
            | Self::Indexed(inst)
            | Self::Contradiction(inst, _)
            | Self::IndirectJump(inst)
            | Self::BranchInsideBlock(inst)
            | Self::Unsupported { inst, .. } => Some(inst),
            Self::NoCounters(_) | Self::Model(_) | Self::Flow(_) | Self::NoExpertMode(_) | Self::EntryInLoop => None,
        }
    }
}
