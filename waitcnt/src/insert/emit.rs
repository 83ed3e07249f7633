//! Turns decisions into wait instructions.

use gpu_flow::{Block, ControlFlow, Inst, InstRange};
use gpu_targets::waits::{Counter, Operation, Wait};

use super::additions;
use super::plan::Role;
use super::solve::{Problem, Solver};
use super::walk::Decision;
use crate::{Cause, Change, Edit, NewInst, Reason, WaitFunction, WaitInst, Waits};

impl Waits {
    #[inline]
    pub(super) fn push(&mut self, block: Block, inst: Inst, change: Change, reasons: impl IntoIterator<Item = Reason>) {
        let start = self.reasons.len() as u32;
        self.reasons.extend(reasons);
        self.edits.push(Edit { block, inst, change, reasons: start..self.reasons.len() as u32 });
    }
}

/// Appends the edits that put the waits in, and that merge hard waits which stand together.
pub(super) fn waits(problem: &Problem, solver: &Solver, out: &mut Waits) {
    let &Problem { function, plan, survey, order, .. } = problem;
    let mut repeated = survey.repeated_waits.iter().copied().peekable();
    for block in function.blocks() {
        let (decisions, end) = (solver.decisions(order, block), function.block_insts(block).end);
        for decisions in decisions.chunk_by(|a, b| a.before == b.before) {
            let before = decisions[0].before;
            match decisions {
                &[Decision { reason, .. }] if stands_alone(problem, block, before) => {
                    let new = plan.wait_on(reason.counter, reason.count);
                    out.push(block, before, Change::Insert(NewInst::Wait(new)), [reason]);
                }
                _ => gap(problem, block, before, decisions, out),
            }
        }
        while let Some(start) = repeated.next_if(|&inst| inst < end) {
            let is_real = |inst: &Inst| plan.step(survey.operation(*inst)).role != Role::Gap;
            let before = InstRange { start, end }.iter().find(is_real).unwrap_or(end);
            while repeated.next_if(|&inst| inst < before).is_some() {}
            if decisions.binary_search_by_key(&before, |decision| decision.before).is_err() {
                gap(problem, block, before, &[], out);
            }
        }
    }
}

/// Whether a wait in front of `before` has nothing to merge with, to fold into or to expand to. That is so of most.
#[inline]
fn stands_alone(problem: &Problem, block: Block, before: Inst) -> bool {
    let &Problem { function, plan, survey, .. } = problem;
    let insts = function.block_insts(block);
    let mut earlier = InstRange { start: insts.start, end: before }.iter().rev().map(|inst| survey.operation(inst));
    earlier.find(|&operation| operation != Operation::Meta).is_none_or(|last| plan.step(last).role != Role::Gap)
        && (before == insts.end || survey.operation(before) != Operation::Interpolation)
        && !survey.properties.expand_for_profiling
}

/// Emits the waits that precede the real instruction `before`.
#[inline(never)]
fn gap(problem: &Problem, block: Block, before: Inst, decisions: &[Decision], out: &mut Waits) {
    let &Problem { function, plan, survey, .. } = problem;
    let (model, insts) = (plan.rules.model(), function.block_insts(block));
    let may_change = !survey.properties.finished;
    let mut wait: Wait = decisions.iter().map(|decision| (decision.reason.counter, decision.reason.count)).collect();

    let is_interpolation = may_change && before < insts.end && survey.operation(before) == Operation::Interpolation;
    let folds = |reason: &Reason| is_interpolation && reason.counter == Counter::Exp && reason.cause != Cause::Entry;
    let folded = decisions.iter().map(|decision| decision.reason).find(folds);
    if folded.is_some() {
        wait = wait.without(Counter::Exp);
    }

    // The new wait takes the place of the gap's last old one, and absorbs the hard ones if that saves any.
    let earlier = InstRange { start: insts.start, end: before }.iter().rev();
    let old = earlier.take_while(|&inst| may_change && plan.step(survey.operation(inst)).role == Role::Gap);
    let old = old.filter(|&inst| survey.operation(inst) != Operation::Meta);
    let is_hard = |inst: Inst| survey.operation(inst) == Operation::Wait;
    let mergeable = old.clone().filter(|&inst| is_hard(inst) && can_merge(problem, function.wait(inst)));
    let (merged, count) =
        mergeable.clone().fold((wait, 0), |(all, count), inst| (all.combined(function.wait(inst)), count + 1));
    let absorbs = count > 0 && model.encode(merged).count() < model.encode(wait).count() + count;
    let absorbed = mergeable.filter(|_| absorbs);
    wait = if absorbs { merged } else { wait };
    let place = old.clone().next().filter(|&last| !is_hard(last) || absorbed.clone().next() == Some(last));
    let follows_write_back = before == survey.terminator(block)
        && additions::writes_back_before(function, survey, block) == Some(Operation::ReturnToEpilog);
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
    absorbed.for_each(|inst| out.push(block, inst, Change::Remove, []));
    if let Some(reason) = folded {
        out.push(block, before, Change::FoldExportWait(reason.count), [reason]);
    }
}

/// Whether a hard wait for `hard` can be replaced by any other wait that includes it.
fn can_merge(problem: &Problem, hard: Wait) -> bool {
    // An instruction that waits on an expert counter has other fields too, which belong to other passes.
    let is_ordinary = |(counter, count)| {
        problem.plan.rules.counter(counter).is_some_and(|info| !info.expert_only && count < info.limit)
    };
    !hard.is_none() && hard.iter().all(is_ordinary)
}
