//! What the pass is told beside the function.

use crate::Operand;

/// What the pass is told beside the function.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// What is unfinished when the function starts. By default nothing is.
    pub entry: Entry,
    /// Whether to fill [`Marking::links`](crate::Marking::links).
    pub explain: bool,
}

/// What the code that runs before a function, such as a kernel's prologue, leaves unfinished.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Entry {
    /// The general registers that messages may still read or write, each with its message's token.
    pub in_flight: Vec<(u8, Operand)>,
    /// Whether an instruction may still be in an in-order pipe.
    pub pipes_are_busy: bool,
}
