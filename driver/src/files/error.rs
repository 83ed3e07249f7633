//! What can go wrong between a file and its result.

use std::io;
use std::path::Path;

/// Why a command gave no result.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file could not be read or written.
    #[error("{path}: {cause}")]
    Io {
        /// The file.
        path: String,
        /// What the system said.
        cause: io::Error,
    },
    /// An input is malformed, or cannot be compiled as asked.
    #[error("{path}{}: {message}", line.map(|line| format!(":{line}")).unwrap_or_default())]
    Input {
        /// The file.
        path: String,
        /// The line, counted from 1, if the fault has one.
        line: Option<usize>,
        /// What is wrong.
        message: String,
    },
    /// The options contradict each other or lack something.
    #[error("{0}")]
    Usage(String),
    /// An outside tool is missing, has the wrong version, or failed.
    #[error("{0}")]
    Tool(String),
    /// A problem cache could not be read or written.
    #[error(transparent)]
    Cache(#[from] gpu_problem_cache::Error),
    /// A checker objects to what a pass made, so nothing was written. The text lists its findings.
    #[error("{0}")]
    Rejected(String),
}

impl Error {
    /// Turns a system error on `path` into an [`Error::Io`].
    pub fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Io { path: path.display().to_string(), cause }
    }
}
