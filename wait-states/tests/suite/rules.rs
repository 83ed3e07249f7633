//! The distances of single rules, and the other passes, on small programs.

use crate::common::{listing, padding, run};
use gpu_isa::{Isa, Role};
use gpu_targets::Target;
use gpu_wait_states::{Change, Checker, Listing, NewInst, Options, Severity};

fn distance(target: &str, text: &str) -> u8 {
    padding(target, text).into_iter().map(|new| if let NewInst::Nop(count) = new { count } else { 1 }).sum()
}

#[test]
fn each_cdna_rule_has_its_distance_on_gfx90a_gfx942_and_gfx950() {
    let mfma = "v_mfma_f32_32x32x4f16 v[0:31], v[40:41], v[42:43], v[64:95]";
    let dgemm = "v_mfma_f64_16x16x4f64 v[0:7], v[40:41], v[42:43], v[0:7]";
    for (producer, consumer, distances) in [
        ("s_setreg_b32 hwreg(1), s0", "s_getreg_b32 s1, hwreg(1)", [2, 2, 2]),
        ("s_setreg_b32 hwreg(1, 0, 4), s0", "s_getreg_b32 s1, hwreg(3)", [0, 0, 0]),
        ("s_mov_b32 m0, s0", "s_movrels_b32 s1, s2", [1, 1, 1]),
        ("v_readfirstlane_b32 s0, v0", "v_readlane_b32 s1, v1, s0", [4, 4, 4]),
        ("v_cmp_eq_u32 vcc, v0, v1", "v_div_fmas_f32 v2, v3, v4, v5", [4, 4, 4]),
        ("v_cmp_eq_u32 vcc, v0, v1", "v_cndmask_b32 v2, v3, v4, vcc", [0, 2, 2]),
        ("v_cmp_eq_u32 vcc, v0, v1", "v_mov_b32 v2, vcc_lo", [1, 2, 2]),
        ("v_cmp_eq_u32 vcc, v0, v1", "v_mov_b32 v2, src_vccz", [5, 5, 5]),
        ("v_cmpx_eq_u32 vcc, v0, v1", "v_mov_b32_dpp v2, v3 row_shr:1", [5, 5, 5]),
        ("v_mov_b32 v3, 0", "v_mov_b32_dpp v2, v3 row_shr:1", [2, 2, 2]),
        ("v_exp_f32 v1, v0", "v_mov_b32 v2, v1", [0, 1, 1]),
        ("v_mov_b32_sdwa v1, v0 dst_sel:WORD_1", "v_mov_b32 v1, 0", [0, 1, 1]),
        ("v_mad_u16 v1, v0, v0, v0 op_sel:[0,0,0,1]", "v_mov_b32 v2, v1", [0, 1, 1]),
        ("global_store_dwordx4 v0, v[4:7], s[0:1]", "v_mov_b32 v5, 0", [1, 2, 2]),
        ("v_dot2_f32_f16 v0, v1, v2, v0", "v_dot2_f32_f16 v0, v1, v2, v0", [0, 0, 0]),
        ("v_dot2_f32_f16 v0, v1, v2, v0", "v_mov_b32 v3, v0", [3, 3, 3]),
        ("v_readfirstlane_b32 vcc_lo, v0", "v_mov_b32 v2, vcc_lo", [1, 2, 2]),
        ("v_mfma_f32_4x4x1f32 v[0:3], v4, v5, 0", "v_mov_b32 v6, v0", [5, 4, 4]),
        ("v_mfma_i32_4x4x4i8 v[0:3], v4, v5, 0", "v_mov_b32 v6, v0", [5, 5, 5]),
        (mfma, "v_mov_b32 v50, v8", [19, 19, 20]),
        (mfma, "v_mov_b32 v70, 0", [15, 15, 15]),
        (mfma, "v_mov_b32 v40, 0", [0, 0, 0]),
        (mfma, "v_mfma_f32_32x32x4f16 v[0:31], v[40:41], v[42:43], v[0:31]", [0, 0, 0]),
        (mfma, "v_mfma_f32_4x4x4f16 v[0:3], v[40:41], v[42:43], v[0:3]", [16, 17, 18]),
        (mfma, "s_setpc_b64 s[30:31]", [18, 18, 19]),
        (dgemm, "v_mov_b32 v50, v1", [11, 11, 19]),
        (dgemm, "ds_write_b32 v50, v1", [18, 18, 18]),
    ] {
        let text = format!("{producer}|{consumer}");
        assert_eq!(["gfx90a", "gfx942", "gfx950"].map(|target| distance(target, &text)), distances, "{text}");
    }
}

#[test]
fn each_gfx1250_rule_has_its_number_of_slots() {
    let wmma = "v_wmma_f32_16x16x32_f16 v[0:7], v[8:15], v[16:23], v[24:31]";
    for (producer, consumer, slots) in [
        (wmma, "v_mov_b32 v40, v0", 4),
        (wmma, "v_exp_f32 v24, v40", 4),
        (wmma, "tensor_load_to_lds s[0:3], s[4:11]|v_mov_b32 v40, v0", 4),
        (wmma, "v_wmma_f32_16x16x32_f16 v[40:47], v[0:7], v[16:23], v[24:31]", 5),
        (wmma, "v_wmma_f32_16x16x32_f16 v[40:47], v[8:15], v[16:23], v[0:7]", 0),
        ("v_wmma_i32_16x16x64_iu8 v[0:7], v[8:15], v[16:23], v[24:31]", "v_mov_b32 v8, 0", 8),
        ("v_swmmac_f32_16x16x64_f16 v[0:7], v[8:15], v[16:31], v32", "v_mov_b32 v32, 0", 2),
        ("v_exp_f32 v1, v0", "s_nop 3|v_mov_b32 v0, 0", 1),
        ("v_mov_b32 v0, 0", "s_setreg_b32 hwreg(1, 0, 1), s0", 2),
        ("v_perm_pk16_b4_u4 v[0:1], v2, v3, v[4:5]", "s_mov_b32 s0, 0", 1),
    ] {
        assert_eq!(
            padding("gfx1250", &format!("{producer}|{consumer}")),
            vec![NewInst::VectorNop; slots],
            "{consumer}"
        );
    }
}

#[test]
fn a_soft_clause_is_broken_unless_xnack_is_off() {
    let text = "s_load_dword s8, s[4:5], 0|s_load_dword s4, s[6:7], 0";
    assert_eq!([distance("gfx950", text), distance("gfx950:xnack-", text)], [1, 0]);
}

#[test]
fn a_function_that_is_called_takes_every_sgpr_to_be_marked() {
    let target = Target::find("gfx1201", None).unwrap();
    let mut function = Listing::parse(Isa::of(target).unwrap(), "s_mov_b32 s0, 1\ns_mov_b32 s1, s0").unwrap();
    let mut checker = Checker::new(target).unwrap();
    assert_eq!(checker.check(&function).unwrap(), []);
    function.is_kernel = false;
    assert_eq!(checker.check(&function).unwrap()[0].cure(), [NewInst::AluWait(0xfffe)]);
}

#[test]
fn the_filler_after_v_cmpx_can_be_encoded_at_both_wave_sizes() {
    assert_eq!(
        padding("gfx1201", "v_cmpx_eq_u32 v0, v1|v_nop|v_permlanex16_b32 v2, v3, s0, s1"),
        [NewInst::VectorFiller]
    );
    for (name, wave_size) in [("gfx1100", 32), ("gfx1100", 64), ("gfx1201", 64), ("gfx1250", 32)] {
        let filler = NewInst::VectorFiller.instruction(Isa::of(Target::find(name, Some(wave_size)).unwrap()).unwrap());
        assert!(filler.encode().is_ok());
        assert_eq!(filler.display("").to_string(), "v_cmp_eq_u32_e64 null, 0, 0");
    }
}

#[test]
fn a_delay_takes_a_second_dependency_that_is_in_reach() {
    let text = "v_mov_b32 v0, 0|v_mov_b32 v1, v0|v_exp_f32 v2, v9|v_mov_b32 v3, v2";
    // VALU_DEP_1, then after skipping one instruction TRANS32_DEP_1.
    let delays = run("gfx1151", text, Options { delays: true, ..Options::NONE });
    assert_eq!(delays, [Change::Insert(NewInst::Delay(1 | 2 << 4 | 5 << 7))]);
}

#[test]
fn a_result_that_has_come_during_an_earlier_delay_needs_none() {
    let text = "v_mov_b32 v0, 0|v_mov_b32 v1, 0|v_mov_b32 v2, v0|v_mov_b32 v3, v1";
    assert_eq!(run("gfx1151", text, Options { delays: true, ..Options::NONE }), [Change::Insert(NewInst::Delay(2))]);
}

#[test]
fn a_clause_joins_loads_of_one_base_and_no_store() {
    let text = "global_load_b32 v1, v0, s[0:1]|global_load_b32 v2, v0, s[0:1] offset:4|global_store_b32 v0, v3, s[0:1]";
    assert_eq!(run("gfx1201", text, Options { clauses: true, ..Options::NONE }), [Change::Insert(NewInst::Clause(2))]);
}

#[test]
fn no_clause_holds_a_tensor_instruction() {
    let text = "tensor_load_to_lds s[0:3], s[4:11]|tensor_load_to_lds s[0:3], s[12:19]";
    let changes = run("gfx1250", text, Options { clauses: true, ..Options::NONE });
    assert_eq!(changes, [Change::Insert(NewInst::TensorWait(10))]);
}

#[test]
fn a_clause_ends_at_padding() {
    let text = "s_load_b32 s8, s[4:5], 0|s_load_b32 s9, s[4:5], 4|s_load_b32 s4, s[4:5], 8|s_load_b32 s10, s[6:7], 0";
    let expected = [NewInst::Clause(2), NewInst::Nop(1), NewInst::Nop(1)].map(Change::Insert);
    assert_eq!(run("gfx1250", text, Options::default()), expected);
}

#[test]
fn a_new_wait_is_merged_into_the_one_before_it() {
    let text = "v_mov_b32 v0, s0|s_mov_b32 s0, 1|s_wait_alu 0xfffd|s_delay_alu 9|s_mov_b32 s1, s0";
    assert_eq!(run("gfx1201", text, Options::NONE), [Change::Set(Role::Simm16, 0xfffc)]);
}

#[test]
fn a_parameter_load_waits_in_its_own_fields() {
    let load = "ds_param_load v1, attr0.x wait_va_vdst:15 wait_vm_vsrc:1";
    for (before, changes) in [
        ("v_mov_b32 v2, v1|v_mov_b32 v3, 0|v_mov_b32 v4, 0", &[Change::Set(Role::Waitvdst, 2)][..]),
        ("v_mov_b32 v2, v1|v_exp_f32 v3, v9", &[Change::Set(Role::Waitvdst, 0)]),
        ("ds_store_b32 v0, v1", &[Change::Set(Role::Waitvsrc, 0)]),
        ("v_mov_b32 v2, v1|ds_store_b32 v0, v5", &[]),
    ] {
        assert_eq!(run("gfx1201", &format!("{before}|{load}"), Options::NONE), changes, "{before}");
    }
    assert_eq!(padding("gfx1100", "ds_store_b32 v0, v1|lds_param_load v1, attr0.x"), [NewInst::AluWait(0xffe3)]);
}

#[test]
fn partial_forwarding_needs_a_wait_only_within_its_distances() {
    let other = |count: usize| "v_mov_b32 v9, 0|".repeat(count);
    for (gap, age, is_hazard) in [(0, 0, true), (2, 4, true), (3, 0, false), (0, 5, false)] {
        let (gap, age) = (other(gap), other(age));
        let text = format!("v_mov_b32 v0, 0|{gap}s_mov_b64 exec, -1|v_mov_b32 v1, 0|{age}v_add_f32 v2, v0, v1");
        let expected = is_hazard.then_some(NewInst::AluWait(0x0fff));
        assert_eq!(padding("gfx1100/64", &text), expected.as_slice(), "{text}");
        assert_eq!(padding("gfx1100", &text.replace("b64 exec", "b32 exec_lo")), []);
    }
}

#[test]
fn a_wait_that_is_made_stronger_does_not_cover_the_write_after_it() {
    let pending = "v_cndmask_b32_e64 v3, v4, v5, s[2:3]|v_readlane_b32 s2, v6, 0|s_waitcnt_depctr 0xfff";
    let text = format!("{pending}|v_mov_b32 v0, s2|s_mov_b64 exec, -1|v_mov_b32 v1, 0|v_add_f32 v2, v0, v1");
    let expected = [Change::Set(Role::Simm16, 0x01ff), Change::Insert(NewInst::AluWait(0x0fff))];
    assert_eq!(run("gfx1100/64", &text, Options::NONE), expected);
}

#[test]
fn an_indexed_source_may_be_any_later_vgpr() {
    let text = "v_exp_f32 v9, v0|v_movrels_b32 v1, v8";
    assert_eq!(padding("gfx1250", text), [NewInst::VectorNop]);
    assert_eq!(padding("gfx1250", &text.replace("v9", "v7")), []);
    let (target, function) = listing("gfx1250", text);
    assert_eq!(Checker::new(target).unwrap().check(&function).unwrap()[0].severity, Severity::Warning);
    let mfma = "v_mfma_f32_4x4x4f16 v[12:15], v[2:3], v[4:5], 0";
    assert_eq!(distance("gfx942", &format!("{mfma}|s_set_gpr_idx_on s0, gpr_idx(SRC0)|v_mov_b32 v1, v8")), 4);
}

#[test]
fn the_result_of_a_conversion_to_fp4_is_an_error_only_if_op_sel_moves_it() {
    for (op_sel, severity) in
        [("", Severity::Warning), ("op_sel:[0,0,1,0]", Severity::Error), ("op_sel:[0,0,0,1]", Severity::Error)]
    {
        let (target, function) =
            listing("gfx950", &format!("v_cvt_scalef32_pk_fp4_f32 v0, v1, v2, v3 {op_sel}|v_mov_b32 v4, v0"));
        assert_eq!(Checker::new(target).unwrap().check(&function).unwrap()[0].severity, severity, "{op_sel}");
    }
}

#[test]
fn in_wave64_a_write_of_vcc_that_is_marked_on_one_path_does_not_complete_a_pending_one_of_another() {
    let text = "v_cndmask_b32 v0, v1, v2, vcc|s_cbranch_scc1 join|s_mov_b64 vcc, 0|join:|v_cmp_eq_u32 vcc, v0, v1|\
                s_mov_b64 s[0:1], vcc";
    assert_eq!(padding("gfx1100/64", text), [NewInst::AluWait(0xfffc)]);
}

#[test]
fn a_16_bit_result_in_a_whole_register_leaves_the_high_half_to_be_forwarded() {
    let isa = Isa::of(Target::find("gfx1100", Some(64)).unwrap()).unwrap();
    assert!(isa.parse("v_add_f16 v0, v8, v9").unwrap().description.has(gpu_isa::Flags::FAKE16));
    for (second, is_hazard) in [
        ("v_add_f16 v0, v8, v9", true),
        ("v_add_f16_e64 v0, v8, v9", true),
        ("v_add_f16 v0.l, v8.l, v9.l", true),
        ("v_cvt_f32_f16 v0, v8", false),
    ] {
        let text = format!("v_mov_b32 v0, 0|s_mov_b64 exec, -1|{second}|v_mov_b32 v2, v0");
        assert_eq!(padding("gfx1100/64", &text), is_hazard.then_some(NewInst::AluWait(0x0fff)).as_slice(), "{second}");
        let (target, function) = listing("gfx1100/64", &text);
        assert_eq!(Checker::new(target).unwrap().check(&function).unwrap().len(), usize::from(is_hazard), "{second}");
    }
}
