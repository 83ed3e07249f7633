//! The checker and the interpreter both follow block parameters, along the edge that each lane takes.

use gpu_flow::ControlFlow;
use gpu_regalloc::check::{CheckError, Fault};
use gpu_regalloc::files::Run;
use gpu_regalloc::testing::interpret;
use gpu_regalloc::text::Program;
use gpu_regalloc::{Reg, check};
use gpu_targets::FileId;

const HEAD: &str = "
    target gfx1201
    allows-whole-wave-edits
    scratch-slots 4
    value %0 class=v
    value %1 class=v
    value %2 class=v
    value %3 class=v
    value %4 class=v size=2
    value %5 class=s
    value %6 class=s
    value %7 class=s
";

fn parse(body: &str) -> Program<'static> {
    format!("{HEAD}{}", body.replace("; ", "\n")).parse().unwrap()
}

/// The checker's verdict, and whether the interpreter sees a difference on some path. Every register counts as live.
fn judge(body: &str) -> (Option<CheckError>, bool) {
    let program = parse(body);
    let mut allocation = program.allocation();
    let all = [FileId::SGPR, FileId::VGPR].map(|file| Run { first: Reg::new(file, 0), len: 12 });
    allocation.live_in = program.blocks().flat_map(|block| all.map(|run| (block, run))).collect();
    let differs = (0..24).any(|path| interpret(&program, &program.files, &allocation, path).is_err());
    (check(&program, &program.files, &allocation).err(), differs)
}

/// `body` is right, and after each of the replacements it computes something else and the checker says so.
#[track_caller]
fn breaks(body: &str, mutations: &[(&str, &str)]) {
    assert_eq!(judge(body), (None, false));
    for (old, new) in mutations {
        assert!(body.contains(old), "no `{old}`");
        let (error, differs) = judge(&body.replace(old, new));
        let is_wrong = error.as_ref().is_some_and(|error| matches!(error.fault, Fault::WrongMask | Fault::WrongValue));
        assert!(is_wrong && differs, "`{old}` to `{new}`: {error:?}, {differs}");
    }
}

#[test]
fn parameter_holds_the_argument_of_the_edge_that_was_taken() {
    let body = "block0 to=1,2 args1=%4[1]; op write:%4@v0; branch; block1 to=2 args0=%1; op write:%1@v2; \
                + move v1 v2; block2 params=%2; op read:%2@v1";
    breaks(body, &[("+ move v1 v2; ", ""), ("%4[1]", "%4[0]")]);
    breaks(&body.replace("+ move v1 v2; ", "").replace("args0=%1", "args0=undef"), &[]);
}

#[test]
fn parameters_are_written_all_at_once() {
    let body = "block0 to=1 args0=%0,%1; op write:%0@v0; op write:%1@v1; block1 params=%2,%3 to=1,2 args0=%3,%2; \
                op read:%2@v0 read:%3@v1; + swap v0 v1; branch; block2";
    breaks(body, &[("+ swap v0 v1; ", ""), ("+ swap v0 v1", "+ move v0 v1; + move v1 v0")]);
}

#[test]
fn lanes_that_wait_bring_the_argument_of_their_own_edge_and_scalars_that_of_the_wavefront() {
    let body = "block0 to=1,2 parks=2 args1=%0,%5; op write:%0@v0 write:%5@s0; + move v2 v0; op narrows; branch; \
                block1 to=2 args0=%1,%6; op write:%1@v2 write:%6@s0; block2 params=%2,%7; op restores; \
                op read:%2@v2 read:%7@s0";
    breaks(body, &[("+ move v2 v0; ", ""), ("write:%6@s0", "write:%6@s1")]);
    let too_late = body.replace("+ move v2 v0; ", "").replace("op write:%1", "+ move v2 v0; op write:%1");
    breaks(body, &[(body, &too_late)]);
}

#[test]
fn waiting_lanes_bring_the_argument_as_it_was_when_they_left() {
    let body = "block0 to=1,2 parks=2 args1=%0; op write:%0@v0; + move v2 v0; op narrows; branch; \
                block1 to=2 args0=%0; op all-lanes write:%0@v0; + move v2 v0; block2 params=%2; op restores; \
                op read:%2@v2";
    breaks(body, &[("all-lanes write:%0@v0; + move", "all-lanes write:%0@v0; + whole-wave move")]);
    let param_is_overwritten =
        body.replace("args0=%0; op all-lanes write:%0@v0; + move v2 v0", "args0=%2; op write:%2@v2");
    breaks(&param_is_overwritten, &[("op write:%2", "op all-lanes write:%2")]);
}

#[test]
fn lanes_pass_every_edge_up_to_the_restore() {
    let body = "block0 to=1,2 parks=2 args1=%0; op write:%0@v0; op write:%3@v1; op narrows; branch; \
                block1 to=2 args0=%0; block2 params=%1 to=3 args0=%1; block3 params=%2; op restores; op read:%2@v0";
    breaks(body, &[("args1=%0", "args1=%3")]);
}

#[test]
fn lanes_that_left_a_loop_keep_the_parameter_of_their_last_trip() {
    let body = "block0 to=1 args0=%0; op write:%0@v0; block1 params=%1 to=1,2 parks=2 args0=%2; \
                op write:%2@v1 read:%1@v0; + move v2 v0; + move v0 v1; op narrows; branch; block2; op restores; \
                op read:%1@v2";
    breaks(body, &[("read:%1@v2", "read:%1@v0"), ("+ move v2 v0", "+ whole-wave move v2 v0")]);
}

#[test]
fn parameter_in_a_spill_slot_is_followed_past_other_branches() {
    let body = "block0 to=1,2 args1=%0; op write:%0@v0; + store 0 v0; branch; block1 to=2 args0=%1; \
                op write:%1@v0; + store 0 v0; block2 params=%2 to=3,4; branch; block3 to=4; block4; + load v1 0; \
                op read:%2@v1";
    breaks(body, &[("write:%1@v0; + store 0", "write:%1@v0; + store 1"), ("block3 to=4", "block3 to=4; + store 0 v5")]);
}

#[test]
fn arguments_that_do_not_suit_their_parameters_are_refused() {
    let cases = [
        ("block0 params=%0", "entry block"),
        ("block0 to=1; block1 params=%0", "one argument for each"),
        ("block0 to=1 args0=%1,%1; block1 params=%0,%0", "twice"),
        ("block0 to=1 args0=%5; block1 params=%0", "another group"),
        ("block0 to=1 args0=%0; block1 params=%4", "size"),
    ];
    for (body, words) in cases {
        let program = parse(body);
        let error = check(&program, &program.files, &program.allocation()).unwrap_err();
        assert!(error.fault == Fault::Malformed && error.message.contains(words), "{body}: {error}");
    }
}

#[test]
fn copy_of_a_pinned_argument_may_pass_through_its_register_but_the_value_may_not() {
    let body = |last: &str| {
        format!(
            "value %8 class=v pin=v0; block0 to=1 args0=%8; op write:%8@v0; + move v1 v0; + move v0 v1; {last}; \
             block1 params=%2; op read:%2@v0"
        )
    };
    assert_eq!(judge(&body("branch")), (None, false));
    assert_eq!(judge(&body("op read:%8@v0; branch")).0.map(|error| error.fault), Some(Fault::Pin));
}
