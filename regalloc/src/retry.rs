//! A second attempt, for a function on which the iteration budget runs out.

use crate::allocator::{Allocator, Options};
use crate::error::Error;
use crate::files::Files;
use crate::function::Function;
use crate::output::Allocation;

impl Allocator {
    /// By how much the default iteration budget grows for the second attempt.
    pub const RETRY_FACTOR: u32 = 4;

    /// As [`run`](Self::run). If the default iteration budget runs out, it tries once more with
    /// [`RETRY_FACTOR`](Self::RETRY_FACTOR) times as much. Any other budget is a bound.
    pub fn run_with_retry(
        &mut self,
        function: &impl Function,
        files: &Files,
        options: &Options,
    ) -> Result<Allocation, Error> {
        match self.run(function, files, options) {
            Err(Error::Incomplete { .. }) if options.max_iterations == Options::default().max_iterations => self.run(
                function,
                files,
                &Options { max_iterations: options.max_iterations * Self::RETRY_FACTOR, ..options.clone() },
            ),
            result => result,
        }
    }
}
