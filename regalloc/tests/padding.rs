//! Hints about padding are followed where registers are to spare, and cost nothing where they are not.

use gpu_flow::Inst;
use gpu_regalloc::function::Apart;
use gpu_regalloc::testing::{case, seeded_bytes};
use gpu_regalloc::text::Program;
use gpu_regalloc::{Allocation, Allocator, Options, check};

fn allocate(program: &Program, options: &Options) -> Allocation {
    let allocation = Allocator::new().run(program, &program.files, options).unwrap();
    check(program, &program.files, &allocation).unwrap();
    allocation
}

/// The register of the first operand of each instruction of `text`, which must need no edit.
fn first_registers(text: &str) -> Vec<u16> {
    let program: Program = text.parse().unwrap();
    let printed = program.to_string();
    assert_eq!(printed.parse::<Program>().unwrap().marking, program.marking);
    let allocation = allocate(&printed.parse().unwrap(), &Options::default());
    assert_eq!(allocation.edits, []);
    (0..program.insts.len() as u32).map(|inst| allocation.places(Inst::from_u32(inst))[0].reg.index).collect()
}

const SCALARS: &str = "
    value %0 class=s
    value %1 class=s
    value %2 class=s
    value %3 class=s
    block0
    op waits write:%0
    op marks read:%0
    op waits write:%1
    op waits read:%1
    op write:%2
    op marks read:%2
    op waits write:%3
    op waits read:%3
";

#[test]
fn exposed_writes_share_a_clean_pair_and_a_load_takes_a_marked_one() {
    assert_eq!(first_registers(&format!("target gfx1201\nmarking s pairs{SCALARS}")), [0, 0, 2, 2, 0, 0, 2, 2]);
    assert_eq!(first_registers(&format!("target gfx1201\nmarking s{SCALARS}")), [0, 0, 1, 1, 0, 0, 1, 1]);
}

#[test]
fn marks_are_ignored_where_nothing_can_be_gained() {
    for head in ["", "marking s pairs\ncallable", "marking s pairs\nbudget s=2"] {
        assert_eq!(first_registers(&format!("target gfx1201\n{head}{SCALARS}")), [0; 8], "{head}");
    }
}

#[test]
fn a_value_that_marks_gets_an_unmarked_pair_unless_a_loop_would_mark_it_anyway() {
    let text = |successors: &str| {
        let values = "target gfx1201\nmarking s pairs\nvalue %0 class=s\nvalue %1 class=s\n";
        let pair = |value| format!("op waits write:%{value}\nop marks read:%{value}\n");
        format!("{values}block0 to=1\n{}block1 to={successors}\n{}block2\n", pair(0), pair(1))
    };
    assert_eq!(first_registers(&text("2")), [0, 0, 2, 2]);
    assert_eq!(first_registers(&text("1,2")), [0, 0, 0, 0]);
}

#[test]
fn disjoint_values_share_no_register_unless_there_is_no_other() {
    let text = "
        value %0 class=v size=4 align=2
        value %1 class=v
        block0
        op write:%0
        op read:%0
        op write:%1
        op read:%1
        prefer 2 disjoint %1[0..1] %0[0..1]
    ";
    assert_eq!(first_registers(&format!("target gfx1250{text}")), [0, 0, 4, 4]);
    assert_eq!(first_registers(&format!("target gfx1250\nbudget v=4{text}")), [0; 4]);
}

#[test]
fn a_hint_that_would_leave_a_value_without_a_register_is_dropped() {
    // With %1 in v1 for the sake of the hint, %2 would find the only register that it may take occupied.
    let text = "target gfx1250
        budget v=8
        value %0 class=v pin=v0
        value %1 class=v
        value %2 class=v1..2
        block0
        op write:%0
        op read:%0
        op write:%1
        op write:%2
        op read:%1 read:%2
        prefer 2 disjoint %1[0..1] %0[0..1]
    ";
    assert_eq!(first_registers(text), [0, 0, 0, 1, 0]);
    assert_eq!(allocate(&text.parse().unwrap(), &Options::default()).statistics.iterations, 1);
}

#[test]
fn hints_never_cost_occupancy_or_spills() {
    let mut compared = 0;
    for (hinted, options) in (0..50).map(|seed| case(&seeded_bytes(seed))) {
        let mut plain = Program { marking: None, ..hinted.clone() };
        plain.preferences.retain(|preference| preference.apart != Apart::Disjoint);
        if hinted.marking.is_none() && plain.preferences.len() == hinted.preferences.len() {
            continue;
        }
        let [hinted, plain] = [hinted, plain].map(|program| allocate(&program, &options).statistics);
        assert!(hinted.waves >= plain.waves);
        assert!(hinted.spilled.iter().sum::<u32>() <= plain.spilled.iter().sum());
        compared += 1;
    }
    assert!(compared >= 10);
}
