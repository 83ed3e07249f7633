//! What the search asks of a vendor's code.

use std::sync::Arc;

use super::kernel::Kernel;
use super::{Choice, Work};
use crate::files::{Compiled, Emit, Options};

/// Kernels that are built together.
pub(super) trait Job: Send {
    fn kernels(&self) -> &[Kernel];
    /// The extension of a built file.
    fn extension(&self, emit: Emit) -> &'static str;
    /// Builds the candidates of `kernel`, the preferred first. `sharing` are the kernels that may ask for theirs.
    fn candidates(&mut self, kernel: &Kernel, sharing: &[&Kernel], options: &Options) -> Vec<Candidate>;
    /// Frees the builds that were kept for other kernels.
    fn forget_builds(&mut self) {}
}

/// One choice for a kernel, built or failed.
pub(super) struct Candidate {
    pub choice: Choice,
    pub built: Result<(Arc<Compiled>, Work), String>,
}

impl Candidate {
    pub fn new(choice: Choice, kernel: &str, built: Result<Arc<Compiled>, String>) -> Self {
        let with_work = |compiled: Arc<Compiled>| {
            let function = compiled.statistics.functions.iter().find(|function| function.name == kernel);
            let work = function.and_then(|function| function.work).ok_or("no code was made for it")?;
            Ok((compiled, work))
        };
        Self { choice, built: built.and_then(with_work) }
    }

    pub fn work(&self) -> Option<Work> {
        self.built.as_ref().ok().map(|&(_, work)| work)
    }
}
