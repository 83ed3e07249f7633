//! A machine with real queues, which walks every path and tries every legal order of completion.
//!
//! It knows no ages and joins no paths. Nothing completes until a wait or a full queue forces it to, and
//! then each choice is tried: an instruction that completed sooner could only hide a hazard. A finished
//! instruction has read its sources, so it leaves the queues that stand for that as well; the tables'
//! implications are not used, and so are tested.

use std::collections::{BTreeSet, HashSet, VecDeque};

use gpu_flow::{Block, ControlFlow, EntityRef, Inst};
use gpu_targets::waits::{Assumptions, Class, ClassSet, Counter, Guarded, Operation, Wait, WaitModel, WaitRules};

use crate::text::Program;
use crate::{Access, Entry, Operand, Registers, WaitFunction};

/// A run with more in flight is given up, since the orders of completion multiply.
const MOST_IN_FLIGHT: usize = 8;

/// What [`simulate`] saw.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Simulation {
    /// The instructions that go wrong on some run.
    pub hazards: BTreeSet<Inst>,
    /// The removed waits whose demand is not met on some run.
    pub broken_fences: BTreeSet<Inst>,
    /// Every run was tried. Otherwise there may be more faults.
    pub exhaustive: bool,
}

/// Runs `program` in every way, or until `budget` distinct states have been seen.
pub fn simulate(model: &'static WaitModel, assumptions: Assumptions, program: &Program, budget: usize) -> Simulation {
    let rules = WaitRules::new(model, program.properties.mode(assumptions));
    let mut simulator = Simulator { rules, program, seen: Simulation { exhaustive: true, ..Simulation::default() } };
    let starts = simulator.starts().into_iter();
    let mut queue: VecDeque<_> = starts.map(|wave| (Block::ENTRY, Inst::new(0), wave)).collect();
    let mut visited = HashSet::new();
    while let Some((block, inst, wave)) = queue.pop_front() {
        if visited.len() > budget {
            return Simulation { exhaustive: false, ..simulator.seen };
        }
        if wave.flying().count() > MOST_IN_FLIGHT {
            simulator.seen.exhaustive = false;
            continue;
        }
        let next: Vec<_> = if program.block_insts(block).contains(inst) {
            simulator.execute(inst, wave).into_iter().map(|wave| (block, Inst::new(inst.index() + 1), wave)).collect()
        } else {
            let wave = simulator.judge_fences(wave);
            program.successors(block).iter().map(|&to| (to, program.block_insts(to).start, wave.clone())).collect()
        };
        queue.extend(next.into_iter().filter(|state| visited.insert(state.clone())));
    }
    simulator.seen
}

/// An instruction in flight.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Flying {
    /// None for one that a caller or a callee issued.
    inst: Option<Inst>,
    operation: Operation,
    /// The queues that it is still in.
    queues: ClassSet,
    /// During a wait, the queues that it may leave out of turn.
    disturbed: ClassSet,
    /// The next instruction counts on its being complete.
    due: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Event {
    Flying(Flying),
    Mark { stage: u8 },
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Wave {
    /// Oldest first. A class's queue is the instructions here that are in it.
    events: Vec<Event>,
    /// Removed waits that the next instruction counts on.
    fences: Vec<Inst>,
    stale_vccz: bool,
    unpublished: bool,
}

impl Wave {
    fn flying(&self) -> impl Iterator<Item = (usize, &Flying)> {
        self.events.iter().enumerate().filter_map(|(index, event)| match event {
            Event::Flying(flying) => Some((index, flying)),
            Event::Mark { .. } => None,
        })
    }

    fn queue(&self, class: Class) -> Vec<usize> {
        self.flying().filter(|(_, flying)| flying.queues.contains(class)).map(|(index, _)| index).collect()
    }

    fn count(&self, classes: ClassSet) -> usize {
        self.flying().map(|(_, flying)| (flying.queues & classes).iter().count()).sum()
    }

    fn marks(&self, stage: u8) -> Vec<usize> {
        (0..self.events.len()).filter(|&index| self.events[index] == Event::Mark { stage }).collect()
    }

    fn with(mut self, inst: Option<Inst>, operation: Operation, queues: ClassSet) -> Self {
        self.events.push(Event::Flying(Flying {
            inst,
            operation,
            queues,
            disturbed: ClassSet::EMPTY,
            due: operation == Operation::WaveSync,
        }));
        self
    }

    /// Drops finished instructions, and marks that cover nothing in flight.
    fn tidy(mut self) -> Self {
        let mut covered = Vec::new();
        self.events.retain(|event| match event {
            Event::Flying(flying) if flying.queues.is_empty() => false,
            Event::Flying(flying) => {
                covered.extend(flying.operation.stage());
                true
            }
            Event::Mark { stage } => covered.contains(stage),
        });
        self
    }
}

/// The classes that mean "has yet to read its sources for the last time".
const READING: ClassSet = {
    use Class::*;
    ClassSet::of(&[VectorReplay, ScalarReplay, LdsSources, FlatSources, BufferSources, PrefetchSources])
};

struct Simulator<'a> {
    rules: WaitRules,
    program: &'a Program,
    seen: Simulation,
}

impl Simulator<'_> {
    fn starts(&self) -> Vec<Wave> {
        if self.program.properties.entry == Entry::Kernel {
            return vec![Wave::default()];
        }
        let mut waves = self.left_running(Wave::default(), &[Operation::ScratchStore]);
        // No mark of this function covers what its caller started.
        waves.extend(
            self.rules.surviving_calls().iter().map(|class| Wave::default().with(None, Operation::Meta, class.into())),
        );
        for class in self.rules.classes().iter().filter(|_| self.program.properties.entry == Entry::Callee) {
            let counter = self.rules.class(class).and_then(|info| self.rules.counter(info.counter));
            if counter.is_some_and(|counter| counter.drained_by_calls && !counter.expert_only) {
                waves.push(Wave::default().with(None, Operation::Unknown, class.into()));
            }
        }
        waves
    }

    /// `wave` as it is, and with each of `operations` that can outlive a call.
    fn left_running(&self, wave: Wave, operations: &[Operation]) -> Vec<Wave> {
        let raised = operations.iter().filter_map(|&operation| Some((operation, self.rules.effect(operation)?.raises)));
        let more =
            raised.map(|(operation, raises)| wave.clone().with(None, operation, raises & self.rules.surviving_calls()));
        more.map(Wave::tidy).chain([wave.clone()]).collect()
    }

    /// Takes the instruction at `index` out of the queue of `class`.
    fn complete(&self, wave: &mut Wave, index: usize, class: Class) {
        let Event::Flying(flying) = &mut wave.events[index] else { return };
        flying.queues = flying.queues - class.into();
        // The LDS half of a FLAT instruction says nothing about its memory half.
        let has_read = match class {
            Class::Lds => Class::LdsSources.into(),
            _ if READING.contains(class) => ClassSet::EMPTY,
            _ => READING,
        };
        let waits_for_stores = !self.rules.mode().assumptions.finished_loads_free_stores
            && matches!(class, Class::Load | Class::Store)
            && flying.queues.contains(Class::VectorReplay);
        let has_read = flying.queues & has_read;
        if waits_for_stores {
            self.end_replays(wave, index, class);
        }
        for reading in has_read.iter().filter(|&reading| !(waits_for_stores && reading == Class::VectorReplay)) {
            let ordered = self.rules.class(reading).is_some_and(|info| info.ordered);
            for older in wave.queue(reading).into_iter().filter(|&older| older == index || ordered && older < index) {
                self.complete(wave, older, reading);
            }
        }
    }

    /// The load or store at `index` has finished. A store ends the replay of all before it. A load does so only once
    /// the stores before it have finished too.
    fn end_replays(&self, wave: &mut Wave, index: usize, class: Class) {
        let (queue, loads, stores) =
            (wave.queue(Class::VectorReplay), wave.queue(Class::Load), wave.queue(Class::Store));
        let passed = if class == Class::Store { queue.partition_point(|&each| each <= index) } else { 0 };
        let unblocked = queue[passed..].iter().take_while(|each| !stores.contains(each));
        let finished = unblocked.enumerate().filter(|(_, each)| !loads.contains(each)).last();
        for &each in &queue[..passed + finished.map_or(0, |(place, _)| place + 1)] {
            self.complete(wave, each, Class::VectorReplay);
        }
    }

    /// Every way to shorten the queues of `classes` to `most` in all.
    fn shorten(&self, wave: Wave, classes: ClassSet, most: usize) -> Vec<Wave> {
        let (mut open, mut tried, mut done) = (vec![wave], HashSet::new(), Vec::new());
        while let Some(wave) = open.pop() {
            if wave.count(classes) <= most {
                done.push(wave);
                continue;
            }
            let mut choices = Vec::new();
            for class in classes.iter() {
                let ordered = self.rules.class(class).is_some_and(|info| info.ordered);
                let is_free = |index| {
                    !ordered || matches!(&wave.events[index], Event::Flying(flying) if flying.disturbed.contains(class))
                };
                let able =
                    wave.queue(class).into_iter().enumerate().filter(|&(place, index)| place == 0 || is_free(index));
                choices.extend(able.map(|(_, index)| (index, class)));
            }
            choices.retain(|&(index, class)| !self.is_held_back(&wave, index, class));
            // On the way to 0 every order ends alike.
            for (index, class) in choices.into_iter().take(if most == 0 { 1 } else { usize::MAX }) {
                let mut next = wave.clone();
                self.complete(&mut next, index, class);
                let next = next.tidy();
                open.extend(tried.insert(next.clone()).then_some(next));
            }
        }
        done
    }

    /// Whether a matrix instruction that keeps its place stops the one at `index` from leaving `class` yet.
    fn is_held_back(&self, wave: &Wave, index: usize, class: Class) -> bool {
        let alu = self.rules.classes_of(Counter::VaVdst);
        let up_to_it = || wave.flying().filter(|(each, flying)| *each <= index && flying.queues.intersects(alu));
        alu.contains(class) && up_to_it().count() > 1 && up_to_it().any(|(_, flying)| self.keeps_its_place(flying))
    }

    fn keeps_its_place(&self, flying: &Flying) -> bool {
        let least = self.rules.model().ordered_matrix_vgprs.filter(|_| flying.operation == Operation::Matrix);
        least.zip(flying.inst).is_some_and(|(least, inst)| {
            self.program
                .operands(inst)
                .any(|each| each.access == Access::Write && each.registers.units().len() >= least.into())
        })
    }

    /// Frees from its class's order each instruction that has a disturber in flight, unless a matrix
    /// instruction that keeps its place stands between them. With `freeing` unset, restores the order.
    fn disturb(&self, mut wave: Wave, freeing: bool) -> Wave {
        let is_divider = |event: &Event| matches!(event, Event::Flying(flying) if self.keeps_its_place(flying));
        let alu = self.rules.classes_of(Counter::VaVdst);
        let queues = |event: &Event| if let Event::Flying(flying) = event { flying.queues } else { ClassSet::EMPTY };
        let others = wave.events.iter().fold(ClassSet::EMPTY, |all, event| all | queues(event)) - alu;
        for stretch in wave.events.split_mut(is_divider) {
            let present = stretch.iter().fold(others, |all, event| all | queues(event));
            let is_disturbed = |&class: &Class| {
                freeing && self.rules.class(class).is_some_and(|info| info.disturbed_by.intersects(present))
            };
            for event in stretch {
                if let Event::Flying(flying) = event {
                    flying.disturbed = flying.queues.iter().filter(is_disturbed).collect();
                }
            }
        }
        wave
    }

    fn wait(&self, wave: Wave, wait: Wait) -> Vec<Wave> {
        if wait.is_none() {
            return vec![wave];
        }
        let waves = wait.iter().fold(vec![self.disturb(wave, true)], |waves, (counter, count)| {
            let shorten = |wave: Wave| {
                // Each reader of sources keeps its own order, and is only not relied on while another is busy.
                // That can end with no wait on this counter, so no overtaking may outlast it.
                let unproved = wave.flying().filter(|_| counter == Counter::VmVsrc && count > 0);
                let classes = unproved.fold(self.rules.classes_of(counter), |rest, (_, each)| rest - each.disturbed);
                self.shorten(wave, classes, count.into())
            };
            waves.into_iter().flat_map(shorten).collect()
        });
        waves.into_iter().map(|wave| self.disturb(wave, false)).collect()
    }

    fn judge_fences(&mut self, mut wave: Wave) -> Wave {
        for inst in std::mem::take(&mut wave.fences) {
            let fence = self.program.at(inst);
            let copying = wave.flying().any(|(_, flying)| flying.operation == Operation::LdsCopy);
            if fence.wait.iter().any(|(counter, count)| wave.count(self.rules.classes_of(counter)) > count.into())
                || fence.removed == Some(Operation::LdsCopyFence) && copying
            {
                self.seen.broken_fences.insert(inst);
            }
        }
        wave
    }

    /// Every state in which `inst` can leave `wave`.
    fn execute(&mut self, inst: Inst, mut wave: Wave) -> Vec<Wave> {
        let instruction = self.program.at(inst);
        match instruction.operation {
            Operation::Meta | Operation::SoftWait | Operation::LdsCopyFence => {
                wave.fences.extend(instruction.removed.map(|_| inst));
                vec![wave]
            }
            Operation::Wait => self.wait(wave, instruction.wait),
            Operation::Mark | Operation::WaitForMarks => {
                let wave = self.judge_fences(wave);
                vec![self.edit_marks(inst, wave)]
            }
            _ => self.wait(wave, instruction.wait).into_iter().flat_map(|wave| self.issue(inst, wave)).collect(),
        }
    }

    fn edit_marks(&self, inst: Inst, mut wave: Wave) -> Wave {
        let (operation, marks) = (self.program.operation(inst), self.program.marks(inst));
        let most_kept = self.program.instructions().iter().map(|each| each.marks.keep as usize).max().unwrap_or(0);
        for stage in
            Operation::ASYNCHRONOUS.iter().filter_map(|each| each.stage()).filter(|&each| marks.stages.contains(each))
        {
            if operation == Operation::Mark {
                wave.events.push(Event::Mark { stage });
            }
            // A mark behind more than any wait keeps adds nothing to the one after it.
            let keep = if operation == Operation::Mark { most_kept + 1 } else { marks.keep as usize };
            for index in wave.marks(stage).into_iter().rev().skip(keep) {
                wave.events.remove(index);
                for event in wave.events[..index].iter_mut().filter(|_| operation == Operation::WaitForMarks) {
                    if let Event::Flying(flying) = event {
                        flying.due |= flying.operation.stage() == Some(stage);
                    }
                }
            }
        }
        wave.tidy()
    }

    fn issue(&mut self, inst: Inst, wave: Wave) -> Vec<Wave> {
        let instruction = self.program.at(inst);
        let operation = instruction.operation;
        let Some(&effect) = self.rules.effect(operation) else { return Vec::new() };
        let collides = wave.flying().any(|(_, flying)| self.collides(flying, inst));
        let drained = self.shorten(wave, effect.drains, 0).remove(0);
        let mut wave = self.judge_fences(drained);
        if collides
            || operation == Operation::BranchOnVccz && wave.stale_vccz
            || matches!(operation, Operation::End | Operation::ReturnToEpilog) && wave.unpublished
        {
            self.seen.hazards.insert(inst);
        }
        for event in &mut wave.events {
            let Event::Flying(flying) = event else { continue };
            flying.due = false;
            if (operation, flying.operation) == (Operation::BarrierWait, Operation::BarrierSignalFirst)
                && instruction
                    .object
                    .is_some_and(|id| flying.inst.and_then(|signal| self.program.barrier(signal)) == Some(id))
            {
                flying.queues = ClassSet::EMPTY;
            }
        }
        for operand in instruction.operands.iter().filter(|operand| operand.access == Access::Write) {
            if self.rules.model().partial_write_leaves_vccz_stale && operand.registers.overlaps(Registers::VCC) {
                wave.stale_vccz = operand.registers != Registers::VCC;
            }
        }
        wave.unpublished |= operation == Operation::ScalarStore && !self.program.properties.finished;
        wave.unpublished &= operation != Operation::ScalarWriteBack;
        if operation == Operation::Call {
            let wave = self.wait(wave.tidy(), self.rules.entry_wait()).remove(0);
            return self.left_running(wave, &[&Operation::ASYNCHRONOUS[..], &[Operation::ScratchStore]].concat());
        }
        // Each queue stalls only when it alone fills its counter, which is the least that the hardware does.
        let mut waves = vec![wave.tidy()];
        for class in effect.raises.iter() {
            let counter = self.rules.class(class).and_then(|info| self.rules.counter(info.counter));
            if let Some(room) = counter.filter(|info| info.stalls_when_full).map(|info| usize::from(info.limit) - 1) {
                waves = waves.into_iter().flat_map(|wave| self.shorten(wave, class.into(), room)).collect();
            }
        }
        waves.into_iter().map(|wave| wave.with(Some(inst), operation, effect.raises).tidy()).collect()
    }

    /// Whether it is wrong for `inst` to issue while `flying` is in flight.
    fn collides(&self, flying: &Flying, inst: Inst) -> bool {
        let (program, next) = (self.program, self.program.at(inst));
        let Some(effect) = self.rules.effect(next.operation) else { return false };
        let write_order = self.rules.effect(flying.operation).and_then(|effect| effect.write_order);
        let held = flying.inst.map_or(&[][..], |held| &program.at(held).operands);
        // A finished load may still count behind a store, but it will not read its sources again.
        let is_load = self.rules.effect(flying.operation).is_some_and(|effect| effect.raises.contains(Class::Load));
        let has_read = if is_load && !flying.queues.contains(Class::Load) { READING } else { ClassSet::EMPTY };
        let shares_a_register = (flying.queues - effect.ignores - has_read)
            .iter()
            .filter_map(|class| self.rules.class(class))
            .any(|info| {
                let in_order = write_order.is_some() && write_order == effect.write_order;
                let clash = |old: &Operand, new: &Operand| {
                    let guarded = match (old.access, new.access) {
                        (Access::Read, Access::Read) => Guarded::Nothing,
                        (Access::Write, Access::Write) if in_order => Guarded::Nothing,
                        (Access::Read, Access::Write) => info.sources,
                        (Access::Write, _) => info.results,
                    };
                    old.registers.overlaps(new.registers) && guarded.includes(old.registers.is_vector())
                };
                held.iter().any(|old| next.operands.iter().any(|new| clash(old, new)))
            });
        let working = flying.queues - READING;
        let shares_memory = !working.is_empty()
            && flying.inst.is_some_and(|old| match flying.operation {
                Operation::LdsCopy => next.operation.accesses_lds() && program.may_alias_copy(old, inst),
                Operation::ScalarLoad => next.operation.writes_memory() && program.overwrites_scalar_load(old, inst),
                _ => false,
            });
        let frees_scratch = self.rules.model().early_release.is_some();
        let must_be_complete = match next.operation {
            Operation::Return | Operation::ReturnToEpilog if flying.operation != Operation::Invalidate => self
                .rules
                .entry_wait()
                .iter()
                .any(|(counter, _)| self.rules.classes_of(counter).intersects(flying.queues)),
            Operation::ReleaseRegisters
                if frees_scratch && flying.operation.may_store_to_scratch() && working.contains(Class::Store) =>
            {
                true
            }
            _ => flying.queues.intersects(effect.awaits),
        };
        let callers_load = flying.operation == Operation::Unknown && !next.operands.is_empty();
        shares_a_register || shares_memory || must_be_complete || callers_load || flying.due && !working.is_empty()
    }
}
