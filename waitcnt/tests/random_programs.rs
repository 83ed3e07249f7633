//! The inserter and the checker against the queue simulator, on seeded random programs.

use gpu_waitcnt::testing::{Coverage, retrial, trial};

/// `WAIT_TRIALS=100000 cargo test --release` runs longer.
#[test]
fn inserter_leaves_no_hazard_and_checker_agrees_with_simulator() {
    let trials = std::env::var("WAIT_TRIALS").map_or(1000, |count| count.parse().expect("WAIT_TRIALS is a number"));
    let mut coverage = Coverage::default();
    for seed in 0..trials {
        let mut entropy = [0; 512];
        fastrand::Rng::with_seed(seed as u64).fill(&mut entropy);
        if let Err(problem) = trial(&entropy, &mut coverage) {
            panic!("seed {seed}: {problem}");
        }
    }
    let Coverage { faulty, proved_clean, confirmed } = coverage;
    assert!([faulty, proved_clean, confirmed].iter().all(|&count| count > trials / 5), "{coverage:?}");
}

/// Each file of `finds` is a program on which the fuzz target, or a longer run of the test above, once failed.
#[test]
fn finds_of_the_fuzzer_stay_fixed() {
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/finds")).unwrap() {
        let path = entry.unwrap().path();
        let mut coverage = Coverage::default();
        if let Err(problem) = retrial(&std::fs::read_to_string(&path).unwrap().parse().unwrap(), &mut coverage) {
            panic!("{}: {problem}", path.display());
        }
        assert_ne!(coverage, Coverage::default(), "{}", path.display());
    }
}
