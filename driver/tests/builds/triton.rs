//! The hook of `integrations/triton`, in the releases of Triton that the corpus is built with.

use std::path::PathBuf;

use crate::{GPU_PASSES, command, fixture, run};

/// Runs one test of `triton_hook.py`.
fn run_with_triton(version: &str, test: &str) {
    let corpus = std::env::var_os("GPU_CORPUS")
        .map_or_else(|| std::env::home_dir().unwrap().join(".cache/gpu-corpus"), PathBuf::from);
    let triton = corpus.join(format!(".src/triton-{version}"));
    assert!(triton.is_dir(), "run bench/corpus/build.sh first");
    let folder = tempfile::tempdir().unwrap();
    let path = std::env::join_paths([triton, fixture("../../../integrations/triton")]).unwrap();
    let mut python = command(folder.path(), "python3 -B");
    python.arg(fixture("triton_hook.py")).arg(test).env("PYTHONPATH", path).env("GPU_PASSES", GPU_PASSES);
    run(python.env("TRITON_CACHE_DIR", folder.path()).env("TRITON_DEFAULT_FP_FUSION", "1"), 0);
}

#[test]
#[ignore = "needs LLVM 22 and the corpus"]
fn triton_gets_our_code_for_each_family_of_gpus() {
    run_with_triton("3.7.1", "Supported");
}

#[test]
#[ignore = "needs LLVM 22 and the corpus"]
fn a_triton_that_is_too_new_compiles_by_itself_with_a_warning_and_its_code_is_checked() {
    run_with_triton("3.9.0", "TooNew");
}
