//! The faults that no padding cures, and their workarounds.

use gpu_wait_states::{Checker, Inserter, Severity};

use crate::common::{listing, on_one_line};

fn faults(target: &str, text: &str) -> Vec<(&'static str, Severity)> {
    let (target, function) = listing(target, text);
    let findings = Checker::new(target).unwrap().check(&function).unwrap();
    findings.iter().filter(|it| it.producer == it.consumer).map(|it| (it.rule.name, it.severity)).collect()
}

/// `text` with its workarounds, which must leave no fault.
fn rewritten(name: &str, text: &str) -> String {
    let (target, mut function) = listing(name, text);
    function.work_around(&Inserter::new(target).unwrap().workarounds(&function));
    assert_eq!(faults(name, &on_one_line(&function)), [], "{text}");
    on_one_line(&function)
}

#[test]
fn packed_arithmetic_is_commuted_with_all_its_modifiers_on_gfx950_alone() {
    let text = "v_pk_fma_f32 v[0:1], v[2:3], s[4:5], v[6:7] op_sel:[0,1,0] op_sel_hi:[1,0,1] neg_lo:[1,0,0] clamp";
    let commuted = "v_pk_fma_f32 v[0:1], s[4:5], v[2:3], v[6:7] op_sel:[1,0,0] op_sel_hi:[0,1,1] neg_lo:[0,1,0] clamp";
    for target in ["gfx950", "gfx9-4-generic"] {
        assert_eq!(faults(target, text), [("packed-op-sel", Severity::Warning)]);
        let beside_mfma = format!("{text}|v_mfma_f32_4x4x1f32 v[8:11], v12, v13, 0");
        assert_eq!(faults(target, &beside_mfma), [("packed-op-sel", Severity::Error)]);
        assert_eq!(rewritten(target, text), commuted);
    }
    assert_eq!(faults("gfx942", text), []);
    assert_eq!(faults("gfx950", "v_pk_add_f32 v[0:1], v[2:3], v[4:5] op_sel:[1,1]"), []);
}

#[test]
fn a_packed_fma_that_commuting_does_not_cure_is_split_so_that_no_half_overwrites_a_source_of_the_other() {
    for (operands, halves) in [
        (
            "v[2:3], 2.0, v[6:7] op_sel:[0,0,1] op_sel_hi:[1,0,1] neg_hi:[1,0,0]",
            "v_fma_f32 v0, v2, 2.0, v7|v_fma_f32 v1, -v3, 2.0, v7",
        ),
        (
            "v[0:1], v[4:5], v[6:7] op_sel:[0,0,1] op_sel_hi:[0,1,1]",
            "v_fma_f32 v1, v0, v5, v7|v_fma_f32 v0, v0, v4, v7",
        ),
        (
            "v[2:3], v[0:1], v[6:7] op_sel:[1,1,0] op_sel_hi:[1,0,1]",
            "v_fma_f32 v1, v3, v1, v6|v_fma_f32 v0, v3, v0, v7|v_swap_b32 v0, v1",
        ),
    ] {
        let text = format!("v_pk_fma_f32 v[0:1], {operands}");
        assert_eq!(faults("gfx950", &text), [("packed-fma-op-sel", Severity::Warning)]);
        assert_eq!(rewritten("gfx950", &text), halves);
    }
}

#[test]
fn a_packed_fma_that_cannot_be_split_keeps_its_warning() {
    let (target, function) = listing("gfx950", "v_pk_fma_f32 v[0:1], s[2:3], v[4:5], s[2:3] op_sel:[0,0,1]");
    assert_eq!(Inserter::new(target).unwrap().workarounds(&function), []);
    assert!(!Checker::new(target).unwrap().check(&function).unwrap()[0].is_curable());
}

#[test]
fn the_amount_of_a_wide_shift_leaves_the_last_vgpr_on_gfx90a() {
    for (text, expected) in [
        ("v_lshlrev_b64 v[0:1], v7, v[2:3]", "v_mov_b32_e32 v0, v7|v_lshlrev_b64 v[0:1], v0, v[2:3]"),
        (
            "v_lshrrev_b64 v[0:1], v15, v[0:1]",
            "s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)|v_swap_b32 v3, v15|v_lshrrev_b64 v[0:1], v3, v[0:1]|v_swap_b32 v3, v15",
        ),
        (
            "v_ashrrev_i64 v[6:7], v7, v[6:7]",
            "s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)|v_swap_b32 v0, v6|v_swap_b32 v1, v7|\
             v_ashrrev_i64 v[0:1], v1, v[0:1]|v_swap_b32 v0, v6|v_swap_b32 v1, v7",
        ),
    ] {
        assert_eq!(faults("gfx90a", text), [("shift-amount", Severity::Warning)]);
        assert_eq!(rewritten("gfx90a", text), expected);
        assert_eq!(faults("gfx90a", &format!("{text}|v_mov_b32 v16, 0")), []);
        assert_eq!(faults("gfx942", text), []);
    }
}

#[test]
fn a_shader_on_gfx115x_raises_its_priority_and_pauses_after_each_run_of_exports() {
    let (first, last) = ("exp pos0 v0, v0, v0, v0", "exp mrt0 v0, v0, v0, v0 done");
    let text = format!("{first}|{first}|s_setprio 1|{last}|s_endpgm");
    let expected = format!(
        "s_setprio 2|{first}|{first}|s_setprio 0|s_waitcnt_expcnt null, 0x0|s_nop 0|s_nop 0|s_setprio 2|s_setprio 3|\
         {last}|s_setprio 0|s_nop 0|s_nop 0|s_endpgm"
    );
    for target in ["gfx1151", "gfx11-generic"] {
        let rules: Vec<_> = faults(target, &text).into_iter().map(|fault| fault.0).collect();
        assert_eq!(rules, ["entry-priority", "export-priority", "low-priority", "export-priority"]);
        assert_eq!(rewritten(target, &text), on_one_line(&listing(target, &expected).1));
    }
    assert_eq!([faults("gfx1100", &text), faults("gfx1201", &text), faults("gfx1151", "s_setprio 0")], [[]; 3]);
}

#[test]
fn a_scalar_load_over_its_own_address_is_a_warning_where_a_replay_could_need_that() {
    for (target, text, is_found) in [
        ("gfx1250", "s_load_b64 s[4:5], s[4:5], 0", true),
        ("gfx1250", "s_load_b32 s4, s[4:5], 0", false),
        ("gfx1201", "s_load_b64 s[4:5], s[4:5], 4", false),
        ("gfx950", "s_load_dwordx4 s[4:7], s[4:5], 16", false),
        ("gfx950", "s_load_dwordx4 s[4:7], s[4:5], 8", true),
        ("gfx950", "s_load_dwordx4 s[4:7], s[0:1], s6", true),
        ("gfx950:xnack-", "s_load_dwordx4 s[4:7], s[4:5], 8", false),
    ] {
        assert_eq!(
            faults(target, text),
            is_found.then_some(("load-over-base", Severity::Warning)).as_slice(),
            "{text}"
        );
    }
}
