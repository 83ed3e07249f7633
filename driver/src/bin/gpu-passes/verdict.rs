//! What decides the exit status when no error has ended the command.

/// How a command that ran to its end went.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    /// Done, or clean.
    Done,
    /// It found something: a hazard, a miss, a conflict.
    Finding,
    /// Some of its inputs could not be read, and it has said so.
    Incomplete,
}
