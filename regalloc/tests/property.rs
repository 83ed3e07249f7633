//! The allocator on random programs, each of which is known to fit its registers.

use gpu_regalloc::testing::{seeded_bytes, trial};

/// The fuzz target tries the same on as many more as there is time for.
const SEEDS: u64 = 150;

#[test]
fn allocated_program_computes_the_same_in_every_lane() {
    (0..SEEDS).for_each(|seed| trial(&seeded_bytes(seed)));
}
