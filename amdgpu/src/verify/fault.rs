//! How machine code can differ from its source.

use std::fmt;

use gpu_isa::PhysReg;

/// A difference between machine code and its source, and where it shows.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("at byte {offset:#x}, {fault}")]
pub struct Mismatch {
    /// The offset of the instruction, or of the end of the block, at which it shows. Its cause may lie earlier in the
    /// same block.
    pub offset: u32,
    /// What differs.
    pub fault: Fault,
}

/// What differs between machine code and its source.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// The bytes are no instruction.
    #[error("the bytes are no instruction")]
    Undecodable,
    /// The blocks do not lie in order, each at the start of an instruction.
    #[error("the blocks do not lie in order, each at the start of an instruction")]
    Layout,
    /// An access, a branch or another effect is missing, extra, or has other inputs.
    #[error("an effect is missing, extra, or has other inputs than in the source")]
    Effect,
    /// A register or a spill slot has another value than in the source.
    #[error("{0} has another value than in the source")]
    Value(Location),
    /// The branch around an instruction has been left out, though it has an effect when no lane is on.
    #[error("an instruction that has an effect without lanes is no longer skipped")]
    RunsWithoutLanes,
    /// A branch and the code before its target select different blocks of 256 VGPRs.
    #[error("a branch arrives with other blocks of VGPRs selected than its target expects")]
    VgprBlocks,
    /// A called function does not give a register back as it must.
    #[error("{0} is not given back as the calling convention says")]
    NotRestored(Location),
    /// The code uses more than it declares.
    #[error("{0} lies beyond what the function declares")]
    Undeclared(Location),
    /// The hazard checker objects, in these words, or a wait that was inserted is not among the bytes.
    #[error("a wait is missing: {0}")]
    Wait(String),
    /// The checker of wait states objects, in these words.
    #[error("wait states are missing: {0}")]
    WaitStates(String),
    /// The descriptor or the metadata does not provide this.
    #[error("the kernel's descriptor or metadata is wrong about {0}")]
    Header(&'static str),
}

impl Fault {
    pub(super) fn at(self, offset: u32) -> Mismatch {
        Mismatch { offset, fault: self }
    }
}

/// A place that holds a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// Registers.
    Register(PhysReg),
    /// The four bytes of each lane at this offset in the frame.
    Frame(u32),
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Register(register) => register.fmt(f),
            Self::Frame(offset) => write!(f, "byte {offset} of the frame"),
        }
    }
}
