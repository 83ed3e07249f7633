//! Wait states in `check`, `waitcnt` and `compile`.

use gpu_passes::files::{Emit, FindingKind, HazardFinding, Input, Options, check_hazards, compile, insert_waits};
use gpu_targets::{GFX950, GFX1201, GFX1250, Target};

use crate::llvm::{options, path};

fn missing(target: &Target, text: &str) -> Vec<HazardFinding> {
    let report = check_hazards(&Input::new("kernel.s", text), &options(target)).unwrap();
    report.findings.into_iter().filter(|finding| finding.kind == FindingKind::WaitState).collect()
}

fn repaired(text: &str, options: &Options) -> String {
    let mut output = Vec::new();
    insert_waits(&Input::new("kernel.s", text), options, &mut output).unwrap();
    String::from_utf8(output).unwrap()
}

fn compiled(target: &Target, ir: &str) -> String {
    let compiled = compile(&[Input::new("kernel.ll", ir)], &Options { emit: Emit::Asm, ..options(target) }).unwrap();
    String::from_utf8(compiled.bytes).unwrap()
}

#[test]
fn each_case_gives_its_verdict_and_is_clean_once_repaired() {
    let cases: Vec<_> =
        std::fs::read_dir(path("cases/wait-states")).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(cases.len() >= 10);
    for case in cases {
        let (name, text) = (case.file_name().unwrap().to_str().unwrap(), std::fs::read_to_string(&case).unwrap());
        let target = Target::find(name.split('.').nth(1).unwrap(), None).unwrap();
        let is_clean = text.starts_with("; expect: clean");
        assert_eq!(missing(target, &text).len(), usize::from(!is_clean), "{name}");
        let padded = repaired(&text, &options(target));
        assert!(missing(target, &padded).is_empty() && (padded == text) == is_clean, "{name}:\n{padded}");
    }
}

#[test]
fn a_finding_has_its_producer_path_distances_and_cure() {
    let text = std::fs::read_to_string(path("cases/wait-states/short-arm-of-diamond.gfx950.s")).unwrap();
    let finding = &missing(&GFX950, &text)[0];
    let details = finding.wait_state.as_ref().unwrap();
    assert_eq!(finding.causes[0].at.as_ref().unwrap().instruction, "v_readfirstlane_b32 s4, v1");
    assert_eq!((details.found, details.needed, &details.path[..]), (2, 5, &[[7, 7], [13, 13]][..]));
    assert_eq!(finding.cure, ["s_nop 2"]);
    let explained = repaired(&text, &Options { explain: true, ..options(&GFX950) });
    assert!(explained.contains("s_nop 2 ; s4: a vector memory instruction reads an SGPR"), "{explained}");
}

#[test]
fn padding_after_s_getpc_is_added_to_the_distances_of_symbols() {
    let text = "k:\nv_mov_b32 v0, s0\ns_getpc_b64 s[0:1]\ns_add_co_u32 s0, s0, x@rel32@lo+4\n\
                s_add_co_ci_u32 s1, s1, x@rel32@hi+12\ns_endpgm\n";
    let padded = repaired(text, &options(&GFX1201));
    assert!(padded.contains("x@rel32@lo+8") && padded.contains("x@rel32@hi+16"), "{padded}");
}

#[test]
#[ignore = "needs LLVM 22"]
fn compile_pads_inside_inline_assembly() {
    let ir = r#"define amdgpu_kernel void @k(ptr addrspace(1) %p, float %x) {
      %y = call float asm "v_exp_f32 $0, $1\0Av_mul_f32 $0, $0, $0", "=v,v"(float %x)
      store float %y, ptr addrspace(1) %p
      ret void
    }"#;
    for (target, padding) in [(&GFX950, "s_nop 0"), (&GFX1250, "v_nop")] {
        let text = compiled(target, ir);
        let after = text.lines().skip_while(|line| !line.contains("v_exp_f32")).nth(1);
        assert_eq!(after.map(str::trim), Some(padding), "{text}");
        assert!(missing(target, &text).is_empty());
    }
}
