//! What the checker reports.

use std::fmt;

use gpu_flow::Inst;

use crate::{File, Marks};

/// An instruction that may misbehave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Finding {
    /// The instruction.
    pub inst: Inst,
    /// What is wrong with it.
    pub fault: Fault,
    /// The earlier instruction that makes it so.
    pub cause: Option<Inst>,
    /// A mark that cures it, on a `sync.nop` in front of the instruction.
    pub cure: Option<Marks>,
    /// Why the code may be right after all. A finding with a doubt is a warning, and one without is an error.
    pub doubt: Option<Doubt>,
}

/// The kinds of [`Finding`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// A register is used too early.
    #[error("{0} {1}")]
    Hazard(Register, Dependence),
    /// An indirect operand might be used too early.
    #[error("the address of an indirect operand cannot be bounded, and an earlier instruction is unfinished")]
    UnboundedAddress,
    /// A barrier is signalled, or the thread ends, before a fence has been passed.
    #[error("this message does not wait for the result of a fence, so earlier writes may not be visible yet")]
    UncommittedFence,
    /// A fence of local memory may overtake a load from there.
    #[error("this fence does not wait for a load from local memory")]
    FenceBeforeLoad,
    /// `A@1` is missing where the scoreboard tracks nothing. The text says where.
    #[error("{0} needs `A@1`")]
    MissingDrain(&'static str),
    /// A workaround for a fault of the hardware is missing. The text says which.
    #[error("{0}")]
    Erratum(&'static str),
    /// The marks cannot be encoded, or do not suit the instruction. The text says why.
    #[error("{0}")]
    BadMark(&'static str),
}

/// How an instruction depends on an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Dependence {
    /// It reads what the other writes.
    #[error("is read before an earlier write has finished")]
    ReadAfterWrite,
    /// Both write.
    #[error("is written before an earlier write has finished")]
    WriteAfterWrite,
    /// It writes what the other reads.
    #[error("is written before an earlier instruction has read it")]
    WriteAfterRead,
}

/// A register in a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register {
    /// Its file.
    pub file: File,
    /// Its number.
    pub number: u16,
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = match self.file {
            File::General => "r",
            File::Flag => "f",
            File::Address => "a",
            File::Accumulator => "acc",
        };
        write!(f, "{prefix}{}", self.number)
    }
}

/// What Intel's own tools take for granted, though nothing promises it. The pass relies on none of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Doubt {
    /// The path between the two instructions has a taken jump.
    #[error("IGC takes it that a jump outlasts the pipes; Mesa does not")]
    TakenJump,
    /// The path between them has a `join` that jumps although lanes have come to it.
    #[error("it takes a `join` that jumps although lanes have come to it, which IGC rules out")]
    JoinWithLanes,
    /// The earlier instruction is just as far back as the pipe is long.
    #[error("IGA and Mesa take an instruction this far back to have finished; IGC does not")]
    EndOfPipe,
    /// Both instructions go to one unit under one mask.
    #[error("IGC takes it that one unit reads the sources of like instructions in order; Mesa does not")]
    SameUnit,
    /// They meet only in bytes of a register that a `math` does not name.
    #[error("IGA takes `math` to write whole registers; IGC does not")]
    WholeRegister,
    /// An accumulator is read in another pipe than that which writes it.
    #[error("IGC leaves such reads of an accumulator unmarked; Mesa does not")]
    AccumulatorRead,
    /// A write of `a0` lacks `A@1`, though no reader of `a0` need be unfinished.
    #[error("IGC 1.0.17537 drains the pipes at every write of a0; IGC 1.0.12504 does not")]
    AddressWrite,
    /// One of them has an indirect operand.
    #[error("only the author knows how far the indirect operand reaches")]
    Indirect,
}
