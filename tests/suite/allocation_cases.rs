//! Kernels that need care from the allocator, through `compile` with LLVM's verifier and our checkers on.

use gpu_passes::files::{Emit, Input, Options, compile};
use gpu_targets::{GFX950, GFX1201, GFX1250, Target};

use crate::llvm::{options, path};

/// The assembly of `input`, of which no function is left to LLVM.
fn assembly(input: Input, target: &Target) -> String {
    let compiled = compile(&[input], &Options { emit: Emit::Asm, ..options(target) });
    let compiled = compiled.unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(compiled.statistics.warnings, [""; 0]);
    String::from_utf8(compiled.bytes).unwrap()
}

fn case(name: &str, target: &Target) -> String {
    assembly(Input::read(&path(&format!("cases/allocation/{name}.{}.ll", target.name))).unwrap(), target)
}

/// The instructions that run while EXEC is set to all ones.
fn with_all_lanes_on(text: &str) -> Vec<&str> {
    let mut is_on = false;
    let runs_whole = |line: &&str| {
        let writes_exec = line.split_whitespace().nth(1).is_some_and(|result| result.starts_with("exec"));
        is_on = if writes_exec { line.ends_with(", -1") } else { is_on };
        is_on && !writes_exec
    };
    text.lines().map(str::trim).filter(runs_whole).collect()
}

/// A kernel in which `count` SGPRs are live at once, across `middle`.
fn many_sgprs(count: usize, vgprs: u32, middle: &str) -> Input {
    let each = |line: fn(usize) -> String| (0..count).map(line).collect::<String>();
    let text = format!(
        "declare hidden void @callee() \"amdgpu-no-workitem-id-x\" \"amdgpu-no-workitem-id-y\" \"amdgpu-no-workitem-id-z\"
        define amdgpu_kernel void @k() \"amdgpu-num-vgpr\"=\"{vgprs}\" {{\n{}{middle}\n{}ret void\n}}",
        each(|n| format!("%s{n} = call i32 asm sideeffect \"s_mov_b32 $0, {n}\", \"=s\"()\n")),
        each(|n| format!("call void asm sideeffect \"; use $0\", \"s\"(i32 %s{n})\n")),
    );
    Input::new("k.ll", text)
}

#[test]
#[ignore = "needs LLVM 22"]
fn values_make_room_for_an_mfma_with_all_lanes_on() {
    let text = case("mfma-under-narrow-mask", &GFX950);
    let region = &text[text.find("s_and_saveexec").unwrap()..text.find("s_or_b64 exec").unwrap()];
    let transfers = |lines: &[&str]| lines.iter().filter(|line| line.trim().starts_with("scratch_")).count();
    let all = transfers(&region.lines().collect::<Vec<_>>());
    assert!(all > 0 && transfers(&with_all_lanes_on(region)) == all, "{text}");
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_lane_that_is_off_outlasts_a_call() {
    let text = case("read-of-switched-off-lane", &GFX1201);
    let read = text.lines().find(|line| line.contains("v_readlane_b32")).unwrap();
    let written = format!("mov_b32 {},", read.split(", ").nth(1).unwrap());
    assert!(with_all_lanes_on(&text).iter().any(|line| line.replace("_e32", "").contains(&written)), "{text}");
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_callee_keeps_the_inactive_lanes_of_the_registers_that_it_writes_in_all_lanes() {
    let code = "define i32 @f(i32 inreg %s, i32 %v) {
        %r = call i32 @llvm.amdgcn.writelane.i32(i32 %s, i32 3, i32 %v)
        ret i32 %r
    }";
    let text = assembly(Input::new("f.ll", code), &GFX1201);
    let whole = with_all_lanes_on(&text);
    let has = |opcode: &str| whole.iter().any(|line| line.starts_with(opcode) && line.contains(" v0,"));
    assert!(has("scratch_store") && has("scratch_load"), "{text}");
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_tuple_is_copied_under_a_budget_too_small_for_two() {
    assert!(case("tuple-copy-past-budget", &GFX1201).contains("; ScratchSize: 132\n"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn more_sgprs_are_spilled_than_the_vgprs_have_lanes() {
    assert!(assembly(many_sgprs(1000, 24, ""), &GFX1201).contains("scratch_store"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn sgprs_outlast_a_call_with_no_callee_saved_vgpr() {
    assert!(assembly(many_sgprs(80, 40, "call void @callee()"), &GFX1201).contains("scratch_store"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn an_accumulator_stays_in_callee_saved_agprs() {
    let text = case("accumulator-across-call", &GFX950);
    assert!(text.contains("a[32:63]") && !text.contains("v_accvgpr"), "{text}");
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_leaf_saves_nothing_while_other_registers_are_free() {
    assert!(case("leaf-saves-needlessly", &GFX1250).contains("; ScratchSize: 0\n"));
}
