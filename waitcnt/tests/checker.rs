//! The checker objects to broken code, names the weakest cure, and accepts the code once cured.

use gpu_flow::{EntityRef, Inst};
use gpu_targets::waits::{Counter, Operation, Operation::*, Stages, Wait as Counts};
use gpu_targets::{DG2, GFX950, GFX1201, GFX1250, Target};
use gpu_waitcnt::text::{Instruction, Program};
use gpu_waitcnt::{CheckError, Entry, Fault, Marks, Registers, check, check_against};

fn v(number: u32) -> Registers {
    Registers::vgprs(number, 1).unwrap()
}

fn s(number: u32) -> Registers {
    Registers::sgprs(number, 1).unwrap()
}

fn op(operation: Operation) -> Instruction {
    Instruction::new(operation)
}

fn load(number: u32) -> Instruction {
    op(GlobalLoad).writing(v(number)).reading(v(100))
}

fn read(number: u32) -> Instruction {
    op(Valu).writing(v(101)).reading(v(number))
}

fn wait(counter: Counter, count: u8) -> Instruction {
    Instruction::wait_for(counter, count)
}

fn soft(counter: Counter, count: u8) -> Instruction {
    Instruction { operation: SoftWait, ..wait(counter, count) }
}

fn keep_marks(keep: u32) -> Instruction {
    Instruction { marks: Marks { keep, stages: Stages::ALL }, ..op(WaitForMarks) }
}

fn line(instructions: impl IntoIterator<Item = Instruction>) -> Program {
    Program::default().block(instructions, &[])
}

/// Each finding as `instruction: cure`, or as its message if no wait cures it.
fn cures(target: &Target, program: &Program) -> Vec<String> {
    let findings = check(target, program).unwrap();
    let cure = |fault: &Fault| fault.cure().map_or_else(|| fault.to_string(), |wait| wait.to_string());
    findings.iter().map(|finding| format!("{}: {}", finding.inst.index(), cure(&finding.fault))).collect()
}

fn faults_against(target: &Target, input: &Program, output: &Program) -> Vec<Fault> {
    check_against(target, input, output).unwrap().into_iter().map(|finding| finding.fault).collect()
}

const CLEAN: [&str; 0] = [];

#[test]
fn a_wait_that_is_one_too_weak_is_caught() {
    let with = |count| line([load(0), load(1), load(2), wait(Counter::Vm, count), read(1)]);
    assert_eq!(cures(&GFX950, &with(1)), CLEAN);
    assert_eq!(cures(&GFX950, &with(2)), ["4: vmcnt(1)"]);
}

#[test]
fn a_missing_wait_is_reported_once_even_before_a_loop() {
    let program = Program::default().block([load(0), read(0), read(0)], &[1]).block([read(0), op(Branch)], &[1]);
    assert_eq!(cures(&GFX950, &program), ["1: vmcnt(0)"]);
}

#[test]
fn each_arm_that_lacks_a_wait_is_reported() {
    let program = Program::default().block([load(0), op(Branch)], &[1, 2]).block([read(0)], &[]).block([read(0)], &[]);
    assert_eq!(cures(&GFX1201, &program), ["2: loadcnt(0)", "3: loadcnt(0)"]);
}

#[test]
fn a_load_that_comes_round_an_irreducible_loop_is_caught() {
    let program = Program::default()
        .block([op(Branch)], &[1, 2])
        .block([read(0), op(Branch)], &[2])
        .block([load(0), op(GlobalStore), op(Branch)], &[1]);
    assert_eq!(cures(&GFX950, &program), ["1: vmcnt(1)"]);
}

#[test]
fn loads_overwrite_each_other_in_order_only_on_gfx950() {
    assert_eq!(cures(&GFX950, &line([load(0), load(0)])), CLEAN);
    assert_eq!(cures(&GFX1201, &line([load(0), load(0)])), ["1: loadcnt(0)"]);
}

#[test]
fn a_pending_flat_access_allows_only_a_wait_for_zero_on_gfx950() {
    let program = line([load(0), load(1), op(FlatStore), wait(Counter::Vm, 1), read(0)]);
    assert_eq!(cures(&GFX950, &program), ["4: vmcnt(0)"]);
}

#[test]
fn a_replayed_source_must_not_be_overwritten() {
    let overwrite = op(Valu).writing(v(100));
    assert_eq!(cures(&GFX1250, &line([load(0), overwrite.clone()])), ["1: xcnt(0)"]);
    assert_eq!(cures(&GFX1250, &line([load(0), overwrite.clone().reading(v(0))])), ["1: loadcnt(0)"]);
    assert_eq!(cures(&GFX1201, &line([load(0), overwrite])), CLEAN);
}

#[test]
fn a_branch_drains_xcnt_only_in_finished_code() {
    let mut program = Program::default().block([load(0), op(Branch)], &[1]).block([op(Valu).writing(v(100))], &[]);
    assert_eq!(cures(&GFX1250, &program), ["2: xcnt(0)"]);
    program.properties.finished = true;
    assert_eq!(cures(&GFX1250, &program), CLEAN);
}

#[test]
fn expert_mode_has_no_interlocks_between_alu_and_memory() {
    let write = op(Valu).writing(v(0));
    let mut program = line([write.clone(), op(GlobalStore).reading(v(0)), write]);
    assert_eq!(cures(&GFX1201, &program), CLEAN);
    program.properties.expert_scheduling = true;
    assert_eq!(cures(&GFX1201, &program), ["1: va_vdst(0)", "2: vm_vsrc(0)"]);
}

#[test]
fn a_mark_in_either_arm_is_demanded_at_the_join() {
    for arms in [[vec![op(AsyncLoad), op(Mark)], vec![]], [vec![], vec![op(AsyncLoad), op(Mark)]]] {
        let [then, otherwise] = arms;
        let program = Program::default().block([op(Branch)], &[1, 2]).block(then, &[3]).block(otherwise, &[3]);
        assert_eq!(cures(&GFX1250, &program.block([keep_marks(0), op(Lds)], &[])), ["4: asynccnt(0)"]);
    }
}

#[test]
fn a_mark_covers_every_earlier_copy_and_no_later_one() {
    let copy = op(AsyncLdsCopy);
    let program = line([copy.clone(), op(Mark), op(Mark), copy, op(Mark), keep_marks(1), op(Lds)]);
    assert_eq!(cures(&GFX950, &program), ["6: vmcnt(1)"]);
}

#[test]
fn only_an_access_that_may_alias_waits_for_a_copy() {
    let at = |operation, region| Instruction { object: Some(region), ..op(operation) };
    assert_eq!(cures(&GFX950, &line([at(LdsCopy, 0), at(LdsCopy, 1), at(Lds, 2), at(Lds, 0)])), ["3: vmcnt(1)"]);
}

#[test]
fn a_branch_on_a_stale_vccz_is_rejected() {
    let (half, whole) = (op(Salu).writing(Registers::VCC_LO), op(Salu).writing(Registers::VCC));
    let stale = Program::default().block([half.clone()], &[1]).block([op(BranchOnVccz)], &[]);
    assert_eq!(check(&GFX950, &stale).unwrap()[0].fault, Fault::StaleVccz(Inst::new(0)));
    assert_eq!(cures(&GFX1201, &stale), CLEAN);
    assert_eq!(cures(&GFX950, &line([half, whole, op(BranchOnVccz)])), CLEAN);
}

#[test]
fn vgprs_are_not_released_under_a_scratch_or_flat_store() {
    let after = |store| cures(&GFX1201, &line([op(store), op(ReleaseRegisters), op(End)]));
    assert_eq!(after(ScratchStore), ["1: storecnt(0)"]);
    assert_eq!(after(FlatStore), ["1: storecnt(0)"]);
    assert_eq!(after(GlobalStore), CLEAN);
}

#[test]
fn a_callee_waits_on_entry_and_before_it_returns() {
    let mut program = line([op(Salu).writing(s(0)), load(0), op(Return)]);
    program.properties.entry = Entry::Callee;
    assert_eq!(cures(&GFX950, &program), ["0: vmcnt(0) lgkmcnt(0)", "2: vmcnt(0)"]);
}

#[test]
fn what_is_not_understood_is_never_clean() {
    for operation in [Unknown, Indexed, IndirectJump, Tensor] {
        assert_eq!(check(&GFX950, &line([op(operation)])).unwrap()[0].fault, Fault::NotAnalysed(operation));
    }
    assert_eq!(check(&GFX950, &line([keep_marks(u32::MAX)])).unwrap()[0].fault, Fault::TooManyInFlight);
    assert_eq!(check(&DG2, &line([])), Err(CheckError::NoCounters("dg2")));
}

#[test]
fn a_deleted_fence_wait_is_caught_when_only_the_back_edge_needs_it() {
    let with = |head: Vec<Instruction>| {
        Program::default().block([], &[1]).block(head.into_iter().chain([op(BarrierSignal), op(Lds), op(Branch)]), &[1])
    };
    let input = with(vec![soft(Counter::Ds, 0), soft(Counter::Load, 0)]);
    assert_eq!(faults_against(&GFX1201, &input, &with(vec![wait(Counter::Ds, 0)])), []);
    assert_eq!(faults_against(&GFX1201, &input, &with(vec![])), [Fault::FenceLost(Counts::on(Counter::Ds, 0))]);
    assert!(faults_against(&GFX1201, &input, &input).contains(&Fault::LeftSoft));
}

#[test]
fn a_fence_may_go_only_if_the_counter_cannot_exceed_it() {
    let input = |count| line([op(GlobalStore), op(WriteBack), soft(Counter::Vm, count), op(End)]);
    let output = line([op(GlobalStore), op(WriteBack), op(End)]);
    assert_eq!(faults_against(&GFX950, &input(2), &output), []);
    assert_eq!(faults_against(&GFX950, &input(1), &output), [Fault::FenceLost(Counts::on(Counter::Vm, 1))]);
}

#[test]
fn a_fence_for_copies_demands_the_youngest() {
    let with = |fence| line([op(LdsCopy), op(GlobalStore), fence, op(End)]);
    let input = with(op(LdsCopyFence));
    assert_eq!(faults_against(&GFX950, &input, &with(wait(Counter::Vm, 1))), []);
    assert_eq!(faults_against(&GFX950, &input, &with(op(Meta))), [Fault::FenceLost(Counts::on(Counter::Vm, 1))]);
}

#[test]
fn a_hard_wait_may_tighten_but_neither_weaken_nor_move() {
    let input = line([wait(Counter::Vm, 1), op(Salu), op(End)]);
    let lost = [Fault::HardWaitLost(Counts::on(Counter::Vm, 1))];
    assert_eq!(faults_against(&GFX950, &input, &line([wait(Counter::Vm, 0), op(Salu), op(End)])), []);
    assert_eq!(faults_against(&GFX950, &input, &line([wait(Counter::Vm, 2), op(Salu), op(End)])), lost);
    assert_eq!(faults_against(&GFX950, &input, &line([op(Salu), wait(Counter::Vm, 1), op(End)])), lost);
}

#[test]
fn other_changes_to_the_code_are_caught() {
    let input = line([read(0), op(End)]);
    for output in [line([read(1), op(End)]), line([op(End)]), line([read(0), read(0), op(End)])] {
        assert_eq!(faults_against(&GFX950, &input, &output), [Fault::CodeChanged]);
    }
    assert_eq!(check_against(&GFX950, &input, &input.clone().block([], &[])), Err(CheckError::OtherBlocks));
}

#[test]
fn a_wait_for_lds_frees_sources_that_are_older_than_vm_vsrc_can_count() {
    let with = |count| {
        let stores = (0..10).map(|number| op(Lds).reading(v(number)));
        let mut program = line(stores.chain([wait(Counter::Ds, count), op(Valu).writing(v(1))]));
        program.properties.expert_scheduling = true;
        cures(&GFX1250, &program)
    };
    assert_eq!(with(8), CLEAN);
    assert_eq!(with(9), ["11: vm_vsrc(6)"]);
}

#[test]
fn a_baseline_shows_the_fence_that_an_edit_in_place_has_lost() {
    let mut program = line([op(GlobalStore).reading(v(0)), soft(Counter::Vm, 0), op(Salu)]);
    let before = gpu_waitcnt::Baseline::of(&program).unwrap();
    program.instructions_mut()[1] = op(Meta);
    let findings = check_against(&GFX950, &before, &program).unwrap();
    assert_eq!(findings[0].fault, Fault::FenceLost(Counts::on(Counter::Vm, 0)));
}
