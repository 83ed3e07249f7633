//! What the allocator chooses, on small programs. Each result is also checked and interpreted.

mod block_params;
mod full_files;
mod inactive_lanes;

use gpu_flow::{EntityRef, Inst};
use gpu_regalloc::output::{Edit, Slot};
use gpu_regalloc::testing::judge;
use gpu_regalloc::text::Program;
use gpu_regalloc::{Allocation, Allocator, Options};
use gpu_targets::FileId;

/// `head` and `body` of a program, with `singles` values of one VGPR from %0 on.
fn allocate_with(head: &str, singles: usize, body: &str, options: Options) -> Allocation {
    let values: String = (0..singles).map(|value| format!("value %{value} class=v\n")).collect();
    let program: Program = format!("{head}\n{values}{body}").replace(';', "\n").parse().unwrap();
    let allocation = Allocator::new().run(&program, &program.files, &options).unwrap();
    judge(&program, &allocation).unwrap();
    allocation
}

fn allocate(head: &str, singles: usize, body: &str) -> Allocation {
    allocate_with(head, singles, body, Options::default())
}

/// The block of each store, and of each load.
fn transfers(allocation: &Allocation) -> [Vec<usize>; 2] {
    let blocks = |wanted: fn(&Edit) -> bool| {
        allocation.edits.iter().filter(|edit| wanted(&edit.1)).map(|edit| edit.0.block.index()).collect()
    };
    [blocks(|edit| matches!(edit, Edit::Store { .. })), blocks(|edit| matches!(edit, Edit::Load { .. }))]
}

fn register(allocation: &Allocation, inst: usize, operand: usize) -> u16 {
    allocation.places(Inst::new(inst))[operand].reg.index
}

/// An instruction for each of `values`, with that `access`.
fn each(access: &str, values: std::ops::Range<usize>) -> String {
    values.map(|value| format!("op {access}:%{value};")).collect()
}

/// One block in which `count` values are live at once.
fn all_live(count: usize) -> String {
    format!("block0;{}{}", each("write", 0..count), each("read", 0..count))
}

#[test]
fn the_best_step_that_holds_the_demand_is_reached() {
    for (demand, waves) in [(96, 16), (97, 12), (120, 12), (256, 5)] {
        let allocation = allocate("target gfx1201", demand, &all_live(demand));
        assert_eq!((allocation.statistics.waves, allocation.edits.len()), (waves, 0));
    }
}

#[test]
fn asking_for_more_waves_spills_just_the_excess() {
    let options = Options { waves: Some(16), ..Options::default() };
    let allocation = allocate_with("target gfx1201", 100, &all_live(100), options);
    assert_eq!((allocation.statistics.waves, allocation.scratch_slots), (16, 4));
}

#[test]
fn values_move_aside_for_a_tuple_instead_of_spilling() {
    let body = "value %4 class=v size=2 align=2; block0; op write:%0 write:%1 write:%2 write:%3;
        op read:%0/class=v0..1 read:%1/class=v1..2 read:%2/class=v2..3 read:%3/class=v3..4;
        op write:%4; op read:%4 read:%0 read:%2";
    let allocation = allocate("target gfx1201; budget v=4", 4, body);
    assert_eq!((allocation.scratch_slots, allocation.statistics.moves), (0, 1));
}

#[test]
fn only_the_units_that_do_not_fit_are_spilled_and_in_one_transfer() {
    let body = "value %0 class=v size=8; value %1 class=v size=4;
        block0; op write:%0; op write:%1; op read:%1; op read:%0[0..4]; op read:%0[4..8]";
    let allocation = allocate("target gfx1201; budget v=8", 0, body);
    assert!(matches!(allocation.edits[..], [(_, Edit::Store { from, .. }), (_, Edit::Load { .. })] if from.len == 4));
}

#[test]
fn a_value_that_a_loop_does_not_touch_is_spilled_around_it() {
    let body = "block0 to=1; op write:%0; op write:%1;
        block1 to=1,2; op write:%2; op read:%2 modify:%1; branch; block2; op read:%0";
    assert_eq!(transfers(&allocate("target gfx1201; budget v=2", 3, body)), [[0], [2]]);
}

#[test]
fn a_value_that_a_loop_only_reads_is_stored_before_it() {
    let body = "block0 to=1; op write:%0;
        block1 to=1,2; op read:%0; op write:%1 write:%2; op read:%1 read:%2; branch; block2";
    assert_eq!(transfers(&allocate("target gfx1201; budget v=2", 3, body)), [[0], [1]]);
}

#[test]
fn a_value_that_both_arms_evict_is_stored_once() {
    let arm = "op write:%1 write:%2; op read:%1 read:%2";
    let body =
        format!("block0 to=1,2; op write:%0; branch; block1 to=3; {arm}; block2 to=3; {arm}; block3; op read:%0");
    assert_eq!(transfers(&allocate("target gfx1201; budget v=2", 3, &body)), [[0], [3]]);
}

#[test]
fn a_value_that_both_arms_need_is_reloaded_once() {
    let body = "block0 to=1,2; op write:%0; op write:%1 write:%2; op read:%1 read:%2; branch;
        block1; op read:%0; block2; op read:%0";
    assert_eq!(transfers(&allocate("target gfx1201; budget v=2", 3, body)), [[0], [0]]);
}

#[test]
fn slots_that_are_not_in_use_at_once_are_shared() {
    let crowd = "op write:%2 write:%3; op read:%2 read:%3";
    let body = format!("block0; op write:%0; {crowd}; op read:%0; op write:%1; {crowd}; op read:%1");
    let allocation = allocate("target gfx1201; budget v=2", 4, &body);
    assert_eq!((transfers(&allocation)[0].len(), allocation.scratch_slots), (2, 1));
}

#[test]
fn a_constant_is_recomputed_instead_of_spilled() {
    let body = "block0; const write:%0; op write:%1 write:%2; op read:%1 read:%2; op read:%0";
    let allocation = allocate("target gfx1201; budget v=2", 3, body);
    assert!(matches!(allocation.edits[..], [(_, Edit::Recompute { .. })]));
    assert_eq!(allocation.removed, [Inst::new(0)]);
}

#[test]
fn scalars_spill_into_lanes_and_vectors_into_agprs() {
    let scalars = "value %0 class=s; value %1 class=s; value %2 class=s";
    let allocation = allocate("target gfx950; budget s=2 vcc=0", 0, &format!("{scalars}; {}", all_live(3)));
    assert!(matches!(allocation.edits[0].1, Edit::Store { to: Slot::Hosted { .. }, .. }));
    assert_eq!((allocation.hosts.len(), allocation.scratch_slots), (1, 0));

    let allocation = allocate("target gfx950", 300, &all_live(300));
    assert!(allocation.scratch_slots == 0 && allocation.statistics.used[FileId::AGPR.index()] >= 44);
}

#[test]
fn a_register_in_flight_is_not_the_next_to_be_written() {
    let body = |mark| format!("block0; op write:%0; op {mark} read:%0; op write:%1; op read:%1");
    assert_eq!(register(&allocate("target gfx1250", 2, &body("")), 2, 0), 0);
    assert_eq!(register(&allocate("target gfx1250", 2, &body("holds")), 2, 0), 1);
}

#[test]
fn a_hint_for_different_banks_is_followed() {
    let body = "block0; op write:%0; op read:%0; op write:%1; op read:%1; prefer 3 bank %0[0..1] %1[0..1]";
    let allocation = allocate("target gfx1201", 2, body);
    assert_ne!(register(&allocation, 1, 0) % 4, register(&allocation, 3, 0) % 4);
}

#[test]
fn undefined_values_take_no_register_in_a_block_without_a_gap() {
    let body = format!(
        "block0 to=1,2; branch glued; block1 to=3; branch glued; block2 to=3; {} block3; {}",
        each("write", 0..3),
        each("read", 0..3)
    );
    let flags = "value %0 class=f size=2; value %1 class=f size=2; value %2 class=f size=2";
    assert_eq!(allocate("target dg2", 0, &format!("{flags}; {body}")).hosts.len(), 1);
}

#[test]
fn a_loop_keeps_to_one_block_of_256_registers() {
    let hot = "op write:%280; op write:%281 read:%280; op write:%282 read:%281; op read:%282; branch";
    let body = format!("block0 to=1; {} block1 to=1,2; {hot}; block2; {}", each("write", 0..280), each("read", 0..280));
    let allocation = allocate("target gfx1250", 283, &body);
    assert!((280..283).all(|inst| register(&allocation, inst, 0) < 256));

    // With few waves all 1,024 registers are free of charge, but one block is enough.
    let body = "block0 to=1; op write:%0; block1; op read:%0";
    assert_eq!(register(&allocate("target gfx1250; max-waves 1", 1, body), 0, 0), 0);
}

#[test]
fn a_tuple_that_is_used_word_by_word_travels_whole() {
    let words = "op read:%0[0..1]; op read:%0[1..2]; op read:%0[2..3]; op read:%0[3..4]";
    let body = format!(
        "value %0 class=v size=4; value %1 class=v size=4; block0; op write:%0; op write:%1; op read:%1; {words}"
    );
    assert_eq!(transfers(&allocate("target gfx1201; budget v=4", 0, &body)), [[0], [0]]);
}

#[test]
fn a_copy_into_the_upper_part_of_a_tuple_is_not_taken_for_one_in_place() {
    let body =
        "value %0 class=v size=2 pin=v1; block0; op write:%0; op write:v1; copy begin:%0[1..2] read:v1; op read:%0";
    let edits = allocate("target gfx1201", 0, body).edits;
    assert!(matches!(edits[..], [(_, Edit::Undefined(run))] if (run.first.index, run.len) == (1, 1)));
}

#[test]
fn a_live_value_that_a_call_only_mentions_is_spilled_around_it() {
    let body = "value %0 class=f size=2 align=2; block0; op write:%0; op clobbers=f0..4 mention:%0; op read:%0";
    assert_eq!(transfers(&allocate("target dg2", 0, body)), [[0], [0]]);
}

#[test]
fn a_spilled_value_that_a_branch_mentions_takes_its_registers_once() {
    let body = "value %0 class=f size=2 align=2; block0 to=1; op write:%0; op clobbers=f0..2; branch mention:%0;
        block1; branch read:%0[1..2]";
    assert_eq!(allocate("target dg2; budget f=2", 0, body).hosts.len(), 1);
}

#[test]
fn lanes_that_skip_a_write_in_a_waterfall_keep_what_they_read_on_the_next_trip() {
    let body = "block0 to=1; op write:%0;
        block1 to=1,2 parks=2; op write:%1 read:%0; op narrows; op write:%0; branch narrows; block2; op restores";
    let allocation = allocate("target gfx1201", 2, body);
    assert_ne!(register(&allocation, 1, 0), register(&allocation, 1, 1));
}

#[test]
fn full_vgprs_and_agprs_exchange_values_without_scratch() {
    let round = |access| (0..12).map(|value| format!("op {access}:%{value};")).collect::<String>();
    let body = format!("block0; {}{}{}", round("write"), round("read"), round("read"));
    let [stores, loads] = transfers(&allocate("target gfx950; budget v=4 a=4", 12, &body));
    assert!(stores.len() <= 10 && loads.len() <= 10, "{stores:?} {loads:?}");
}

#[test]
fn too_many_hosts_are_not_reported_as_an_impossible_instruction() {
    let values: String = (1..4).map(|value| format!("value %{value} class=a size=16;")).collect();
    let text = format!(
        "target dg2; budget r=5; value %0 class=r size=4; {values} block0; {} op write:%0; {}",
        each("write", 1..4),
        each("read", 1..4)
    );
    let program: Program = text.replace(';', "\n").parse().unwrap();
    let result = Allocator::new().run(&program, &program.files, &Options::default());
    assert!(matches!(result, Err(gpu_regalloc::Error::Incomplete { .. })), "{result:?}");
}

#[test]
fn two_halves_share_a_vgpr() {
    let values: String = (0..8).map(|value| format!("value %{value} class=v piece=2 align=2;")).collect();
    let allocation = allocate("target gfx1100", 0, &format!("{values} {}", all_live(8)));
    assert_eq!(allocation.statistics.used[FileId::VGPR.index()], 4);
}

#[test]
fn a_dump_shows_the_phases_that_were_asked_for() {
    let values: String = (0..3).map(|value| format!("value %{value} class=v;")).collect();
    let program: Program =
        format!("target gfx1201; budget v=2; {values} {}", all_live(3)).replace(';', "\n").parse().unwrap();
    let mut allocator = Allocator::new();
    allocator.dump_after(&["spill".parse().unwrap()]);
    allocator.run(&program, &program.files, &Options::default()).unwrap();
    let headings: Vec<_> = allocator.dump().lines().filter(|line| line.starts_with('#')).collect();
    assert_eq!(headings, ["# vector registers after spill"]);
    assert!(allocator.dump().contains("Store") && allocator.dump().contains("Load"));
}

#[test]
fn a_loop_may_lead_back_to_the_entry() {
    let body = "block0 to=0,1; op read:%0; op write:%1; op write:%0 read:%1; op write:%1; op read:%1; branch; block1";
    let allocation = allocate("target gfx1201", 2, body);
    assert_ne!(register(&allocation, 2, 0), register(&allocation, 3, 0));
}
