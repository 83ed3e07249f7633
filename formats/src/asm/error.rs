//! Why a text, or one instruction of it, cannot be read.

/// Why a text could not be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    /// It has a macro, a repetition, a condition or an include. Read the output of `llvm-mc` instead.
    #[error("this directive must be expanded by llvm-mc")]
    NeedsAssembler {
        /// The directive's line.
        line: usize,
    },
    /// It has a directive of the C preprocessor, which the assembler would take for a comment.
    #[error("this line is for the C preprocessor; give the output of `clang -E -x assembler-with-cpp`")]
    NeedsPreprocessor {
        /// The directive's line.
        line: usize,
    },
    /// A line ends with a carriage return alone.
    #[error("this line ends with a carriage return alone; save the file with LF or CRLF line ends")]
    CarriageReturn {
        /// The line.
        line: usize,
    },
    /// A comment or a block of metadata does not end.
    #[error("what starts here has no `{terminator}`")]
    Unterminated {
        /// Where it starts.
        line: usize,
        /// What would end it.
        terminator: &'static str,
    },
    /// An instruction was parsed, but its operands make no sense to the wait pass.
    #[error("the operands of this instruction cannot be analysed")]
    Operands {
        /// The instruction's line.
        line: usize,
    },
    /// There is nothing to check.
    #[error("there is no instruction in it")]
    Empty,
    /// It has 4 GiB or more.
    #[error("assembly of 4 GiB or more is not read")]
    TooLarge,
    /// The target does not run AMD's instructions.
    #[error("{0} does not run AMD assembly")]
    Target(&'static str),
}

impl ReadError {
    /// The line that is at fault, counted from 1.
    pub fn line(&self) -> Option<usize> {
        match self {
            Self::CarriageReturn { line }
            | Self::NeedsAssembler { line }
            | Self::NeedsPreprocessor { line }
            | Self::Operands { line }
            | Self::Unterminated { line, .. } => Some(*line),
            _ => None,
        }
    }
}

/// Why nothing can be said about an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Obstacle {
    /// The mnemonic is misspelt, or newer than the instruction table.
    #[error("this is not a known instruction")]
    UnknownMnemonic,
    /// The mnemonic belongs to another GPU.
    #[error("this instruction belongs to another target")]
    OtherTarget,
    /// An operand is malformed, or has a symbol where a register or a count must be known.
    #[error("the operands are malformed or need the assembler")]
    Operands,
    /// Data lies where execution can reach it.
    #[error("data is executed here")]
    Data,
    /// The bytes have one of the target's formats, and no opcode or no operands that the instruction table has.
    #[error("these bytes are not a known instruction")]
    UnknownEncoding,
    /// A branch names no single label of this file, or its distance leads to no instruction.
    #[error("this branch leads to no single label or instruction in the file")]
    UnknownLabel,
    /// A call keeps its return address elsewhere than in `s[30:31]`, and its target is not known.
    #[error("this call does not follow the calling convention, and its target is not known")]
    UnconventionalCall,
    /// Subroutines call each other too deeply or too often for each call to be followed.
    #[error("subroutines are called too often, or too deeply, for this call to be followed")]
    TooManyCalls,
    /// The VGPR bank differs between paths, or was set from a register.
    #[error("the VGPR bank is not the same on every path, or not a constant")]
    UnknownBank,
    /// Code of another section lies between this instruction and the one that runs before it.
    #[error("this continues code that another section interrupted")]
    SplitSection,
}
