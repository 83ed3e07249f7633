//! Whole compilations of random kernels. `KERNEL_SEEDS=FIRST..END` tries other ones.

use std::ops::Range;

use gpu_passes::testing::{Outcome, generate, trial};
use rayon::prelude::*;

/// The seeds that `KERNEL_SEEDS` names, or else the `usual` ones.
pub fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("KERNEL_SEEDS") else { return usual };
    let range = text.split_once("..").and_then(|(first, end)| Some(first.parse().ok()?..end.parse().ok()?));
    range.expect("KERNEL_SEEDS is FIRST..END")
}

#[test]
#[ignore = "needs LLVM 22"]
fn random_kernels_compile_through_our_passes_and_all_checks() {
    let outcome = |seed: u64| {
        let mut bytes = [0; 2048];
        fastrand::Rng::with_seed(seed).fill(&mut bytes);
        let outcome = trial(&bytes);
        match &outcome {
            Ok(Outcome::Compiled) => {}
            Ok(other) => println!("=== seed {seed}: {other:?}\n{}", generate(&bytes).ir),
            Err(fault) => println!("=== seed {seed}: {fault}"),
        }
        outcome.ok()
    };
    let outcomes: Vec<_> = seeds(0..96).into_par_iter().map(outcome).collect();
    assert!(!outcomes.contains(&None), "the faults are printed above");
    let compiled = outcomes.iter().flatten().filter(|&outcome| *outcome == Outcome::Compiled).count();
    assert!(compiled * 100 >= outcomes.len() * 95, "only {compiled} of {} went through our passes", outcomes.len());
}
