//! Padding that is stronger than any rule needs.

use gpu_wait_states::Checker;

use crate::common::{listing, on_one_line};

/// Asserts that `text` without its needless padding is `expected`.
#[track_caller]
fn assert_shortens(name: &str, text: &str, expected: &str) {
    let (target, mut function) = listing(name, text);
    function.shorten(&Checker::new(target).unwrap().needless(&function).unwrap());
    assert_eq!(on_one_line(&function), on_one_line(&listing(name, expected).1));
}

#[test]
fn nops_are_shortened_to_what_their_shortest_path_needs_between_them() {
    let (write, read) = ("v_readfirstlane_b32 s4, v1", "global_load_dword v2, v0, s[4:5]");
    assert_shortens("gfx950", &format!("{write}|s_nop 7|{read}"), &format!("{write}|s_nop 4|{read}"));
    assert_shortens("gfx950", &format!("{write}|s_nop 3|s_nop 3|{read}"), &format!("{write}|s_nop 0|s_nop 3|{read}"));
    let diamond = |nop| format!("{write}|s_cbranch_scc1 join|s_mov_b32 s0, 0|join:|{nop}{read}");
    assert_shortens("gfx950", &diamond("s_nop 5|"), &diamond("s_nop 3|"));
    assert_shortens("gfx950", &format!("s_nop 0|{read}"), read);
}

#[test]
fn of_two_waits_for_one_write_the_later_stays() {
    let text =
        |first, second| format!("v_mov_b32 v0, s0|s_mov_b32 s0, 1|{first}s_mov_b32 s9, 0|{second}s_mov_b32 s1, s0");
    assert_shortens("gfx1201", &text("s_wait_alu 0xfffe|", "s_wait_alu 0xfffc|"), &text("", "s_wait_alu 0xfffe|"));
}

#[test]
fn a_vector_nop_goes_if_another_instruction_fills_its_slot() {
    let text = |nops| format!("v_exp_f32 v1, v0|{nops}v_mov_b32 v2, v1");
    assert_shortens("gfx1250", &text("v_nop|v_nop|"), &text("v_nop|"));
}

#[test]
fn padding_with_another_use_stays() {
    for (target, text) in [
        ("gfx950", "s_load_dword s8, s[4:5], 0|s_nop 0|s_load_dword s4, s[6:7], 0"),
        ("gfx1201", "s_nop 0|s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)|s_endpgm"),
        ("gfx1201", "s_wait_alu 0x0fff"),
        ("gfx1201", "s_clause 2|s_load_b32 s8, s[4:5], 0|s_nop 0|s_load_b32 s9, s[4:5], 4"),
        ("gfx1151", "s_setprio 2|exp mrt0 v0, v0, v0, v0 done|s_setprio 0|s_nop 0|s_nop 0|s_endpgm"),
        ("gfx950", "s_endpgm|s_nop 0"),
    ] {
        assert_shortens(target, text, text);
    }
}
