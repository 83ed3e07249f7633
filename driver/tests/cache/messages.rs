//! What the commands say about their input.

use crate::{Shell, assert_has};

#[test]
fn wait_states_are_explained_in_mir_on_request() {
    let mir = "---\nname: f\nbody: |\n  bb.0:\n    $sgpr0 = V_READFIRSTLANE_B32 $vgpr0, implicit $exec\n    \
               $sgpr1 = V_READLANE_B32 $vgpr0, $sgpr0\n    S_ENDPGM 0\n...\n";
    let shell = Shell::with(&[("f.mir", mir)]);
    let padding = |flags: &str| {
        let (text, _) = shell.run(0, &format!("wait-states f.mir --target gfx942 --verify -o -{flags}"));
        text.lines().find(|line| line.contains("S_NOP")).unwrap().trim().to_owned()
    };
    assert_eq!(padding(""), "S_NOP 3");
    assert_has(&padding(" --explain"), "S_NOP 3 ; s0: ");
}

#[test]
fn only_compile_takes_a_function_with_virtual_registers() {
    let example = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/gemm.s")).unwrap();
    let shell = Shell::with(&[("gemm.s", &example)]);
    for command in ["check gemm.s", "inspect gemm.s", "report gemm.s -o out", "waitcnt gemm.s -o out"] {
        let (printed, errors) = shell.run(2, &format!("{command} --target gfx942"));
        assert_has(&(printed + &errors), "this function has virtual registers; compile it first");
    }
}

#[test]
fn ir_with_a_block_called_body_is_not_taken_for_mir() {
    let ir = "define amdgpu_kernel void @k() {\nbody:\n  ret void\n}\n";
    assert_has(&Shell::with(&[("k", ir)]).run(2, "waitcnt k -o out").1, "this is LLVM IR");
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_module_for_two_processors_is_refused() {
    let kernel =
        |name| format!("define amdgpu_kernel void @on_{name}() \"target-cpu\"=\"{name}\" {{\n  ret void\n}}\n");
    let shell = Shell::with(&[("k.ll", &["gfx942", "gfx1201"].map(kernel).concat())]);
    assert_has(&shell.run(2, "compile k.ll -o k.hsaco").1, "this module has functions for gfx942 and for gfx1201");
}

#[test]
fn a_function_of_the_device_libraries_that_no_input_defines_is_warned_of() {
    let user = ".text\n.globl f\nf:\ns_getpc_b64 s[0:1]\ns_add_u32 s0, s0, __ocml_sin_f32@gotpcrel32@lo+4\ns_endpgm\n";
    let library = ".text\n.globl __ocml_sin_f32\n__ocml_sin_f32:\ns_setpc_b64 s[30:31]\n";
    let shell = Shell::with(&[("user.s", user), ("library.s", library)]);
    let messages = |inputs| shell.run(0, &format!("compile {inputs} --target gfx942 -o k.hsaco")).1;
    assert_has(&messages("user.s"), "user.s: no input defines `__ocml_sin_f32`, so the code object will not load");
    assert!(!messages("user.s library.s").contains("no input defines"));
}
