//! The corpus that `bench/corpus/build.sh` makes, in `GPU_CORPUS` or `~/.cache/gpu-corpus`.

use std::path::PathBuf;
use std::process::Command;

use gpu_passes::files::{Dumps, Input, Options, Stage, compile};
use gpu_targets::{GFX950, GFX1201, GFX1250, Target};
use rayon::prelude::*;

use crate::llvm::{options, path};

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

/// `bench/guard.py` holds the assembly against LLVM's: no kernel may have a lower occupancy, and scratch traffic and
/// waits must stay within `bench/bounds.json`.
#[test]
#[ignore = "needs LLVM 22 and the corpus"]
fn every_module_compiles_through_our_passes_and_all_checks_to_code_that_is_no_worse_than_before() {
    let listings = tempfile::tempdir().unwrap();
    let complaints = |(target, path): &(&Target, PathBuf)| {
        let dumps = Dumps { after: vec![Stage::Emit], folder: listings.path().join(target.name) };
        match compile(&[Input::read(path).unwrap()], &Options { dumps, ..options(target) }) {
            // A function that is left to LLVM gives a warning.
            Ok(compiled) => compiled.statistics.warnings,
            Err(error) => vec![error.to_string()],
        }
    };
    let complaints: Vec<_> = modules().par_iter().flat_map_iter(complaints).collect();
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
    let guard = Command::new(path("../bench/guard.py")).arg(listings.path()).output().unwrap();
    assert!(guard.status.success(), "{}", String::from_utf8_lossy(&guard.stderr));
}
