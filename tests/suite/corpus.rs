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

/// The targets whose modules are all tested. Of the others' there is a sample, to keep the tests short.
const IN_FULL: [&Target; 3] = [&GFX950, &GFX1201, &GFX1250];

/// The modules of LLVM IR for `target`, by name.
fn modules_of(target: &'static Target) -> impl Iterator<Item = (&'static Target, PathBuf)> {
    let entries = std::fs::read_dir(folder().join(target.name)).expect("run bench/corpus/build.sh first");
    let files = entries.map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = files.filter(|path| path.extension().is_some_and(|extension| extension == "ll")).collect();
    assert!(files.len() >= 39, "the corpus for {} is incomplete; run bench/corpus/build.sh", target.name);
    files.sort();
    files.into_iter().map(move |path| (target, path))
}

/// Every module of the targets that are tested in full.
pub fn modules() -> Vec<(&'static Target, PathBuf)> {
    let modules: Vec<_> = IN_FULL.into_iter().flat_map(modules_of).collect();
    assert_eq!(modules.len(), 167, "the corpus is incomplete; run bench/corpus/build.sh");
    modules
}

/// A fifth of the modules of each other target. Each target takes another fifth.
pub fn sample() -> Vec<(&'static Target, PathBuf)> {
    let is_default = |target: &&Target| Target::find(target.name, None).unwrap().wave_size == target.wave_size;
    let is_sampled = |target: &&Target| IN_FULL.iter().all(|other| other.name != target.name);
    let targets = Target::amd_representatives().filter(is_default).filter(is_sampled);
    targets.enumerate().flat_map(|(index, target)| modules_of(target).skip(index % 5).step_by(5)).collect()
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
    let complaints: Vec<_> = [modules(), sample()].concat().par_iter().flat_map_iter(complaints).collect();
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
    let guard = Command::new(path("../bench/guard.py")).arg(listings.path()).output().unwrap();
    assert!(guard.status.success(), "{}", String::from_utf8_lossy(&guard.stderr));
}
