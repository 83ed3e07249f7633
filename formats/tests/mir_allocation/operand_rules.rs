//! Reading back refuses what cannot be encoded, and accepts the registers that LLVM itself leaves out of its lists.

use crate::read_back;
use gpu_formats::mir::Module;
use gpu_targets::{GFX950, GFX1250, Target};

fn finding(target: &Target, vgprs: u16, [before, after]: [&str; 2]) -> Option<String> {
    let [before, after] = [before, after].map(|body| {
        let body = body.replace("; bb.", "\n  bb.").replace("; ", "\n    ");
        format!("name: f\nmachineFunctionInfo:\n  isEntryFunction: true\nbody: |\n  bb.0:\n    {body}\n")
    });
    let (before, after) = (Module::parse(&before).unwrap(), Module::parse(&after).unwrap());
    read_back(&before, &after, target, |files| files.budget[2] = vgprs).err().map(|finding| finding.message)
}

#[test]
fn result_and_addend_of_a_matrix_product_lie_in_the_file_of_its_opcode() {
    let product = |result: &str, form: &str| {
        format!(
            "liveins: $vgpr0, $vgpr4_vgpr5_vgpr6_vgpr7; {result} = V_MFMA_F32_4X4X1F32{form}_e64 $vgpr0, $vgpr0, \
             $vgpr4_vgpr5_vgpr6_vgpr7, 0, 0, 0, implicit $mode, implicit $exec"
        )
    };
    let before = product("%0:vreg_128_align2", "_vgprcd");
    let judge = |result, form| finding(&GFX950, 64, [&before, &product(result, form)]);
    assert_eq!(judge("$vgpr8_vgpr9_vgpr10_vgpr11", "_vgprcd"), None);
    for (result, form) in
        [("$agpr0_agpr1_agpr2_agpr3", ""), ("$agpr0_agpr1_agpr2_agpr3", "_vgprcd"), ("$vgpr8_vgpr9_vgpr10_vgpr11", "")]
    {
        assert!(judge(result, form).is_some(), "{result} with `{form}`");
    }
}

#[test]
fn swap_stays_inside_one_block_of_256_registers() {
    let swap = |other: u16| {
        let after = format!(
            "liveins: $vgpr0; $vgpr0, $vgpr{other} = V_SWAP_B32 $vgpr{other}, $vgpr0, implicit $exec; \
             S_ENDPGM 0, implicit $vgpr{other}"
        );
        finding(&GFX1250, 512, ["liveins: $vgpr0; %0:vgpr_32 = COPY $vgpr0; S_ENDPGM 0, implicit %0", &after])
    };
    assert_eq!(swap(255), None);
    assert!(swap(256).is_some_and(|finding| finding.contains("spans two of the blocks")));
}

#[test]
fn named_register_past_the_budget_needs_no_live_in_entry() {
    let body = "successors: %bb.1; S_NOP 0, implicit-def $vgpr100; bb.1:; S_ENDPGM 0, implicit $vgpr100";
    assert_eq!(finding(&GFX950, 100, [body; 2]), None);
    assert!(finding(&GFX950, 101, [body; 2]).is_some_and(|finding| finding.contains("missing from the live-in")));
}
