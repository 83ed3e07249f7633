//! The inserter on a tiny IR that has nothing of MIR's shape.

use gpu_flow::{EntityRef, Inst};
use gpu_targets::waits::Operation::*;
use gpu_targets::waits::{Assumptions, Counter, CounterInfo, Dependencies, GFX950_WAITS, Operation, Stages, WaitModel};
use gpu_targets::{DG2, GFX950, GFX1201, GFX1250, Target};
use gpu_waitcnt::text::{Instruction, Program};
use gpu_waitcnt::{ApplyWaits, Change, Checker, Marks, NewInst, Options, Purpose, Registers, WaitError, WaitInserter};

fn v(number: u32) -> Registers {
    Registers::vgprs(number, 1).unwrap()
}

fn op(operation: Operation) -> Instruction {
    Instruction::new(operation)
}

fn load(number: u32) -> Instruction {
    op(GlobalLoad).writing(v(number))
}

fn store(number: u32) -> Instruction {
    op(GlobalStore).reading(v(number))
}

fn read(number: u32) -> Instruction {
    op(Valu).reading(v(number))
}

fn write(number: u32) -> Instruction {
    op(Valu).writing(v(number))
}

fn straight(instructions: impl IntoIterator<Item = Instruction>) -> Program {
    Program::default().block(instructions, &[])
}

/// Each edit as `BLOCK INST: what`, once the checker has accepted the result.
fn edits_with(target: &Target, options: Options, program: &Program) -> Vec<String> {
    let waits = WaitInserter::new(target).with_options(options).run(program).unwrap();
    let mut output = program.clone();
    output.apply_waits(&waits);
    assert_eq!(Checker::new(target).assuming(options.assumptions).check_against(program, &output).unwrap(), []);
    let describe = |change| match change {
        Change::Insert(NewInst::Wait(inst)) => inst.wait.to_string(),
        Change::Insert(new) => format!("{new:?}"),
        other => format!("{other:?}"),
    };
    waits.edits().iter().map(|edit| format!("{} {}: {}", edit.block, edit.inst, describe(edit.change))).collect()
}

fn edits(target: &Target, program: &Program) -> Vec<String> {
    edits_with(target, Options::default(), program)
}

fn assuming(assumptions: Assumptions) -> Options {
    Options { assumptions, ..Options::default() }
}

#[test]
fn marks_of_any_two_lengths_join_the_same_whichever_arm_comes_first() {
    let arm = |marks: usize| (0..marks).flat_map(|_| [op(AsyncLoad), op(Mark)]);
    for (left, right) in [0, 1, 2, 17, 40].into_iter().flat_map(|left| [0, 1, 3, 16, 40].map(|right| (left, right))) {
        for (keep, successors) in [0, 1, 16, 39].into_iter().flat_map(|keep| [(keep, [1, 2]), (keep, [2, 1])]) {
            let wait = Instruction { marks: Marks { keep, stages: Stages::ALL }, ..op(WaitForMarks) };
            let program = Program::default()
                .block([op(Branch)], &successors)
                .block(arm(left), &[3])
                .block(arm(right), &[3])
                .block([wait, op(End)], &[]);
            let after = 2 + 2 * (left + right);
            let expected = (left.max(right) > keep as usize).then(|| format!("block3 inst{after}: asynccnt({keep})"));
            assert_eq!(edits(&GFX1250, &program), Vec::from_iter(expected), "{left} and {right} marks");
        }
    }
}

#[test]
fn splitting_a_join_loosens_the_longer_path() {
    let program = Program::default()
        .block([load(1), op(Branch)], &[1, 2])
        .block([op(Salu)], &[3])
        .block([load(2), load(3)], &[3])
        .block([read(1)], &[]);
    assert_eq!(edits(&GFX950, &program), ["block3 inst5: vmcnt(0)"]);
    let split = Options { split_at_joins: true, ..Options::default() };
    assert_eq!(edits_with(&GFX950, split, &program), ["block1 inst3: vmcnt(0)", "block3 inst5: vmcnt(2)"]);
}

#[test]
fn wait_leaves_a_nest_of_any_depth() {
    const DEPTH: usize = 200;
    let mut program = Program::default().block([load(1)], &[1]);
    for header in 1..=DEPTH {
        program = program.block([if header == DEPTH { read(1) } else { op(Salu) }], &[header + 1]);
    }
    for level in 0..DEPTH {
        program = program.block([store(2), op(Branch)], &[DEPTH - level, DEPTH + level + 2]);
    }
    let program = program.block([op(End)], &[]);
    assert_eq!(edits(&GFX950, &program), ["block0 inst1: vmcnt(0)"]);
    let in_place = Options { hoist_from_loops: false, ..Options::default() };
    assert_eq!(edits_with(&GFX950, in_place, &program), [format!("block{DEPTH} inst{DEPTH}: vmcnt(0)")]);
}

#[test]
fn wait_that_a_back_edge_adds_leaves_nothing_stale_in_an_inner_loop() {
    // Only the second trip waits in block 1. That wait also finishes the load of v1, which block 2 then
    // reads freely.
    let program = Program::default()
        .block([op(Salu)], &[1])
        .block([op(Lds).writing(v(1)), op(Salu).reading(Registers::M0)], &[2])
        .block([op(Branch)], &[2, 3])
        .block([read(1), op(ScalarLoad).writing(Registers::M0), op(Branch)], &[1, 4])
        .block([op(End)], &[]);
    assert_eq!(edits(&GFX950, &program), ["block1 inst2: lgkmcnt(0)"]);
}

#[test]
fn each_wait_tells_its_purpose() {
    let soft = Instruction { operation: SoftWait, ..Instruction::wait_for(Counter::Vm, 0) };
    let hard = Instruction::wait_for(Counter::Lgkm, 3);
    let program = Program::default()
        .block([load(1), hard, read(1), store(1), soft, load(2)], &[1])
        .block([read(2), op(Branch)], &[1]);
    let waits = WaitInserter::new(&GFX950).run(&program).unwrap();
    let purposes: Vec<_> =
        waits.edits().iter().flat_map(|edit| waits.reasons(edit)).map(|reason| reason.purpose()).collect();
    assert_eq!(purposes, [Purpose::Hazard, Purpose::Hard, Purpose::Fence, Purpose::Early]);
}

#[test]
fn finished_code_only_gains_waits_and_in_place() {
    let hard = || Instruction::wait_for(Counter::Lgkm, 0);
    let mut program = Program::default()
        .block([load(1), op(ScalarStore), op(ScalarWriteBack)], &[1])
        .block([hard(), hard(), read(1), op(Branch)], &[1]);
    program.properties.finished = true;
    assert_eq!(edits(&GFX950, &program), ["block1 inst5: vmcnt(0)"]);
}

#[test]
fn each_assumption_saves_its_wait() {
    let none = Assumptions::default();
    let lds = straight([op(Lds).writing(v(1)), op(Lds).writing(v(1))]);
    let stored = straight([store(1), Instruction::wait_for(Counter::Store, 0), write(1)]);
    let vccz = Program::default().block([op(Salu).writing(Registers::VCC)], &[1]).block([op(BranchOnVccz)], &[1]);
    let s = |number| Registers::sgprs(number, 1).unwrap();
    let loaded = straight([store(1), load(2), Instruction::wait_for(Counter::Load, 0), write(1)]);
    let drained = straight([op(GlobalStore).reading(s(0)), op(ScalarLoad).writing(s(0))]);
    let signalled = straight([store(1), op(BarrierSignal), write(1)]);
    let full = straight((1..=16).map(|number| op(Lds).writing(v(number))).chain([read(1)]));
    let invalidated = straight([load(1), op(Invalidate), Instruction::wait_for(Counter::Vm, 1), read(1)]);
    for (target, program, assumptions) in [
        (&GFX1201, &lds, Assumptions { lds_writes_in_order: true, ..none }),
        (&GFX1250, &loaded, Assumptions { finished_loads_free_stores: true, ..none }),
        (&GFX1250, &drained, Assumptions { drains_precede_writes: true, ..none }),
        (&GFX1250, &signalled, Assumptions { control_drains_replays: true, ..none }),
        (&GFX950, &full, Assumptions { full_counters_stall: true, ..none }),
        (&GFX950, &invalidated, Assumptions { cache_controls_keep_order: true, ..none }),
        (&GFX950, &lds, Assumptions { lds_writes_in_order: true, ..none }),
        (&GFX1250, &stored, Assumptions { finished_stores_cannot_replay: true, ..none }),
        (&GFX950, &vccz, Assumptions { vccz_survives_branches: true, ..none }),
    ] {
        let strict = |assumptions| Checker::new(target).assuming(assumptions).strict().check(program).unwrap();
        assert_eq!(strict(assumptions), []);
        assert!(!strict(none).is_empty() || assumptions.vccz_survives_branches, "{assumptions:?}");
        let inserted = WaitInserter::new(target).run(program).unwrap();
        assert!(inserted.edits().iter().any(|edit| matches!(edit.change, Change::Insert(_))), "{assumptions:?}");
        assert_eq!(edits_with(target, assuming(assumptions), program), [""; 0]);
    }

    let mut mixed = straight([write(1), write(2), op(Transcendental).writing(v(3)), store(1)]);
    mixed.properties.expert_scheduling = true;
    assert_eq!(edits(&GFX1201, &mixed)[1..], ["block0 inst3: va_vdst(0)"]);
    let ordered = assuming(Assumptions { expert_pipelines_keep_order: true, ..none });
    assert_eq!(edits_with(&GFX1201, ordered, &mixed)[1..], ["block0 inst3: va_vdst(1)"]);
}

#[test]
fn a_store_that_a_wait_leaves_may_be_replayed_though_a_later_load_has_finished() {
    let waits = [Instruction::wait_for(Counter::Load, 0), Instruction::wait_for(Counter::Store, 1)];
    let program = straight([store(1), load(2)].into_iter().chain(waits).chain([write(1)]));
    let stores = Assumptions { finished_stores_cannot_replay: true, ..Assumptions::default() };
    assert_eq!(edits_with(&GFX1250, assuming(stores), &program), ["block0 inst4: xcnt(1)"]);
    assert_eq!(Checker::new(&GFX1250).assuming(stores).strict().check(&program).unwrap().len(), 1);
    let both = Assumptions { finished_loads_free_stores: true, ..stores };
    assert_eq!(edits_with(&GFX1250, assuming(both), &program), [""; 0]);
}

#[test]
fn copies_beyond_the_number_followed_are_still_waited_for() {
    const COPIES: usize = 300;
    let mut program = Program::default();
    for copy in 0..COPIES {
        let instruction = Instruction { object: Some(copy as i32), ..op(LdsCopy) };
        program = program.block([op(Branch)], &[2 * copy + 1, 2 * copy + 2]).block([instruction], &[2 * copy + 2]);
    }
    let program = program.block([Instruction { object: Some(0), ..op(Lds) }], &[]);
    assert_eq!(edits(&GFX950, &program), ["block600 inst600: vmcnt(0)"]);
}

#[test]
fn new_gpu_is_a_new_table() {
    static SHALLOW: WaitModel = WaitModel {
        counters: &[CounterInfo::new(Counter::Vm, 3), CounterInfo::new(Counter::Lgkm, 15)],
        ..GFX950_WAITS
    };
    let target = Target { name: "shallow", dependencies: Dependencies::Counters(&SHALLOW), ..GFX950 };
    let program = straight([load(1), load(2), load(3), load(4), read(1), read(2)]);
    assert_eq!(edits(&GFX950, &program), ["block0 inst4: vmcnt(3)", "block0 inst5: vmcnt(2)"]);
    assert_eq!(edits(&target, &program), ["block0 inst5: vmcnt(2)"]);
}

#[test]
fn what_cannot_be_analysed_is_refused_by_name() {
    let refusal = |target, program: &Program| WaitInserter::new(target).run(program).unwrap_err();
    let second = Inst::new(1);
    let with = |operation| straight([op(Salu), op(operation), op(Salu)]);
    assert_eq!(refusal(&DG2, &with(Salu)), WaitError::NoCounters("dg2"));
    assert_eq!(refusal(&GFX950, &with(Unknown)), WaitError::Unknown(second));
    assert_eq!(refusal(&GFX950, &with(Indexed)), WaitError::Indexed(second));
    assert_eq!(refusal(&GFX950, &with(Branch)), WaitError::BranchInsideBlock(second));
    assert_eq!(refusal(&GFX950, &straight([op(Salu), op(IndirectJump)])), WaitError::IndirectJump(second));
    assert_eq!(
        refusal(&GFX950, &with(Tensor)),
        WaitError::Unsupported { inst: second, operation: Tensor, target: "gfx950" }
    );
    assert!(matches!(refusal(&GFX950, &Program::default().block([], &[7])), WaitError::Flow(_)));
    let mut expert = with(Salu);
    expert.properties.expert_scheduling = true;
    assert_eq!(refusal(&GFX950, &expert), WaitError::NoExpertMode("gfx950"));
}

#[test]
fn answers_that_contradict_each_other_are_refused_by_the_inserter_and_the_checker() {
    let foreign = Instruction { operation: SoftWait, ..Instruction::wait_for(Counter::Vm, 0) };
    for (instruction, message) in [
        (op(GlobalAtomic).writing(v(1)), "inst0 writes v1, but GlobalAtomic has no vector result"),
        (op(FlatStore).writing(v(1)), "inst0 writes v1, but FlatStore has no vector result"),
        (op(ScalarLoad).writing(v(1)), "inst0 writes v1, but ScalarLoad has no vector result"),
        (op(BufferAtomicReturn).reading(v(1)), "inst0 writes no register, but BufferAtomicReturn returns a value"),
        (foreign, "inst0 is a soft wait on vmcnt, which this target does not have"),
    ] {
        let program = straight([instruction]);
        let error = WaitInserter::new(&GFX1201).run(&program).unwrap_err();
        assert!(error.to_string().starts_with(message), "{error}");
        let findings = Checker::new(&GFX1201).check(&program).unwrap();
        assert!(matches!(findings[0].fault, gpu_waitcnt::Fault::Contradiction(_)), "{findings:?}");
    }
}

#[test]
fn inserter_forgets_one_function_before_the_next() {
    let (busy, idle) = (straight([load(1), op(Lds).writing(v(2))]), straight([read(1), read(2)]));
    let mut inserter = WaitInserter::new(&GFX1201);
    inserter.run(&busy).unwrap();
    assert_eq!(inserter.run(&idle).unwrap().edits(), []);
}

/// Settling each loop before the next would take minutes on these graphs.
#[test]
fn a_tangle_of_loops_ends_and_gets_safe_waits() {
    const BLOCKS: usize = 600;
    let mut random = fastrand::Rng::with_seed(1);
    for shape in 0..3 {
        let mut program = Program::default();
        for block in 0..BLOCKS {
            let jump = [random.usize(..BLOCKS), block.saturating_sub(2), block.min(BLOCKS - block)][shape];
            let copy = Instruction { object: Some(random.i32(0..4)), ..op(LdsCopy) };
            let access = Instruction { object: Some(random.i32(0..40)), ..op(Lds).writing(v(random.u32(..24))) };
            let code = [load(random.u32(..24)), copy, access, read(random.u32(..24)), op(Branch)];
            program = program.block(code, &[jump, (block + 1) % BLOCKS]);
        }
        program.apply_waits(&WaitInserter::new(&GFX950).run(&program).unwrap());
        assert_eq!(gpu_waitcnt::check(&GFX950, &program).unwrap(), []);
    }
}

#[test]
fn the_opening_prefetch_is_never_put_in_a_loop() {
    let program: Program = "function needs_entry_prefetch\nblock0 to=0\n  Branch".parse().unwrap();
    assert_eq!(WaitInserter::new(&GFX1250).run(&program), Err(WaitError::EntryInLoop));
}
