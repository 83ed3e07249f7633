//! Functions with virtual registers: read, refused, and printed from what the builder makes.

use gpu_amdgpu::Code;
use gpu_amdgpu::backend::{Backend, Compiled, Routine, Signature};
use gpu_amdgpu::kernel::{Argument, Fence, Input, Kernel, Next, Type};
use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_formats::assembler::{AssembleError, assemble, text_form};
use gpu_isa::op;
use gpu_targets::{GFX950, GFX1100, Launch, Target};

fn compile(text: &str, target: &'static Target) -> Result<Vec<Compiled>, AssembleError> {
    text_form::compile(assemble(text, target)?.functions, |_| Backend::default())
}

/// A kernel of `body`, which starts on line 3.
fn kernel(body: &str) -> String {
    format!(".kernel k\n.input %i, local_id_x\n{body}\ns_endpgm\n.end_kernel\n")
}

fn callee(target: &Target) -> Routine {
    let signature = Signature { parameters: vec![Type::Vector(1)], results: vec![Type::Vector(1)] };
    let (mut f, parameters) = Kernel::function("square", target, Launch::workgroup(256), signature).unwrap();
    let square = f.op(op::V_MUL_F32_e64, (parameters[0], parameters[0].negated())).unwrap();
    f.ret(&[square]).unwrap();
    f.finish().unwrap()
}

/// It has arguments, hidden ones, LDS, a private array, a call, a barrier, divergent and uniform branches and a loop.
fn caller(target: &Target, callee: &Compiled) -> gpu_amdgpu::kernel::Result<Routine> {
    let mut k = Kernel::new("caller", target, Launch::workgroup(256));
    let (n, out) = (k.argument(Argument::Value(4)), k.argument(Argument::Global));
    let (i, size) = (k.input(Input::LocalIdY), k.input(Input::GroupSizeX));
    let (array, _) = (k.private_array(64)?, k.lds(100, 4)?);
    k.store_private(array, 8, i)?;
    let is_low = k.op(op::V_CMP_LT_U32_e64, (i, n))?;
    let [x] =
        k.if_else(is_low, |k| Ok([k.op(op::V_FMAC_F32_e64, (2.0, i, i))?]), |k| Ok([k.load_private(array, 8, 1)?]))?;
    k.barrier(Fence::workgroup());
    let [sum] = k.repeat([x], |k, [sum]| {
        let next = k.op(op::V_XOR_B32_e64, (size, sum))?;
        Ok(Next::while_(k.op(op::V_CMP_LT_U32_e64, (next, 12_345))?, [next]))
    })?;
    let is_zero = k.op(op::S_CMP_EQ_U32, (n, 0))?;
    let [y] = k.if_else(is_zero, |_| Ok([sum]), |k| Ok([k.call(callee, &[sum])?[0]]))?;
    let pair = k.tuple(&[x, y])?;
    k.effect(op::GLOBAL_STORE_DWORDX2_SADDR, (i, pair, out))?;
    k.finish()
}

#[test]
fn what_the_builder_makes_prints_and_reads_back_to_the_same_code() {
    for target in Target::amd_representatives() {
        let function = Backend::default().compile(callee(target)).unwrap();
        let routine = caller(target, &function).unwrap();
        let text = format!("{}{}", text_form::display(&callee(target)), text_form::display(&routine));
        let read = compile(&text, target).unwrap_or_else(|error| panic!("{text}\n{}: {error:?}", target.name));
        assert_eq!(read[0].code, function.code, "{text}");
        assert_eq!(read[1].code, Backend::default().compile(routine).unwrap().code, "{text}");
        assert!(text.contains("v_xor_b32_e64 %"), "{text}");
    }
}

#[test]
fn what_a_person_wrote_prints_and_reads_back_to_the_same_code() {
    let texts = [
        (
            kernel(
                "v_mov_b32 %x, 1\nv_cmp_eq_u32 %m, 0, %i\ns_and_saveexec_b64 %s, %m\nv_mov_b32 %x, 2\ns_mov_b64 exec, %s\nds_write_b32 %i, %x",
            ),
            &GFX950,
        ),
        (
            kernel(
                ".vgpr %acc, 16, at v32\nv_mov_b32 %acc[15], 0\nv_mfma_f32_32x32x2_f32 %acc, %i, %i, %acc\nds_write_b128 %i, %acc[4:7]",
            ),
            &GFX950,
        ),
        (
            kernel("v_add_f16 %h, %i.h, %i.l\nv_mul_f16 %i.h, -%h, |%h|\nds_store_b32 %i, %i\nfence release, agent"),
            &GFX1100,
        ),
    ];
    for (text, target) in texts {
        let printed = text_form::display(&assemble(&text, target).unwrap().functions[0].routine).to_string();
        assert_eq!(compile(&printed, target).unwrap()[0].code, compile(&text, target).unwrap()[0].code, "{printed}");
    }
}

#[test]
fn a_write_with_lanes_switched_off_and_no_branch_keeps_the_other_lanes() {
    let text =
        kernel("v_mov_b32 %x, 1\ns_and_saveexec_b64 %s, 5\nv_mov_b32 %x, 2\ns_mov_b64 exec, %s\nv_mov_b32 %x, 3");
    let function = &assemble(&text, &GFX950).unwrap().functions[0].routine.function;
    let reads_result = |line| {
        let inst = (0..function.num_insts()).map(Inst::new).find(|&inst| function.origin(inst).0 == line).unwrap();
        let operands = function.operands(inst);
        operands[1..].iter().any(|operand| operand.kind == operands[0].kind)
    };
    assert_eq!([3, 5].map(reads_result), [false, true]);
}

#[test]
fn a_fault_is_reported_with_its_line() {
    let cases = [
        ("v_add_f32 %a, %a, %i", 3, "`%a` is read before it is written"),
        ("v_add_f32 %a, %i, %b", 3, "`%b` is neither declared nor written"),
        ("s_nop 0\nds_write_b64 %i, %i", 4, "wrong file, width"),
        (".vgpr %t, 4\nds_write_b64 %i, %t[1:2]", 4, "alignment"),
        (".vgpr %t, 4\nv_mov_b32 %t[4], 0", 4, "must be from 0 to 3"),
        ("s_mov_b32 %a, 1\ns_mov_b32 %b, 2\nv_add3_u32 %c, %a, %b, %i", 5, "constant bus"),
        ("s_mov_b32 %a, %i", 3, "in `s_mov_b32 %a, %i`"),
        (".sgpr %a\ncopy %a, %i", 4, "wrong width or kind"),
        (".sgpr %p, 2\ns_load_dwordx2 %p, %p, 0", 4, "must not overlap"),
        ("s_nop 0\ns_branch nowhere\nhere:", 4, "no label `nowhere`"),
        ("s_and_b64 exec, exec, 1\nhere:", 4, "lanes are switched off"),
        ("s_nop 0\n.input %j, local_id_y", 4, "the header comes before"),
        (".amdhsa_next_free_vgpr 4", 3, "follows from the code"),
        (".vgpr %i", 3, "already declared"),
        ("v_mov_b32 %a, table", 3, "`address` gives"),
        (".op COPY %i", 3, "takes 2 operands"),
    ];
    for (body, line, words) in cases {
        let error = compile(&kernel(body), &GFX950).unwrap_err();
        assert!(error.line == Some(line) && error.to_string().contains(words), "{body}: {error:?}");
    }
    assert!(compile(".kernel k\ns_nop 0\n.end_kernel", &GFX950).unwrap_err().to_string().contains("past its end"));
}
