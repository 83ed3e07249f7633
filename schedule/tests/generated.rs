//! The scheduler, its checker and the lane interpreter, held against each other on generated programs.

use gpu_schedule::testing::trial;

#[test]
fn schedules_compute_the_same_and_the_checker_rejects_every_mutant_that_does_not() {
    let seeds: u64 = std::env::var("SEEDS").map_or(200, |count| count.parse().unwrap());
    let (mut copies, mut wrong, mut accepted) = (0, 0, 0);
    for seed in 0..seeds {
        let outcome = trial(&mut fastrand::Rng::with_seed(seed), 10 + seed as usize % 50);
        let tally = outcome.unwrap_or_else(|failure| panic!("seed {seed}: {failure}"));
        (copies, wrong, accepted) =
            (copies + tally.copies, wrong + tally.wrong_mutants, accepted + tally.accepted_mutants);
    }
    let least = seeds as usize / 2;
    assert!(copies > least && wrong > least && accepted > least, "{copies} copies, {wrong} wrong, {accepted} accepted");
}
