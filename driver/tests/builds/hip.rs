//! `gpu-passes hip` and `gpu-passes-clang` in the place of clang.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::{GPU_PASSES, bundled_targets, command, fixture, run, unbundled};

const CLANG: &str = "clang++-22 -x hip -nogpulib -nogpuinc -O2";

/// A folder with `scale.hip`, which ends in `more`.
fn folder(more: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::copy(fixture("project/runtime.h"), folder.path().join("runtime.h")).unwrap();
    let source = fs::read_to_string(fixture("project/scale.hip")).unwrap();
    fs::write(folder.path().join("scale.hip"), source + more).unwrap();
    folder
}

fn extract_fat_binary(folder: &Path, object: &str, bundle: &str) {
    run(&mut command(folder, &format!("llvm-objcopy-22 --dump-section=.hip_fatbin={bundle} {object} copy")), 0);
}

/// Configures and builds the small project, and returns what the build printed.
fn build_with_cmake(folder: &Path, compiler: &[String]) -> String {
    let mut configure = command(folder, "cmake -B . -DCMAKE_BUILD_TYPE=RelWithDebInfo -S");
    configure.arg(fixture("project")).args(compiler);
    configure.arg(format!("-DCMAKE_HIP_COMPILER_ROCM_ROOT={}", fixture("project/rocm").display()));
    configure.args(["-DCMAKE_HIP_FLAGS=-nogpulib -nogpuinc", "-DCMAKE_HIP_ARCHITECTURES=gfx906;gfx950:xnack-;gfx1201"]);
    let configured = run(&mut configure, 0);
    assert!(configured.contains("Detecting HIP compiler ABI info - done"), "{configured}");
    run(command(folder, "cmake --build .").env("GPU_PASSES_FLAGS", "--summary"), 0)
}

#[test]
#[ignore = "needs LLVM 22, CMake and HIP's runtime library"]
fn cmake_builds_a_program_with_the_wrapper_as_its_compiler_or_as_its_launcher() {
    let as_compiler = vec![format!("-DCMAKE_HIP_COMPILER={}", env!("CARGO_BIN_EXE_gpu-passes-clang"))];
    let as_launcher = vec![
        "-DCMAKE_HIP_COMPILER=clang++-22".to_owned(),
        format!("-DCMAKE_HIP_COMPILER_LAUNCHER={GPU_PASSES};hip;--summary"),
    ];
    for compiler in [as_compiler, as_launcher] {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        let built = build_with_cmake(folder, &compiler);
        assert!(built.contains("_Z5scalePf (gfx1201)") && built.contains("_Z5scalePf (gfx950:xnack-)"), "{built}");
        assert!(!built.contains("gfx906") && !built.contains("without our passes"), "{built}");
        assert!(fs::read(folder.join("scale")).unwrap().windows(14).any(|text| text == b"a $quoted word"));

        extract_fat_binary(folder, "CMakeFiles/scale.dir/scale.hip.o", "bundle");
        assert_eq!(bundled_targets(folder, "bundle"), ["gfx1201", "gfx906", "gfx950:xnack-"]);
        run(&mut command(folder, "gpu-passes check scale --deny warnings"), 0);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn our_gpus_get_the_code_of_compile_and_the_others_that_of_clang() {
    let folder = folder("");
    let folder = folder.path();
    let both = "--offload-arch=gfx906 --offload-arch=gfx942 -cuid=1 -c scale.hip";
    run(&mut command(folder, &format!("{CLANG} {both} -o theirs.o")), 0);
    extract_fat_binary(folder, "theirs.o", "theirs");
    let ir = "--offload-arch=gfx942 -cuid=1 --cuda-device-only -S -emit-llvm scale.hip -o scale.ll";
    run(&mut command(folder, &format!("{CLANG} {ir}")), 0);
    run(&mut command(folder, "gpu-passes compile scale.ll -o compiled"), 0);
    let code = |file: &str| {
        run(&mut command(folder, &format!("llvm-objdump-22 -d --no-leading-addr {file}")), 0)
            .lines()
            .filter_map(|line| Some(line.split_once("//")?.0.trim().to_owned()))
            .collect::<Vec<_>>()
    };
    for flags in ["", "--offload-new-driver", "-save-temps", "--offload-compress -v"] {
        let printed =
            run(&mut command(folder, &format!("gpu-passes hip --summary {CLANG} {both} {flags} -MD -o ours.o")), 0);
        assert!(printed.contains("_Z5scalePf (gfx942)"), "{flags}: {printed}");
        assert!(fs::read_to_string(folder.join("ours.d")).unwrap().contains("runtime.h"));
        extract_fat_binary(folder, "ours.o", "ours");
        unbundled(folder, "theirs", "gfx906");
        let clangs = code("one");
        unbundled(folder, "ours", "gfx906");
        assert_eq!(code("one"), clangs, "{flags}");
        unbundled(folder, "ours", "gfx942");
        assert_eq!(code("one"), code("compiled"), "{flags}");
    }

    run(&mut command(folder, "gpu-passes compile scale.ll --native -o native"), 0);
    assert_eq!(run(&mut command(folder, &format!("gpu-passes hip --native {CLANG} {both} -o ours.o")), 0), "");
    extract_fat_binary(folder, "ours.o", "ours");
    unbundled(folder, "ours", "gfx942");
    assert_eq!(code("one"), code("native"));
    assert_ne!(code("one"), code("compiled"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn ir_that_llc_cannot_read_is_left_to_clang_with_a_warning_and_its_code_is_checked() {
    let folder = folder(
        r#"__global__ void early(int *x) {
             int y;
             asm volatile("ds_read_b32 %0, %1\n v_not_b32 %0, %0" : "=v"(y) : "v"(*x));
             *x = y;
           }"#,
    );
    let folder = folder.path();
    let llc =
        "#!/bin/sh\ntest \"$1\" = --version && exec llc-22 --version\necho 'error: unknown attribute' >&2\nexit 1\n";
    fs::write(folder.join("llc"), llc).unwrap();
    fs::set_permissions(folder.join("llc"), fs::Permissions::from_mode(0o755)).unwrap();
    let mut build = command(folder, &format!("gpu-passes hip {CLANG} --offload-arch=gfx950 -c scale.hip -o scale.o"));
    let printed = run(build.env("GPU_PASSES_LLC", folder.join("llc")), 0);
    assert!(printed.contains("scale.hip for gfx950 was compiled by clang alone"), "{printed}");
    assert!(printed.contains("unknown attribute"), "{printed}");
    assert!(printed.contains("hazard in clang's code for `_Z5earlyPi`, at `v_not_b32"), "{printed}");
    run(&mut command(folder, "gpu-passes check scale.o"), 1);

    let printed = run(build.env("GPU_PASSES_LLC", folder.join("missing")), 2);
    assert!(printed.contains("llc was not found"), "{printed}");
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_fault_in_the_source_or_the_command_line_is_clangs_to_report() {
    let folder = folder("__global__ void broken() { undeclared(); }");
    let folder = folder.path();
    for (flags, message) in [("", "undeclared"), ("--no-such-flag", "--no-such-flag")] {
        let words = format!("gpu-passes hip {CLANG} --offload-arch=gfx950 {flags} -c scale.hip -o scale.o");
        let printed = run(&mut command(folder, &words), 1);
        assert_eq!(
            printed.lines().filter(|line| line.contains("error: ") && line.contains(message)).count(),
            1,
            "{printed}"
        );
        assert!(!folder.join("scale.o").exists());
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn device_code_that_the_linker_compiles_is_named_in_a_warning() {
    let folder = folder("");
    let words = format!("gpu-passes hip {CLANG} --offload-arch=gfx950 -fgpu-rdc -c scale.hip -o scale.o");
    let printed = run(&mut command(folder.path(), &words), 0);
    assert!(printed.contains("the linker compiles the device code"), "{printed}");
    assert!(folder.path().join("scale.o").exists());
}

#[test]
#[ignore = "needs LLVM 22"]
fn database_entries_are_written_and_lost_remarks_are_named() {
    let folder = folder("");
    let folder = folder.path();
    let build = format!("{CLANG} --offload-arch=gfx942 -Rpass-analysis=kernel-resource-usage -c scale.hip -o scale.o");
    run(&mut command(folder, &format!("{build} -MJ theirs.json")), 0);
    let printed = run(&mut command(folder, &format!("gpu-passes hip {build} -MJours.json")), 0);
    assert_eq!(printed.matches("the back end's remarks (-Rpass) are not printed").count(), 1, "{printed}");
    // The entry for device code names a temporary file.
    let host_entry = |file: &str| {
        let entries = fs::read_to_string(folder.join(file)).unwrap();
        assert_eq!(entries.lines().count(), 2);
        entries.lines().find(|entry| entry.contains(r#""output": "scale.o""#)).unwrap().to_owned()
    };
    assert_eq!(host_entry("ours.json"), host_entry("theirs.json"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn inline_assembly_with_macros_is_expanded_and_gets_its_waits() {
    let folder = folder(
        r#"__global__ void twice(int *x) {
             int y;
             asm volatile(".rept 2\n ds_read_b32 %0, %1\n v_not_b32 %0, %0\n .endr" : "=&v"(y) : "v"(*x));
             *x = y;
           }"#,
    );
    let folder = folder.path();
    let build = format!("gpu-passes hip {CLANG} --offload-arch=gfx942 -c scale.hip -o scale.o");
    assert_eq!(run(&mut command(folder, &build), 0), "");
    run(&mut command(folder, "gpu-passes check scale.o"), 0);
}
