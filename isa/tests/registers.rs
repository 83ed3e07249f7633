//! The two spellings of a register.

use gpu_isa::{Bank, Half, PhysReg};

#[test]
fn both_spellings_name_the_same_register_and_print_back() {
    for (mir, assembly) in [
        ("$vgpr4_vgpr5_vgpr6_vgpr7", "v[4:7]"),
        ("$vgpr1023", "v1023"),
        ("$agpr0", "a0"),
        ("$sgpr10_sgpr11", "s[10:11]"),
        ("$vgpr0_hi16", "v0.h"),
        ("$ttmp9", "ttmp9"),
        ("$vcc_lo", "vcc_lo"),
        ("$exec", "exec"),
        ("$sgpr_null", "null"),
        ("$flat_scr_hi", "flat_scratch_hi"),
        ("$src_shared_base_lo", "src_shared_base"),
    ] {
        let register = PhysReg::parse(mir).unwrap();
        assert_eq!(PhysReg::parse_assembly(assembly), Some(register));
        assert_eq!((register.to_string(), register.assembly().to_string()), (mir.to_owned(), assembly.to_owned()));
    }
}

#[test]
fn assembly_may_use_blanks_and_other_names() {
    assert_eq!(PhysReg::parse_assembly("acc[ 2 : 3 ]"), Some(PhysReg::new(Bank::Agpr, 2, 2)));
    assert_eq!(PhysReg::parse_assembly("v[7].l").map(|register| register.half), Some(Some(Half::Low)));
    assert_eq!(PhysReg::parse_assembly("scc"), PhysReg::parse("$src_scc"));
}

#[test]
fn what_only_looks_like_a_register_is_refused() {
    for text in ["v", "v1x", "v[3:2]", "v[0:32]", "v1024", "v[0:1].l", "V1", "vcc_low", "s[0:1"] {
        assert_eq!(PhysReg::parse_assembly(text), None, "{text}");
    }
    assert_eq!(["$vgpr0_vgpr2", "$vgpr0_sgpr1", "$vcc_l"].map(PhysReg::parse), [None; 3]);
}

#[test]
fn a_symbol_may_have_the_name_of_a_register() {
    let isa = gpu_isa::Isa::of(&gpu_targets::GFX942).unwrap();
    let instruction = isa.parse("s_add_u32 s0, s0, null@gotpcrel32@lo+4").unwrap();
    assert!(matches!(instruction.operands[2].kind, gpu_isa::OperandKind::Text(_)));
}
