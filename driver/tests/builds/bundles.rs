//! `compile` for several targets into one file.

use std::fs;

use crate::{bundled_targets, command, run, unbundled};

fn kernel(name: &str, attributes: &str) -> String {
    format!(
        "define amdgpu_kernel void @{name}(ptr addrspace(1) %x) {attributes} {{\nstore i32 1, ptr addrspace(1) %x\nret void\n}}\n"
    )
}

fn folder() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, attributes) in [
        ("any", ""),
        ("rdna", r#""target-cpu"="gfx1201""#),
        ("cdna", r#""target-cpu"="gfx942""#),
        ("replays", r#""target-cpu"="gfx942" "target-features"="+xnack""#),
        ("faults", r#""target-cpu"="gfx942" "target-features"="-xnack""#),
    ] {
        fs::write(folder.path().join(format!("{name}.ll")), kernel(name, attributes)).unwrap();
    }
    folder
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_list_of_targets_gives_a_bundle_of_the_code_objects_that_each_alone_gives() {
    let folder = folder();
    let folder = folder.path();
    let words = "gpu-passes compile any.ll rdna.ll --target gfx950:xnack-,gfx1201 -o all --summary";
    let summary = run(&mut command(folder, words), 0);
    assert!(summary.contains("any (gfx950:xnack-)") && summary.contains("rdna (gfx1201)"), "{summary}");
    assert_eq!(bundled_targets(folder, "all"), ["gfx1201", "gfx950:xnack-"]);
    for (inputs, target) in [("any.ll", "gfx950:xnack-"), ("any.ll rdna.ll", "gfx1201")] {
        run(&mut command(folder, &format!("gpu-passes compile {inputs} --target {target} -o alone")), 0);
        assert_eq!(unbundled(folder, "all", target), fs::read(folder.join("alone")).unwrap());
    }
    run(&mut command(folder, "gpu-passes check all"), 0);
}

#[test]
#[ignore = "needs LLVM 22"]
fn inputs_for_different_targets_give_a_bundle_and_those_for_one_a_code_object() {
    let folder = folder();
    let folder = folder.path();
    run(&mut command(folder, "gpu-passes compile cdna.ll replays.ll rdna.ll faults.ll -o all"), 0);
    assert_eq!(bundled_targets(folder, "all"), ["gfx1201", "gfx942:xnack+", "gfx942:xnack-"]);
    run(&mut command(folder, "gpu-passes compile cdna.ll faults.ll -o alone"), 0);
    assert_eq!(unbundled(folder, "all", "gfx942:xnack-"), fs::read(folder.join("alone")).unwrap());
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_bundle_that_would_leave_something_out_is_refused() {
    let folder = folder();
    for (arguments, message) in [
        ("any.ll rdna.ll --target gfx942,gfx950", "made for gfx1201, which --target does not list"),
        ("rdna.ll --target gfx1201,gfx950", "lists gfx950, but every input was made for another"),
        ("any.ll --target gfx950,gfx950", "two of the targets give code for gfx950"),
        ("any.ll --target gfx950,gfx906", "gfx906"),
        ("any.ll --target gfx950,dg2", "only AMD's targets"),
        ("any.ll --target gfx950,gfx942 --emit asm", "of one target"),
    ] {
        let printed = run(&mut command(folder.path(), &format!("gpu-passes compile {arguments} -o out")), 2);
        assert!(printed.contains(message), "{arguments}: {printed}");
        assert!(!folder.path().join("out").exists());
    }
}
