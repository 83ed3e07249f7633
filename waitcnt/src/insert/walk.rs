//! The transfer function: one walk over a block, which decides its waits and updates what is in flight.
//!
//! Existing waits and meta instructions form a *gap* in front of each real instruction. Hard waits take
//! effect as they are met. Soft waits and the instruction's own needs are settled together at the end of the
//! gap, a counter at a time, so that what one wait implies is not waited for again.

use gpu_flow::{Block, ControlFlow, EntityRef, Inst, InstRange};
use gpu_targets::waits::{Class, ClassSet, Counter, Operation, Wait};

use super::additions;
use super::guards::Stamp;
use super::input::Input;
use super::order::Sequence;
use super::plan::{Guard, Plan, Role, Step, members};
use super::snapshot::Subject;
use super::state::{Note, State};
use super::survey::{MOST_MARKS_KEPT, Survey};
use crate::{Cause, Entry, Reason, Registers, WaitFunction};

/// One counter of one wait.
#[derive(Clone, Copy, Debug)]
pub(super) struct Decision {
    /// The real instruction, or the end of the block, that the wait precedes.
    pub before: Inst,
    pub reason: Reason,
    /// What it waits for, if that is one instruction and the wait could be placed earlier.
    pub awaited: Option<Awaited>,
    /// A value that the counter cannot exceed before the wait.
    pub height: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Awaited {
    pub subject: Subject,
    pub class: Class,
    pub origin: Sequence,
}

/// A request to wait, at the end of `block`, for what `user` needs later.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct EarlyWait {
    pub block: Block,
    pub subject: Subject,
    pub class: Class,
    pub user: Inst,
}

#[derive(Clone, Copy, Debug)]
struct Need {
    stamp: Stamp,
    motive: Motive,
    early_for: Option<Inst>,
}

#[derive(Clone, Copy, Debug)]
enum Motive {
    Protects(Subject),
    Rule(Cause),
}

/// What the current gap must wait for.
#[derive(Clone, Debug)]
pub(super) struct Demands {
    classes: ClassSet,
    /// For each of `classes`, its youngest member that must be complete.
    needs: [Option<Need>; Class::COUNT],
    soft: Wait,
    entry: Wait,
    /// Whether anything may be demanded.
    open: bool,
}

impl Default for Demands {
    fn default() -> Self {
        Self { classes: ClassSet::EMPTY, needs: [None; Class::COUNT], soft: Wait::NONE, entry: Wait::NONE, open: false }
    }
}

impl Demands {
    #[inline]
    fn add(&mut self, class: Class, need: Need) {
        let slot = &mut self.needs[class as usize];
        let rank = |need: &Need| (need.stamp.time, need.early_for.is_none(), need.stamp.origin);
        *slot = Some(slot.map_or(need, |known| {
            let stronger = if rank(&need) > rank(&known) { need } else { known };
            Need { stamp: Stamp { next_load: need.stamp.or(known.stamp).next_load, ..stronger.stamp }, ..stronger }
        }));
        self.classes |= class.into();
        self.open = true;
    }

    #[inline]
    fn protect(&mut self, note: Note) {
        self.add(note.class, Need { stamp: note.stamp, motive: Motive::Protects(note.subject), early_for: None });
    }

    fn require(&mut self, class: Class, stamp: Stamp, cause: Cause) {
        // No early wait can replace this one, so it wins every tie.
        let stamp = Stamp { origin: Sequence::MAX, ..stamp };
        self.add(class, Need { stamp, motive: Motive::Rule(cause), early_for: None });
    }
}

pub(super) struct Walk<'a> {
    pub function: &'a Input<'a>,
    pub plan: &'a Plan,
    pub survey: &'a Survey,
    pub state: &'a mut State,
    pub demands: &'a mut Demands,
    pub decisions: &'a mut Vec<Decision>,
}

impl Walk<'_> {
    /// Walks `block`, whose first instruction is numbered `first`. Returns whether, at its terminators,
    /// stores are in flight and none of them can be to scratch.
    pub fn block(&mut self, block: Block, first: Sequence, early: &[EarlyWait]) -> bool {
        let (insts, terminator) = (self.function.block_insts(block), self.survey.terminator(block));
        if block == Block::ENTRY {
            self.enter();
        }
        let (sequence, mut next) = (|inst: Inst| first + (inst.as_u32() - insts.start.as_u32()), insts.start);
        let mut active = self.survey.active(block).iter().copied();
        let mut stop = active.next().unwrap_or(terminator);
        loop {
            if !self.demands.open && next < stop {
                next = self.first_blocked(InstRange { start: next, end: stop });
            }
            if next == terminator {
                break;
            }
            if next == stop {
                stop = active.next().unwrap_or(terminator);
            }
            self.instruction(next, sequence(next));
            next = Inst::new(next.index() + 1);
        }

        // Nothing may stand between terminators, so one wait in front of the first serves them all.
        let terminators = InstRange { start: terminator, end: insts.end };
        if additions::writes_back_before(self.function, self.survey, block) == Some(Operation::ReturnToEpilog) {
            self.state.issue(self.plan, self.plan.step(Operation::ScalarWriteBack), first, &[]);
        }
        terminators
            .iter()
            .filter(|&inst| self.survey.operation(inst) != Operation::Meta)
            .for_each(|inst| self.demand(inst));
        for wait in early {
            if let Some(Note { subject, class, stamp }) = self.state.find(wait.subject, wait.class) {
                self.demands.add(class, Need { stamp, motive: Motive::Protects(subject), early_for: Some(wait.user) });
            }
        }
        self.settle(terminator);
        if !terminators.is_empty() {
            self.state.drain(self.plan, self.plan.step(self.survey.operation(terminator)).effect.drains);
        }
        self.state.pending().contains(Class::Store) && self.state.notes().all(|note| note.subject != Subject::Scratch)
    }

    /// The first of `insts` that may touch a register in flight, or else their end. Most touch none.
    #[inline]
    fn first_blocked(&self, insts: InstRange) -> Inst {
        let listing = &self.function.listing;
        let (first, ends) = (listing.starts[insts.start.index()], &listing.starts[1..][insts.indices()]);
        let operands = &listing.operands[first as usize..listing.starts[insts.end.index()] as usize];
        let Some(blocked) = self.state.first_blocked(operands) else { return insts.end };
        Inst::new(insts.start.index() + ends.iter().take_while(|&&end| end <= first + blocked as u32).count())
    }

    fn enter(&mut self) {
        let entry = self.survey.properties.entry;
        for new in additions::entry_prefetch(self.plan, self.survey) {
            self.state.issue(self.plan, self.plan.step(new.operation()), 0, new.operands());
        }
        if entry != Entry::Kernel {
            self.meet_other_function(0);
        }
        if entry == Entry::Callee {
            (self.demands.entry, self.demands.open) = (self.plan.rules.entry_wait(), true);
        }
    }

    /// A caller or a callee may have left anything running on the counters that calls do not drain.
    fn meet_other_function(&mut self, origin: Sequence) {
        self.state.assume_pending(self.plan, self.plan.rules.surviving_calls());
        self.note_scratch_store(origin);
    }

    fn note_scratch_store(&mut self, origin: Sequence) {
        if self.plan.rules.model().early_release.is_some() && self.survey.has(Operation::End) {
            self.state.note(Subject::Scratch, Class::Store, origin);
        }
    }

    #[inline]
    fn instruction(&mut self, inst: Inst, origin: Sequence) {
        let operation = self.survey.operation(inst);
        match operation {
            Operation::Meta => {}
            Operation::Wait => self.hard_wait(inst),
            Operation::SoftWait => {
                self.demands.soft = self.demands.soft.combined(self.function.wait(inst));
                self.demands.open = true;
            }
            Operation::LdsCopyFence => {
                let copies = self.state.notes().filter(|note| matches!(note.subject, Subject::LdsCopy(_)));
                copies.for_each(|note| self.demands.require(note.class, note.stamp, Cause::Fence));
            }
            // In finished code a mark is a comment, and a wait may as well follow it.
            Operation::Mark | Operation::WaitForMarks if self.survey.properties.finished => {
                self.execute(inst, operation, origin);
            }
            _ => {
                if operation == Operation::Interpolation {
                    self.hard_wait(inst);
                }
                self.demand(inst);
                self.settle(inst);
                if self.plan.step(operation).role != Role::Plain {
                    self.execute(inst, operation, origin);
                }
            }
        }
    }

    fn hard_wait(&mut self, inst: Inst) {
        for (counter, count) in self.function.wait(inst).iter() {
            self.state.wait(self.plan, counter, count);
            let covers = |wait: Wait| wait.get(counter).is_some_and(|wanted| count <= wanted);
            for wait in [&mut self.demands.entry, &mut self.demands.soft] {
                *wait = if covers(*wait) { wait.without(counter) } else { *wait };
            }
        }
    }

    /// The step of `inst`, if it runs while its function has expert scheduling mode off.
    #[inline]
    fn interlocked(&self, inst: Inst) -> Option<Step> {
        let is_interlocked = self.survey.properties.expert_scheduling && self.function.is_interlocked(inst);
        is_interlocked.then(|| self.plan.interlocked(self.plan.step(self.survey.operation(inst))))
    }

    /// Collects what must be complete before `inst`.
    fn demand(&mut self, inst: Inst) {
        let (function, plan, operation) = (self.function, self.plan, self.survey.operation(inst));
        let interlocked = self.interlocked(inst);
        let step = interlocked.as_ref().unwrap_or(plan.step(operation));
        self.state.find_clashes(plan, step, function.listing.operands(inst), |note| self.demands.protect(note));
        if step.role != Role::Plain {
            self.demand_order(inst, operation, step);
        }
    }

    /// Collects what must be complete before `inst` for reasons other than its registers.
    #[inline]
    fn demand_order(&mut self, inst: Inst, operation: Operation, step: &Step) {
        let (function, plan) = (self.function, self.plan);
        for class in step.effect.awaits.iter() {
            self.require_idle(class, Cause::Idle(class));
        }
        let minds_notes =
            operation.accesses_lds() || operation.writes_memory() || operation == Operation::ReleaseRegisters;
        for note in self.state.notes().take_while(|_| minds_notes) {
            match note.subject {
                Subject::LdsCopy(copy)
                    if operation.accesses_lds() && copy.is_none_or(|copy| function.may_alias_copy(copy, inst)) =>
                {
                    self.demands.protect(note);
                }
                Subject::ScalarLoad(load)
                    if operation.writes_memory()
                        && load.is_none_or(|load| function.overwrites_scalar_load(load, inst)) =>
                {
                    self.demands.protect(note);
                }
                Subject::Scratch if operation == Operation::ReleaseRegisters => self.demands.protect(note),
                _ => {}
            }
        }
        if operation == Operation::End && additions::frees_dynamic_vgprs(plan, self.survey) {
            // That instruction writes SCC.
            self.require_idle(Class::BarrierScc, Cause::Result { register: Registers::SCC, class: Class::BarrierScc });
        }
        if matches!(operation, Operation::Return | Operation::ReturnToEpilog) {
            let invalidations = plan.step(Operation::Invalidate).effect.raises;
            for class in (self.state.pending() - plan.rules.surviving_calls() - step.effect.drains).iter() {
                if !invalidations.contains(class) || self.state.find(Subject::Convention, class).is_some() {
                    self.require_idle(class, Cause::Return);
                }
            }
        }
    }

    fn require_idle(&mut self, class: Class, cause: Cause) {
        if self.state.pending().contains(class) {
            self.demands.require(class, self.state.now(class, 0), cause);
        }
    }

    /// Turns the demands into a wait in front of `before`.
    #[inline]
    fn settle(&mut self, before: Inst) {
        if self.demands.open {
            self.decide(before);
        }
    }

    fn decide(&mut self, before: Inst) {
        let (plan, demands) = (self.plan, &mut *self.demands);
        let (classes, soft, entry) = (demands.classes, demands.soft, demands.entry);
        let keeps_fences = self.survey.properties.unoptimized || self.survey.properties.hides_memory_accesses;
        let needed = classes.iter().map(|class| plan.queue(class).counter);
        let counters = needed.chain(soft.combined(entry).iter().map(|(counter, _)| counter));
        for counter in
            members(counters.fold(0u32, |set, counter| set | 1 << counter as u32)).map(|index| Counter::ALL[index])
        {
            let height = self.state.height(plan, counter);
            let fence = soft.get(counter).filter(|&count| height > count || keeps_fences);
            let fixed =
                entry.get(counter).map(|count| (count, Cause::Entry)).or(fence.map(|count| (count, Cause::Fence)));
            let needs = (classes & plan.rules.classes_of(counter)).iter().filter_map(|class| {
                let need =
                    demands.needs[class as usize].take().filter(|need| self.state.is_pending(class, need.stamp))?;
                Some((self.state.count_for(plan, class, need.stamp), class, need))
            });
            let strongest = needs.min_by_key(|(count, _, need)| (*count, need.early_for.is_some(), !need.stamp.origin));
            let (count, cause, early_for, awaited) = match (fixed, strongest) {
                (Some((count, cause)), need) if need.is_none_or(|(needed, ..)| count <= needed) => {
                    (count, cause, None, None)
                }
                (_, Some((count, class, Need { stamp, motive, early_for }))) => match motive {
                    Motive::Rule(cause) => (count, cause, None, None),
                    Motive::Protects(subject) => {
                        let awaited = Awaited { subject, class, origin: stamp.origin };
                        (count, cause_of(plan, subject, class), early_for, Some(awaited))
                    }
                },
                _ => continue,
            };
            self.state.wait(plan, counter, count);
            self.decisions.push(Decision {
                before,
                reason: Reason { counter, count, cause, early_for },
                awaited,
                height,
            });
        }
        (demands.classes, demands.soft, demands.entry, demands.open) = (ClassSet::EMPTY, Wait::NONE, Wait::NONE, false);
    }

    /// Applies what `inst` starts and finishes, and demands what must follow it.
    #[inline]
    fn execute(&mut self, inst: Inst, operation: Operation, origin: Sequence) {
        use Operation::*;
        let (function, plan, survey) = (self.function, self.plan, self.survey);
        let interlocked = self.interlocked(inst);
        let step = interlocked.as_ref().unwrap_or(plan.step(operation));
        self.state.drain(plan, step.effect.drains);
        if !step.effect.raises.is_empty() {
            self.state.issue(plan, step, origin, function.listing.operands(inst));
        }
        match operation {
            LdsCopy => self.note(operation, Subject::LdsCopy(Some(inst)), origin),
            ScalarLoad => self.note(operation, Subject::ScalarLoad(Some(inst)), origin),
            BarrierSignalFirst => self.note(operation, Subject::Barrier(function.barrier(inst)), origin),
            BarrierLeave => self.note(operation, Subject::Barrier(None), origin),
            BarrierWait if self.state.pending().contains(Class::BarrierScc) => {
                let barrier = function.barrier(inst);
                let is_other = |note: Note| matches!(note.subject, Subject::Barrier(signalled) if signalled != barrier);
                if barrier.is_some() && !self.state.notes().any(is_other) {
                    self.state.drain(plan, Class::BarrierScc.into());
                }
            }
            Mark if survey.marks_tracked > 0 => {
                let stages = function.marks(inst).stages;
                self.state.push_mark(|stage| stages.contains(stage), survey.marks_tracked);
            }
            WaitForMarks => self.demand_marks(inst),
            WaveSync => plan.completion(operation).for_each(|class| self.require_idle(class, Cause::Idle(class))),
            Call => self.return_from_call(origin),
            _ if operation.may_store_to_scratch() => self.note_scratch_store(origin),
            _ => self.note_asynchronous(operation, origin),
        }
        if operation != Invalidate && (survey.has(Return) || survey.has(ReturnToEpilog)) {
            for class in (step.effect.raises & plan.step(Invalidate).effect.raises).iter() {
                self.state.note(Subject::Convention, class, origin);
            }
        }
        if survey.properties.precise_memory && is_precise(operation) {
            plan.completion(operation).for_each(|class| self.require_idle(class, Cause::PreciseMemory));
        }
    }

    fn note(&mut self, operation: Operation, subject: Subject, origin: Sequence) {
        self.plan.completion(operation).for_each(|class| self.state.note(subject, class, origin));
    }

    #[inline]
    fn note_asynchronous(&mut self, operation: Operation, origin: Sequence) {
        if let Some(stage) = operation.stage().filter(|_| self.survey.marks_tracked > 0) {
            self.note(operation, Subject::Mark { stage, depth: 0 }, origin);
        }
    }

    /// The marks that this removes need no removing: what they cover is complete once the wait is.
    fn demand_marks(&mut self, inst: Inst) {
        let marks = self.function.marks(inst);
        for note in self.state.notes() {
            if let Subject::Mark { stage, depth } = note.subject
                && marks.stages.contains(stage)
                && u32::from(depth) > marks.keep.min(MOST_MARKS_KEPT)
            {
                self.demands.require(note.class, note.stamp, Cause::Marks);
            }
        }
    }

    fn return_from_call(&mut self, origin: Sequence) {
        let surviving = self.plan.rules.surviving_calls();
        self.state.drain(self.plan, self.plan.rules.classes() - surviving);
        self.meet_other_function(origin);
        for operation in Operation::ASYNCHRONOUS {
            if self.plan.step(operation).effect.raises.intersects(surviving) {
                self.note_asynchronous(operation, origin);
            }
        }
    }
}

/// Whether precise memory mode waits for it: whether it is a memory access that the program does not
/// itself wait for.
fn is_precise(operation: Operation) -> bool {
    use Operation::*;
    operation.stage().is_none()
        && !matches!(
            operation,
            Message | ReleaseRegisters | ScalarQuery | BarrierSignalFirst | BarrierLeave | LaneShuffle
        )
}

fn cause_of(plan: &Plan, subject: Subject, class: Class) -> Cause {
    match subject {
        Subject::Register { unit, track } => {
            match (Registers::unit(unit.into()), plan.tracks[usize::from(track)].guard) {
                (Some(register), Guard::Source) => Cause::Source { register, class },
                (Some(register), _) => Cause::Result { register, class },
                (None, _) => Cause::Idle(class),
            }
        }
        Subject::LdsCopy(Some(copy)) => Cause::LdsCopy(copy),
        Subject::ScalarLoad(Some(load)) => Cause::ScalarLoad(load),
        Subject::Scratch => Cause::Release,
        _ => Cause::Idle(class),
    }
}
