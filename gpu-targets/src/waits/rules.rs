//! A target's model with one function's mode applied, in tables that are quick to read.

use super::{
    Assumptions, Class, ClassInfo, ClassSet, Counter, CounterInfo, Effect, Implication, Operation, Wait, WaitModel,
};

/// What, besides the target, decides the rules for one function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mode {
    /// The function runs in expert scheduling mode.
    pub expert: bool,
    /// Its branches will not be removed, so what they drain can be relied on.
    pub branches_stay: bool,
    /// Samples keep no order with the loads that share their counter, whatever the model and the assumptions say.
    pub samples_keep_no_order: bool,
    /// What else may be taken for granted.
    pub assumptions: Assumptions,
}

/// The rules in force for one function. Classes whose counter is absent or idle appear nowhere in them.
#[derive(Clone, Debug)]
pub struct WaitRules {
    model: &'static WaitModel,
    mode: Mode,
    counters: [Option<CounterInfo>; Counter::COUNT],
    classes: [Option<ClassInfo>; Class::COUNT],
    served: [ClassSet; Counter::COUNT],
    active: ClassSet,
    effects: [Option<Effect>; Operation::COUNT],
}

impl WaitRules {
    /// The rules of `model` in `mode`.
    pub fn new(model: &'static WaitModel, mode: Mode) -> Self {
        let mut counters = [None; Counter::COUNT];
        for info in model.counters.iter().filter(|info| mode.expert || !info.expert_only) {
            let stalls_when_full = info.stalls_when_full || mode.assumptions.full_counters_stall && !info.expert_only;
            counters[info.counter as usize] = Some(CounterInfo { stalls_when_full, ..*info });
        }
        let (mut classes, mut served) = ([None; Class::COUNT], [ClassSet::EMPTY; Counter::COUNT]);
        let mut active = ClassSet::EMPTY;
        for mut info in model.classes.iter().copied() {
            let Some(counter) = counters[info.counter as usize] else { continue };
            if counter.expert_only && mode.assumptions.expert_pipelines_keep_order {
                info.disturbed_by = ClassSet::EMPTY;
            }
            classes[info.class as usize] = Some(info);
            served[info.counter as usize] |= info.class.into();
            active |= info.class.into();
        }
        let mut effects = [None; Operation::COUNT];
        let in_force = |operation, effect: Effect| {
            let is_removable = matches!(operation, Operation::Branch | Operation::BranchOnVccz) && !mode.branches_stay;
            let drains = if is_removable { ClassSet::EMPTY } else { effect.drains & active };
            // No manual says whether such an instruction drains first or writes first.
            let drained_first = if mode.assumptions.drains_precede_writes { drains } else { ClassSet::EMPTY };
            let ignores = effect.ignores & active | drained_first;
            Effect { awaits: effect.awaits & active, drains, ignores, raises: effect.raises & active, ..effect }
        };
        for &(operations, effect) in model.effects.iter().copied().flatten() {
            operations.iter().for_each(|&operation| effects[operation as usize] = Some(in_force(operation, effect)));
        }
        let assumed = model.assumed_effects.iter().filter(|(assumption, _)| mode.assumptions.contains(*assumption));
        for &(operations, effect) in assumed.flat_map(|(_, effects)| *effects) {
            for &operation in operations {
                effects[operation as usize].iter_mut().for_each(|known| *known = in_force(operation, effect));
            }
        }
        if let Some(sample) = &mut effects[Operation::Sample as usize]
            && mode.samples_keep_no_order
            && active.contains(Class::Sample)
        {
            sample.raises = (sample.raises - Class::Load.into()) | Class::Sample.into();
        }
        Self { model, mode, counters, classes, served, active, effects }
    }

    /// The target's model.
    #[inline]
    pub fn model(&self) -> &'static WaitModel {
        self.model
    }

    /// The mode that was applied.
    #[inline]
    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// What `operation` does. None if the target lacks it or it cannot be analysed.
    #[inline]
    pub fn effect(&self, operation: Operation) -> Option<&Effect> {
        self.effects[operation as usize].as_ref()
    }

    /// The facts about `counter`, if it is in use.
    #[inline]
    pub fn counter(&self, counter: Counter) -> Option<&CounterInfo> {
        self.counters[counter as usize].as_ref()
    }

    /// The facts about `class`, if it is in use.
    #[inline]
    pub fn class(&self, class: Class) -> Option<&ClassInfo> {
        self.classes[class as usize].as_ref()
    }

    /// The classes in use.
    #[inline]
    pub fn classes(&self) -> ClassSet {
        self.active
    }

    /// The classes that raise `counter`.
    #[inline]
    pub fn classes_of(&self, counter: Counter) -> ClassSet {
        self.served[counter as usize]
    }

    /// The implications in force.
    pub fn implications(&self) -> impl Iterator<Item = &'static Implication> + Clone {
        self.model.implications.iter().filter(|implication| {
            self.active.contains(implication.settles)
                && self.counter(implication.counter).is_some()
                && (!implication.assumed || self.mode.assumptions.finished_stores_cannot_replay)
        })
    }

    /// Whether `implication` holds for a wait for `count`, with these classes `pending` after that wait.
    ///
    /// A load that has finished may still be counted for replay, behind a store. So the stores that a wait leaves need
    /// not be the youngest there, unless such a load frees them.
    #[inline]
    pub fn implies(&self, implication: &Implication, count: u8, pending: ClassSet) -> bool {
        !pending.intersects(implication.unless_pending)
            && (!implication.assumed || count == 0 || self.mode.assumptions.finished_loads_free_stores)
    }

    /// The wait with which the calling convention has a callee start. It also holds after a call.
    pub fn entry_wait(&self) -> Wait {
        self.counters.iter().flatten().filter(|info| info.drained_by_calls).map(|info| (info.counter, 0)).collect()
    }

    /// The classes in which a caller or a callee may leave any number of instructions running.
    pub fn surviving_calls(&self) -> ClassSet {
        let undrained = self.counters.iter().flatten().filter(|info| !info.drained_by_calls);
        let classes = undrained.fold(ClassSet::EMPTY, |all, info| all | self.classes_of(info.counter));
        classes - self.effect(Operation::Call).map_or(ClassSet::EMPTY, |call| call.drains)
    }
}
