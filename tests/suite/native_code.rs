//! Instructions that `compile --native` does without.

use gpu_passes::files::{Emit, Input, Options, compile};
use gpu_targets::GFX942;

use crate::llvm::{options, path};

/// The instructions of a case's assembly, one to a line.
fn instructions(name: &str) -> String {
    let input = Input::read(&path(&format!("cases/native-code/{name}.ll"))).unwrap();
    let compiled = compile(&[input], &Options { native: true, emit: Emit::Asm, ..options(&GFX942) }).unwrap();
    let text = String::from_utf8(compiled.bytes).unwrap();
    text[..text.find("s_endpgm").unwrap()].to_owned()
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_uniform_branch_negates_its_mask_on_the_scalar_unit() {
    let code = instructions("uniform-switch");
    assert_eq!(code.matches("s_andn2_b64 vcc, exec").count(), 2, "{code}");
    assert!(!code.contains("v_cndmask") && !code.contains("v_cmp"), "{code}");
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_members_of_a_tuple_that_share_a_constant_get_it_in_one_move() {
    let code = instructions("uniform-switch");
    assert!(code.lines().any(|line| line.contains("v_mov_b64") && line.ends_with(", 0")), "{code}");
}

#[test]
#[ignore = "needs LLVM 22"]
fn adjacent_loads_leave_their_addresses_alone() {
    let code = instructions("adjacent-loads");
    assert_eq!((code.matches("global_load_dword ").count(), code.matches("s_nop").count()), (2, 0), "{code}");
}
