//! What the allocator must know of operands beyond their MIR flags, and the ways in which MIR may spell them.

use gpu_formats::mir::{Module, OperandKind};
use gpu_passes::files::{self, Input, Options, TargetChoice};

use crate::llvm::{path, run};

/// Allocates and checks `input`.
fn allocated(input: &Input, target: &str) -> String {
    let options = Options { target: TargetChoice::named(target), verify: true, ..Options::default() };
    let mut output = Vec::new();
    assert_eq!(files::allocate(input, &options, &mut output).unwrap().warnings, [""; 0]);
    String::from_utf8(output).unwrap()
}

fn case(name: &str) -> Input {
    Input::read(&path(&format!("cases/compile/{name}"))).unwrap()
}

#[test]
fn results_that_the_manuals_keep_apart_overlap_no_source() {
    let cases = [
        ("gfx950", "V_CVT_SCALEF32_2XPK16_FP6_F32_e64", "vreg_192_align2", "vreg_512_align2"),
        ("gfx950", "V_CVT_SCALEF32_2XPK16_BF6_F32_e64", "vreg_192_align2", "vreg_512_align2"),
        ("gfx1250", "V_CVT_SCALE_PK8_F32_FP4_e64", "vreg_256_align2", "vgpr_32"),
        ("gfx1250", "V_CVT_SCALE_PK8_F16_FP4_e64", "vreg_128_align2", "vgpr_32"),
        ("gfx1250", "V_CVT_SCALE_PK8_BF16_FP4_e64", "vreg_128_align2", "vgpr_32"),
        ("gfx1100", "DS_ORDERED_COUNT", "vgpr_32", "vgpr_32"),
    ];
    for (target, opcode, result, source) in cases {
        let text = format!(
            "name: k\nbody: |\n  bb.0:\n    S_NOP 0, implicit-def %0:{source}\n    %1:{result} = {opcode} %0, 0\n    \
             S_ENDPGM 0, implicit %1\n"
        );
        let text = allocated(&Input::new("k.mir", text), target);
        let module = Module::parse(&text).unwrap();
        let operands = module.functions()[0].operands(gpu_flow::Inst::from_u32(1));
        let [OperandKind::Physical(result), OperandKind::Physical(source)] = [operands[0].kind, operands[1].kind]
        else {
            panic!("{text}")
        };
        assert!(!result.overlaps(source), "{text}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_fixed_addend_chooses_the_form_of_an_mfma() {
    let text = allocated(&case("mfma-form-with-fixed-addend.gfx950.mir"), "gfx950");
    assert!(text.contains("V_MFMA_F32_4X4X1F32_vgprcd_e64"), "{text}");
    run("llc-22", &["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx950", "-x=mir", "-run-pass=none"], text.as_bytes());
}

#[test]
fn any_instruction_may_head_a_bundle() {
    let copy = case("copy-heads-bundle.gfx950.mir");
    for head in ["COPY $vgpr0", "IMPLICIT_DEF", "V_MOV_B32_e32 1, implicit $exec"] {
        let text = copy.text().unwrap().replace("COPY $vgpr0", head);
        assert!(allocated(&Input::new("k.mir", text), "gfx950").contains(&format!("= {head} {{\n")));
    }
}

#[test]
fn blanks_may_surround_a_class_and_a_subregister() {
    assert!(allocated(&case("blank-before-class.gfx950.mir"), "gfx950").contains("$vgpr0 = V_MOV_B32_e32 3"));
    let text = "name: k\nbody: |\n  bb.0:\n    undef %0 . sub1\t:  vreg_64 = V_MOV_B32_e32 3, implicit $exec\n    \
                S_ENDPGM 0, implicit %0 .sub1 :: (load (s32))\n";
    assert!(!allocated(&Input::new("k.mir", text), "gfx1201").contains('%'));
}

#[test]
fn a_copy_to_a_reserved_register_may_follow_a_copy_that_is_removed() {
    let text = "name: f\nmachineFunctionInfo:\n  scratchRSrcReg: '$sgpr0_sgpr1_sgpr2_sgpr3'\nbody: |\n  bb.0:\n    \
                S_NOP 0, implicit-def %0:sreg_32\n    $sgpr0_sgpr1_sgpr2_sgpr3 = COPY $sgpr0_sgpr1_sgpr2_sgpr3\n    \
                $sgpr0 = COPY %0\n    SI_RETURN implicit $sgpr0\n";
    let text = allocated(&Input::new("k.mir", text), "gfx90a");
    assert_eq!(text.matches("COPY").count(), 1, "{text}");
}
