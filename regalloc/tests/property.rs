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

/// The search of the fail-safe could put a host under the register of a pair that never holds anything.
#[test]
fn a_host_stays_clear_of_an_idle_register_of_a_value() {
    trial(&[0x34, 0x08, 0x00, 0x24, 0x0d, 0x00, 0x8c]);
}
