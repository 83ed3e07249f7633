//! The result of a compilation.

use super::Statistics;

/// The result of [`compile`](super::compile).
#[derive(Clone, Debug)]
pub struct Compiled {
    /// The code object, or the assembly.
    pub bytes: Vec<u8>,
    /// What it cost.
    pub statistics: Statistics,
}
