//! Frames, calls, inline assembly and indexed registers.

use gpu_passes::amdgpu::backend::{Backend, Compiled};
use gpu_passes::amdgpu::kernel::Kernel;
use gpu_passes::amdgpu::object::{Function, KernelHeader, ObjectFile, Relocation, RelocationKind};
use gpu_passes::isa::{Bank, Flags, Instruction, OperandKind, op};
use gpu_targets::{GFX90A, GFX950, GFX1030, GFX1100, GFX1201, Launch, Target};
use rayon::prelude::*;

use super::{instructions, listings, natively};
use crate::llvm::llc_bytes;

/// The functions of `code_object` as the interpreter takes them: with the kernel last, and with a relocation at each call.
fn functions_of(code_object: &[u8], target: &Target) -> Vec<Compiled> {
    let file = ObjectFile::parse(code_object).unwrap();
    let metadata = file.kernel_metadata().unwrap().remove(0);
    let unlinked = |function: &Function<'_>| {
        let mut compiled = Backend::default().compile(Kernel::new(&*function.name, target, Launch::default())).unwrap();
        let mut pc = None;
        for (offset, Instruction { description, operands }) in instructions(function, target) {
            match description.opcode() {
                op::S_GETPC_B64 => pc = Some(offset as i64 + 4),
                op::S_ADD_U32 if let Some(pc) = pc.take() => {
                    let distance = match operands[2].kind {
                        OperandKind::Literal(word) => word as i32,
                        _ => operands[2].as_constant().unwrap() as i32,
                    };
                    let address = function.address.wrapping_add_signed(pc + i64::from(distance));
                    let symbol = file.functions().iter().find(|it| it.address == address).unwrap().name.to_string();
                    let (offset, addend) = (offset as u64 + 4, offset as i64 + 4 - pc);
                    compiled.code.relocations.push(Relocation {
                        offset,
                        kind: RelocationKind::Rel32Lo,
                        symbol,
                        addend,
                    });
                }
                _ => {}
            }
        }
        compiled.usage.scratch_bytes = metadata.private_segment_fixed_size;
        compiled.code.bytes = function.bytes.to_vec();
        compiled.code.kernel =
            function.descriptor.map(|descriptor| KernelHeader { descriptor, metadata: metadata.clone() });
        compiled
    };
    let mut functions: Vec<_> = file.functions().iter().map(unlinked).collect();
    functions.sort_by_key(|function| function.kernel.is_some());
    functions
}

/// Runs the kernel of `ir` on a word for each lane, which must become what `expected` makes of the lane and the word.
fn run(ir: &str, target: &Target, expected: impl Fn(u32, u32) -> u32) {
    let input: Vec<u32> = (0..target.wave_size).map(|lane| (lane + 1).wrapping_mul(0x9E37_79B9)).collect();
    let wanted: Vec<u32> = (0..).zip(&input).map(|(lane, &word)| expected(lane, word)).collect();
    let found = gpu_amdgpu::testing::run(target, &functions_of(&natively(ir, target), target), input);
    assert_eq!(found, Ok(wanted), "{}", target.name);
}

/// What `frames.ll` computes.
fn expected(lane: u32, x: u32) -> u32 {
    let word = x.wrapping_add(x & 3);
    let aligned = (99 ^ word).wrapping_sub(5).wrapping_add(word).wrapping_sub(9 ^ 13);
    let plain = aligned.wrapping_sub(11) ^ x;
    (1000u32.wrapping_sub(plain) ^ lane).wrapping_sub(lane + (x & 3)) ^ (lane + 4).wrapping_sub(17)
}

#[test]
#[ignore = "needs LLVM 22"]
fn stack_objects_and_arguments_in_memory_keep_their_values_across_calls() {
    let targets = [&GFX90A, &GFX950, &GFX1030, &GFX1100, &GFX1201];
    targets.into_par_iter().for_each(|target| run(include_str!("frames.ll"), target, expected));
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_kernel_sets_up_flat_scratch_as_llc_does_where_a_flat_pointer_may_reach_its_frame() {
    let ir = "define hidden void @set(ptr %p) noinline {\n store volatile i32 1, ptr %p\n ret void\n}\n\
              define amdgpu_kernel void @test() {\n %own = alloca i32, addrspace(5)\n\
              %flat = addrspacecast ptr addrspace(5) %own to ptr\n call void @set(ptr %flat)\n ret void\n}";
    let sets_up = |it: &Instruction| {
        it.description.opcode() == op::S_SETREG_B32
            || it.operands.first().and_then(|it| it.as_physical()).is_some_and(|it| it.bank == Bank::FlatScratch)
    };
    for target in [&GFX90A, &GFX1030] {
        let ours = listings(&natively(ir, target), target, sets_up);
        assert_eq!(ours[1].1.len(), 2);
        assert_eq!(ours, listings(&llc_bytes(target, &["-filetype=obj"], ir.as_bytes()), target, sets_up));
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn inline_assembly_computes_with_ties_early_results_constants_and_no_text() {
    let ir = r#"define amdgpu_kernel void @test(ptr addrspace(1) %buffer) "amdgpu-flat-work-group-size"="1,64" {
      %lane = call i32 @llvm.amdgcn.workitem.id.x()
      %mine = getelementptr i32, ptr addrspace(1) %buffer, i32 %lane
      %x = load i32, ptr addrspace(1) %mine
      %tied = call i32 asm "v_xor_b32 $0, $1, $0", "=v,v,0"(i32 %lane, i32 %x)
      %early = call i32 asm "V_MOV_B32 $0, $3 ; a comment\0A\09v_and_b32 $0, $0, $1\0Av_xor_b32 $0, $0, $2", "=&v,v,v,i"(i32 %tied, i32 %x, i32 4080)
      %scalar = call i32 asm sideeffect "s_mov_b32 $0, 7", "=s,~{scc},~{v9}"()
      %opaque = call i32 asm sideeffect "", "=v,0,~{memory}"(i32 %early)
      %result = sub i32 %opaque, %scalar
      store i32 %result, ptr addrspace(1) %mine
      ret void
    }"#;
    for target in [&GFX950, &GFX1201] {
        run(ir, target, |lane, x| ((4080 & (lane ^ x)) ^ x).wrapping_sub(7));
    }
}

/// LLVM names the register at index 0 by a number of its own, which the back end has a table of.
#[test]
#[ignore = "needs LLVM 22"]
fn a_dynamic_index_counts_from_the_register_that_llc_counts_from() {
    let function = |start: usize| {
        format!(
            "define <32 x i32> @f{start:02}(ptr addrspace(1) %p, i32 inreg %i, i32 %x) {{\n\
             %old = load <32 x i32>, ptr addrspace(1) %p\n %bit = and i32 %i, 1\n %index = add nuw nsw i32 %bit, {start}\n\
             %new = insertelement <32 x i32> %old, i32 %x, i32 %index\n ret <32 x i32> %new\n}}\n"
        )
    };
    let ir: String = (0..32).map(function).collect();
    let functions = listings(&natively(&ir, &GFX1201), &GFX1201, |it| it.description.has(Flags::INDEXED));
    let starts: Vec<_> =
        functions.iter().map(|(_, writes)| writes[0].operands[0].as_physical().unwrap().first).collect();
    assert_eq!(starts, (0..32).collect::<Vec<_>>());
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_kernel_that_asks_for_few_registers_gets_those_that_its_callee_needs() {
    let ir = r#"define hidden void @wide(ptr %p) noinline {
      %all = load volatile <64 x i32>, ptr %p
      store volatile <64 x i32> %all, ptr %p
      ret void
    }
    define amdgpu_kernel void @test(ptr %p) "amdgpu-num-vgpr"="48" {
      call void @wide(ptr %p)
      ret void
    }"#;
    let kernel = functions_of(&natively(ir, &GFX1201), &GFX1201).pop().unwrap();
    assert!(kernel.kernel.as_ref().unwrap().metadata.vgpr_count > 64);
}
