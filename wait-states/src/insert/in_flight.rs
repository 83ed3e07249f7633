//! The producers whose hazards have not yet ended, each with the distance that lies behind it.
//!
//! Most instructions start some hazard, and few meet one. So the walk only notes which rules have been started, and the
//! list catches up with it when an instruction could be the consumer of one of those.

use gpu_flow::{EntityRef, Inst};

use crate::program::{Demand, Footprint, Program, Step};
use crate::rules::{ANY_SPEED, Class, Rule, RuleSet, Rules, Ticks, members};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Producer {
    inst: Inst,
    age: Ticks,
    speed: u8,
    /// The rules that have not ended.
    rules: RuleSet,
    /// Those of them that still lack the instruction which must lie [between](Rule::via) producer and consumer.
    lacking_via: RuleSet,
    footprint: Footprint,
}

impl Producer {
    /// Whether it asks for at least as much as `other` does of any consumer.
    fn covers(&self, other: &Self) -> bool {
        other.age.reaches(self.age)
            && other.rules & !self.rules == 0
            && self.lacking_via & other.rules & !other.lacking_via == 0
    }
}

/// A hazard that the next instruction would meet.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shortfall {
    pub rule: &'static Rule,
    pub producer: Inst,
    pub demand: Demand,
    pub found: u8,
}

/// What stays the same during one run.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub rules: &'a Rules,
    pub program: &'a Program,
}

impl Context<'_> {
    /// Those of `rules` that need an instruction between producer and consumer, and have none among `passed`.
    #[inline]
    fn lacking_via(&self, rules: RuleSet, passed: Class) -> RuleSet {
        if rules & self.rules.index.indirect == 0 {
            return 0;
        }
        let unmet =
            members(rules & self.rules.index.indirect).filter(|&it| !self.rules.distances[it].via.intersects(passed));
        unmet.fold(0, |set, index| set | 1 << index)
    }
}

/// The producers in flight. After a join one instruction may be listed several times, if no path is the shortest on
/// every clock.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct InFlight(Vec<Producer>);

impl InFlight {
    #[inline]
    pub fn clear(&mut self) {
        self.0.clear();
    }

    #[inline]
    pub fn copy_from(&mut self, other: &Self) {
        self.0.clone_from(&other.0);
    }

    /// The rules that any producer has open.
    #[inline]
    pub fn open(&self) -> RuleSet {
        self.0.iter().fold(0, |set, producer| set | producer.rules)
    }

    /// Lets the instructions `steps` pass, and adds those whose hazards outlast them. `started` holds every rule that
    /// they or the earlier producers have started. Returns the rules that are still open.
    pub fn catch_up(&mut self, context: &Context<'_>, steps: std::ops::Range<usize>, started: RuleSet) -> RuleSet {
        let Context { rules: Rules { index, .. }, program } = *context;
        let (mut wanted, mut age, mut passed, mut open) = (started, Ticks::default(), Class::empty(), 0);
        let earlier = self.0.len();
        for (nth, step) in program.steps[steps.clone()].iter().enumerate().rev() {
            let form = program.form(step);
            if form.parts.produces & wanted != 0 {
                let (inst, speed) = (Inst::new(steps.start + nth), form.speeds[0]);
                let rules = index.still_open(form.parts.produces & wanted, speed, age);
                if rules != 0 {
                    let (lacking_via, footprint) = (context.lacking_via(rules, passed), program.footprint(step));
                    self.0.push(Producer { inst, age, speed, rules, lacking_via, footprint });
                    open |= rules;
                }
            }
            (age, passed) = (age.plus(form.ticks), passed | step.class);
            wanted = index.still_open(wanted & !form.parts.ends, ANY_SPEED, age);
            if wanted == 0 {
                break;
            }
        }
        open | self.age(context, earlier, passed, age, !wanted)
    }

    /// Lets an inserted instruction pass that has `class` and moves the clocks by `ticks`.
    #[inline]
    pub fn pass(&mut self, context: &Context<'_>, class: Class, ticks: Ticks) {
        if !self.0.is_empty() {
            self.age(context, self.0.len(), class, ticks, context.rules.index.ends(class));
        }
    }

    /// Puts `ticks` and instructions of the classes `passed` behind the first `count` producers, and ends their rules
    /// `ends`. Returns the rules that they still have open.
    #[inline]
    fn age(&mut self, context: &Context<'_>, count: usize, passed: Class, ticks: Ticks, ends: RuleSet) -> RuleSet {
        let mut open = 0;
        for nth in (0..count).rev() {
            let producer = &mut self.0[nth];
            producer.age = producer.age.plus(ticks);
            producer.rules = context.rules.index.still_open(producer.rules & !ends, producer.speed, producer.age);
            producer.lacking_via = context.lacking_via(producer.lacking_via & producer.rules, passed);
            open |= producer.rules;
            if producer.rules == 0 {
                self.0.swap_remove(nth);
            }
        }
        open
    }

    /// Calls `found` for each hazard that `consumer` would meet if it ran now.
    #[inline]
    pub fn shortfalls(&self, context: &Context<'_>, consumer: &Step, mut found: impl FnMut(Shortfall)) {
        if self.0.is_empty() {
            return;
        }
        let Context { rules, program } = *context;
        let (meets, footprint) = (program.form(consumer).parts.meets, program.footprint(consumer));
        let regardless = if consumer.class.contains(Class::LEAVES) { meets } else { meets & rules.index.unregistered };
        for producer in &self.0 {
            let possible = if producer.footprint.may_clash_with(footprint) { meets } else { regardless };
            for index in members(producer.rules & !producer.lacking_via & possible) {
                let (rule, step) = (rules.distances[index], program.step(producer.inst));
                if let Some(demand) = program.unmet((index, rule), step, consumer, producer.age) {
                    found(Shortfall { rule, producer: producer.inst, demand, found: producer.age.on(rule.clock) });
                }
            }
        }
    }

    /// Forgets the clocks that no open rule reads, so that equal states compare equal.
    pub fn normalise(&mut self, context: &Context<'_>) {
        for producer in &mut self.0 {
            producer.age = context.rules.index.on_clocks_of(producer.rules, producer.age);
        }
        self.prune();
    }

    /// Adds the producers of another path.
    #[inline]
    pub fn join(&mut self, other: &Self) {
        if !other.0.is_empty() {
            let was_empty = self.0.is_empty();
            self.0.extend_from_slice(&other.0);
            if !was_empty {
                self.prune();
            }
        }
    }

    /// Sorts the list, and drops each entry that an earlier one for the same instruction covers.
    fn prune(&mut self) {
        self.0.sort_unstable();
        let mut kept = 0;
        for index in 0..self.0.len() {
            let next = self.0[index];
            let mut same = self.0[..kept].iter().rev().take_while(|other| other.inst == next.inst);
            if !same.any(|other| other.covers(&next)) {
                self.0[kept] = next;
                kept += 1;
            }
        }
        self.0.truncate(kept);
    }
}
