//! What would be wrong without a pass of LLVM's is refused, with words that name it. What only looks so is taken.

use gpu_passes::isa::{Flags, op};
use gpu_targets::{GFX90A, GFX950, GFX1100, GFX1201, Target};
use rayon::prelude::*;

use super::{listings, natively, try_natively};
use crate::llvm::{path, targets_of};

#[test]
#[ignore = "needs LLVM 22"]
fn what_the_back_end_has_no_step_for_is_refused_by_name() {
    // The attributes and the body of a function, and what the message must say.
    let cases: [(&Target, &str, &str, &str); 15] = [
        (&GFX950, r#""target-features"="+tgsplit""#, "", "`tgsplit`"),
        (&GFX1201, r#""target-features"="+precise-memory""#, "", "`precise-memory`"),
        (&GFX90A, r#""target-features"="+enable-flat-scratch""#, "", "`enable-flat-scratch`"),
        (&GFX1201, r#""amdgpu-expert-scheduling-mode"="true""#, "", "`amdgpu-expert-scheduling-mode`"),
        (&GFX950, "", "call void @f(ptr %p, i32 %x)\n store volatile i32 0, ptr %p", "`f` is recursive"),
        (&GFX950, "", "call void @elsewhere(i32 inreg %x)", "`elsewhere` is called, but is not defined"),
        (&GFX950, "", "call void %p()", "a call through a pointer"),
        (&GFX950, "", "%a = alloca i32, i32 %x, addrspace(5)\n store volatile i32 0, ptr addrspace(5) %a", "`alloca`"),
        (&GFX950, "", "%w = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %x)\n store i32 %w, ptr %p", "whole-wave mode"),
        (&GFX1201, "", "%w = call i32 @llvm.amdgcn.wqm.i32(i32 %x)\n store i32 %w, ptr %p", "whole-quad mode"),
        (
            &GFX950,
            "",
            "%f = bitcast i32 %x to float\n %h = call half @llvm.fptrunc.round.f16.f32(float %f, metadata !\"round.upward\")\n\
             store half %h, ptr %p",
            "a rounding mode of its own",
        ),
        (
            &GFX950,
            "",
            "call void @llvm.set.rounding(i32 0)\n %d = load double, ptr %p\n %e = fmul double %d, %d\n store double %e, ptr %p",
            "outside `strictfp`",
        ),
        (
            &GFX950,
            "",
            r#"call void asm sideeffect "v_mov_b32 v0, $0", "v,~{v0}"(i32 %x)"#,
            "names a register by its number",
        ),
        (&GFX950, "", r#"call void asm sideeffect "s_mov_b64 exec, 1", ""()"#, "`s_mov_b64` is not supported"),
        (&GFX950, "", r#"call void asm sideeffect "again: s_branch again", ""()"#, "its inline assembly has"),
    ];
    cases.into_par_iter().for_each(|(target, attributes, body, expected)| {
        let ir = format!(
            "declare void @elsewhere(i32 inreg)\ndefine void @f(ptr %p, i32 %x) {attributes} {{\n{body}\nret void\n}}"
        );
        let message = try_natively(&ir, target).err().unwrap_or_else(|| panic!("{ir} is taken")).to_string();
        assert!(message.contains(expected) && message.contains("leave out --native"), "{message}");
    });
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_kernels_for_atomics_fences_images_and_indices_are_taken_and_pass_the_check() {
    let files = ["atomics", "fences", "images", "indexing"].map(|name| path(&format!("kernels/{name}.ll")));
    let is_chosen = |target: &&Target| ["gfx90a", "gfx1201"].contains(&target.name);
    let runs: Vec<_> = files
        .iter()
        .flat_map(|file| targets_of(file).into_iter().filter(is_chosen).map(move |it| (file, it)))
        .collect();
    assert!(runs.len() > files.len());
    runs.into_par_iter().for_each(|(file, target)| _ = natively(&std::fs::read_to_string(file).unwrap(), target));
}

#[test]
#[ignore = "needs LLVM 22"]
fn insertions_at_indices_in_vgprs_follow_one_another_while_the_first_vector_is_still_needed() {
    let ir = "define void @f(ptr addrspace(1) %p, i32 %x) {
      %old = load volatile <32 x i32>, ptr addrspace(1) %p
      %i = load volatile i32, ptr addrspace(3) null
      %j = xor i32 %i, 5
      %one = insertelement <32 x i32> %old, i32 %x, i32 %i
      %two = insertelement <32 x i32> %one, i32 %i, i32 %j
      store volatile <32 x i32> %two, ptr addrspace(1) %p
      store volatile <32 x i32> %old, ptr addrspace(1) %p
      ret void
    }";
    for target in [&GFX950, &GFX1201] {
        let functions = listings(&natively(ir, target), target, |it| it.description.opcode() == op::S_CBRANCH_EXECNZ);
        assert_eq!(functions[0].1.len(), 2);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn only_the_low_half_of_the_operand_of_a_control_instruction_counts() {
    let ir = "define amdgpu_kernel void @k() {\n call void @llvm.amdgcn.s.waitcnt(i32 -49160)\n\
              call void @llvm.amdgcn.s.sleep(i32 65539)\n ret void\n}";
    let functions = listings(&natively(ir, &GFX950), &GFX950, |it| it.description.opcode() == op::S_SLEEP);
    assert_eq!(functions[0].1[0].operands[0].as_constant(), Some(3));
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_negative_addend_of_a_wide_multiplication_goes_through_registers() {
    let ir =
        "define i32 @f(i32 %x, i32 %y) {\n %product = mul i32 %x, %y\n %sum = add i32 %product, -181\n ret i32 %sum\n}";
    let functions = listings(&natively(ir, &GFX1201), &GFX1201, |it| it.description.opcode() == op::V_MAD_U64_U32_e64);
    assert_eq!(functions[0].1[0].operands[4].as_physical().map(|pair| pair.count), Some(2));
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_half_is_passed_between_blocks_in_a_whole_register() {
    let ir = "define i16 @f(ptr addrspace(4) inreg %p, i1 %loads) {
    entry:
      br i1 %loads, label %load, label %join
    load:
      %loaded = load i16, ptr addrspace(4) %p
      br label %join
    join:
      %half = phi i16 [ 1, %entry ], [ %loaded, %load ]
      ret i16 %half
    }";
    let functions = listings(&natively(ir, &GFX1100), &GFX1100, |it| it.description.has(Flags::MAY_LOAD));
    assert_eq!(functions[0].1.len(), 1);
}
