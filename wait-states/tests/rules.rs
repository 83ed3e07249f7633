//! The distances of single rules, and the other passes, on small programs.

use gpu_isa::Isa;
use gpu_targets::Target;
use gpu_wait_states::{Checker, Edit, Error, Inserter, Listing, NewInst};

/// Instructions are separated by `|`.
fn run(target: &str, text: &str, pass: impl Fn(&mut Inserter, &Listing) -> Result<Vec<Edit>, Error>) -> Vec<NewInst> {
    let target = Target::find(target, None).unwrap();
    let function = Listing::parse(Isa::of(target).unwrap(), &text.replace('|', "\n")).expect(text);
    pass(&mut Inserter::new(target).unwrap(), &function).unwrap().iter().map(|edit| edit.new).collect()
}

fn padding(target: &str, text: &str) -> Vec<NewInst> {
    run(target, text, |inserter, function| inserter.wait_states(function))
}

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
    assert_eq!(
        run("gfx1100", text, |inserter, function| inserter.delays(function)),
        [NewInst::Delay(1 | 2 << 4 | 5 << 7)]
    );
}

#[test]
fn a_clause_joins_loads_of_one_base_and_no_store() {
    let text = "global_load_b32 v1, v0, s[0:1]|global_load_b32 v2, v0, s[0:1] offset:4|global_store_b32 v0, v3, s[0:1]";
    assert_eq!(run("gfx1201", text, |inserter, function| inserter.clauses(function)), [NewInst::Clause(2)]);
}
