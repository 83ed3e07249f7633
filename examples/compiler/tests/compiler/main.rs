//! The example's results compute what its input does, on gfx950 and on a GPU that is described here.

mod interpreter;
mod own_gpu;

use example_compiler::ir::Kernel;
use example_compiler::{compile, kernel};
use gpu_passes::targets::{GFX950, Launch, Target};
use gpu_passes::{Pipeline, Report, WaitCnt};

/// The compiled kernel, which is seen to store what the kernel did before.
fn compiled(rows: u16, target: &Target) -> (Kernel, Report) {
    let mut kernel = kernel::polynomials(rows);
    let expected = interpreter::stores(&kernel);
    assert_eq!(expected.len(), 4 * usize::from(rows));
    let report = compile(&mut kernel, target).unwrap();
    assert!(kernel.ops.iter().flat_map(|op| &op.args).filter_map(|arg| arg.regs()).all(|regs| regs.value.is_none()));
    assert!(interpreter::stores(&kernel) == expected, "{rows} rows compute something else");
    (kernel, report)
}

fn count(kernel: &Kernel, start: &str) -> usize {
    kernel.ops.iter().filter(|op| op.to_string().starts_with(start)).count()
}

#[test]
fn small_kernel_needs_no_copy_no_spill_and_only_the_weakest_waits() {
    let (kernel, report) = compiled(4, &GFX950);
    assert_eq!(report.allocation.unwrap().waves, 8);
    assert_eq!(["scratch_", "v_writelane", "copy"].map(|name| count(&kernel, name)), [0; 3]);
    assert_eq!([0, 1, 2, 3].map(|pending| count(&kernel, &format!("s_waitcnt vmcnt({pending})"))), [1; 4]);
}

#[test]
fn large_kernel_spills_vectors_to_scratch_and_scalars_to_lanes() {
    let (kernel, _) = compiled(120, &GFX950);
    for name in ["scratch_store", "scratch_load", "v_writelane", "v_readlane"] {
        assert!(count(&kernel, name) > 0, "no {name}");
    }
}

#[test]
fn spills_past_the_largest_offset_take_a_scalar_base() {
    let (kernel, _) = compiled(600, &GFX950);
    assert!(kernel.scratch_bytes > 2 * 4096 && count(&kernel, "s_mov_b32 s3, 8192") > 0);
}

#[test]
fn every_size_computes_the_same_after_compilation() {
    (0..=255).step_by(17).for_each(|rows| drop(compiled(rows, &GFX950)));
}

#[test]
fn waits_before_allocation_are_refused() {
    let run = Pipeline::new().then(WaitCnt::default()).run(&mut kernel::polynomials(1), &GFX950, Launch::default());
    assert!(run.unwrap_err().to_string().starts_with("waitcnt: inst0"));
}
