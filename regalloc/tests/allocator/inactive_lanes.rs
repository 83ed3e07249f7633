//! Lanes that are switched off, where an instruction reads or writes them.

use crate::{allocate, register};
use gpu_regalloc::output::Edit;
use gpu_regalloc::text::Program;
use gpu_regalloc::{Allocator, Error, Options};

/// %0 is written before a divergent region that holds `arm`, and read after it.
fn around(arm: &str) -> String {
    format!("block0 to=1,2 parks=2; op write:%0; branch narrows; block1 to=2; {arm}; block2; op restores; op read:%0")
}

#[test]
fn a_write_of_all_lanes_spares_a_value_that_only_waiting_lanes_need() {
    let arm = |flag| around(&format!("op {flag} write:%1; op write:%0 read:%1"));
    assert_eq!(register(&allocate("target gfx950", 2, &arm("")), 2, 0), 0);
    let allocation = allocate("target gfx950", 2, &arm("all-lanes"));
    assert_ne!(register(&allocation, 2, 0), register(&allocation, 0, 0));
    assert_eq!(allocation.edits, []);
}

#[test]
fn one_write_of_all_lanes_leaves_the_registers_of_waiting_lanes_to_the_rest_of_its_region() {
    let arm = "op all-lanes write:%1; op read:%1; op write:%2; op write:%3; op write:%0 read:%2 read:%3";
    let allocation = allocate("target gfx950; budget v=2", 4, &around(arm));
    assert_ne!(register(&allocation, 2, 0), register(&allocation, 0, 0));
    assert!(allocation.edits.iter().all(|(_, edit)| matches!(edit, Edit::Undefined(_))), "{:?}", allocation.edits);
}

#[test]
fn a_copy_that_lanes_take_out_of_a_loop_is_apart_from_the_next_write_of_all_lanes() {
    let body = "block0 to=1; op write:%2; op write:%3;
        block1 to=1,2 parks=2; op all-lanes write:%0; op read:%2; op read:%3; copy write:%1 read:%0; branch narrows;
        block2; op restores; op read:%1";
    let allocation = allocate("target gfx1201; budget v=3; coalesces-copies; allows-whole-wave-edits", 4, body);
    assert_ne!(register(&allocation, 2, 0), register(&allocation, 8, 0));
}

#[test]
fn a_value_that_cannot_be_held_in_place_is_spilled_with_all_lanes_on() {
    for arm in
        ["op read:%0; op all-lanes write:%1; op read:%1; op read:%0", "op write:%1; op read:%1; op read:%0/cross"]
    {
        let allocation = allocate("target gfx1201; budget v=1; allows-whole-wave-edits", 2, &around(arm));
        assert!(matches!(allocation.edits[..], [(_, Edit::Store { .. }), (_, Edit::Load { .. })]));
        assert_eq!(allocation.whole_wave_edits, [0, 1]);
    }
}

#[test]
fn a_caller_that_knows_no_whole_wave_edits_gets_an_error_instead() {
    let body = around("op write:%1; op read:%1; op read:%0/cross");
    let text = format!("target gfx1201; budget v=1; value %0 class=v; value %1 class=v; {body}");
    let program: Program = text.replace(';', "\n").parse().unwrap();
    let result = Allocator::new().run(&program, &program.files, &Options::default());
    assert!(matches!(&result, Err(Error::Pressure { unspillable, .. }) if unspillable.len() == 1), "{result:?}");
}

#[test]
fn a_register_that_is_used_as_storage_keeps_lanes_that_were_never_on() {
    let body = "block0; op all-lanes modify:%0; op write:%1; op read:%1; op read:%0/cross";
    assert_eq!(allocate("target gfx1201; budget v=1; allows-whole-wave-edits", 2, body).whole_wave_edits.len(), 2);
}

#[test]
fn a_callee_gives_its_caller_back_the_lanes_that_were_off() {
    let body = "block0; op all-lanes write:%0; copy write:v0 read:%0; branch read:v0";
    let allocation = allocate("target gfx950; callable; allows-whole-wave-edits", 1, body);
    let edits: Vec<_> = allocation.edits.iter().map(|edit| edit.1.text(&gpu_targets::GFX950).to_string()).collect();
    assert_eq!(edits, ["undefined v0", "store 0 v0", "store 0 v0", "load v0 0"]);
    assert_eq!(allocation.whole_wave_edits, [1, 3]);
}
