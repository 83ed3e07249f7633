//! Why a function cannot be marked or checked.

use gpu_flow::{FlowError, Inst};
use gpu_targets::Target;
use gpu_targets::waits::{Dependencies, Scoreboard};

/// A function or a target that the pass or the checker cannot take.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The target waits on counters.
    #[error("{0} has no scoreboard; its pass is `waitcnt`")]
    NoScoreboard(&'static str),
    /// The target's scoreboard is outside what the marks can express.
    #[error("the scoreboard of {0} must have 1 to 32 tokens, and a largest distance of at least 1")]
    BadScoreboard(&'static str),
    /// The blocks break a promise of [`ControlFlow`](gpu_flow::ControlFlow).
    #[error(transparent)]
    Flow(#[from] FlowError),
    /// [`Entry`](crate::Entry) names what does not exist.
    #[error("what is in flight at the entry must be general registers, under tokens that the target has")]
    BadEntry,
    /// An operand lies outside its register file.
    #[error("an operand reaches a register that the thread does not have")]
    NoSuchRegister(Inst),
    /// A workaround needs registers that the function does not use.
    #[error("this 8x8 `dpas` needs a dummy product before it, and no eight consecutive registers are unused")]
    NoSpareRegisters(Inst),
    /// `a0` must be cleared once, at the start.
    #[error("this instruction needs `a0` cleared at the entry, but a branch leads back there; add an entry block")]
    EntryInLoop(Inst),
    /// Only a message can end the thread or be a fence.
    #[error("the instruction is said to end the thread or to be a fence, but it is no message")]
    NoMessage(Inst),
}

impl Error {
    /// The instruction that is at fault, if one is.
    pub fn inst(&self) -> Option<Inst> {
        match *self {
            Self::NoSuchRegister(inst)
            | Self::NoSpareRegisters(inst)
            | Self::EntryInLoop(inst)
            | Self::NoMessage(inst) => Some(inst),
            Self::NoScoreboard(_) | Self::BadScoreboard(_) | Self::Flow(_) | Self::BadEntry => None,
        }
    }
}

pub(crate) fn scoreboard_of(target: &Target) -> Result<&'static Scoreboard, Error> {
    match target.dependencies {
        Dependencies::Scoreboard(scoreboard)
            if (1..=32).contains(&scoreboard.tokens) && scoreboard.max_distance > 0 =>
        {
            Ok(scoreboard)
        }
        Dependencies::Scoreboard(_) => Err(Error::BadScoreboard(target.name)),
        Dependencies::Counters(_) => Err(Error::NoScoreboard(target.name)),
    }
}
