//! What the checker reports.

use std::fmt;

use gpu_flow::{FlowError, Inst};
use gpu_targets::waits::{Class, Counter, Operation, Wait};

use crate::{Contradiction, Registers};

/// The most marks that a wait may keep, and the most copies or scalar loads that may be in flight at once.
pub(super) const MOST_FOLLOWED: u32 = 1024;

/// Why a function could not be checked at all.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CheckError {
    /// The target does not wait on counters.
    #[error("{0} has no wait counters to check")]
    NoCounters(&'static str),
    /// The function breaks a promise of [`ControlFlow`](gpu_flow::ControlFlow).
    #[error(transparent)]
    Flow(#[from] FlowError),
    /// The inserter adds and removes no block, so these cannot be its input and output.
    #[error("the output does not have the blocks and edges of the input")]
    OtherBlocks,
}

/// Something wrong, or something that could not be judged. A function with no finding is clean.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// Where. For a fault at the end of a block, this is the block's last instruction.
    pub inst: Inst,
    /// What.
    pub fault: Fault,
}

/// The kinds of [`Finding`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The instruction needs a wait that it lacks. There is one conflict for each counter to wait on.
    Hazard(Vec<Conflict>),
    /// The branch reads vccz, which this write to half of VCC left stale.
    StaleVccz(Inst),
    /// The program ends, and no `s_dcache_wb` has published this scalar store.
    UnpublishedStore(Inst),
    /// The wait is still soft. LLVM drops such a wait in silence, so it earns no credit.
    LeftSoft,
    /// A hard wait of the input, which belongs here, is gone or weaker.
    HardWaitLost(Wait),
    /// A soft wait of the input, which belongs here, is neither enforced nor needless on every path.
    FenceLost(Wait),
    /// An instruction other than a wait was added, removed or changed.
    CodeChanged,
    /// Nothing is known of what this instruction does on this target, or of where it leads.
    NotAnalysed(Operation),
    /// The answers about this instruction cannot all be true.
    Contradiction(Contradiction),
    /// More marks are kept, or more copies and scalar loads are in flight, than the checker follows.
    TooManyInFlight,
}

/// An instruction in flight that another must wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Conflict {
    /// The instruction in flight, or the call that may have left one. None if the caller did.
    pub in_flight: Option<Inst>,
    /// Its order class.
    pub class: Class,
    /// What can go wrong.
    pub danger: Danger,
    /// The counter to wait on.
    pub counter: Counter,
    /// The largest value of that counter that proves it complete.
    pub count: u8,
    /// A pending class that takes all meaning from waits for more than 0, if there is one.
    pub disturbed_by: Option<Class>,
}

/// What can go wrong while an instruction is in flight.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Danger {
    /// Its result is read before it arrives.
    ResultRead(Registers),
    /// Its result arrives after a later write, and destroys it.
    ResultOverwritten(Registers),
    /// Its source is overwritten before it has been read for the last time.
    SourceOverwritten(Registers),
    /// The LDS that it copies into is accessed.
    LdsAccessed,
    /// The memory that it loads from is overwritten.
    MemoryOverwritten,
    /// A wait for marks covers it.
    Marked,
    /// The hardware demands that it be complete here.
    NotIdle,
    /// The scratch memory that it may write is freed with the VGPRs.
    ScratchReleased,
    /// The function returns, and its caller expects nothing in flight.
    Return,
    /// The function was called, and any register may still be the target of its caller's loads.
    Entry,
}

impl Fault {
    /// The weakest wait that cures the fault, if a wait does.
    pub fn cure(&self) -> Option<Wait> {
        match self {
            Self::Hazard(conflicts) => Some(conflicts.iter().map(|each| (each.counter, each.count)).collect()),
            Self::HardWaitLost(wait) | Self::FenceLost(wait) => Some(*wait),
            _ => None,
        }
    }

    /// Whether the code is shown to be wrong, and not merely beyond the checker.
    pub fn is_proven(&self) -> bool {
        !matches!(self, Self::NotAnalysed(_) | Self::Contradiction(_) | Self::TooManyInFlight)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hazard(conflicts) => conflicts.iter().enumerate().try_for_each(|(index, conflict)| {
                write!(f, "{}{}", if index == 0 { "" } else { ", and " }, conflict.danger)
            }),
            Self::StaleVccz(_) => f.write_str("vccz is stale after a write to half of vcc"),
            Self::UnpublishedStore(_) => f.write_str("the program ends with a scalar store still in the cache"),
            Self::LeftSoft => f.write_str("a soft wait is left, which llc would drop in silence"),
            Self::HardWaitLost(wait) => write!(f, "the input's wait for {wait} is gone or weaker"),
            Self::FenceLost(wait) => write!(f, "the fence's wait for {wait} is neither enforced nor needless"),
            Self::CodeChanged => f.write_str("an instruction other than a wait differs from the input"),
            Self::NotAnalysed(Operation::Indexed) => f.write_str("an index is added to register numbers"),
            Self::NotAnalysed(Operation::IndirectJump) => f.write_str("the target of this jump is not known"),
            Self::NotAnalysed(_) => f.write_str("this is not a known instruction of the target"),
            Self::Contradiction(contradiction) => write!(f, "this {contradiction}"),
            Self::TooManyInFlight => {
                write!(f, "more than {} marks, copies or scalar loads are outstanding", MOST_FOLLOWED)
            }
        }
    }
}

impl fmt::Display for Danger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ResultRead(register) => write!(f, "{register} is read while a write to it is in flight"),
            Self::ResultOverwritten(register) => write!(f, "{register} is written while a write to it is in flight"),
            Self::SourceOverwritten(register) => write!(f, "{register} is written while it may still be read"),
            Self::LdsAccessed => f.write_str("LDS is accessed while a copy into it is in flight"),
            Self::MemoryOverwritten => f.write_str("memory is written while a scalar load of it is in flight"),
            Self::Marked => f.write_str("a marked asynchronous operation is still in flight after its wait"),
            Self::NotIdle => f.write_str("an instruction that must be complete here is in flight"),
            Self::ScratchReleased => {
                f.write_str("VGPRs and scratch are released while a scratch store may be in flight")
            }
            Self::Return => f.write_str("the function returns with an instruction in flight"),
            Self::Entry => f.write_str("a register is used before waiting for what the caller left in flight"),
        }
    }
}
