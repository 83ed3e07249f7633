//! The checker accepts a right allocation, and objects to each way of breaking it.

use gpu_flow::ControlFlow;
use gpu_regalloc::check::{CheckError, Fault};
use gpu_regalloc::files::Run;
use gpu_regalloc::text::Program;
use gpu_regalloc::{Reg, check};
use gpu_targets::FileId;

const AMD: &str = "
    target gfx950
    budget s=40 v=12 a=4
    reserved s32
    value %0 class=v
    value %1 class=v
    value %2 class=v size=2 align=2
    value %3 class=s
    value %4 class=s size=2 align=2
    value %5 class=v nospill
    value %6 class=v pin=v6
    value %7 class=v piece=2 align=2
    value %8 class=v piece=2 align=2
    value %9 class=v stationary
";

const INTEL: &str = "
    target dg2
    budget r=128
    value %0 class=r
    value %1 class=r
    value %2 class=r size=2
    value %3 class=r size=2
    value %4 class=r piece=4 align=4
    value %5 class=r piece=8 align=4
    value %6 class=f
    value %7 class=a
";

/// Checks `text`. Unless it has live-in lists of its own, every register counts as live.
fn judge(text: &str) -> Result<(), CheckError> {
    let program: Program = text.parse().unwrap();
    let mut allocation = program.allocation();
    if !text.contains("live=") {
        let files = (0..).zip(program.files.target.registers.files);
        let all = files.map(|(file, data)| Run { first: Reg::new(FileId(file), 0), len: data.count });
        allocation.live_in = program.blocks().flat_map(|block| all.clone().map(move |run| (block, run))).collect();
    }
    check(&program, &program.files, &allocation)
}

/// `body` is right, and has the fault given after each of the replacements.
#[track_caller]
fn breaks(head: &str, body: &str, changes: &[(&str, &str, Fault)]) {
    let body = body.lines().map(str::trim).collect::<Vec<_>>().join("\n");
    assert_eq!(judge(&format!("{head}{body}")), Ok(()));
    for &(old, new, fault) in changes {
        assert!(body.contains(old), "no `{old}`");
        let result = judge(&format!("{head}{}", body.replace(old, new)));
        assert_eq!(result.as_ref().map_err(|error| error.fault), Err(fault), "`{old}` to `{new}`: {result:?}");
    }
}

#[test]
fn value_is_followed_through_moves_swaps_and_spills() {
    let body = "scratch-slots 2
        block0
        op write:%2@v0
        + swap v0 v1
        + move v2 v0..2
        + store 0 v2..4
        + load v5 0
        + load v4 1
        op read:%2@v4";
    breaks(
        AMD,
        body,
        &[
            ("+ swap v0 v1", "", Fault::WrongValue),
            ("load v4 1", "load v4 0", Fault::WrongValue),
            ("+ store 0 v2..4", "+ store 0 v2", Fault::WrongValue),
            ("op read", "+ undefined v5\nop read", Fault::WrongValue),
            ("slots 2", "slots 1", Fault::Edit),
            ("slots 2", "slots 2\nscratch-bytes 4", Fault::OverBudget),
            ("move v2 v0..2", "move v4 v0..3", Fault::Edit),
            ("move v2 v0..2", "move v3 v0..2", Fault::Alignment),
            ("move v2 v0..2", "move s2 v0..2", Fault::Edit),
            ("swap v0 v1", "swap v0 a1", Fault::Edit),
        ],
    );
}

#[test]
fn copy_made_before_a_later_write_is_stale() {
    let body = "block0 to=1
        op write:%0@v0
        + move v1 v0
        block1 to=1,2
        op read:%0@v1
        op write:%0@v2
        + move v1 v2
        block2";
    breaks(AMD, body, &[("+ move v1 v2", "", Fault::WrongValue)]);
}

#[test]
fn operand_obeys_budget_class_alignment_and_pin() {
    let body = "block0
        op write:%0@v0 write:%2@v2 write:%3@s31 write:%6@v6 write:%9@v9 write:s4
        op read:%2[1..2]@v3 mention:%9@v9 read:%6@v6 write:%1@v1/class=v0..2";
    breaks(
        AMD,
        body,
        &[
            ("%0@v0", "%0@v12", Fault::OverBudget),
            ("%0@v0", "%0@v300", Fault::OverBudget),
            ("s31", "s32", Fault::Reserved),
            ("%0@v0", "%0@a0", Fault::Class),
            ("%1@v1", "%1@v4", Fault::Class),
            ("%2@v2", "%2@v3", Fault::Alignment),
            ("@v6", "@v7", Fault::Pin),
            ("write:s4", "write:s4@s5", Fault::Pin),
            ("mention:%9@v9", "mention:%9@v8", Fault::Pin),
            ("op read", "+ move v8 v9\n+ move v9 v8\nop read:%9@v9 read", Fault::Pin),
        ],
    );
}

#[test]
fn forms_ties_and_overlaps_hold() {
    let body = "block0
        op form=a write:%0@a0/form write:%1@a1/form
        + move v0 a0
        + move v1 a0
        op read:%0@v0 write:%0@v0 write:%2@v2/early read:%1@a1/class=v*";
    breaks(
        AMD,
        body,
        &[
            ("%1@a1/form", "%1@v1/form", Fault::Form),
            ("form=a", "", Fault::Form),
            ("read:%0@v0", "read:%0@v1", Fault::Tie),
            ("%2@v2", "%2@v0", Fault::Overlap),
            ("%1@a1/class", "%1@v3/class", Fault::Overlap),
        ],
    );
    let body = "block0
        op write:%3@r2/exact read:%2@r2
        op read:%0@r0/early read:%1@r1";
    breaks(INTEL, body, &[("%3@r2", "%3@r3", Fault::Overlap), ("%1@r1", "%1@r0", Fault::Overlap)]);
}

#[test]
fn call_destroys_clobbered_registers_and_hosts() {
    let body = "hosts v9
        block0
        op write:%0@v8 write:%3@s0
        + store v9.5 s0
        op clobbers=v0..8,s0..30 write:v0
        + load s1 v9.5
        op read:%0@v8 read:%3@s1 read:v0";
    breaks(
        AMD,
        body,
        &[
            ("@v8", "@v7", Fault::WrongValue),
            ("clobbers=", "clobbers=v9,", Fault::WrongValue),
            ("load s1 v9.5", "load s1 v9.4", Fault::WrongValue),
            ("@v8", "@v9", Fault::Exclusive),
            ("hosts v9", "", Fault::Exclusive),
            ("v9.5", "v9.64", Fault::Edit),
            ("v9.5", "0", Fault::Edit),
        ],
    );
}

#[test]
fn argument_is_kept_from_the_entry() {
    let body = "block0
        op write:%1@v1
        - copy write:%0 read:v0
        op read:%0@v0";
    breaks(AMD, body, &[("%1@v1", "%1@v0", Fault::WrongValue), ("%0@v0", "%0@v2", Fault::WrongValue)]);
}

#[test]
fn only_a_free_value_is_spilled() {
    let body = "scratch-slots 1
        block0
        op write:%0@v0
        + store 0 v0
        + load v0 0
        op read:%0@v0";
    breaks(AMD, body, &[("%0", "%5", Fault::Spilled)]);
}

#[test]
fn undefined_unit_matches_anything_on_its_path_only() {
    let body = "scratch-slots 2
        block0 to=1,2
        op write:%2@v0
        op begin:%2[0..1]@v0
        + store 0 v0
        block1 to=2
        op write:%2[1..2]@v7
        + store 1 v7
        block2
        + load v2..4 0
        op read:%2@v2";
    breaks(AMD, body, &[("begin", "write", Fault::WrongValue), ("+ store 1 v7", "", Fault::WrongValue)]);
}

#[test]
fn constant_is_recomputed_only_while_the_value_still_equals_it() {
    let body = "block0
        - const write:%0
        - const write:%1
        - const equals=0 write:%5
        + recompute v3 0
        op read:%0@v3 read:%5@v3";
    breaks(
        AMD,
        body,
        &[
            ("recompute v3 0", "recompute v3 1", Fault::WrongValue),
            ("equals=0", "", Fault::WrongValue),
            ("+ recompute v3 0", "", Fault::WrongValue),
            ("+ recompute", "op write:%0@v0\n+ recompute", Fault::WrongValue),
            ("recompute v3 0", "recompute a3 0", Fault::Class),
            ("recompute v3 0", "recompute v3 3", Fault::Edit),
            ("- const write:%1", "- op write:%1", Fault::Removed),
        ],
    );
}

#[test]
fn pieces_share_a_register_but_no_byte() {
    let body = "block0
        op write:%7@v0
        op write:%8@v0.2
        + move v1 v0
        copy write:%7@v1 read:%8@v0.2
        op read:%7@v1 read:%8@v1.2";
    breaks(AMD, body, &[("read:%8@v0.2", "read:%8@v0", Fault::WrongValue), ("v1.2", "v1.1", Fault::Alignment)]);
    let body = "block0
        op write:%5@r3.8
        op write:%4@r3.16
        op read:%5@r3.8 read:%4@r3.16";
    breaks(INTEL, body, &[("r3.16", "r3.12", Fault::WrongValue), ("r3.8", "r3.28", Fault::Alignment)]);
}

#[test]
fn live_in_lists_name_all_that_is_defined_and_needed() {
    let body = "block0 to=1 live=s0
        op write:%0@v0
        block1 to=2 live=v0,s0
        block2 live=s0,v0
        op read:%0@v0 read:%1@v1 read:s0";
    breaks(AMD, body, &[("live=v0,s0", "live=s0", Fault::LiveIn), ("to=1 live=s0", "to=1", Fault::LiveIn)]);
}

#[test]
fn vector_edit_must_run_in_all_lanes_that_need_it() {
    let body = "scratch-slots 1
        block0 to=1,2 parks=2
        op write:%0@v0 write:%3@s0
        + store 0 v0
        op narrows
        #narrowed
        branch
        #terminated
        block1 to=2
        #arm
        block2 to=3
        + move s1 s0
        #join
        block3
        #late
        op restores read:%3@s1
        + load v1 0
        op read:%0@v1";
    let moved = |to: &str| body.replace("+ store 0 v0", "").replace(to, "+ store 0 v0");
    for place in ["#narrowed", "#arm", "#join", "#late"] {
        assert_eq!(judge(&format!("{AMD}{}", moved(place))).unwrap_err().fault, Fault::WrongMask, "{place}");
    }
    breaks(
        AMD,
        body,
        &[
            ("#terminated", "+ move s5 s6", Fault::Edit),
            ("op narrows", "op narrows glued", Fault::Edit),
            ("op restores read:%3@s1\n+ load v1 0", "+ load v1 0\nop restores", Fault::WrongMask),
        ],
    );
}

#[test]
fn value_may_leave_its_register_inside_a_region_if_it_comes_back() {
    let body = "block0 to=1,2 parks=2
        op write:%0@v0
        branch narrows
        block1 to=2
        + move v1 v0
        op write:%1@v0
        + move v0 v1
        block2
        op restores
        op read:%0@v0";
    breaks(AMD, body, &[("+ move v0 v1", "", Fault::WrongValue)]);
}

#[test]
fn lanes_that_left_a_loop_miss_its_later_edits() {
    let body = "block0 to=0,1 parks=1
        op write:%0@v0
        + move v1 v0
        op narrows
        branch
        block1
        op restores
        op read:%0@v1";
    breaks(AMD, body, &[("+ move v1 v0\nop narrows", "op narrows\n+ move v1 v0", Fault::WrongMask)]);
}

#[test]
fn waterfall_loop_runs_its_header_more_often_than_its_body() {
    let body = "block0 to=1
        op write:%0@v0 write:%5@v5
        block1 to=2
        op read:%0@v0 write:%3@s0
        op narrows read:%3@s0
        block2 to=1,3 parks=3
        op write:%1@v1 read:%5@v5
        branch narrows
        block3 to=0,4
        op restores
        op read:%1@v1
        op write:%9@v1
        block4";
    let there_and_back = "+ swap v5 v4\nop narrows read:%3@s0\nblock2 to=1,3 parks=3\n+ swap v5 v4";
    breaks(AMD, body, &[("op narrows read:%3@s0\nblock2 to=1,3 parks=3", there_and_back, Fault::WrongMask)]);
}

#[test]
fn cross_lane_read_needs_the_lanes_that_were_written() {
    let body = "scratch-slots 1
        block0 to=1,2 parks=2
        const write:%0@v0
        + store 0 v0
        + load v1 0
        branch narrows
        block1 to=2
        op write:%1@v2
        + move v3 v2
        op read:%0@v1/cross read:%1@v3/cross
        block2
        op restores
        + load v4 0
        op read:%0@v4/cross";
    breaks(
        AMD,
        body,
        &[
            ("op read:%0@v1", "+ load v5 0\nop read:%0@v5", Fault::WrongMask),
            ("op read:%0@v1", "+ move v5 v1\nop read:%0@v5", Fault::WrongMask),
            ("op read:%0@v1", "+ recompute v5 0\nop read:%0@v5", Fault::WrongMask),
        ],
    );
}

#[test]
fn whole_wave_registers_are_kept_apart() {
    let body = "whole-wave v7
        block0
        op write:%0@v0
        op whole-wave
        op write:%1@v7 read:%0@v0
        op end-whole-wave
        op read:%1@v7/cross write:%5@v1";
    breaks(
        AMD,
        body,
        &[
            ("whole-wave v7", "", Fault::Exclusive),
            ("%5@v1", "%5@v7", Fault::Exclusive),
            ("op end", "+ move v2 v0\nop end", Fault::WrongMask),
            ("op read:%1@v7", "+ move v2 v7\nop read:%1@v2", Fault::WrongMask),
        ],
    );
    let body = "whole-wave v7..9
        block0 to=1,2 parks=2
        op whole-wave
        op write:%0@v7
        op end-whole-wave
        branch narrows
        block1 to=2
        op whole-wave
        op write:%1@v8
        op end-whole-wave
        op write:%0@v7
        block2
        op restores
        op read:%0@v7";
    breaks(AMD, body, &[("%1@v8", "%1@v7", Fault::WrongMask)]);
}

#[test]
fn packed_registers_keep_the_values_of_waiting_lanes() {
    let body = "scratch-slots 1
        block0 to=1,2 parks=2
        op write:%0@r0
        branch
        block1 to=2 parks=3 lanes=3
        + store 0 r0
        op write:%1@r0
        + move r1 r0
        + load r0 0
        branch
        block2 to=3
        op read:%0@r0 write:%1@r1
        op write:%4@r2
        block3
        op read:%1@r1";
    breaks(
        INTEL,
        body,
        &[
            ("+ load r0 0", "", Fault::WrongMask),
            ("+ load r0 0", "+ load r0 0\n+ move r0 r5", Fault::WrongMask),
            ("%4@r2", "%4@r1.28", Fault::WrongValue),
            ("op read:%0@r0 write:%1@r1", "op read:%0@r0 write:%4@r1\nop write:%1@r1", Fault::WrongMask),
            ("write:%1@r1", "write:%1@r4\n+ move r1 r4", Fault::WrongMask),
        ],
    );
}

#[test]
fn packed_value_is_kept_all_round_a_loop_that_lanes_leave() {
    let body = "block0 to=0,1 parks=1
        op write:%1@r1
        op read:%1@r1 write:%0@r0
        branch
        block1
        op read:%0@r0";
    breaks(INTEL, body, &[("%1@r1", "%1@r0", Fault::WrongMask)]);
}

#[test]
fn flags_and_addresses_do_not_share_a_word_of_their_host() {
    let body = "hosts r9
        block0
        op write:%6@f0 write:%7@a0
        + store r9.0 f0
        + store r9.1 a0
        + load f1 r9.0
        op read:%6@f1";
    breaks(INTEL, body, &[("r9.1", "r9.0", Fault::WrongValue)]);
}

#[test]
fn error_names_the_read_the_cause_and_the_lanes() {
    let body = "block0 to=1,2 parks=2
        op write:%2@v0
        branch narrows
        block1 to=2
        block2
        + move v3 v1
        op restores
        op read:s32 read:%2[1..2]@v3";
    assert_eq!(
        judge(&format!("{AMD}{body}")).unwrap_err().to_string(),
        "inst3, operand 1: v3 does not hold register 1 of %2 in lanes that were switched off; \
         inst0, operand 0: the value is written here, but is then taken from v3; inst1: those lanes stop running here"
    );
}

#[test]
fn allocation_that_does_not_fit_the_function_is_an_error() {
    let program: Program = format!("{AMD}block0\nop write:%0@v0\n+ move v1 v0\nop\n+ move v2 v0").parse().unwrap();
    let changes: [fn(&mut gpu_regalloc::Allocation); 4] = [
        |allocation| allocation.places.clear(),
        |allocation| allocation.place_starts.clear(),
        |allocation| allocation.edits.reverse(),
        |allocation| allocation.removed.push(gpu_flow::Inst::from_u32(9)),
    ];
    for change in changes {
        let mut allocation = program.allocation();
        change(&mut allocation);
        assert_eq!(check(&program, &program.files, &allocation).unwrap_err().fault, Fault::Malformed);
    }
}
