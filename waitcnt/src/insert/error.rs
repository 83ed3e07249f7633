//! Why the inserter refuses a function.

use gpu_flow::{FlowError, Inst};
use gpu_targets::waits::Operation;

use crate::Contradiction;

/// Why no waits could be computed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WaitError {
    /// The target orders its instructions some other way.
    NoCounters(&'static str),
    /// The target's description breaks a rule.
    Model(&'static str),
    /// The function breaks a promise of [`ControlFlow`](gpu_flow::ControlFlow).
    Flow(FlowError),
    /// The instruction is [`Operation::Unknown`].
    Unknown(Inst),
    /// The instruction is [`Operation::Indexed`].
    Indexed(Inst),
    /// The instruction is an indirect jump in a block with no successor.
    IndirectJump(Inst),
    /// The target has no such instruction.
    Unsupported {
        /// The instruction.
        inst: Inst,
        /// What it claims to do.
        operation: Operation,
        /// The target's name.
        target: &'static str,
    },
    /// The answers about the instruction cannot all be true.
    Contradiction(Inst, Contradiction),
    /// Ordinary instructions follow a branch in its block.
    BranchInsideBlock(Inst),
    /// The function asks for expert scheduling mode on a target without one.
    NoExpertMode(&'static str),
    /// The kernel is to open with a prefetch, whose address would overwrite registers on every trip.
    EntryInLoop,
}

impl std::error::Error for WaitError {}

impl From<FlowError> for WaitError {
    fn from(error: FlowError) -> Self {
        Self::Flow(error)
    }
}

impl std::fmt::Display for WaitError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.of(&self.inst().map(|inst| inst.to_string()).unwrap_or_default()))
    }
}

impl WaitError {
    /// The message, with `name` in place of the instruction's number.
    pub fn of(&self, name: &str) -> String {
        match self {
            Self::NoCounters(target) => format!(
                "{target} has no wait counters: each instruction carries scoreboard tokens, which its assembler assigns"
            ),
            Self::Model(rule) => format!("the target's wait model cannot be used: {rule}"),
            Self::Flow(error) => error.to_string(),
            Self::Unknown(_) => {
                format!("{name} is not a known instruction, so the waits that it needs are not known either")
            }
            Self::Indexed(_) => format!("{name} indexes registers, so the ones that it touches are not known"),
            Self::IndirectJump(_) => {
                format!("{name} jumps to an unknown place; list the blocks that it can reach as successors")
            }
            Self::Unsupported { operation, target, .. } => {
                format!("{name} ({operation:?}) does not exist on {target}; check the target")
            }
            Self::Contradiction(_, contradiction) => format!("{name} {contradiction}"),
            Self::BranchInsideBlock(_) => {
                format!("{name} is a branch in the middle of a block; end the block after it")
            }
            Self::NoExpertMode(target) => format!("{target} has no expert scheduling mode"),
            Self::EntryInLoop => {
                "the kernel must open with a prefetch, so no branch may lead to its first block; add a block in front"
                    .to_owned()
            }
        }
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
