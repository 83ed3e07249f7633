//! Wait states in `check`, `waitcnt`, `wait-states` and `compile`, and in a `Pipeline`.

use gpu_amdgpu::{Code, Function};
use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_passes::files::{Emit, FindingKind, HazardFinding, Input, Options, Severity};
use gpu_passes::files::{check_hazards, compile, insert_wait_states, insert_waits};
use gpu_passes::isa::{Isa, op};
use gpu_passes::{AmdCode, Pipeline, WaitCnt, WaitStates};
use gpu_targets::{GFX90A, GFX950, GFX1201, GFX1250, Launch, Target};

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
        let findings = missing(target, &text);
        assert_eq!(findings.len(), usize::from(!is_clean), "{name}");
        let padded = repaired(&text, &options(target));
        match findings.first().is_some_and(|finding| !finding.cure.is_empty()) {
            true => assert!(missing(target, &padded).is_empty(), "{name}:\n{padded}"),
            false => assert_eq!(padded, text),
        }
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

#[test]
#[ignore = "needs LLVM 22"]
fn compile_works_around_packed_op_sel_in_assembly_and_in_a_code_object() {
    let ir = "define amdgpu_kernel void @k(ptr addrspace(3) %p) {
      %a = load volatile <2 x float>, ptr addrspace(3) %p
      %b = load volatile <2 x float>, ptr addrspace(3) %p
      %crossed = shufflevector <2 x float> %b, <2 x float> poison, <2 x i32> <i32 1, i32 0>
      %sum = fadd <2 x float> %a, %crossed
      %all = call <2 x float> @llvm.fma.v2f32(<2 x float> %sum, <2 x float> %a, <2 x float> %crossed)
      store <2 x float> %all, ptr addrspace(3) %p
      ret void
    }";
    assert_eq!(missing(&GFX950, &crate::llvm::llc(&GFX950, &[], ir.as_bytes())).len(), 2);
    for emit in [Emit::Asm, Emit::Object] {
        let code = compile(&[Input::new("kernel.ll", ir)], &Options { emit, ..options(&GFX950) }).unwrap();
        let name = if emit == Emit::Asm { "kernel.s" } else { "kernel.hsaco" };
        let report = check_hazards(&Input::new(name, code.bytes), &options(&GFX950)).unwrap();
        assert!(report.clean, "{:?}", report.findings);
    }
}

#[test]
fn the_back_end_works_around_packed_op_sel() {
    let text = std::fs::read_to_string(path("samples/wait-states/packed-op-sel.gfx950.s")).unwrap();
    let code = compile(&[Input::new("kernel.s", text)], &options(&GFX950)).unwrap();
    let report = check_hazards(&Input::new("kernel.hsaco", code.bytes), &options(&GFX950)).unwrap();
    assert!(report.clean, "{:?}", report.findings);
}

#[test]
fn a_shift_by_the_last_vgpr_is_judged_by_the_descriptor() {
    let kernel = |vgprs: u32| {
        format!(
            "k:\nv_lshlrev_b64 v[0:1], v7, v[2:3]\ns_endpgm\n.amdhsa_kernel k\n.amdhsa_next_free_vgpr {vgprs}\n\
             .amdhsa_next_free_sgpr 0\n.amdhsa_accum_offset 8\n.end_amdhsa_kernel\n"
        )
    };
    assert_eq!(missing(&GFX90A, &kernel(8))[0].severity, Severity::Error);
    assert!(missing(&GFX90A, &kernel(9)).is_empty());
    assert!(repaired(&kernel(8), &options(&GFX90A)).contains("v_lshlrev_b64 v[0:1], v0, v[2:3]"));
}

#[test]
fn a_wait_in_assembly_takes_in_the_one_that_would_follow_it() {
    let text = "k:\nv_mov_b32 v0, s0\ns_mov_b32 s0, 1\ns_wait_alu 0xfffd\ns_mov_b32 s1, s0\ns_endpgm\n";
    let padded = repaired(text, &options(&GFX1201));
    assert!(padded.lines().count() == text.lines().count() && missing(&GFX1201, &padded).is_empty(), "{padded}");
}

#[test]
fn check_notes_needless_padding_when_asked() {
    let mut options = options(&GFX950);
    options.check.needless = true;
    let text = "k:\nv_readfirstlane_b32 s4, v1\ns_nop 7\nglobal_store_dword v0, v2, s[4:5]\ns_endpgm\n";
    let findings = check_hazards(&Input::new("kernel.s", text), &options).unwrap().findings;
    assert_eq!(
        (findings[0].kind, &findings[0].help[..]),
        (FindingKind::Needless, &["`s_nop 4` is enough.".to_owned()][..])
    );
}

#[test]
fn a_pipeline_pads_after_its_waits_and_counts_them_as_distance() {
    let (isa, mut function) = (Isa::of(&GFX950).unwrap(), Function::default());
    function.start_block();
    for line in ["ds_read_b32 v2, v0", "v_readfirstlane_b32 s4, v1", "global_store_dword v0, v2, s[4:5]", "s_endpgm"] {
        let instruction = isa.parse(line).unwrap();
        function.push(instruction.description, &instruction.operands);
    }
    let mut ir = AmdCode::new(function);
    ir.properties.entry = gpu_waitcnt::Entry::Kernel;
    let mut pipeline = Pipeline::new().then(WaitCnt::default()).then(WaitStates::default());
    let report = pipeline.run(&mut ir, &GFX950, Launch::default()).unwrap();
    assert_eq!(report.times.last().unwrap().0, WaitStates::NAME);
    let opcodes: Vec<_> = (0..ir.code.num_insts()).filter_map(|index| ir.code.opcode(Inst::new(index))).collect();
    assert_eq!(opcodes[2..5], [op::S_WAITCNT, op::S_NOP, op::GLOBAL_STORE_DWORD_SADDR]);
    assert_eq!(ir.code.operands(Inst::new(3))[0].as_constant(), Some(3));
}

/// The lines of the one block of a kernel in MIR, once it has its wait states.
fn padded_mir(target: &Target, lines: &[&str]) -> Result<Vec<String>, String> {
    let head = "---\nname: k\nmachineFunctionInfo:\n  isEntryFunction: true\nbody: |\n  bb.0:\n";
    let (text, mut output) = (format!("{head}    {}\n", lines.join("\n    ")), Vec::new());
    insert_wait_states(&Input::new("k.mir", text), &options(target), &mut output).map_err(|error| error.to_string())?;
    Ok(String::from_utf8(output).unwrap()[head.len()..].lines().map(|line| line.trim().to_owned()).collect())
}

#[test]
fn inline_assembly_in_mir_is_padded_around_and_is_spelled_out_only_for_padding_inside() {
    let statement = |text: &str| format!("INLINEASM &\"{text}\", 1, 10, def $vgpr1, 9, $vgpr0");
    let (outside, reader) = (statement("v_exp_f32 $0, ${1} ; fast"), "$vgpr2 = V_MOV_B32_e32 $vgpr1, implicit $exec");
    assert_eq!(padded_mir(&GFX950, &[&outside, reader]).unwrap(), [&outside, "S_NOP 0", reader]);
    let inside = padded_mir(&GFX950, &[&statement("v_exp_f32 $0, $1\\0A\\09v_mov_b32 $0, $0")]).unwrap();
    assert!(inside[1].starts_with("$vgpr1 = V_EXP_F32_e32 $vgpr0") && inside[2] == "S_NOP 0", "{inside:?}");
    let refusal = padded_mir(&GFX950, &[&statement("s_branch somewhere")]).unwrap_err();
    assert!(refusal.starts_with("k.mir:7") && refusal.contains("a branch or a symbol"), "{refusal}");
}

#[test]
fn padding_in_the_bundle_of_an_address_is_added_to_the_offsets_of_its_symbols() {
    let lines = [
        "$vgpr0 = V_MOV_B32_e32 $sgpr0, implicit $exec",
        "BUNDLE implicit-def $sgpr0_sgpr1, implicit-def $scc {",
        "  $sgpr0_sgpr1 = S_GETPC_B64",
        "  $sgpr0 = S_ADD_U32 internal $sgpr0, target-flags(amdgpu-rel32-lo) @x + 4, implicit-def $scc",
        "  $sgpr1 = S_ADDC_U32 internal $sgpr1, target-flags(amdgpu-rel32-hi) @x - 8, implicit-def $scc, implicit $scc",
        "}",
    ];
    let padded = padded_mir(&GFX1201, &lines).unwrap().join("\n");
    assert!(padded.contains("@x + 8") && padded.contains("@x - 4"), "{padded}");
}
