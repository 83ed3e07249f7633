//! Answers that contradict each other are refused, by the allocator and by the checker, with the instruction.

use gpu_flow::{EntityRef, Inst};
use gpu_regalloc::check::{Fault, Site};
use gpu_regalloc::output::Place;
use gpu_regalloc::text::Program;
use gpu_regalloc::{Allocation, Allocator, Error, Options, Reg, check};
use gpu_targets::FileId;

const VALUES: &str = "
    value %0 class=v
    value %1 class=s
    value %2 class=v size=2
    value %3 class=v size=4 align=2
    value %4 class=v size=2 pin=v3
    value %5 class=v size=2 pin=v6
    value %6 class=s size=4 align=2
";

fn program(target: &str, body: &str) -> Program<'static> {
    format!("target {target}{VALUES}{}", body.replace("; ", "\n")).parse().unwrap()
}

#[track_caller]
fn is_accepted(target: &str, body: &str) {
    let program = program(target, body);
    let allocation = Allocator::new().run(&program, &program.files, &Options::default()).unwrap();
    assert_eq!(check(&program, &program.files, &allocation), Ok(()));
}

/// Instruction `index` of `body` is refused on gfx950, with `words` in the cause.
#[track_caller]
fn is_refused(body: &str, index: usize, words: &str) {
    let (program, inst) = (program("gfx950", body), Inst::new(index));
    let error = Allocator::new().run(&program, &program.files, &Options::default()).unwrap_err();
    assert!(matches!(error, Error::Invalid { inst: at, cause } if at == inst && cause.contains(words)), "{error}");

    // The contradiction comes to light whatever the places are.
    let mut allocation = Allocation { place_starts: vec![0], ..Allocation::default() };
    for instruction in &program.insts {
        allocation
            .places
            .extend(instruction.operands.iter().map(|_| Place { reg: Reg::new(FileId::VGPR, 0), byte: 0 }));
        allocation.place_starts.push(allocation.places.len() as u32);
    }
    let error = check(&program, &program.files, &allocation).unwrap_err();
    assert!(matches!(error.site, Site::Inst(at) | Site::Operand(at, _) if at == inst), "{error}");
    assert!(error.fault == Fault::Malformed && error.message.contains(words), "{error}");
}

#[test]
fn block_parks_lanes_only_if_something_switches_them_off() {
    let branch = |head: &str| format!("block0 to=1,2 parks=2; {head}; branch; block1 to=2; block2; op restores");
    is_accepted("gfx950", &branch("op narrows"));
    is_accepted("gfx950", &branch("op inverts"));
    is_refused(&branch("op"), 1, "no instruction switches any off");
    is_refused(&branch("op narrows; op restores"), 2, "no instruction switches any off");
}

#[test]
fn lanes_may_be_switched_off_in_a_block_before_the_one_that_parks_them() {
    is_accepted("gfx950", "block0 to=1; op narrows; block1 to=2,3 parks=3; branch; block2 to=3; block3; op restores");
    // The outer branch has taken its lanes away, so it does not speak for the inner one.
    let nested = "block0 to=1,3 parks=3; op narrows; branch; block1 to=2,3 parks=3; branch; block2 to=3; block3";
    is_refused(nested, 2, "no instruction switches any off");
}

#[test]
fn parked_lanes_take_an_edge() {
    is_refused("block0 to=1 parks=2; op narrows; block1 to=2; block2; op restores", 0, "not among its successors");
}

#[test]
fn copy_does_not_go_from_a_vector_to_a_scalar() {
    is_accepted("gfx950", "block0; copy write:%0 read:%1");
    for operands in ["write:%1 read:%0", "write:s0 read:%0", "write:%1 read:a0", "write:vcc0 read:v0"] {
        is_refused(&format!("block0; op; copy {operands}"), 1, "from a vector register to a scalar");
    }
}

#[test]
fn operands_suit_the_role() {
    let cases = [
        ("copy read:%0 write:v0", "write its first operand"),
        ("copy write:%0 modify:v0", "read its second"),
        ("copy write:%3 read:%2", "differ in size"),
        ("copy write:%0", "two operands"),
        ("const modify:%0", "not read it"),
        ("undef read:%0", "not read it"),
        ("const write:%0 read:%1", "one operand"),
        ("keep write:%0", "is written"),
        ("copy narrows write:%1 read:s0", "changes the mask"),
        ("const clobbers=v0 write:%1", "clobbers registers"),
    ];
    cases.into_iter().for_each(|(inst, words)| is_refused(&format!("block0; op; {inst}"), 1, words));
}

#[test]
fn tuple_starts_where_the_target_needs_it_to() {
    let odd = [
        ("op write:%2", "raise the alignment"),
        ("op read:%3[1..3]", "raise the alignment"),
        ("op read:v1..3", "a fixed tuple"),
        ("op write:%4", "a pin"),
    ];
    for (inst, words) in odd {
        is_refused(&format!("block0; op; {inst}"), 1, words);
        is_accepted("gfx1201", &format!("block0; {inst}"));
        is_accepted("gfx950", &format!("block0; {inst}/unaligned"));
    }
    is_refused("block0; op read:s1..3", 0, "a fixed tuple");
    is_refused("block0; op write:%6", 0, "raise the alignment");
    for inst in ["op write:%5", "op write:%2[0..1]", "copy write:%2 read:v1..3", "op clobbers=v0 read:v1..3"] {
        is_accepted("gfx950", &format!("block0; {inst}"));
    }
}
