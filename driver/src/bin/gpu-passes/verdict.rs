//! What decides the exit status when there is no error.

/// How a command that ran to its end went.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    /// Done, or clean.
    Done,
    /// It found something: a hazard, a miss, a conflict.
    Finding,
}
