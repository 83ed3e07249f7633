//! The command inside the builds that people have: HIP with clang and CMake, Triton, and bundles for several GPUs.
#![cfg(feature = "cli")]

mod bundles;
mod hip;
mod triton;

use std::path::{Path, PathBuf};
use std::process::Command;

const GPU_PASSES: &str = env!("CARGO_BIN_EXE_gpu-passes");

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/builds").join(name)
}

/// Runs `command`, which must end with `status`. Returns all that it printed.
#[track_caller]
fn run(command: &mut Command, status: i32) -> String {
    let output = command.output().unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert_eq!(output.status.code(), Some(status), "{command:?}\n{printed}");
    printed
}

/// The first of `words` as a program, with the others as its arguments, to be run in `folder`.
fn command(folder: &Path, words: &str) -> Command {
    let mut words = words.split_whitespace().map(|word| if word == "gpu-passes" { GPU_PASSES } else { word });
    let mut command = Command::new(words.next().unwrap());
    command.args(words).current_dir(folder).env_remove("GPU_PASSES_FLAGS").env_remove("GPU_PASSES_CLANG");
    command
}

/// The ids of a bundle's code objects, sorted, as LLVM's own tool reads them.
fn bundled_targets(folder: &Path, bundle: &str) -> Vec<String> {
    let listed = run(&mut command(folder, &format!("clang-offload-bundler-22 -list -type=o -input={bundle}")), 0);
    let mut ids: Vec<_> = listed.lines().filter_map(|id| id.strip_prefix("hipv4-amdgcn-amd-amdhsa--")).collect();
    ids.sort_unstable();
    ids.into_iter().map(str::to_owned).collect()
}

/// One code object of a bundle, as LLVM's own tool reads it.
fn unbundled(folder: &Path, bundle: &str, target: &str) -> Vec<u8> {
    let words = format!(
        "clang-offload-bundler-22 -unbundle -type=o -input={bundle} -targets=hipv4-amdgcn-amd-amdhsa--{target} -output=one"
    );
    run(&mut command(folder, &words), 0);
    std::fs::read(folder.join("one")).unwrap()
}
