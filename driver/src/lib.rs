//! Compose GPU compiler passes, and compile kernels through them.

mod passes;
mod pipeline;

pub use passes::{RegAlloc, WaitCnt};
pub use pipeline::{Context, Pass, PassError, Pipeline, PipelineError, Report};
pub use {gpu_flow as flow, gpu_regalloc as regalloc, gpu_targets as targets, gpu_waitcnt as waitcnt};

#[cfg(feature = "files")]
pub mod files;
#[cfg(feature = "files")]
pub use gpu_problem_cache as problem_cache;
