//! The producers whose hazards have not yet ended, each with the distance that lies behind it.

use gpu_flow::Inst;

use crate::program::{Demand, Program, Step};
use crate::rules::{Class, Clock, Condition, FORWARDED_AGE, Rule, RuleSet, Rules, Ticks, members};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Producer {
    inst: Inst,
    age: Ticks,
    /// The age at which all its rules have ended.
    limit: Ticks,
    rules: RuleSet,
    /// Those of them that still lack the instruction which must lie [between](Rule::via) producer and consumer.
    dormant: RuleSet,
}

impl Producer {
    /// Whether it asks for at least as much as `other` does of any consumer.
    fn covers(&self, other: &Self) -> bool {
        other.age.reaches(self.age)
            && other.rules & !self.rules == 0
            && self.dormant & other.rules & !other.dormant == 0
    }
}

/// A hazard that the next instruction would meet.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shortfall {
    pub rule: &'static Rule,
    pub producer: Inst,
    pub demand: Demand,
    pub missing: u8,
}

/// What stays the same during one run.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub rules: &'a Rules,
    pub program: &'a Program,
    pub drained: RuleSet,
    /// The rules that need an instruction between producer and consumer.
    pub indirect: RuleSet,
}

impl Context<'_> {
    #[inline]
    fn limit(&self, step: &Step, rules: RuleSet) -> Ticks {
        members(rules).map(|index| self.rules.distances[index]).fold(Ticks::default(), |limit, rule| {
            limit.with(rule.clock, limit.on(rule.clock).max(rule.distances[usize::from(step.speeds[0])]))
        })
    }
}

/// The producers in flight. After a join one instruction may be listed several times, if no path is the shortest on
/// every clock.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct InFlight(Vec<Producer>);

impl InFlight {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn copy_from(&mut self, other: &Self) {
        self.0.clone_from(&other.0);
    }

    /// Calls `found` for each hazard that `consumer` would meet if it ran now.
    #[inline]
    pub fn shortfalls(&self, context: &Context<'_>, consumer: &Step, mut found: impl FnMut(Shortfall)) {
        let drained = if consumer.class.contains(Class::LEAVES) { context.drained } else { 0 };
        let asked = consumer.parts.consumes | drained;
        for producer in &self.0 {
            for index in members(producer.rules & !producer.dormant & asked) {
                let (rule, step) = (context.rules.distances[index], context.program.step(producer.inst));
                let Some(demand) = context.program.unmet((index, rule), step, consumer, producer.age) else { continue };
                if rule.condition != Condition::SecondSource
                    || self.has_second_source(context, index, producer, consumer)
                {
                    let missing = demand.distance - producer.age.on(rule.clock);
                    found(Shortfall { rule, producer: producer.inst, demand, missing });
                }
            }
        }
    }

    /// Whether `consumer` reads a recent result besides that of `first`. The list does not say which producers lie on
    /// one path, so this leaves their order aside, and errs towards a wait.
    fn has_second_source(&self, context: &Context<'_>, index: usize, first: &Producer, consumer: &Step) -> bool {
        let rule = context.rules.distances[index];
        self.0.iter().any(|second| {
            let step = context.program.step(second.inst);
            second.inst != first.inst
                && second.rules >> index & 1 != 0
                && second.age.on(Clock::VectorSlots) <= FORWARDED_AGE
                && context.program.shared((step, rule.producer.uses), (consumer, rule.consumer.uses)).is_some()
        })
    }

    /// Lets an instruction pass that has `class`, moves the clocks by `ticks` and ends the rules `ends`.
    #[inline]
    pub fn pass(&mut self, context: &Context<'_>, class: Class, ticks: Ticks, ends: RuleSet) {
        if self.0.is_empty() {
            return;
        }
        self.0.retain_mut(|producer| {
            producer.age = producer.age.plus(ticks);
            for index in members(producer.dormant) {
                producer.dormant &= !(RuleSet::from(context.rules.distances[index].via.intersects(class)) << index);
            }
            if producer.rules & ends != 0 {
                producer.rules &= !ends;
                producer.limit = context.limit(context.program.step(producer.inst), producer.rules);
            }
            !producer.age.reaches(producer.limit)
        });
    }

    /// Lets `inst` itself pass, and starts its hazards.
    #[inline]
    pub fn issue(&mut self, context: &Context<'_>, inst: Inst, step: &Step) {
        let ends = if step.class.contains(Class::CALL) { RuleSet::MAX } else { step.parts.ends };
        self.pass(context, step.class, step.ticks, ends);
        let rules = step.parts.produces & context.program.relevant;
        if rules != 0 {
            let (limit, dormant) = (context.limit(step, rules), rules & context.indirect);
            self.0.push(Producer { inst, age: Ticks::default(), limit, rules, dormant });
        }
    }

    /// Forgets the rules that have ended and the clocks that no rule reads, so that equal states compare equal.
    pub fn normalise(&mut self, context: &Context<'_>) {
        self.0.retain_mut(|producer| {
            let (step, mut age) = (context.program.step(producer.inst), Ticks::default());
            for index in members(producer.rules) {
                let rule = context.rules.distances[index];
                let own = (rule.clock, rule.distances[usize::from(step.speeds[0])]);
                let clocks = [own].into_iter().chain(rule.ended_after);
                if clocks.clone().any(|(clock, enough)| producer.age.on(clock) >= enough) {
                    producer.rules &= !(1 << index);
                } else {
                    age = clocks.fold(age, |age, (clock, _)| age.with(clock, producer.age.on(clock)));
                }
            }
            (producer.age, producer.limit) = (age, context.limit(step, producer.rules));
            producer.dormant &= producer.rules;
            producer.rules != 0
        });
        self.prune();
    }

    /// Adds the producers of another path.
    pub fn join(&mut self, other: &Self) {
        let was_empty = self.0.is_empty();
        self.0.extend_from_slice(&other.0);
        if !was_empty && !other.0.is_empty() {
            self.prune();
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
