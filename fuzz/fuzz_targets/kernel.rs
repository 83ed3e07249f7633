//! Builds and compiles a generated kernel, with all checks, and holds its machine code against what it means.

#![no_main]

use gpu_amdgpu::backend::Backend;
use gpu_amdgpu::testing::Case;
use gpu_targets::Target;

libfuzzer_sys::fuzz_target!(|input: (u8, u64, Vec<u64>)| {
    let targets: Vec<_> = Target::amd_representatives().collect();
    let target = targets[usize::from(input.0) % targets.len()];
    if let Err(problem) = Case::with_statements(target, input.1, &input.2).check(&mut Backend::default()) {
        panic!("{} wave{}, seeds {} and {:?}: {problem}", target.name, target.wave_size, input.1, input.2);
    }
});
