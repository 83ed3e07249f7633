//! Every AMD module of the corpus, at its own budget and at tight ones that force every kind of spill.
//!
//! `GPU_CORPUS` is the folder that `bench/corpus/build.sh` made. The MIR of each module is kept in
//! `GPU_MIR`, if that is set. `GPU_MODULES` picks the modules whose `TARGET/NAME` contains it.

use crate::{allocate, interpret, read_back};
use gpu_flow::ControlFlow;
use gpu_formats::mir::Module;
use gpu_regalloc::Files;
use gpu_targets::{FileCounts, GFX950, GFX1201, GFX1250, Target};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// The MIR from before allocation of the module `source`.
fn mir(source: &Path, target: &Target) -> PathBuf {
    let folder = env::var_os("GPU_MIR").map_or(Path::new(env!("CARGO_TARGET_TMPDIR")).join("mir"), PathBuf::from);
    let file = folder.join(target.name).join(source.with_extension("pre.mir").file_name().unwrap());
    let modified = |path: &Path| path.metadata().and_then(|metadata| metadata.modified()).ok();
    if modified(&file) < modified(source) {
        fs::create_dir_all(folder.join(target.name)).unwrap();
        let raw = tempfile::NamedTempFile::new_in(&folder).unwrap();
        let mut llc = Command::new("llc-22");
        llc.args(["-O3", "-enable-ipra=false", "-stop-before=greedy", "-mcpu", target.name]).arg(source);
        assert!(llc.arg("-o").arg(raw.path()).status().expect("llc-22 is not installed").success(), "{llc:?}");
        fs::rename(raw.path(), &file).unwrap();
    }
    file
}

/// Returns how many modules spill vector registers to scratch memory.
fn judge_corpus(budget: FileCounts) -> usize {
    let corpus = PathBuf::from(env::var_os("GPU_CORPUS").expect("set GPU_CORPUS to the folder of the corpus"));
    let wanted = env::var("GPU_MODULES").unwrap_or_default();
    let limit = |files: &mut Files| files.budget = std::array::from_fn(|file| files.budget[file].min(budget[file]));
    let (mut faults, mut covered, mut all, mut spilling) = (Vec::new(), 0, 0, 0);
    for target in [&GFX950, &GFX1201, &GFX1250] {
        let mut sources: Vec<_> =
            fs::read_dir(corpus.join(target.name)).unwrap().map(|entry| entry.unwrap().path()).collect();
        sources
            .retain(|path| path.extension().is_some_and(|end| end == "ll") && path.to_string_lossy().contains(&wanted));
        sources.sort();
        for file in sources.iter().map(|source| mir(source, target)) {
            let text = fs::read_to_string(&file).unwrap();
            let before = Module::parse(&text).unwrap();
            let judged = allocate(&text, target, limit).and_then(|allocated| {
                spilling += usize::from(allocated.contains("SI_SPILL_V"));
                let after = Module::parse(&allocated).unwrap();
                match (read_back(&before, &after, target, limit), interpret(&before, &after)) {
                    (Ok(()), Ok(covered)) => Ok(covered),
                    (checked, run) => Err(format!("checker: {:?}; interpreter: {:?}", checked.err(), run.err())),
                }
            });
            match judged {
                Ok(count) => covered += count,
                Err(fault) => faults.push(format!("{}: {fault}", file.display())),
            }
            all += before.functions().iter().map(ControlFlow::num_insts).sum::<usize>();
        }
    }
    println!("the interpreter ran {covered} of {all} instructions; {spilling} modules spill");
    assert!(faults.is_empty(), "{} modules fail:\n{}", faults.len(), faults.join("\n"));
    assert!(4 * covered > 3 * all, "the interpreter ran only {covered} of {all} instructions");
    spilling
}

#[test]
#[ignore = "needs the corpus and llc-22"]
fn corpus_computes_the_same_after_allocation() {
    judge_corpus([u16::MAX; 4]);
}

#[test]
#[ignore = "needs the corpus and llc-22"]
fn corpus_computes_the_same_at_a_tight_budget() {
    assert_ne!(judge_corpus([40, 2, 72, 16]), 0);
}
