//! The corpus that `bench/corpus/build.sh` makes, in `GPU_CORPUS` or `~/.cache/gpu-corpus`.

use std::path::PathBuf;

use gpu_passes::files::{Input, compile};
use gpu_targets::{GFX950, GFX1201, GFX1250, Target};
use rayon::prelude::*;

use crate::llvm::options;

pub fn folder() -> PathBuf {
    std::env::var_os("GPU_CORPUS")
        .map_or_else(|| std::env::home_dir().unwrap().join(".cache/gpu-corpus"), PathBuf::from)
}

/// Every module of LLVM IR, with its target.
pub fn modules() -> Vec<(&'static Target, PathBuf)> {
    let of = |target: &'static Target| {
        let entries = std::fs::read_dir(folder().join(target.name)).expect("run bench/corpus/build.sh first");
        entries.map(move |entry| (target, entry.unwrap().path()))
    };
    let files = [&GFX950, &GFX1201, &GFX1250].into_iter().flat_map(of);
    let modules: Vec<_> =
        files.filter(|(_, path)| path.extension().is_some_and(|extension| extension == "ll")).collect();
    assert_eq!(modules.len(), 167, "the corpus is incomplete; run bench/corpus/build.sh");
    modules
}

#[test]
#[ignore = "needs LLVM 22 and the corpus"]
fn every_module_compiles_through_our_passes_and_all_checks() {
    let complaints =
        |(target, path): &(&Target, PathBuf)| match compile(&[Input::read(path).unwrap()], &options(target)) {
            // A function that is left to LLVM gives a warning.
            Ok(compiled) => compiled.statistics.warnings,
            Err(error) => vec![error.to_string()],
        };
    let complaints: Vec<_> = modules().par_iter().flat_map_iter(complaints).collect();
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
}
