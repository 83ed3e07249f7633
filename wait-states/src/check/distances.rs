//! Checks the rules of distance by a search backwards from each consumer.
//!
//! The search follows every path until all the consumer's rules have ended on it. It enters a block again only by a
//! path that is shorter on some clock or has more rules open, so a long path never hides a short one.

use gpu_flow::{Block, ControlFlow, EntityRef, Inst, InstRange};

use super::finding::{Finding, Severity};
use crate::program::{Demand, Program, Reader, Step, register_named};
use crate::rules::{
    Class, Clock, Condition, FORWARDED_AGE, FORWARDED_GAP, Rule, RuleSet, Ticks, Tolerated, Uses, members,
};

/// No rule asks for this distance or more.
const HORIZON: usize = 32;

/// What lies between a point of the search and the consumer.
#[derive(Clone, Copy)]
struct Between {
    age: Ticks,
    /// The rules that have not ended.
    open: RuleSet,
    /// The classes of the instructions, as far as a rule asks for one.
    passed: Class,
}

/// A piece of a path, which is searched from its end.
#[derive(Clone, Copy)]
struct Leg {
    block: Block,
    end: Inst,
    between: Between,
    /// The piece that runs after it.
    next: Option<usize>,
}

struct Search<'a> {
    reader: &'a Reader,
    /// For each clock and each distance on it, the rules that may ask for more.
    still_open: [[RuleSet; HORIZON]; Clock::ALL.len()],
    /// The clocks that any rule counts in, and the classes that any asks for on the way.
    clocks: Vec<Clock>,
    vias: Class,
    legs: Vec<Leg>,
    /// For each block, how the search has entered it.
    entered: Vec<Vec<Between>>,
}

/// Adds the worst finding of each consumer to `findings`.
pub(super) fn check(reader: &Reader, findings: &mut Vec<Finding>) {
    let (rules, program) = (&reader.rules, &reader.program);
    let open = |clock, age: usize| rules.select(|rule| rule.clock != clock || usize::from(rule.longest()) > age);
    let relevant = || members(program.relevant).map(|index| rules.distances[index]);
    let clocks: Vec<_> = Clock::ALL.into_iter().filter(|&clock| relevant().any(|rule| rule.clock == clock)).collect();
    let table =
        |clock| if clocks.contains(&clock) { std::array::from_fn(|age| open(clock, age)) } else { [0; HORIZON] };
    let mut search = Search {
        reader,
        still_open: Clock::ALL.map(table),
        clocks,
        vias: relevant().map(|rule| rule.via).collect(),
        legs: Vec::new(),
        entered: vec![Vec::new(); program.blocks.num_blocks()],
    };
    for block in program.blocks.blocks() {
        for consumer in program.blocks.block_insts(block).iter() {
            let step = program.step(consumer);
            let drained = if step.class.contains(Class::LEAVES) { reader.drained } else { 0 };
            let open = (step.parts.consumes | drained) & program.relevant;
            if open != 0 {
                findings.extend(search.worst_before(block, consumer, open));
            }
        }
    }
}

impl Search<'_> {
    fn worst_before(&mut self, block: Block, consumer: Inst, open: RuleSet) -> Option<Finding> {
        let between = Between { age: Ticks::default(), open, passed: Class::empty() };
        self.legs.push(Leg { block, end: consumer, between, next: None });
        let (mut worst, mut index) = (None, 0);
        while let Some(&Leg { block, .. }) = self.legs.get(index) {
            if let Some(between) = self.follow(index, consumer, &mut worst) {
                for &block in self.reader.program.graph.predecessors(block) {
                    self.enter(block, between, index);
                }
            }
            index += 1;
        }
        self.legs.drain(..).for_each(|leg| self.entered[leg.block.index()].clear());
        worst
    }

    fn enter(&mut self, block: Block, new: Between, next: usize) {
        let covers =
            |old: &Between| new.age.reaches(old.age) && new.open & !old.open == 0 && old.passed.contains(new.passed);
        if !self.entered[block.index()].iter().any(covers) {
            self.entered[block.index()].push(new);
            let end = self.reader.program.blocks.block_insts(block).end;
            self.legs.push(Leg { block, end, between: new, next: Some(next) });
        }
    }

    /// Searches one leg. Returns what lies between its start and the consumer, unless every rule has ended.
    fn follow(&self, leg: usize, consumer: Inst, worst: &mut Option<Finding>) -> Option<Between> {
        let Reader { rules, program, .. } = self.reader;
        let Leg { block, end, mut between, .. } = self.legs[leg];
        for producer in (InstRange { start: program.blocks.block_insts(block).start, end }).iter().rev() {
            let step = program.step(producer);
            for index in members(step.parts.produces & between.open) {
                let rule = rules.distances[index];
                let demand = program.unmet((index, rule), step, program.step(consumer), between.age);
                if let Some(demand) = demand.filter(|_| between.passed.contains(rule.via)) {
                    let path = self.path(leg, producer);
                    let weight = |finding: &Finding| (finding.severity, finding.needed - finding.found);
                    let found = judge(program, rule, [producer, consumer], path, demand, between.age.on(rule.clock));
                    if found.as_ref().map(weight) > worst.as_ref().map(weight) {
                        *worst = found;
                    }
                }
            }
            between.age = between.age.plus(step.ticks);
            between.passed |= step.class & self.vias;
            between.open &= if step.class.contains(Class::CALL) { 0 } else { !step.parts.ends };
            for &clock in &self.clocks {
                between.open &= self.still_open[clock as usize][usize::from(between.age.on(clock)).min(HORIZON - 1)];
            }
            if between.open == 0 {
                return None;
            }
        }
        Some(between)
    }

    fn path(&self, first: usize, producer: Inst) -> Vec<InstRange> {
        let legs = std::iter::successors(Some(&self.legs[first]), |leg| leg.next.map(|next| &self.legs[next]));
        let start_of = |leg: &Leg| self.reader.program.blocks.block_insts(leg.block).start;
        let mut path: Vec<_> = legs.map(|leg| InstRange { start: start_of(leg), end: leg.end }).collect();
        path[0].start = Inst::new(producer.index() + 1);
        path.retain(|range| !range.is_empty());
        path
    }
}

/// The finding for a demand that is not met, unless the rule asks for something more of the path.
fn judge(
    program: &Program,
    rule: &'static Rule,
    [producer, consumer]: [Inst; 2],
    path: Vec<InstRange>,
    demand: Demand,
    found: u8,
) -> Option<Finding> {
    let (first, last) = (program.step(producer), program.step(consumer));
    let steps = || path.iter().flat_map(|range| &program.steps[range.indices()]);
    if rule.condition == Condition::SecondSource && !forwards_second_source(program, rule, first, steps(), last) {
        return None;
    }
    let passes = |class| steps().any(|step| step.class.contains(class));
    let is_tolerated = match rule.tolerated {
        Tolerated::Never => false,
        Tolerated::Always => true,
        Tolerated::UnlessAdjacent => found > 0,
        Tolerated::UnlessAdjacentAfter(class) => found > 0 && first.class.contains(class),
        Tolerated::BehindMatrix => demand.distance - found <= 2 && passes(Class::MATRIX),
        Tolerated::BehindVectorNop => passes(Class::V_NOP),
    };
    // LLVM keeps the hazard of an SGPR that a scalar instruction has written again. AMD's kernels do not.
    let rewritten = steps().filter(|step| step.class.contains(Class::SALU));
    let rewritten = rewritten.fold(0, |set, step| set | program.scalars(step, Uses::SCALAR_WRITE));
    let shared = program.scalars(first, rule.producer.uses) & program.scalars(last, rule.consumer.uses);
    let is_rewritten = rule.cure == crate::Cure::Nop && shared != 0 && shared & !rewritten == 0;
    let suits_fast_stepping = found >= rule.distances[usize::from(first.speeds[1])];
    let is_warning = is_tolerated || is_rewritten || suits_fast_stepping || demand.is_drain;
    Some(Finding {
        rule,
        producer,
        consumer,
        path,
        register: demand.register.and_then(register_named),
        found,
        needed: demand.distance,
        is_drain: demand.is_drain,
        severity: if is_warning { Severity::Warning } else { Severity::Error },
    })
}

/// Whether `path` has what [`Condition::SecondSource`] asks for, and leaves the result of `producer` alone.
fn forwards_second_source<'a>(
    program: &Program,
    rule: &Rule,
    producer: &Step,
    path: impl Iterator<Item = &'a Step>,
    consumer: &Step,
) -> bool {
    let (mut slots, mut is_past_via, mut second) = (0, false, None);
    for step in path {
        is_past_via |= step.class.contains(rule.via);
        if !step.class.contains(Class::VALU) {
            continue;
        } else if program.shared((producer, Uses::VECTOR_WRITE), (step, Uses::VECTOR_WRITE)).is_some() {
            return false;
        }
        let is_read = program.shared((step, Uses::VECTOR_WRITE), (consumer, rule.consumer.uses)).is_some();
        if is_read && is_past_via {
            second = Some(slots);
        }
        slots += 1;
    }
    second.is_some_and(|before| before <= FORWARDED_GAP && slots - before - 1 <= FORWARDED_AGE)
}
