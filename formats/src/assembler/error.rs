//! Why a text cannot be assembled.

use crate::asm::ReadError;

/// Why a text cannot be assembled.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{problem}")]
pub struct AssembleError {
    /// The line, counted from 1, unless the whole file is at fault.
    pub line: Option<usize>,
    /// What is wrong.
    pub problem: Problem,
}

/// What is wrong with a line.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Problem {
    /// The text cannot be split into statements. For [`ReadError::NeedsAssembler`], assemble the output of `llvm-mc`.
    #[error(transparent)]
    Read(ReadError),
    /// It has this kind of debug information or this rare directive, which only `llvm-mc` writes.
    #[error("{0} needs llvm-mc")]
    Debug(String),
    /// The branches on these lines cannot reach their labels.
    #[error("this branch cannot reach its label, which is more than 128 KiB away")]
    FarBranches(Vec<usize>),
    /// Anything else.
    #[error("{0}")]
    Invalid(String),
}

impl From<String> for Problem {
    fn from(message: String) -> Self {
        Self::Invalid(message)
    }
}

impl From<&str> for Problem {
    fn from(message: &str) -> Self {
        Self::Invalid(message.to_owned())
    }
}

impl From<ReadError> for AssembleError {
    fn from(error: ReadError) -> Self {
        Self { line: error.line(), problem: Problem::Read(error) }
    }
}
