//! What reading back reports.

/// Why one function is not a right allocation of another.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct Finding {
    /// The line of the allocated file, counted from 1.
    pub line: usize,
    /// What is wrong there, and why.
    pub message: String,
}
