//! Functions with virtual registers: read, refused, and printed from what the builder makes.

use gpu_amdgpu::Code;
use gpu_amdgpu::backend::{Backend, Compiled, Routine, Signature};
use gpu_amdgpu::kernel::{Argument, Fence, Input, Kernel, Next, Type};
use gpu_amdgpu::object::{ObjectFile, link};
use gpu_amdgpu::testing::{Case, run};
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
        (".vgpr %t, 4\nds_read_b64 %t[1:2], %i", 4, "alignment"),
        (".vgpr %t, 4\nv_mov_b32 %t[4], 0", 4, "must be from 0 to 3"),
        ("v_add3_u32 %c, s1, s2, %i", 3, "constant bus"),
        ("v_mov_b32 %c, 0x100000000", 3, "in `v_mov_b32"),
        ("s_nop 0\ncall k()", 4, "cannot call itself"),
        ("call later(%i)", 3, "must precede its callers"),
        ("address %p, k\ncall %p()", 4, "list each function"),
        ("address %p, k\ns_swappc_b64 s[30:31], %p", 4, "write a call as `call`"),
        ("ret", 3, "a kernel cannot return"),
        ("s_nop 0\n.op S_NOP 0x12345", 4, "does not fit"),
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

#[test]
fn random_kernels_print_and_read_back_to_the_same_code() {
    let seeds = std::env::var("SEEDS").map_or(1, |count| count.parse().expect("SEEDS is a number"));
    for (target, index) in Target::amd_representatives().zip(0..) {
        for seed in (0..seeds).map(|seed| index << 32 | seed) {
            let mut text = String::new();
            let built = Case::new(target, seed).compile_with(|routine| {
                text += &text_form::display(&routine).to_string();
                Backend::default().unchecked().compile(routine)
            });
            let read = assemble(&text, target)
                .and_then(|it| text_form::compile(it.functions, |_| Backend::default().unchecked()));
            let read = read.unwrap_or_else(|error| panic!("{} seed {seed}: {error:?}", target.name));
            let is_same = built.unwrap().iter().map(|it| &it.code).eq(read.iter().map(|it| &it.code));
            assert!(is_same, "{} wave{} seed {seed}", target.name, target.wave_size);
        }
    }
}

/// The words that `body` leaves in `%x` in the first two lanes. The `functions` come before it.
fn results(target: &'static Target, functions: &str, body: &str) -> Vec<u32> {
    let header = ".kernel k\n.workgroup_size 64\n.argument %out, global\n.input %i, local_id_x";
    let store = "v_mul_lo_u32 %at, %i, 4\nglobal_store_dword %at, %x, %out\ns_endpgm\n.end_kernel";
    let code = compile(&format!("{functions}\n{header}\n{body}\n{store}"), target)
        .unwrap_or_else(|it| panic!("{body}: {it:?}"));
    run(target, &code, vec![0; 64]).unwrap()[..2].to_vec()
}

#[test]
fn sources_that_cannot_go_together_are_moved() {
    let floats = "v_cvt_f32_u32 %f, %i\ns_mov_b32 %a, 2.0\ns_mov_b32 %b, 3.0\ns_mov_b32 %c, 5.0";
    let cases = [
        (format!("{floats}\nv_fma_f32 %x, %a, -%b, %c"), [-1f32; 2].map(f32::to_bits)),
        (format!("{floats}\nv_fma_f32 %x, %f, 1.5, -2.5e1"), [-25f32, -23.5].map(f32::to_bits)),
        (format!("{floats}\nv_cvt_f64_f32 %d, %f\nv_add_f64 %d, %d, 0.1\nv_cvt_f32_f64 %x, %d"), [0.1f32, 1.1].map(f32::to_bits)),
        ("N = 1000\ns_add_u32 %s, N * 3, 70000\nv_mul_lo_u32 %x, %s, N - 1".to_owned(), [72_927_000; 2]),
        ("s_mov_b64 %w, -1000\nv_mov_b32 %x, %w[1]".to_owned(), [u32::MAX; 2]),
        ("s_mov_b64 %w, 0x80000000\nv_mov_b32 %x, %w[1]".to_owned(), [0; 2]),
        (".lds L, 4\nds_write_b32 L, 77\nds_read_b32 %x, 0".to_owned(), [77; 2]),
        (".lds L, 8\n.vgpr %t, 3\nv_mov_b32 %t[1], 5\nv_mov_b32 %t[2], 6\nds_write_b64 0, %t[1:2]\nds_read_b32 %x, 4".to_owned(), [6; 2]),
    ];
    for target in [&GFX950, &GFX1100] {
        for (body, expected) in &cases {
            assert_eq!(results(target, "", body), expected, "{}: {body}", target.name);
        }
    }
}

const FUNCTIONS: &str = "
.function scale
    .parameter %v, vgpr
    .parameter %by, sgpr
    .result vgpr
    .result sgpr
    v_mul_lo_u32 %product, %v, %by
    ret %product, %by
.end_function
.function shift
    .parameter %v, vgpr
    .parameter %by, sgpr
    .result vgpr
    .result sgpr
    call %scaled, %same = scale(%v, %by)
    v_sub_u32 %scaled, %scaled, %same
    ret %scaled, %same
.end_function";

#[test]
fn functions_are_called_by_name_and_through_an_address() {
    assert_eq!(results(&GFX950, FUNCTIONS, "s_mov_b32 %n, 7\ncall %x = scale(%i, %n)"), [0, 7]);
    let indirect = "s_mov_b32 %n, 7\naddress %p, shift\ncall %x, %m = %p(%i, %n), scale, shift";
    assert_eq!(results(&GFX950, FUNCTIONS, indirect), [-7i32 as u32, 0]);
    let error = compile(&format!("{FUNCTIONS}\n{}", kernel("call %x = scale(%i, %i)")), &GFX950).unwrap_err();
    assert_eq!(error.to_string(), "argument 2 must be a scalar value of 32 bits");
}

#[test]
fn the_listing_assembles_to_the_same_code_descriptors_and_metadata() {
    for target in Target::amd_representatives() {
        let function = Backend::default().compile(callee(target)).unwrap();
        let [callee, caller] =
            [callee(target), caller(target, &function).unwrap()].map(|it| text_form::display(&it).to_string());
        let mut first = assemble(&(callee + &caller), target).unwrap();
        let compiled = text_form::compile(std::mem::take(&mut first.functions), |_| Backend::default()).unwrap();
        first.add(&compiled).unwrap();
        let listing =
            text_form::listing("", &compiled, first.relocatable.metadata.as_ref().unwrap(), target).to_string();
        let second = assemble(&listing, target).unwrap_or_else(|error| panic!("{listing}\n{error:?}"));

        assert_eq!(first.relocatable.metadata, second.relocatable.metadata);
        let files = [first, second].map(|it| link(target, it.version, vec![it.relocatable]).unwrap());
        let [first, second] = files.each_ref().map(|file| {
            let file = ObjectFile::parse(file).unwrap();
            file.functions().iter().map(|it| (it.bytes.to_vec(), it.descriptor)).collect::<Vec<_>>()
        });
        assert_eq!(first, second, "{listing}");
    }
}

#[test]
fn letter_case_line_ends_and_tabs_change_nothing() {
    let text = format!(
        "{FUNCTIONS}\n{}",
        kernel(".vgpr %x\ns_mov_b32 %n, 7\ncall %x = scale(%i, %n)\nbarrier\nds_write_b32 %i, %x")
    );
    let shout = |line: &str| {
        let (first, rest) = line.trim().split_once(' ').unwrap_or((line.trim(), ""));
        format!("\t{}\t{rest}\r\n\r\n", first.to_ascii_uppercase())
    };
    let code = |text: &str| compile(text, &GFX950).unwrap().into_iter().map(|it| it.code).collect::<Vec<_>>();
    assert_eq!(code(&format!("\u{feff}{}", text.lines().map(shout).collect::<String>())), code(&text));
}
