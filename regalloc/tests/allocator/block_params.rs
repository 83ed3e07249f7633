//! Leaving SSA form, and coalescing.

use crate::{allocate, each, register};
use gpu_regalloc::text::Program;
use gpu_regalloc::{Allocator, Error, Options};
use gpu_targets::FileId;

const COALESCING: &str = "target gfx1201; coalesces-copies";

fn list(values: impl Iterator<Item = usize>) -> String {
    values.map(|value| format!("%{value}")).collect::<Vec<_>>().join(",")
}

#[test]
fn the_accumulator_of_a_loop_stays_in_place() {
    let values: String = (0..4).map(|value| format!("value %{value} class=v size=16;")).collect();
    let body = format!(
        "{values} block0 to=1 args0=%0; op write:%0;
        block1 params=%1 to=1,2 args0=%2 args1=%2; copy write:%2 read:%1; op all-lanes modify:%2; branch;
        block2 params=%3; op read:%3"
    );
    let allocation = allocate(COALESCING, 0, &body);
    assert_eq!((allocation.edits.len(), allocation.removed.len()), (0, 1));
    assert_eq!(allocation.statistics.used[FileId::VGPR.index()], 16);
}

/// A short chain's class is searched member by member, and a long one's through the index.
#[test]
fn a_chain_of_copies_of_any_length_is_merged_but_for_a_link_that_is_read_later() {
    for length in [4, 200] {
        let link = |from: usize| format!("copy write:%{0} read:%{from}; op modify:%{0};", from + 1);
        let chain = format!("block0; op write:%0; {} op read:%{length};", (0..length).map(link).collect::<String>());
        assert_eq!(allocate(COALESCING, length + 1, &chain).removed.len(), length);
        let late_read = format!("{chain} op read:%{}", length - 2);
        assert_eq!(allocate(COALESCING, length + 1, &late_read).removed.len(), length - 1);
    }
}

#[test]
fn parameters_that_change_places_on_each_trip_are_exchanged() {
    let body = "block0 to=1 args0=%0,%1; op write:%0 write:%1;
        block1 params=%2,%3 to=1,2 args0=%3,%2; op read:%2; branch; block2; op read:%2 read:%3";
    assert!((1..=4).contains(&allocate("target gfx1201", 4, body).statistics.moves));
}

#[test]
fn a_parameter_outlives_the_argument_for_the_next_trip_of_a_divergent_loop() {
    let body = "block0 to=1 args0=%0; op write:%0;
        block1 params=%1 to=1,2 args0=%2 parks=2; op write:%2 read:%1; branch narrows; block2; op restores; op read:%1";
    assert_eq!(allocate("target gfx1201", 3, body).statistics.moves, 1);
}

/// An if/else as LLVM lays it out. Each arm computes a result from each of `count` inputs; the else arm does so in
/// the order `else_order`. Returns the VGPRs and the moves.
fn if_else(count: usize, flow: &str, else_order: impl Iterator<Item = usize>) -> (u16, u32) {
    let [input, then, waiting, passed, other, result] = [0, 1, 2, 3, 4, 5].map(|kind| kind * count..(kind + 1) * count);
    let undefined = vec!["undef"; count].join(",");
    let compute =
        |to: usize, from: usize| move |index: usize| format!("op write:%{} read:%{};", to + index, from + index);
    let body = format!(
        "block0 to=1,2 args1={undefined},{} parks=2; {} branch narrows;
        block1 to=2 args0={},{undefined}; {}
        block2 params={},{} to=3,4 args1={} parks=4; {flow};
        block3 to=4 args0={}; {}
        block4 params={}; op restores; {}",
        list(input.clone()),
        each("write", input.clone()),
        list(then.clone()),
        (0..count).map(compute(then.start, input.start)).collect::<String>(),
        list(waiting.clone()),
        list(passed.clone()),
        list(waiting),
        list(other.clone()),
        else_order.map(compute(other.start, passed.start)).collect::<String>(),
        list(result.clone()),
        each("read", result),
    );
    let statistics = allocate("target gfx1201", 6 * count, &body).statistics;
    (statistics.used[FileId::VGPR.index()], statistics.moves)
}

#[test]
fn the_arms_of_an_if_else_share_registers() {
    for flow in ["op restores; branch narrows", "branch inverts"] {
        assert_eq!(if_else(100, flow, 0..100), (100, 0));
        assert_eq!(if_else(100, flow, (0..100).rev()), (100, 0));
    }
}

#[test]
fn the_parts_of_a_tuple_are_written_in_place() {
    let body = "value %2 class=v size=2 align=2; value %3 class=v;
        block0; op write:%0; op write:%1; copy begin:%2[0..1] read:%0; copy write:%2[1..2] read:%1; op read:%2 read:%0;
        copy write:%3 read:%2[1..2]; op read:%3 read:%2";
    let allocation = allocate(COALESCING, 2, body);
    assert_eq!((allocation.removed.len(), allocation.statistics.used[FileId::VGPR.index()]), (3, 2));
}

#[test]
fn a_copy_stays_if_its_source_is_needed_after_the_result_changes() {
    let body = "block0; op write:%0; copy write:%1 read:%0; op modify:%1; op read:%0 read:%1";
    assert_eq!(allocate(COALESCING, 2, body).removed, []);
}

#[test]
fn a_write_of_all_lanes_is_not_merged_with_the_argument_of_waiting_lanes() {
    let body = "block0 to=1,2 args1=%0 parks=2; op write:%0; branch narrows;
        block1 to=2 args0=%1; op all-lanes write:%1; block2 params=%2; op restores; op read:%2";
    let allocation = allocate("target gfx950; allows-whole-wave-edits", 3, body);
    assert_ne!(register(&allocation, 2, 0), register(&allocation, 4, 0));
}

#[test]
fn an_argument_that_the_branch_writes_needs_no_move_or_is_refused() {
    let body = |tail: &str| {
        format!("value %0 class=s; value %1 class=s; block0 to=1 args0=%0; branch write:%0; block1 params=%1; {tail}")
    };
    assert_eq!(allocate("target gfx1201", 0, &body("op read:%1")).edits, []);
    // The move to the parameter itself can stand in its block.
    allocate("target gfx1201", 0, &body("op modify:%1; op read:%0 read:%1"));

    let text = format!("target gfx1201; {}", body("op glued modify:%1; op read:%0 read:%1"));
    let program: Program = text.replace(';', "\n").parse().unwrap();
    let result = Allocator::new().run(&program, &program.files, &Options::default());
    assert!(
        matches!(result, Err(Error::Invalid { cause, .. }) if cause.contains("no instruction can stand")),
        "{result:?}"
    );
}
