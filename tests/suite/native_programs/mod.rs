//! `compile --native` on random programs, which must leave the same memory as they stand and as machine code. The back
//! end's checks start after the translation from LLVM's SSA form, so this is what holds that. `KERNEL_SEEDS=FIRST..END`
//! tries other ones.

mod program;

use gpu_amdgpu::backend::{Backend, Compiled};
use gpu_amdgpu::kernel::Kernel;
use gpu_amdgpu::object::{KernelHeader, ObjectFile};
use gpu_passes::files::{Input, Options, TargetChoice, compile};
use gpu_targets::{Launch, Target};
use rayon::prelude::*;

use self::program::{Program, WORDS_FOR_A_LANE};

#[test]
#[ignore = "needs LLVM 22"]
fn random_programs_compute_the_same_when_compiled_natively() {
    let seeds = crate::generated::seeds(0..240).into_par_iter();
    let faults: Vec<_> =
        seeds.filter_map(|seed| trial(seed, true).err().map(|fault| format!("seed {seed}: {fault}"))).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn cycles_with_several_entries_that_plain_llc_miscompiles_are_right_on_the_default_route() {
    for seed in [76, 162, 238] {
        trial(seed, false).unwrap();
    }
}

fn trial(seed: u64, native: bool) -> Result<(), String> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let target = rng.choice(Target::amd_representatives().collect::<Vec<_>>()).unwrap();
    let program = Program::random(&mut rng);
    let ir = program.ir(if rng.usize(..4) == 0 { r#""amdgpu-num-vgpr"="16""# } else { "" });
    let with_input = |fault: String| format!("{fault}\n; --target {} --wave {}\n{ir}", target.name, target.wave_size);

    let choice = TargetChoice { id: Some(target.name.to_owned()), wave_size: Some(target.wave_size) };
    let options = Options { target: choice, native, ..Options::default() };
    let compiled = compile(&[Input::new("test.ll", ir.as_str())], &options).map_err(|it| with_input(it.to_string()))?;

    let input: Vec<u32> = (0..target.wave_size as usize * WORDS_FOR_A_LANE).map(|_| rng.u32(..)).collect();
    let mut expected = input.clone();
    expected.chunks_mut(WORDS_FOR_A_LANE).for_each(|lane| program.run(lane, &input));
    let found = gpu_amdgpu::testing::run(target, &[kernel_of(&compiled.bytes, target)], input).map_err(with_input)?;
    match found.iter().zip(&expected).position(|(found, expected)| found != expected) {
        Some(index) => {
            Err(with_input(format!("word {index} is {:#x} and should be {:#x}", found[index], expected[index])))
        }
        None => Ok(()),
    }
}

/// The one kernel of `code_object`, as the interpreter takes it.
fn kernel_of(code_object: &[u8], target: &Target) -> Compiled {
    let object = ObjectFile::parse(code_object).unwrap();
    let (function, metadata) = (&object.functions()[0], object.kernel_metadata().unwrap().remove(0));
    let mut kernel = Backend::default().compile(Kernel::new("test", target, Launch::default())).unwrap();
    kernel.usage.scratch_bytes = metadata.private_segment_fixed_size;
    kernel.code.bytes = function.bytes.to_vec();
    kernel.code.kernel = Some(KernelHeader { descriptor: function.descriptor.unwrap(), metadata });
    kernel
}
