//! Programs that fit only just, or only with some care.

use crate::{allocate, allocate_with, each};
use gpu_regalloc::Options;
use gpu_regalloc::output::Edit;
use gpu_targets::FileId;

fn scalars(count: usize) -> String {
    (0..count).map(|value| format!("value %{value} class=s;")).collect()
}

#[test]
fn a_copy_may_overwrite_a_source_that_is_needed_again() {
    let body = "value %0 class=v size=32; value %1 class=v size=32;
        block0; op write:%0; copy write:%1 read:%0; op modify:%1; op read:%1; op read:%0";
    assert_eq!(allocate("target gfx1201; budget v=48", 0, body).scratch_slots, 32);
}

#[test]
fn hosts_go_through_scratch_memory_when_there_are_more_than_registers() {
    let body = format!("{} block0; {} {}", scalars(200), each("write", 0..200), each("read", 0..200));
    let allocation = allocate("target gfx1201; budget s=8 vcc=0 v=4; allows-whole-wave-edits", 0, &body);
    assert_eq!((allocation.hosts.len(), allocation.scratch_slots), (2, 5));
    // Each page is loaded once to fill it and once to empty it, and stored once.
    assert_eq!(allocation.whole_wave_edits.len(), 3 * 5);
}

#[test]
fn scalars_outlast_a_call_that_clobbers_every_register() {
    let body = format!("{} block0; op write:%0; op clobbers=s0..106,vcc0..2,v0..256; op read:%0", scalars(1));
    assert_eq!(allocate("target gfx1201; allows-whole-wave-edits", 0, &body).scratch_slots, 1);
}

#[test]
fn a_whole_wave_value_may_take_a_register_that_a_call_elsewhere_clobbers() {
    let body = "block0; op whole-wave; op write:%0; op end-whole-wave; op read:%0; op clobbers=v0..256";
    assert_eq!(allocate("target gfx1201", 1, body).whole_wave.len(), 1);
}

#[test]
fn a_host_gives_way_to_an_operand_with_a_narrow_class() {
    let body = format!(
        "{} value %2 class=v; block0; op write:%0; op write:%1; op read:%1; op read:%0 write:%2/class=v3..4",
        scalars(2)
    );
    for max_iterations in [1, 10] {
        let options = Options { max_iterations, ..Options::default() };
        assert_eq!(allocate_with("target gfx1201; budget s=1 vcc=0 v=4", 0, &body, options).hosts.len(), 1);
    }
}

#[test]
fn a_host_leaves_room_for_two_tuples_that_fill_the_file() {
    let body = "value %0 class=f; value %1 class=f; value %2 class=r size=8 align=4; value %3 class=r size=8 align=4;
        block0; op write:%0; op write:%1; op read:%1; op write:%2/exact read:%3; op read:%0";
    assert_eq!(allocate("target dg2; budget f=1 r=20; reserved r0", 0, body).hosts.len(), 1);
}

#[test]
fn a_value_that_a_branch_reads_gives_way_to_the_result_just_before() {
    let body = "value %0 class=s; value %1 class=s size=4; block0 to=1; op write:%0; op read:%0/class=s2..4;
        op write:%1/class=s1..6/unaligned read:%0; branch read:%0; block1";
    assert_eq!(allocate("target gfx1201; budget s=12", 0, body).hosts.len(), 1);
}

#[test]
fn a_wide_constant_of_which_a_part_is_mentioned_is_spilled_like_any_value() {
    let body = "value %0 class=f size=2 align=2; value %1 class=f size=2 align=2; value %2 class=f; value %3 class=f;
        block0 to=1; op write:%0; const write:%1; op write:%2; op write:%3; branch mention:%1[0..1];
        block1; op read:%1; op read:%3; op read:%2; op read:%0";
    assert_eq!(allocate("target dg2", 0, body).statistics.recomputed, 0);
}

#[test]
fn spills_of_mixed_widths_fill_a_host() {
    let sizes = [1, 8, 4, 2, 1, 8].into_iter().enumerate();
    let values: String = sizes.map(|(value, size)| format!("value %{value} class=a size={size};")).collect();
    let body = format!("{values} block0; {} op read:%5; {}", each("write", 0..6), each("read", 0..5));
    assert_eq!(allocate("target dg2; budget a=8 r=1", 0, &body).hosts.len(), 1);
}

#[test]
fn an_early_clobber_may_follow_a_call_that_clobbers_its_register() {
    let body = "value %0 class=f; block0; op clobbers=f0..4; op write:%0/early; branch read:%0";
    assert_eq!(allocate("target dg2", 0, body).edits, []);
}

#[test]
fn registers_of_two_blocks_of_256_are_not_swapped() {
    let exchange = |high: u16| {
        let (low, high) = ("class=v0..1", format!("class=v{high}..{}", high + 1));
        let body = format!("block0; op write:%0/{low} write:%1/{high}; op read:%0/{high} read:%1/{low}");
        allocate("target gfx1250", 2, &body).edits.iter().any(|edit| matches!(edit.1, Edit::Swap(..)))
    };
    assert!(exchange(255) && !exchange(256));
}

#[test]
fn a_leaf_takes_higher_registers_rather_than_ones_that_it_must_save() {
    let body = format!("block0; {} {}", each("write", 0..90), each("read", 0..90));
    let statistics = allocate("target gfx1201; callable; callee-saved v40..100", 90, &body).statistics;
    assert_eq!(statistics.used[FileId::VGPR.index()], 150);
}

#[test]
fn an_accumulator_stays_in_agprs_that_a_call_preserves() {
    let body = "value %0 class=a size=32 align=2; block0; op write:%0; op clobbers=v0..40,a0..32; op read:%0";
    let allocation = allocate("target gfx950", 0, body);
    assert_eq!((allocation.edits.len(), allocation.statistics.used[FileId::AGPR.index()]), (0, 64));
}

#[test]
fn a_value_that_follows_a_copy_from_one_pin_leaves_the_register_of_another() {
    let body = "value %0 class=v size=2; value %1 class=v pin=v9; value %2 class=v; value %3 class=v pin=v10;
        block0; op write:%0; copy write:%1 read:%0[0..1]; copy write:%2 read:%0[1..2]; op write:%3; op read:%2";
    assert_eq!(crate::register(&allocate("target gfx1201", 0, body), 3, 0), 10);
}

#[test]
fn a_copy_of_a_register_to_a_piece_of_it_is_not_removed() {
    let body = "value %1 class=v piece=2 align=2; block0; op write:%0; copy write:%1 read:%0; op read:%1";
    assert_eq!(allocate("target gfx1201; budget v=1", 1, body).removed, []);
}
