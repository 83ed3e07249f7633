//! Turns decisions into wait instructions.

use gpu_flow::{Block, Inst, InstRange};
use gpu_targets::waits::{Counter, Operation, Wait};

use super::plan::Role;
use super::repairs;
use super::solve::{Problem, Solver};
use super::walk::Decision;
use crate::{Cause, Change, Edit, NewInst, Reason, WaitFunction, WaitInst, Waits};

impl Waits {
    pub(super) fn push(&mut self, block: Block, inst: Inst, change: Change, reasons: impl IntoIterator<Item = Reason>) {
        let start = self.reasons.len() as u32;
        self.reasons.extend(reasons);
        self.edits.push(Edit { block, inst, change, reasons: start..self.reasons.len() as u32 });
    }
}

/// Appends the edits that put the waits in and take the soft ones out.
pub(super) fn waits(problem: &Problem<impl WaitFunction>, solver: &Solver, out: &mut Waits) {
    for block in problem.function.blocks() {
        for decisions in solver.decisions(problem.order, block).chunk_by(|a, b| a.before == b.before) {
            gap(problem, block, decisions, out);
        }
    }
}

/// Emits the waits that precede one real instruction.
fn gap(problem: &Problem<impl WaitFunction>, block: Block, decisions: &[Decision], out: &mut Waits) {
    let &Problem { function, plan, survey, .. } = problem;
    let (model, insts, before) = (plan.rules.model(), function.block_insts(block), decisions[0].before);
    let may_change = !survey.properties.finished;
    let mut wait: Wait = decisions.iter().map(|decision| (decision.reason.counter, decision.reason.count)).collect();

    let is_interpolation = may_change && before < insts.end && survey.operation(before) == Operation::Interpolation;
    let folds = |reason: &Reason| is_interpolation && reason.counter == Counter::Exp && reason.cause != Cause::Entry;
    let folded = decisions.iter().map(|decision| decision.reason).find(folds);
    if folded.is_some() {
        wait = wait.without(Counter::Exp);
    }

    // The new wait takes the place of the gap's last old one, and absorbs each hard one that costs it nothing.
    let mut place = None;
    let mut absorbed = Vec::new();
    let earlier = InstRange { start: insts.start, end: before }.iter().rev();
    for inst in earlier.take_while(|&inst| may_change && plan.step(survey.operation(inst)).role == Role::Gap) {
        match survey.operation(inst) {
            Operation::Meta => {}
            Operation::Wait if can_absorb(problem, wait, function.wait(inst)) => {
                wait = wait.combined(function.wait(inst));
                absorbed.push(inst);
                place.get_or_insert(inst);
            }
            Operation::Wait => drop(place.get_or_insert(before)),
            _ => drop(place.get_or_insert(inst)),
        }
    }
    let follows_write_back = before == survey.terminator(block)
        && repairs::writes_back_before(function, survey, block) == Some(Operation::ReturnToEpilog);
    let place = place.filter(|_| !follows_write_back).unwrap_or(before);

    let mut insert = |wait: Wait, reason_for: &dyn Fn(Counter, u8) -> Reason| {
        for (opcode, immediate) in model.encode(wait) {
            let wait =
                opcode.fields.iter().filter_map(|field| Some((field.counter, wait.get(field.counter)?))).collect();
            let change = Change::Insert(NewInst::Wait(WaitInst { opcode, immediate, wait }));
            out.push(block, place, change, wait.iter().map(|(counter, count)| reason_for(counter, count)));
        }
    };
    if survey.properties.expand_for_profiling {
        for &Decision { reason, height, .. } in decisions {
            let mut classes = plan.rules.classes_of(reason.counter).iter();
            let counts_down = decisions.iter().all(|other| {
                other.reason.counter != reason.counter
                    || other.awaited.is_none_or(|awaited| plan.queue(awaited.class).ordered)
            }) && classes.any(|class| plan.queue(class).ordered);
            for count in (reason.count + 1..height).rev().filter(|_| counts_down) {
                insert(Wait::on(reason.counter, count), &|_, _| Reason {
                    count,
                    cause: Cause::Profiling,
                    early_for: None,
                    ..reason
                });
            }
        }
    }
    insert(wait, &|counter, count| {
        let decided = decisions
            .iter()
            .map(|decision| decision.reason)
            .find(|reason| (reason.counter, reason.count) == (counter, count));
        decided.unwrap_or(Reason { counter, count, cause: Cause::Hard, early_for: None })
    });
    absorbed.into_iter().for_each(|inst| out.push(block, inst, Change::Remove, []));
    if let Some(reason) = folded {
        out.push(block, before, Change::FoldExportWait(reason.count), [reason]);
    }
}

/// Whether `new` can include `hard` without taking more instructions.
fn can_absorb<F>(problem: &Problem<F>, new: Wait, hard: Wait) -> bool {
    let rules = &problem.plan.rules;
    // An instruction that waits on an expert counter has other fields too, which belong to other passes.
    let is_ordinary =
        |(counter, count)| rules.counter(counter).is_some_and(|info| !info.expert_only && count < info.limit);
    let length = |wait| rules.model().encode(wait).count();
    !hard.is_none() && hard.iter().all(is_ordinary) && length(new.combined(hard)) <= length(new)
}
