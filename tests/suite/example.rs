//! What the example compiler prints, as the assembler and `check` see it.

use example_compiler::{assembly, compile, kernel};
use gpu_passes::files::{Input, Options, check_hazards};
use gpu_targets::GFX950;

use crate::llvm::run;

/// One kernel that fits, one that spills both kinds of register, and one whose spills pass the largest offset.
fn listings() -> [String; 3] {
    [4, 120, 400].map(|rows| {
        let mut kernel = kernel::polynomials(rows);
        compile(&mut kernel, &GFX950).unwrap();
        assembly::print("polynomials", &kernel)
    })
}

fn is_clean(name: &str, bytes: impl Into<Vec<u8>>) -> bool {
    check_hazards(&Input::new(name, bytes), &Options::default()).unwrap().clean
}

#[test]
fn its_assembly_is_clean_and_would_not_be_without_its_waits() {
    for listing in listings() {
        assert!(!is_clean("bare.s", listing.replace("s_waitcnt", ";")));
        assert!(is_clean("kernel.s", listing));
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn its_assembly_assembles_to_an_object_that_is_clean() {
    let flags = ["-triple=amdgcn-amd-amdhsa", "-mcpu=gfx950", "-mattr=-xnack", "-filetype=obj", "--fatal-warnings"];
    for listing in listings() {
        assert!(is_clean("kernel.o", run("llvm-mc-22", &flags, listing.as_bytes())));
    }
}
