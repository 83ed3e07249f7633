//! The checker and the interpreter both see what is written to, and read from, lanes that are switched off.

use gpu_flow::ControlFlow;
use gpu_regalloc::check::Fault;
use gpu_regalloc::files::Run;
use gpu_regalloc::testing::interpret;
use gpu_regalloc::text::Program;
use gpu_regalloc::{Reg, check};
use gpu_targets::FileId;

const HEAD: &str = "
    target gfx950
    budget s=40 v=12
    allows-whole-wave-edits
    scratch-slots 4
    value %0 class=v
    value %1 class=v
    value %2 class=s
    value %3 class=s
";

const IF: &str = "op narrows; branch; block1 to=2";
const JOIN: &str = "block2; op restores";

/// The checker's verdict, and whether the interpreter sees a difference on some path. Every register counts as live.
fn judge(text: &str) -> (Option<Fault>, bool) {
    let program: Program = text.replace("; ", "\n").parse().unwrap();
    let mut allocation = program.allocation();
    let all = [(FileId::SGPR, 40), (FileId::VGPR, 12)].map(|(file, len)| Run { first: Reg::new(file, 0), len });
    allocation.live_in = program.blocks().flat_map(|block| all.map(|run| (block, run))).collect();
    let fault = check(&program, &program.files, &allocation).err().map(|error| error.fault);
    (fault, (0..24).any(|path| interpret(&program, &program.files, &allocation, path).is_err()))
}

/// `body` is right, and after each of the replacements it computes something else and the checker says so.
#[track_caller]
fn breaks(body: &str, mutations: &[(&str, &str)]) {
    assert_eq!(judge(&format!("{HEAD}{body}")), (None, false));
    for (old, new) in mutations {
        assert!(body.contains(old), "no `{old}`");
        let verdict = judge(&format!("{HEAD}{}", body.replace(old, new)));
        assert!(
            matches!(verdict, (Some(Fault::WrongMask | Fault::WrongValue), true)),
            "`{old}` to `{new}`: {verdict:?}"
        );
    }
}

#[test]
fn result_that_ignores_the_mask_destroys_what_waiting_lanes_keep_in_its_register() {
    let body = format!(
        "block0 to=1,2 parks=2; op write:%0@v0; {IF}; + whole-wave store 0 v0; op all-lanes write:%1@v0; \
         op read:%1@v0; + whole-wave load v0 0; {JOIN}; op read:%0@v0"
    );
    breaks(&body, &[("whole-wave store", "store"), ("whole-wave load", "load"), ("whole-wave ", "")]);
    assert_eq!(judge(&format!("{HEAD}{}", body.replace("whole-wave ", "").replace("all-lanes ", ""))), (None, false));
}

#[test]
fn waiting_lanes_get_what_an_instruction_writes_in_them() {
    let body = format!(
        "block0 to=1,2 parks=2; op write:%0@v0; {IF}; + whole-wave move v1 v0; op all-lanes modify:%0@v1; \
         + whole-wave move v0 v1; {JOIN}; op read:%0@v0"
    );
    breaks(&body, &[("whole-wave move v1", "move v1"), ("whole-wave move v0", "move v0")]);
}

#[test]
fn read_of_waiting_lanes_needs_a_reload_with_all_lanes_on() {
    let body = format!(
        "block0 to=1,2 parks=2; op write:%0@v0; + store 0 v0; {IF}; + whole-wave load v1 0; \
         op write:%2@s0 read:%0@v1/cross; {JOIN}"
    );
    breaks(&body, &[("whole-wave load", "load")]);
}

#[test]
fn whole_wave_edit_destroys_what_waiting_lanes_keep_in_its_register_or_slot() {
    let body = format!(
        "block0 to=1,2 parks=2; op write:%0@v0; + store 0 v0; {IF}; op write:%1@v1; + move v0 v1; + store 1 v0; \
         + load v0 0; {JOIN}; op read:%0@v0; + load v2 0; op read:%0@v2"
    );
    breaks(&body, &[("+ move", "+ whole-wave move")]);
    let borrows_the_slot = body.replace("+ store 1 v0; + load v0 0", "+ load v0 0; + store 0 v1; + store 0 v0");
    breaks(&borrows_the_slot, &[("+ store 0 v1", "+ whole-wave store 0 v1")]);
}

#[test]
fn lane_that_is_never_on_keeps_what_was_written_for_a_read_of_one_lane() {
    let body = "block0; op write:%0@v0; op all-lanes modify:%0@v0; + whole-wave move v1 v0; \
                op all-lanes modify:%0@v1; op write:%2@s0 read:%0@v1/cross";
    breaks(body, &[("whole-wave ", "")]);
    let matrices = "block0; op all-lanes write:%0@v0; + move v1 v0; op all-lanes write:%1@v2 read:%0@v1/cross";
    breaks(matrices, &[]);
}

#[test]
fn callable_function_keeps_the_lanes_that_were_off_at_the_call() {
    let body = "callable; block0; + whole-wave store 0 v0; op all-lanes write:%0@v0; op read:%0@v0; \
                + whole-wave load v0 0; branch";
    breaks(body, &[("whole-wave store", "store"), ("+ whole-wave load v0 0; ", "")]);
}

#[test]
fn host_is_paged_out_and_in_with_all_its_positions() {
    let body = "hosts v7; block0; op write:%2@s0; + store v7.9 s0; + whole-wave store 0 v7; op write:%3@s0; \
                + store v7.9 s0; + whole-wave store 1 v7; op write:%0@v0; + store 2 v0; op clobbers=v7; \
                + whole-wave load v7 0; + load s1 v7.9; + whole-wave load v7 1; + load s2 v7.9; \
                op read:%2@s1 read:%3@s2";
    breaks(body, &[("store 1 v7", "store 0 v7"), ("store 2 v0", "store 1 v0"), ("+ whole-wave load v7 0; ", "")]);
    assert_eq!(judge(&format!("{HEAD}{}", body.replace("whole-wave store 0", "store 0"))).0, Some(Fault::Exclusive));
}

#[test]
fn whole_wave_edit_needs_the_consent_of_the_function() {
    let text = format!("{HEAD}block0; op write:%0@v0; + whole-wave move v1 v0; op read:%0@v1");
    assert_eq!(judge(&text.replace("allows-whole-wave-edits", "")).0, Some(Fault::Edit));
}

#[test]
fn else_of_one_instruction_brings_back_lanes_that_missed_the_first_arm() {
    let body = format!(
        "block0 to=1,2 parks=2; op write:%0@v0; + move v1 v0; {IF}; op read:%0@v0; block2 to=3,4 parks=4; \
         op inverts; branch; block3 to=4; op read:%0@v1; block4; op restores"
    );
    let moved_in_the_first_arm = body.replace("+ move v1 v0; ", "").replace("@v0; block2", "@v0; + move v1 v0; block2");
    let moved_before_the_else = body.replace("+ move v1 v0; ", "").replace("op inverts", "+ move v1 v0; op inverts");
    breaks(&body, &[(&body, &moved_in_the_first_arm), (&body, &moved_before_the_else)]);
}

#[test]
fn swap_stays_inside_one_block_of_256_registers() {
    let swap = |other: u16| {
        judge(&format!(
            "target gfx1250; value %0 class=v; block0; op write:%0@v0; + swap v0 v{other}; op read:%0@v{other}"
        ))
        .0
    };
    assert_eq!([swap(255), swap(256)], [None, Some(Fault::Edit)]);
}
