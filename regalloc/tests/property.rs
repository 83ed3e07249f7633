//! The allocator on random programs, each of which is known to fit its registers.

use gpu_regalloc::testing::{case, seeded_bytes, trial};
use gpu_regalloc::text::Program;

/// The fuzz target tries the same on as many more as there is time for.
const SEEDS: u64 = 150;

#[test]
fn allocated_program_computes_the_same_in_every_lane() {
    (0..SEEDS).for_each(|seed| trial(&seeded_bytes(seed)));
}

#[test]
fn the_programs_have_each_rare_feature() {
    let programs: Vec<Program> = (0..SEEDS).map(|seed| case(&seeded_bytes(seed)).0).collect();
    let count = |has: fn(&Program) -> bool| programs.iter().filter(|program| has(program)).count();
    assert!(count(|program| program.blocks.iter().any(|block| !block.params.is_empty())) >= 10);
    assert!(count(|program| program.insts.iter().any(|inst| inst.writes_inactive_lanes)) >= 10);
    assert!(count(|program| program.coalesces_copies) >= 10);
}
