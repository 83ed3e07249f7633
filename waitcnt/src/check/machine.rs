//! Runs the instructions of a block, and what each does to those in flight.

use gpu_flow::{Block, EntityRef, Inst};
use gpu_targets::waits::{Class, ClassSet, Counter, Effect, Operation, Wait, WaitRules};

use super::compare::Fence;
use super::findings::{Conflict, Fault, Finding, MOST_FOLLOWED};
use super::flight::{Claim, Flight, Kind, Place};
use crate::{Access, Contradiction, Entry, Registers, WaitFunction};

/// Whether a conflict of an instruction is to be passed over.
pub(super) type Excuse<'a> = &'a dyn Fn(Inst, &Conflict) -> bool;

/// Runs blocks of one function on a [`Flight`].
pub(super) struct Machine<'a, F> {
    pub function: &'a F,
    pub rules: &'a WaitRules,
    fences: &'a [Fence],
    pub excuse: Excuse<'a>,
    pub flight: &'a mut Flight,
    pub findings: Vec<Finding>,
    /// Go on after each fault as if it had been cured, so that one missing wait gives one finding.
    pub curing: bool,
    /// An instruction that is not known may be a wait for everything, so nothing before it is blamed for what follows.
    pub unknowns_may_wait: bool,
    /// Where copies or scalar loads became too many to follow.
    pub overflow: Option<Inst>,
    /// More marks than this after an operation make no difference to any wait for marks.
    deepest: u32,
    /// One more than the largest value that a fence allows each counter.
    count_up_to: [u8; Counter::COUNT],
    /// The classes that exist only in expert scheduling mode.
    expert_classes: ClassSet,
    /// By operation: it is one of the ALU, and has no effect on any counter.
    is_plain: [bool; Operation::COUNT],
    moved: Vec<Claim>,
}

impl<'a, F: WaitFunction> Machine<'a, F> {
    pub fn new(
        function: &'a F,
        rules: &'a WaitRules,
        fences: &'a [Fence],
        excuse: Excuse<'a>,
        flight: &'a mut Flight,
    ) -> Self {
        let oldest = Class::ALL.map(|class| {
            let counter = rules.class(class).filter(|info| info.ordered).and_then(|info| rules.counter(info.counter));
            // A wait on a wider counter can settle the class too, and tells older members apart.
            let settling = rules.implications().filter(|implication| implication.settles == class);
            let widest =
                settling.filter_map(|implication| rules.counter(implication.counter)).map(|other| other.limit - 1);
            counter.map_or(0, |counter| widest.fold(counter.limit - u8::from(!counter.stalls_when_full), u8::max))
        });
        flight.prepare(oldest);
        let insts = (0..function.num_insts()).map(Inst::new);
        let kept = insts.filter(|&inst| function.operation(inst) == Operation::WaitForMarks);
        let deepest = kept.map(|inst| function.marks(inst).keep.min(MOST_FOLLOWED) + 1).max().unwrap_or(0);
        let mut count_up_to = [0; Counter::COUNT];
        for (counter, count) in fences.iter().flat_map(|fence| fence.wait.iter()) {
            count_up_to[counter as usize] = count_up_to[counter as usize].max(count + 1);
        }
        let expert_counters = rules.model().counters.iter().filter(|info| info.expert_only);
        let expert_classes = expert_counters.flat_map(|info| rules.classes_of(info.counter).iter()).collect();
        let mut is_plain = [false; Operation::COUNT];
        for operation in
            [Operation::Salu, Operation::Valu, Operation::Transcendental, Operation::Matrix, Operation::OtherValu]
        {
            let has_no_effect = |effect: &Effect| (effect.awaits | effect.drains | effect.raises).is_empty();
            is_plain[operation as usize] = rules.effect(operation).is_some_and(has_no_effect);
        }
        let (findings, moved) = (Vec::new(), Vec::new());
        Self {
            function,
            rules,
            fences,
            excuse,
            flight,
            findings,
            curing: false,
            unknowns_may_wait: false,
            overflow: None,
            deepest,
            count_up_to,
            expert_classes,
            is_plain,
            moved,
        }
    }

    /// Starts what a caller may have left running.
    pub fn enter(&mut self) {
        let entry = self.function.properties().entry;
        if entry == Entry::Callee {
            for (counter, _) in self.rules.entry_wait().iter() {
                // The caller has switched expert mode off, so the hardware interlocks.
                if self.rules.counter(counter).is_some_and(|info| !info.expert_only) {
                    for class in self.rules.classes_of(counter).iter() {
                        self.start_any_number(class, None);
                        self.claim(Place::ANY_REGISTER, class, Kind::Writes, None);
                    }
                }
            }
        }
        if entry != Entry::Kernel {
            self.start_what_survives_calls(None);
        }
    }

    pub fn run(&mut self, block: Block) {
        // The function is reported as not analysed, and these would fill every later snapshot.
        if self.overflow.is_some() {
            self.flight.forget_all(Kind::Copies);
            self.flight.forget_all(Kind::Loads);
        }
        let insts = self.function.block_insts(block);
        let fences = &self.fences[self.fences.partition_point(|fence| fence.block < block)..];
        let mut fences = fences.iter().take_while(|fence| fence.block == block).peekable();
        for inst in insts.iter() {
            let fence = fences.next_if(|fence| fence.before == inst);
            if fence.is_some() || !self.is_uneventful(inst) {
                self.step(inst, fence);
            }
        }
        if let Some(fence) = fences.next() {
            self.judge_fence(fence, Inst::new(insts.end.index().saturating_sub(1)), ClassSet::EMPTY);
        }
        // A counter that a drain emptied must not bring its old bound to a join.
        for counter in Counter::ALL.into_iter().filter(|_| !self.fences.is_empty()) {
            if !self.rules.classes_of(counter).intersects(self.flight.flags.pending) {
                self.flight.flags.most[counter as usize] = 0;
            }
        }
    }

    /// Whether `inst` is an ALU instruction that starts nothing and touches nothing that is followed, as most are.
    #[inline(always)]
    fn is_uneventful(&mut self, inst: Inst) -> bool {
        if !self.is_plain[self.function.operation(inst) as usize] || self.flight.has_claim(Place::OF_ANY_INSTRUCTION) {
            return false;
        }
        let follows_vccz = self.rules.model().partial_write_leaves_vccz_stale;
        for operand in self.function.operands(inst) {
            if self.flight.has_claim(operand.registers.units())
                || follows_vccz && operand.access == Access::Write && operand.registers.overlaps(Registers::VCC)
            {
                return false;
            }
        }
        true
    }

    #[inline(never)]
    fn step(&mut self, inst: Inst, fence: Option<&Fence>) {
        let operation = self.function.operation(inst);
        let Some(mut effect) = self.rules.effect(operation) else {
            if self.unknowns_may_wait {
                self.flight.clear();
            }
            return self.report(inst, Fault::NotAnalysed(operation));
        };
        let interlocked;
        if !self.expert_classes.is_empty() && self.function.is_interlocked(inst) {
            let (raises, ignores) = (effect.raises - self.expert_classes, effect.ignores | self.expert_classes);
            interlocked = Effect { raises, ignores, ..*effect };
            effect = &interlocked;
        }
        if matches!(operation, Operation::Wait | Operation::Interpolation) {
            self.wait(self.function.wait(inst));
        }
        if let Some(fence) = fence {
            self.judge_fence(fence, inst, effect.drains);
        }
        if let Some(contradiction) = Contradiction::find(self.function, self.rules, inst, operation) {
            self.report(inst, Fault::Contradiction(contradiction));
        }
        match operation {
            Operation::Meta | Operation::Wait => {}
            Operation::SoftWait | Operation::LdsCopyFence => self.report(inst, Fault::LeftSoft),
            Operation::Mark | Operation::WaitForMarks => self.move_marks(inst, operation),
            _ => {
                if !self.flight.flags.pending.is_empty() {
                    self.judge(inst, operation, effect);
                }
                self.drain(effect.drains);
                self.issue(inst, operation, effect);
                self.follow_flags(inst, operation);
            }
        }
    }

    pub fn report(&mut self, inst: Inst, fault: Fault) {
        self.findings.push(Finding { inst, fault });
    }

    pub fn wait(&mut self, wait: Wait) {
        let rules = self.rules;
        for (counter, count) in
            wait.iter().filter(|&(each, count)| rules.counter(each).is_some_and(|info| count < info.limit))
        {
            for class in (self.rules.classes_of(counter) & self.flight.flags.pending).iter() {
                if count == 0 || self.disturber(class).is_none() {
                    self.flight.complete(class, count);
                }
            }
            let most = &mut self.flight.flags.most[counter as usize];
            *most = count.min(*most);
        }
        for implication in self.rules.implications() {
            if let Some(count) = wait.get(implication.counter)
                && self.rules.implies(implication, count, self.flight.flags.pending)
            {
                self.flight.complete(implication.settles, count);
                if let Some(counter) = self.rules.class(implication.settles).map(|info| info.counter)
                    && self.rules.classes_of(counter) & self.flight.flags.pending == implication.settles.into()
                {
                    let most = &mut self.flight.flags.most[counter as usize];
                    *most = count.min(*most);
                }
            }
        }
    }

    #[inline]
    fn drain(&mut self, classes: ClassSet) {
        for class in (classes & self.flight.flags.pending).iter() {
            self.flight.complete(class, 0);
        }
    }

    pub fn disturber(&self, class: Class) -> Option<Class> {
        (self.rules.class(class)?.disturbed_by & self.flight.flags.pending).iter().next()
    }

    /// Puts `inst` in flight.
    #[inline]
    fn issue(&mut self, inst: Inst, operation: Operation, effect: &Effect) {
        let owner = Some(inst);
        if effect.raises.contains(Class::BarrierScc) {
            let flags = &mut self.flight.flags;
            let barrier = (operation == Operation::BarrierSignalFirst).then(|| self.function.barrier(inst)).flatten();
            flags.barrier = barrier.filter(|_| !flags.pending.contains(Class::BarrierScc) || flags.barrier == barrier);
        }
        if !self.rules.mode().assumptions.finished_loads_free_stores {
            self.flight.keep_from_loads(Class::VectorReplay);
        }
        let alu_classes = self.rules.classes_of(Counter::VaVdst);
        let mut raises = effect.raises;
        if raises.intersects(alu_classes) {
            if self.is_ordered_matrix(inst, operation) {
                self.line_up_alu(alu_classes);
                raises = Class::BeforeMatrix.into();
            } else if self.flight.flags.pending.contains(Class::BeforeMatrix) {
                self.flight.issue(Class::BeforeMatrix, self.flight.youngest(Class::BeforeMatrix));
            }
        }
        for class in raises.iter() {
            let Some(info) = self.rules.class(class) else { continue };
            let Some(counter) = self.rules.counter(info.counter) else { continue };
            let index = info.counter as usize;
            let was_idle = !self.rules.classes_of(info.counter).intersects(self.flight.flags.pending);
            let most = &mut self.flight.flags.most[index];
            // A scalar load of more than a dword counts twice, and the operation does not tell its size.
            let added = 1 + u8::from(class == Class::Scalar);
            *most = if was_idle { added } else { most.saturating_add(added) }.min(self.count_up_to[index]);
            self.flight.issue(class, owner);
            if counter.stalls_when_full {
                self.flight.complete(class, counter.limit);
            }
            let result = effect.write_order.map_or(Kind::Writes, Kind::WritesInOrder);
            for operand in self.function.operands(inst) {
                let (guarded, kind) = match operand.access {
                    Access::Write => (info.results, result),
                    Access::Read => (info.sources, Kind::Reads),
                };
                if guarded.includes(operand.registers.is_vector()) {
                    operand.registers.units().for_each(|unit| self.claim(Place::register(unit), class, kind, owner));
                }
            }
            if counter.drained_by_calls && operation != Operation::Invalidate {
                self.claim(Place::CALLER, class, Kind::Writes, owner);
            }
            if class == Class::Store && operation.may_store_to_scratch() {
                self.claim(Place::SCRATCH, class, Kind::Writes, owner);
            }
        }
        if effect.raises.contains(Class::Load) {
            self.flight.settle_by_load(effect.raises);
        }
        let Some(class) = effect.raises.iter().next() else { return };
        match operation {
            Operation::LdsCopy => self.claim_memory(inst, class, Kind::Copies),
            Operation::ScalarLoad => self.claim_memory(inst, class, Kind::Loads),
            Operation::WaveSync => self.claim(Place::NEXT_INSTRUCTION, class, Kind::Writes, owner),
            _ => self.await_marks(operation, class, owner),
        }
    }

    fn is_ordered_matrix(&self, inst: Inst, operation: Operation) -> bool {
        let is_wide = |least: u8| {
            let mut results = self.function.operands(inst).filter(|operand| operand.access == Access::Write);
            results.any(|result| result.registers.units().len() >= least.into())
        };
        operation == Operation::Matrix && self.rules.model().ordered_matrix_vgprs.is_some_and(is_wide)
    }

    /// Whatever the ALU has in flight completes before the matrix instruction that is about to issue, and so
    /// before every later one. From here on, each of those ages it.
    fn line_up_alu(&mut self, alu_classes: ClassSet) {
        let pending = (alu_classes & self.flight.flags.pending) - Class::BeforeMatrix.into();
        let in_order: ClassSet = pending.iter().filter(|&class| self.disturber(class).is_none()).collect();
        for class in pending.iter() {
            self.flight.merge_class(class, Class::BeforeMatrix, in_order.contains(class));
        }
    }

    #[inline]
    fn claim(&mut self, place: Place, class: Class, kind: Kind, owner: Option<Inst>) {
        self.flight.add(Claim::new(place, class, kind, owner));
    }

    fn claim_memory(&mut self, inst: Inst, class: Class, kind: Kind) {
        if self.overflow.is_none() && self.flight.prune(kind) >= MOST_FOLLOWED as usize {
            self.overflow = Some(inst);
        }
        if self.overflow.is_none() {
            self.claim(Place::memory_of(inst), class, kind, Some(inst));
        }
    }

    fn await_marks(&mut self, operation: Operation, class: Class, owner: Option<Inst>) {
        if let Some(stage) = operation.stage().filter(|_| self.deepest > 0) {
            self.claim(Place::marked(stage, 0), class, Kind::Marked, owner);
        }
    }

    /// Marks are cumulative, so a wait that keeps N of them demands exactly the operations that have more
    /// than N after them. No list of marks is needed: each operation counts those that follow it.
    fn move_marks(&mut self, inst: Inst, operation: Operation) {
        let marks = self.function.marks(inst);
        let is_mark = operation == Operation::Mark;
        if !is_mark && marks.keep > MOST_FOLLOWED {
            return self.report(inst, Fault::TooManyInFlight);
        }
        self.flight.prune(Kind::Marked);
        self.moved.extend(self.flight.claims_of(Kind::Marked).filter(|claim| {
            let (stage, depth) = claim.place.stage_and_depth();
            marks.stages.contains(stage) && (is_mark || depth > marks.keep)
        }));
        self.moved.iter().for_each(|claim| self.flight.forget(claim.place));
        for claim in self.moved.drain(..) {
            let (stage, depth) = claim.place.stage_and_depth();
            self.flight.add(if is_mark {
                Claim { place: Place::marked(stage, self.deepest.min(depth + 1)), ..claim }
            } else {
                Claim { place: Place::NEXT_INSTRUCTION, kind: Kind::Reads, ..claim }
            });
        }
    }

    /// The rules that go by operation and not by class.
    #[inline]
    fn follow_flags(&mut self, inst: Inst, operation: Operation) {
        match operation {
            Operation::IndirectJump => self.report(inst, Fault::NotAnalysed(operation)),
            Operation::Call => self.call(inst),
            Operation::BarrierWait
                if self.function.barrier(inst).is_some_and(|id| self.flight.flags.barrier == Some(id)) =>
            {
                self.drain(Class::BarrierScc.into());
            }
            Operation::BranchOnVccz => {
                if let Some(write) = self.flight.flags.stale_vccz {
                    self.report(inst, Fault::StaleVccz(write));
                    self.flight.flags.stale_vccz.take_if(|_| self.curing);
                }
            }
            // Finished code may leave that to the next kernel's start, or use only atomics.
            Operation::ScalarStore if !self.function.properties().finished => {
                self.flight.flags.unpublished = Some(inst)
            }
            Operation::ScalarWriteBack => self.flight.flags.unpublished = None,
            Operation::End | Operation::ReturnToEpilog => {
                if let Some(store) = self.flight.flags.unpublished {
                    self.report(inst, Fault::UnpublishedStore(store));
                }
            }
            _ => {}
        }
        if self.rules.model().partial_write_leaves_vccz_stale {
            for operand in self.function.operands(inst) {
                if operand.access == Access::Write && operand.registers.overlaps(Registers::VCC) {
                    self.flight.flags.stale_vccz = (operand.registers != Registers::VCC).then_some(inst);
                }
            }
        }
    }

    fn call(&mut self, inst: Inst) {
        self.wait(self.rules.entry_wait());
        self.start_what_survives_calls(Some(inst));
        for operation in Operation::ASYNCHRONOUS {
            let class = self.rules.effect(operation).and_then(|effect| effect.raises.iter().next());
            if let Some(class) = class.filter(|&class| self.rules.surviving_calls().contains(class)) {
                self.await_marks(operation, class, Some(inst));
            }
        }
    }

    fn start_what_survives_calls(&mut self, owner: Option<Inst>) {
        for class in self.rules.surviving_calls().iter() {
            self.start_any_number(class, owner);
            if class == Class::Store {
                self.claim(Place::SCRATCH, class, Kind::Writes, owner);
            }
        }
    }

    /// Puts an unknown number of members of `class` in flight. There may be none, so they age nothing.
    fn start_any_number(&mut self, class: Class, owner: Option<Inst>) {
        self.flight.issue_unknown(class, owner);
        if let Some(info) = self.rules.class(class) {
            self.flight.flags.most[info.counter as usize] = self.count_up_to[info.counter as usize];
        }
    }
}
