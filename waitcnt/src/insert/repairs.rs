//! The instructions other than waits that the hardware needs at this stage.

use gpu_flow::{Block, ControlFlow, EntityRef, Inst};
use gpu_targets::waits::Operation;

use super::additions::{entry_prefetch, frees_dynamic_vgprs, terminators, writes_back_before};
use super::solve::{Problem, Solver};
use super::survey::Survey;
use crate::{Cause, Change, Entry, NewInst, WaitFunction, Waits};

const EXPERT_MODE: u32 = 2;
const NORMAL_MODE: u32 = 0;

fn insert(out: &mut Waits, block: Block, before: Inst, new: NewInst) {
    out.push(block, before, Change::Insert(new), []);
}

/// The instruction that switches the scheduling mode, if this function uses expert mode.
fn scheduling_mode(problem: &Problem, value: u32) -> Option<NewInst> {
    let register = problem.plan.rules.model().scheduling_mode_register;
    register
        .filter(|_| problem.survey.properties.expert_scheduling)
        .map(|register| NewInst::SetMode { register, value })
}

fn calls(survey: &Survey) -> impl Iterator<Item = (Block, Inst)> {
    survey.landmarks.iter().copied().filter(|&(_, inst)| survey.operation(inst) == Operation::Call)
}

/// Appends what goes in front of any wait at the same place.
pub(super) fn before_waits(problem: &Problem, out: &mut Waits) {
    let &Problem { function, plan, survey, .. } = problem;
    let needs_replay_mode = survey.properties.needs_replay_mode && survey.properties.entry == Entry::Kernel;
    if let Some(register) = plan.rules.model().replay_mode_register.filter(|_| needs_replay_mode) {
        insert(out, Block::ENTRY, Inst::new(0), NewInst::SetMode { register, value: 1 });
    }
    entry_prefetch(plan, survey).iter().for_each(|&new| insert(out, Block::ENTRY, Inst::new(0), new));
    if let Some(enable) = scheduling_mode(problem, EXPERT_MODE) {
        insert(out, Block::ENTRY, Inst::new(0), enable);
        calls(survey).for_each(|(block, call)| insert(out, block, Inst::new(call.index() + 1), enable));
    }
    for block in function.blocks() {
        if writes_back_before(function, survey, block) == Some(Operation::ReturnToEpilog) {
            insert(out, block, survey.terminator(block), NewInst::ScalarWriteBack);
        }
    }
}

/// Appends what goes between a wait and the instruction that it precedes.
pub(super) fn after_waits(problem: &Problem, solver: &Solver, out: &mut Waits) {
    use Operation::*;
    let &Problem { function, survey, order, .. } = problem;
    let disable = scheduling_mode(problem, NORMAL_MODE);
    if let Some(disable) = disable {
        calls(survey).for_each(|(block, call)| insert(out, block, call, disable));
    }
    let mut gains_by_release = None;
    for block in function.blocks() {
        let terminator = survey.terminator(block);
        let mut add = |new| insert(out, block, terminator, new);
        for operation in terminators(function, survey, block) {
            match operation {
                TailCall | Return | ReturnToEpilog => disable.into_iter().for_each(&mut add),
                End => {
                    if writes_back_before(function, survey, block).is_some() {
                        add(NewInst::ScalarWriteBack);
                    } else if ends_with_wave_sync_wait(problem, solver, block) {
                        add(NewInst::Nop);
                    }
                    let may_release = solver.may_release(order, block);
                    release(
                        problem,
                        block,
                        || may_release && *gains_by_release.get_or_insert_with(|| is_limited_by_vgprs(problem)),
                        &mut add,
                    );
                }
                _ => continue,
            }
            break;
        }
    }
}

/// The end of a program must not directly follow the wait for a wave synchronisation.
fn ends_with_wave_sync_wait(problem: &Problem, solver: &Solver, block: Block) -> bool {
    let last = solver.decisions(problem.order, block).last();
    last.is_some_and(|last| {
        last.before == problem.survey.terminator(block) && matches!(last.reason.cause, Cause::Idle(_))
    })
}

/// Frees the VGPRs of a wave that is about to end, so that another can start while its stores drain.
fn release(problem: &Problem, block: Block, gains: impl FnOnce() -> bool, mut add: impl FnMut(NewInst)) {
    let properties = problem.survey.properties;
    let Some(release) = problem.plan.rules.model().early_release.filter(|_| !properties.unoptimized) else { return };
    let mut insts = problem.function.block_insts(block).iter();
    if frees_dynamic_vgprs(problem.plan, problem.survey) {
        add(NewInst::FreeDynamicVgprs);
    } else if gains() && !insts.any(|inst| problem.survey.operation(inst) == Operation::ReleaseRegisters) {
        if release.needs_nop {
            add(NewInst::Nop);
        }
        add(NewInst::ReleaseRegisters);
    }
}

fn is_limited_by_vgprs(problem: &Problem) -> bool {
    let &Problem { function, plan, survey, .. } = problem;
    let threshold = plan.rules.model().early_release.map_or(u16::MAX, |release| release.above_vgprs);
    survey.has(Operation::Call) || function.vgprs_needed() > threshold
}
