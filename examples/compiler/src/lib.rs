//! A small compiler for gfx950 with an IR of its own. `docs/own-ir.md` walks through it.
//!
//! [`kernel::polynomials`] builds the [`ir`] with virtual registers, [`compile`] runs the pipeline, and
//! [`assembly::print`] writes the result. `glue.rs` is all that our two passes ask of the IR.

pub mod assembly;
mod glue;
pub mod ir;
pub mod kernel;
pub mod lowering;

use gpu_passes::targets::{Launch, Target};
use gpu_passes::{Pipeline, PipelineError, RegAlloc, Report, WaitCnt};

/// Turns `kernel` into machine instructions, for workgroups of one wavefront.
pub fn compile(kernel: &mut ir::Kernel, target: &Target) -> Result<Report, PipelineError> {
    // This compiler has no instruction that moves a value to an AGPR.
    let launch = Launch { workgroup_size: target.wave_size, agprs: Some((0, 0)), ..Launch::default() };
    Pipeline::new()
        .then(RegAlloc::default().with_files(|files| files.reserved.insert(glue::SCRATCH_BASE)))
        .then(lowering::lower_copies)
        .then(lowering::add_wait_states)
        .then(WaitCnt::default())
        .run(kernel, target, launch)
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/guide.md")]
struct Guide;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/own-ir.md")]
struct OwnIr;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/back-end.md")]
struct BackEnd;
