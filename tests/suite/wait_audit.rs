//! Our waits and LLVM's on the corpus, each weakened in turn under the checker's eye. A wait counts once for
//! each counter that it names. `scripts/test wait_audit --nocapture` prints the counts.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_formats::mir::waits::{Facts, Overrides};
use gpu_formats::mir::{Function, Module};
use gpu_targets::Target;
use gpu_targets::waits::{Counter, Operation, Wait};
use gpu_waitcnt::text::Program;
use gpu_waitcnt::{ApplyWaits, Change, Checker, Finding, NewInst, Purpose, WaitInserter};
use rayon::prelude::*;

use crate::llvm_caution::cautions;
use crate::{corpus, llvm};

/// What `llc` makes of `source` with `flag`, readable by `llc`. It is kept for later runs.
fn compiled(target: &Target, source: &Path, flag: &str, suffix: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(target.name);
    let path = folder.join(source.file_prefix().unwrap()).with_extension(suffix);
    let modified = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
    if modified(&path) < modified(source) {
        std::fs::create_dir_all(&folder).unwrap();
        let draft = tempfile::NamedTempFile::new_in(&folder).unwrap();
        let (name, repairs) = (draft.path().to_str().unwrap(), llvm::path("../bench/comparison/fix_mir.sed"));
        llvm::llc(target, &[flag, source.to_str().unwrap(), "-o", name], b"");
        llvm::run("sed", &["-i", "-E", "-f", repairs.to_str().unwrap(), name], b"");
        draft.persist(&path).unwrap();
    }
    path
}

fn before_waits(target: &Target, module: &Path) -> PathBuf {
    compiled(target, module, "-stop-before=si-insert-waitcnts", "before-waits.mir")
}

fn program(target: &Target, function: &Function<'_>) -> Program {
    let facts = Facts::read(function, target, Overrides::default()).unwrap();
    Program::capture(target, &facts.view(function)).unwrap()
}

/// The findings in `program` once instruction `at` waits for `count`, or for nothing, on `counter`.
fn findings_with(
    checker: &mut Checker<'_>,
    program: &mut Program,
    (at, counter): (usize, Counter),
    count: Option<u8>,
) -> Vec<Finding> {
    let old = program.instructions()[at].wait;
    program.instructions_mut()[at].wait = count.map_or(old.without(counter), |n| old.without(counter).and(counter, n));
    let findings = checker.check(program).unwrap();
    program.instructions_mut()[at].wait = old;
    findings
}

/// The kind of a wait, or where it is if it is of no kind that is allowed.
type Verdict = Result<&'static str, String>;

/// Prints how many waits of each kind `judge` finds on each target, and fails if any is of none.
fn tally(title: &str, judge: impl Fn(&'static Target, &Path) -> Vec<Verdict> + Sync) {
    let results: Vec<_> =
        corpus::modules().par_iter().map(|(target, path)| (target.name, judge(target, path))).collect();
    let (mut counts, mut failures) = (BTreeMap::<_, [usize; 3]>::new(), Vec::new());
    for (target, verdicts) in results {
        let column = ["gfx950", "gfx1201", "gfx1250"].iter().position(|name| *name == target).unwrap();
        for verdict in verdicts {
            counts.entry("all").or_default()[column] += 1;
            counts.entry(*verdict.as_ref().unwrap_or(&"UNEXPLAINED")).or_default()[column] += 1;
            failures.extend(verdict.err());
        }
    }
    let rows = counts.iter().map(|(kind, [a, b, c])| format!("| {kind} | {a} | {b} | {c} |\n"));
    println!("### {title}\n\n| | gfx950 | gfx1201 | gfx1250 |\n|---|---|---|---|\n{}", rows.collect::<String>());
    assert!(counts["all"].iter().all(|&count| count > 1000));
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
#[ignore = "needs LLVM 22 and the corpus"]
fn weakening_a_wait_of_ours_by_one_is_a_hazard_unless_it_is_a_fence_or_hard_or_early() {
    tally("Our waits, each weakened by one", |target, module| {
        let path = before_waits(target, module);
        let text = std::fs::read_to_string(&path).unwrap();
        let (mut inserter, mut checker, mut verdicts) = (WaitInserter::new(target), Checker::new(target), Vec::new());
        for function in Module::parse(&text).unwrap().functions() {
            let mut program = program(target, function);
            let waits = inserter.run(&program).unwrap();
            program.apply_waits(&waits);
            assert_eq!(checker.check(&program).unwrap(), [], "{}", path.display());
            // A removed instruction keeps its place in a `Program`, so only insertions shift the numbers.
            let insertions = waits.edits().iter().filter(|edit| matches!(edit.change, Change::Insert(_)));
            for (earlier, edit) in insertions.enumerate() {
                assert!(matches!(edit.change, Change::Insert(NewInst::Wait(_))) != waits.reasons(edit).is_empty());
                for reason in waits.reasons(edit) {
                    let field = (edit.inst.index() + earlier, reason.counter);
                    let model = target.dependencies.counters().unwrap();
                    let limit = model.counters.iter().find(|info| info.counter == reason.counter).unwrap().limit;
                    let weaker = Some(reason.count + 1).filter(|&count| count < limit);
                    verdicts.push(match reason.purpose() {
                        _ if !findings_with(&mut checker, &mut program, field, weaker).is_empty() => {
                            Ok("the checker objects")
                        }
                        Purpose::Fence => Ok("excepted: a fence"),
                        Purpose::Hard => Ok("excepted: hard, or the calling convention"),
                        Purpose::Early => Ok("excepted: early on purpose"),
                        Purpose::Hazard => Err(format!("{}:{:?}: {reason}", path.display(), function.line(edit.inst))),
                    });
                }
            }
        }
        verdicts
    });
}

/// For each instruction of `output`, the hard and the soft waits that `input` has at that place.
fn input_waits(input: &Program, output: &Program) -> Vec<(Wait, Wait)> {
    use Operation::{LdsCopyFence, Meta, SoftWait};
    let is_real = |operation| !matches!(operation, Meta | Operation::Wait | SoftWait | LdsCopyFence);
    let mut found = Vec::new();
    for block in input.blocks() {
        // LLVM adds other instructions only at the end of a block.
        let mut gaps = input.instructions()[input.block_insts(block).indices()].split(|each| is_real(each.operation));
        for run in output.instructions()[output.block_insts(block).indices()].split_inclusive(|e| is_real(e.operation))
        {
            let waits =
                gaps.next().unwrap_or_default().iter().fold((Wait::NONE, Wait::NONE), |(hard, soft), each| match each
                    .operation
                {
                    SoftWait => (hard, soft.combined(each.wait)),
                    LdsCopyFence => (hard, soft.and(Counter::Vm, 0)),
                    _ => (hard.combined(each.wait), soft),
                });
            found.extend(std::iter::repeat_n(waits, run.len()));
        }
    }
    found
}

#[test]
#[ignore = "needs LLVM 22 and the corpus"]
fn deleting_a_wait_of_llvm_is_a_hazard_unless_it_is_known_to_be_needless() {
    tally("LLVM's waits, each deleted", |target, module| {
        let before = before_waits(target, module);
        let pass = "-run-pass=tbaa,scoped-noalias-aa,basic-aa,aa,si-insert-waitcnts";
        let path = compiled(target, &before, pass, "waited.mir");
        let texts = [&before, &path].map(|path| std::fs::read_to_string(path).unwrap());
        let [inputs, outputs] = texts.each_ref().map(|text| Module::parse(text).unwrap());
        let (mut verdicts, cautions) = (Vec::new(), cautions(target));
        let mut checker = Checker::new(target);
        for function in outputs.functions() {
            let input = inputs.functions().iter().find(|input| input.name() == function.name()).unwrap();
            let mut output = program(target, function);
            let given = input_waits(&program(target, input), &output);
            let place = |at: usize| format!("{}:{}", path.display(), function.line(Inst::new(at)).unwrap());
            let faults = checker.check(&output).unwrap();
            verdicts
                .extend(faults.iter().map(|found| Err(format!("{}: {:?}", place(found.inst.index()), found.fault))));
            let waits = output.instructions().iter().map(|each| each.wait).enumerate();
            let fields: Vec<_> =
                waits.flat_map(|(at, wait)| wait.iter().map(move |(counter, _)| (at, counter))).collect();
            for field @ (at, counter) in fields {
                let objects = findings_with(&mut checker, &mut output, field, None) != faults;
                let mut explains = |cautious: &Target| {
                    let mut checker = Checker::new(cautious);
                    checker.check(&output).unwrap() != findings_with(&mut checker, &mut output, field, None)
                };
                verdicts.push(if objects {
                    Ok("the checker objects")
                } else if given[at].0.get(counter).is_some() {
                    Ok("accepted: hard")
                } else if given[at].1.get(counter).is_some() {
                    Ok("accepted: a fence")
                } else if let Some((kind, _)) = cautions.iter().find(|(_, cautious)| explains(cautious)) {
                    Ok(*kind)
                } else {
                    Err(format!("{}: {counter}", place(at)))
                });
            }
        }
        verdicts
    });
}
