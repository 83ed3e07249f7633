//! Our waits and LLVM's on the corpus, each weakened in turn under the checker's eye. A wait counts once for
//! each counter that it names. `scripts/test wait_audit --nocapture` prints the counts.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use gpu_flow::{ControlFlow, EntityRef, Graph, Inst};
use gpu_formats::mir::waits::{Facts, Overrides};
use gpu_formats::mir::{Function, Module};
use gpu_passes::files::{Input, insert_waits};
use gpu_targets::Target;
use gpu_targets::waits::{Assumption, Assumptions, Counter, Operation, Wait};
use gpu_waitcnt::text::Program;
use gpu_waitcnt::{ApplyWaits, Change, Checker, Entry, Fault, Finding, NewInst, Purpose, WaitInserter, check_against};
use rayon::prelude::*;

use crate::llvm_caution::{cautions, with_imagined_waits};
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

/// The checker, with the rules that the inserter keeps to.
fn strict(target: &Target) -> Checker<'_> {
    Checker::new(target).strict()
}

/// The same, with the orders that LLVM 22 relies on. Without them the checker would cure a load over a load, and the
/// waits that follow it would look needless.
fn strict_for_llvm(target: &Target) -> Checker<'_> {
    strict(target).assuming(Assumptions::default().with([Assumption::ExportOrder, Assumption::LoadOrder]))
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

/// The corpus of three targets, and a sample of that of the others.
fn modules() -> Vec<(&'static Target, PathBuf)> {
    [corpus::modules(), corpus::sample()].concat()
}

/// The kind of a wait, or where it is if it is of no kind that is allowed.
type Verdict = Result<&'static str, String>;

/// Prints how many waits of each kind `judge` finds on each target, and fails if any is of none.
fn tally(title: &str, judge: impl Fn(&'static Target, &Path) -> Vec<Verdict> + Sync) {
    let modules = modules();
    let results: Vec<_> = modules.par_iter().map(|(target, path)| (target.name, judge(target, path))).collect();
    let names: Vec<_> = BTreeSet::from_iter(modules.iter().map(|(target, _)| target.name)).into_iter().collect();
    let (mut counts, mut failures) = (BTreeMap::new(), Vec::new());
    for (target, verdicts) in results {
        let column = names.iter().position(|name| *name == target).unwrap();
        for verdict in verdicts {
            for row in ["all", *verdict.as_ref().unwrap_or(&"UNEXPLAINED")] {
                counts.entry(row).or_insert_with(|| vec![0; names.len()])[column] += 1;
            }
            failures.extend(verdict.err());
        }
    }
    println!("### {title}\n\n| | {} |\n|---|{}", names.join(" | "), "---|".repeat(names.len()));
    for (kind, row) in &counts {
        println!("| {kind} | {} |", row.iter().map(usize::to_string).collect::<Vec<_>>().join(" | "));
    }
    assert!(!counts["all"].contains(&0) && counts["all"].iter().sum::<usize>() > 750);
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
#[ignore = "needs LLVM 22 and the corpus"]
fn weakening_a_wait_of_ours_by_one_is_a_hazard_unless_it_is_of_a_named_kind() {
    tally("Our waits, each weakened by one", |target, module| {
        let path = before_waits(target, module);
        let text = std::fs::read_to_string(&path).unwrap();
        let (mut inserter, mut checker, mut verdicts) = (WaitInserter::new(target), strict(target), Vec::new());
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
                        // The inserter keeps one time for a register that both a store and a later load hold.
                        Purpose::Hazard
                            if reason.counter == Counter::X
                                && !findings_with(&mut checker, &mut program, field, None).is_empty() =>
                        {
                            Ok("excepted: an xcnt wait that is needed, at a higher count")
                        }
                        Purpose::Hazard => Err(format!("{}:{:?}: {reason}", path.display(), function.line(edit.inst))),
                    });
                }
            }
        }
        verdicts
    });
}

#[test]
#[ignore = "needs LLVM 22 and the corpus"]
fn the_checker_accepts_our_waits_for_expert_scheduling_mode() {
    let has_expert_mode = |target: &Target| target.dependencies.counters().unwrap().scheduling_mode_register.is_some();
    corpus::modules().par_iter().filter(|(target, _)| has_expert_mode(target)).for_each(|(target, module)| {
        let mut options = llvm::options(target);
        options.waits.overrides.expert_scheduling = true;
        insert_waits(&Input::read(&before_waits(target, module)).unwrap(), &options, &mut std::io::sink()).unwrap();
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

/// Calls `judge` with each function of `module` before and after LLVM's pass, and a way to name its lines.
fn each_function_of_llvm(
    target: &Target,
    module: &Path,
    mut judge: impl FnMut(&Program, Program, &dyn Fn(usize) -> String) -> Vec<Verdict>,
) -> Vec<Verdict> {
    let before = before_waits(target, module);
    let path =
        compiled(target, &before, "-run-pass=tbaa,scoped-noalias-aa,basic-aa,aa,si-insert-waitcnts", "waited.mir");
    let texts = [&before, &path].map(|path| std::fs::read_to_string(path).unwrap());
    let [inputs, outputs] = texts.each_ref().map(|text| Module::parse(text).unwrap());
    let verdicts = outputs.functions().iter().flat_map(|output| {
        let input = inputs.functions().iter().find(|input| input.name() == output.name()).unwrap();
        let place = |at: usize| format!("{}:{}", path.display(), output.line(Inst::new(at)).unwrap());
        judge(&program(target, input), program(target, output), &place)
    });
    verdicts.collect()
}

fn without_back_edges(program: &Program) -> Program {
    let mut graph = Graph::default();
    graph.compute(program).unwrap();
    let mut acyclic = Program::default();
    acyclic.properties = program.properties;
    program.blocks().fold(acyclic, |acyclic, block| {
        let forward = program.successors(block).iter().filter(|&&next| graph.rank(next) > graph.rank(block));
        let instructions = program.instructions()[program.block_insts(block).indices()].to_vec();
        acyclic.block(instructions, &forward.map(|next| next.index()).collect::<Vec<_>>())
    })
}

#[test]
#[ignore = "needs LLVM 22 and the corpus"]
fn waits_of_llvm_are_accepted_but_for_faults_that_have_a_name() {
    tally("Functions with LLVM's waits, and their faults", |target, module| {
        let believer = with_imagined_waits(target);
        each_function_of_llvm(target, module, |input, output, place| {
            let faults = check_against(target, input, &output).unwrap();
            let by_its_belief = strict(&believer).check(&output).unwrap();
            let on_first_trips =
                check_against(target, &without_back_edges(input), &without_back_edges(&output)).unwrap();
            let assumptions = Assumptions { finished_stores_cannot_replay: true, ..Assumptions::default() };
            let if_stores_finish = Checker::new(target).assuming(assumptions).check_against(input, &output).unwrap();
            let customary = Assumptions::default().with(Assumption::MADE_BY_LLVM);
            let as_llvm_assumes = Checker::new(target).assuming(customary).check_against(input, &output).unwrap();
            let named = faults.iter().map(|found| match &found.fault {
                Fault::Hazard(_) if by_its_belief.iter().all(|other| other.inst != found.inst) => {
                    Ok("fault: takes credit for an xcnt wait that it left out")
                }
                Fault::FenceLost(_) if !on_first_trips.contains(found) => {
                    Ok("fault: drops a fence that a back edge needs")
                }
                _ if !as_llvm_assumes.contains(found) => Ok("right with what LLVM assumes"),
                Fault::FenceLost(_) if !if_stores_finish.contains(found) => Ok("right with --assume finished-stores"),
                fault => Err(format!("{}: {fault:?}", place(found.inst.index()))),
            });
            named.chain(faults.is_empty().then_some(Ok("clean functions"))).collect()
        })
    });
}

/// Why LLVM has the wait `field`, which the checker does not need, if its place in `output` tells.
fn reason_by_place(output: &Program, (at, counter): (usize, Counter)) -> Option<&'static str> {
    let block = output.blocks().map(|block| output.block_insts(block)).find(|insts| insts.contains(Inst::new(at)))?;
    let earlier = &output.instructions()[block.start.index()..at];
    let is_on_entry = block.start.index() == 0 && earlier.iter().all(|each| each.operation == Operation::Wait);
    let mut since_memory =
        earlier.iter().rev().take_while(|each| matches!(each.operation, Operation::Valu | Operation::Wait));
    if output.properties.entry == Entry::Callee && is_on_entry {
        Some("accepted: hard, or the calling convention")
    } else if since_memory.any(|each| each.wait.get(counter) == Some(0)) {
        Some("accepted: it repeats a wait for 0, with only ALU between")
    } else {
        None
    }
}

/// Why LLVM has the wait `field`, if the checker needs it too once it is as cautious as LLVM.
fn reason_by_caution(
    cautions: &[(&'static str, Target)],
    output: &mut Program,
    field: (usize, Counter),
) -> Option<&'static str> {
    let mut is_needed = |cautious: &Target| {
        strict_for_llvm(cautious).check(output).unwrap()
            != findings_with(&mut strict_for_llvm(cautious), output, field, None)
    };
    let needed = cautions.iter().find(|(_, cautious)| is_needed(cautious));
    // Or LLVM has put it a few instructions too late, which only such a checker minds.
    let is_late = |cautious: &Target| {
        strict_for_llvm(cautious).check(output).unwrap().iter().any(|found| {
            (field.0.saturating_sub(8)..field.0).contains(&found.inst.index())
                && found.fault.cure().is_some_and(|cure| cure.get(field.1).is_some())
        })
    };
    needed.or_else(|| cautions.iter().find(|(_, cautious)| is_late(cautious))).map(|(kind, _)| *kind)
}

#[test]
#[ignore = "needs LLVM 22 and the corpus"]
fn deleting_a_wait_of_llvm_is_a_hazard_unless_it_is_known_to_be_needless() {
    tally("LLVM's waits, each deleted", |target, module| {
        let (mut checker, cautions) = (strict_for_llvm(target), cautions(target));
        each_function_of_llvm(target, module, |input, mut output, place| {
            let (given, faults) = (input_waits(input, &output), checker.check(&output).unwrap());
            let waits = output.instructions().iter().map(|each| each.wait).enumerate();
            let fields: Vec<_> =
                waits.flat_map(|(at, wait)| wait.iter().map(move |(counter, _)| (at, counter))).collect();
            let judge = |field @ (at, counter): (usize, Counter)| {
                if findings_with(&mut checker, &mut output, field, None) != faults {
                    Ok("the checker objects")
                } else if given[at].0.get(counter).is_some() {
                    Ok("accepted: hard, or the calling convention")
                } else if given[at].1.get(counter).is_some() {
                    Ok("accepted: a fence")
                } else {
                    let reason =
                        reason_by_place(&output, field).or_else(|| reason_by_caution(&cautions, &mut output, field));
                    reason.ok_or_else(|| format!("{}: {counter}", place(at)))
                }
            };
            fields.into_iter().map(judge).collect()
        })
    });
}
