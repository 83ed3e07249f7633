//! Whole compilations of random kernels. `KERNEL_SEEDS=FIRST..END` tries other ones.

use gpu_passes::testing::{Outcome, generate, trial};
use rayon::prelude::*;

#[test]
#[ignore = "needs LLVM 22"]
fn random_kernels_compile_through_our_passes_and_all_checks() {
    let seeds = std::env::var("KERNEL_SEEDS").unwrap_or("0..96".to_owned());
    let (first, end) = seeds.split_once("..").expect("KERNEL_SEEDS is FIRST..END");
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
    let outcomes: Vec<_> = (first.parse::<u64>().unwrap()..end.parse().unwrap()).into_par_iter().map(outcome).collect();
    assert!(!outcomes.contains(&None), "the faults are printed above");
    let compiled = outcomes.iter().flatten().filter(|&outcome| *outcome == Outcome::Compiled).count();
    assert!(compiled * 100 >= outcomes.len() * 95, "only {compiled} of {} went through our passes", outcomes.len());
}
