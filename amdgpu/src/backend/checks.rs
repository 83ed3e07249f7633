//! The switch and the clock of the back end's checks.

use std::time::{Duration, Instant};

use super::error::Error;

/// All that is done only for the sake of a check goes through this.
#[derive(Default)]
pub(super) struct Checks {
    pub are_off: bool,
    pub time: Duration,
}

impl Checks {
    /// Does `work`, unless the checks are off.
    #[inline]
    pub fn prepare<T>(&mut self, work: impl FnOnce() -> T) -> Option<T> {
        let start = (!self.are_off).then(Instant::now)?;
        let result = work();
        self.time += start.elapsed();
        Some(result)
    }

    /// The verdict of `check`, which passes if the checks are off.
    #[inline]
    pub fn run(&mut self, check: impl FnOnce() -> Result<(), Error>) -> Result<(), Error> {
        self.prepare(check).unwrap_or(Ok(()))
    }
}
