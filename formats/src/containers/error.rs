//! Why a member of a container cannot be read.

use std::io;

/// Why a member of a container cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It is not what its format demands.
    #[error("this is damaged: {0}")]
    Damaged(String),
    /// It is past one of the limits, or uses a part of its format that is not read.
    #[error("{0}")]
    Refused(String),
    /// The file could not be read.
    #[error("{0}")]
    Io(#[from] io::Error),
    /// What was unpacked could not be stored.
    #[error("cannot unpack this into a temporary file: {0}; set TMPDIR to a folder with room")]
    Temporary(io::Error),
}

impl Error {
    /// The error for a file whose name or place says that it is a code object, and whose first bytes do not.
    pub fn no_code_object() -> Self {
        Self::damaged("it does not start as a code object does")
    }

    pub(crate) fn damaged(cause: impl ToString) -> Self {
        Self::Damaged(cause.to_string())
    }
}

impl From<object::Error> for Error {
    fn from(error: object::Error) -> Self {
        Self::damaged(error)
    }
}
