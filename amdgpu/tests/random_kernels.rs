//! Random kernels compute what they mean, and the verifier accepts their bytes but no others.

use std::sync::mpsc;

use gpu_amdgpu::backend::Backend;
use gpu_amdgpu::testing::Case;
use gpu_amdgpu::verify::{Claim, Fault, verify};
use gpu_targets::Target;

/// `SEEDS=5000` tries more.
fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("SEEDS").map_or(usual, |count| count.parse().expect("SEEDS is a number"))
}

#[test]
fn random_kernels_compute_what_they_mean() {
    let (mut failures, mut spills) = (Vec::new(), [0; 2]);
    for (target, index) in Target::amd_representatives().zip(0..) {
        let mut backend = Backend::default();
        for seed in seeds(8).map(|seed| index << 32 | seed) {
            match Case::new(target, seed).check(&mut backend) {
                Ok(functions) => functions.iter().for_each(|code| {
                    spills = [spills[0] + code.usage.sgpr_spills, spills[1] + code.usage.vgpr_spills];
                }),
                Err(error) => failures.push(format!("{} wave{} seed {seed}: {error}", target.name, target.wave_size)),
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(spills.iter().all(|&count| count > 0));
}

/// A bit that the verifier lets pass must change nothing that the interpreter can see, such as a wait.
#[test]
fn a_flipped_bit_is_rejected_unless_it_changes_nothing() {
    let (mut rejected, mut accepted) = (0, 0);
    for (target, index) in Target::amd_representatives().zip(0..) {
        for seed in seeds(2).map(|seed| index << 32 | seed) {
            let (sender, receiver) = mpsc::channel();
            let mut rng = fastrand::Rng::with_seed(seed);
            let mut backend = Backend::default().after_verifying(move |claim| {
                let mutant = |_| {
                    let mut bytes = claim.bytes.to_vec();
                    bytes[rng.usize(..claim.bytes.len())] ^= 1 << rng.u8(..8);
                    let verdict = verify(Claim { bytes: &bytes, ..claim });
                    (bytes, verdict)
                };
                sender.send((0..12).map(mutant).collect::<Vec<_>>()).unwrap();
            });
            let case = Case::new(target, seed);
            let functions = case.compile(&mut backend).unwrap();
            for (index, mutants) in receiver.try_iter().enumerate() {
                rejected += mutants.iter().filter(|(_, verdict)| verdict.is_err()).count();
                for (bytes, _) in mutants.into_iter().filter(|(_, verdict)| verdict.is_ok()) {
                    let mut changed = functions.clone();
                    let offset = bytes.iter().zip(&functions[index].bytes).position(|(a, b)| a != b);
                    changed[index].code.bytes = bytes;
                    let is_same = case.run(&changed) == Ok(case.expected());
                    assert!(is_same, "{} seed {seed}, function {index}, byte {offset:?}", target.name);
                    accepted += 1;
                }
            }
        }
    }
    assert!(rejected > 3 * accepted, "{rejected} rejected and {accepted} accepted");
}

#[test]
fn registers_and_scratch_memory_must_be_declared() {
    let mut backend = Backend::default().after_verifying(|claim| {
        let mut usage = *claim.usage;
        usage.vgprs = 1;
        let fault = |usage| verify(Claim { usage, ..claim }).unwrap_err().fault;
        assert!(matches!(fault(&usage), Fault::Undeclared(_)));
        let mut usage = *claim.usage;
        if std::mem::take(&mut usage.scratch_bytes) > 0 {
            verify(Claim { usage: &usage, ..claim }).unwrap_err();
        }
    });
    for seed in seeds(8) {
        Case::new(&gpu_targets::GFX1100, seed).compile(&mut backend).unwrap();
    }
}
