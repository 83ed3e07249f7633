//! The inserter's options.

use gpu_targets::waits::Assumptions;

/// Choices about what to rely on and where waits go. Every combination gives correct code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// Hardware behaviour to take for granted. Give the checker the same.
    pub assumptions: Assumptions,
    /// Wait in front of a loop for what only its first trip would wait for. On by default.
    pub hoist_from_loops: bool,
    /// Wait once in front of a branch for what several blocks after it would each wait for. On by default.
    pub share_between_branches: bool,
    /// Where one path to a join needs a stronger wait than another, wait at the end of that path and
    /// loosen the wait at the join. Off by default, since it adds waits.
    pub split_at_joins: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            assumptions: Assumptions::default(),
            hoist_from_loops: true,
            share_between_branches: true,
            split_at_joins: false,
        }
    }
}
