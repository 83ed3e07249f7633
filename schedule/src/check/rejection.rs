//! Why the checker rejects a schedule.

use gpu_flow::{Block, Inst};

use crate::function::{Error, Value};

/// A schedule that the checker cannot prove right.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Rejection {
    /// The function breaks a promise of its trait.
    #[error(transparent)]
    Function(#[from] Error),
    /// The schedule lists a block twice, out of order, or one that does not exist.
    #[error("the schedule's blocks are not the function's, in rising order")]
    Blocks,
    /// Something is wrong with one instruction.
    #[error("{inst}: {fault}")]
    At {
        /// The instruction, by its number in the input.
        inst: Inst,
        /// What is wrong.
        fault: Fault,
    },
}

/// What is wrong with an instruction of a schedule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// It is listed twice, or in a block that is not its own, or with a placement that does not fit its role.
    #[error("it is listed twice, in another block than its own, or with a placement that its role does not allow")]
    Misplaced,
    /// It is left out, although it does more than compute a value.
    #[error("it is left out")]
    Lost,
    /// It is on the other side of a boundary, or between two boundaries that were neighbours.
    #[error("it has crossed a boundary, or stands between two that were neighbours")]
    CrossesBoundary,
    /// It has changed places with an access to memory that it may alias.
    #[error("it has changed places with an access to memory that it may alias")]
    MemoryOrder,
    /// It reads something else from this value.
    #[error("it reads something else from {0}")]
    Reads(Value),
    /// It is no longer the last in its block to write some register of this value.
    #[error("it is no longer the last in its block to write {0}")]
    LastWrite(Value),
    /// It is removed, but its result is read in this block.
    #[error("it is removed, but its result is still read in {0}")]
    StillRead(Block),
    /// It is repeated, but is not repeatable or does not write exactly one new value.
    #[error("it is repeated, but is not repeatable or does not write exactly one new vector value")]
    BadCopy,
    /// It reads a copy of this value that may hold something else than the value does.
    #[error("it reads a copy of {0} that may hold something else")]
    ReadsCopy(Value),
}

impl Fault {
    pub(super) fn at(self, inst: Inst) -> Rejection {
        Rejection::At { inst, fault: self }
    }
}
