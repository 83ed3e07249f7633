//! Searches forwards from a producer for the consumers that come too early.
//!
//! The search follows every path until all the producer's rules have ended on it. It enters a block again only by a
//! path that is shorter on some clock or has more rules open, so a long path never hides a short one.

use gpu_flow::{Block, ControlFlow, EntityRef, Inst, InstRange};

use crate::program::{Demand, Footprint, Program, Reader};
use crate::rules::{Class, Rule, RuleSet, Ticks, members};

/// In place of the index of a leg.
const NONE: u32 = u32::MAX;

/// What lies between the producer and a point of the search.
#[derive(Clone, Copy, Debug)]
pub(super) struct Between {
    pub age: Ticks,
    /// The rules that have not ended.
    pub open: RuleSet,
    /// The classes of the instructions.
    pub passed: Class,
}

/// A piece of a path, from `start` to the end of `block`.
#[derive(Clone, Copy, Debug)]
struct Leg {
    block: Block,
    start: Inst,
    between: Between,
    /// The leg that runs before it.
    previous: u32,
    /// The last leg that entered the same block before it.
    same_block: u32,
}

/// A consumer that comes too early.
#[derive(Clone, Copy)]
pub(super) struct Breach<'a> {
    pub rule: &'static Rule,
    pub producer: Inst,
    pub consumer: Inst,
    pub demand: Demand,
    pub found: u8,
    last: &'a Leg,
    legs: &'a [Leg],
}

impl Breach<'_> {
    /// The instructions from the start of the search to the consumer.
    pub fn path(&self, program: &Program) -> Vec<InstRange> {
        let legs = std::iter::successors(Some(self.last), |leg| self.legs.get(leg.previous as usize));
        let whole = |leg: &Leg| InstRange { start: leg.start, end: program.blocks.block_insts(leg.block).end };
        let mut path: Vec<_> = legs.map(whole).collect();
        path[0].end = self.consumer;
        path.reverse();
        path
    }
}

/// The buffers of the search.
#[derive(Clone, Debug, Default)]
pub(super) struct Search {
    footprints: Vec<Footprint>,
    /// The classes that any rule asks for on the way.
    vias: Class,
    legs: Vec<Leg>,
    /// For each block, the last leg that entered it.
    entered: Vec<u32>,
}

impl Search {
    /// Gets ready for the function that `reader` has read.
    pub fn prepare(&mut self, Reader { rules, program, .. }: &Reader) {
        self.footprints.clear();
        self.footprints.extend(program.steps.iter().map(|step| program.footprint(step)));
        self.vias = members(rules.index.indirect).map(|index| rules.distances[index].via).collect();
        self.entered.clear();
        self.entered.resize(program.blocks.num_blocks(), NONE);
    }

    /// Calls `found` for each breach of a rule of `producer` from `start` in `block` on, with `between` behind it
    /// there.
    #[inline]
    pub fn run(
        &mut self,
        reader: &Reader,
        producer: Inst,
        (block, start): (Block, Inst),
        between: Between,
        found: &mut dyn FnMut(Breach<'_>),
    ) {
        let first = Leg { block, start, between, previous: NONE, same_block: NONE };
        if let Some(at_end) = self.follow(reader, producer, &first, found) {
            self.leave_block(reader, producer, first, at_end, found);
        }
    }

    fn leave_block(
        &mut self,
        reader: &Reader,
        producer: Inst,
        first: Leg,
        at_end: Between,
        found: &mut dyn FnMut(Breach<'_>),
    ) {
        self.legs.push(first);
        self.enter_successors(&reader.program, 0, at_end);
        let mut index = 1;
        while let Some(leg) = self.legs.get(index) {
            if let Some(at_end) = self.follow(reader, producer, leg, found) {
                self.enter_successors(&reader.program, index, at_end);
            }
            index += 1;
        }
        self.legs.drain(..).for_each(|leg| self.entered[leg.block.index()] = NONE);
    }

    fn enter_successors(&mut self, program: &Program, from: usize, new: Between) {
        for &block in program.graph.successors(self.legs[from].block) {
            let same_block = self.entered[block.index()];
            let mut earlier =
                std::iter::successors(self.legs.get(same_block as usize), |leg| self.legs.get(leg.same_block as usize));
            let covers = |old: &Between| {
                new.age.reaches(old.age) && new.open & !old.open == 0 && old.passed.contains(new.passed & self.vias)
            };
            if !earlier.any(|leg| covers(&leg.between)) {
                let start = program.blocks.block_insts(block).start;
                self.entered[block.index()] = self.legs.len() as u32;
                self.legs.push(Leg { block, start, between: new, previous: from as u32, same_block });
            }
        }
    }

    /// Searches one leg. Returns what lies between the producer and its end, unless every rule has ended.
    #[inline]
    fn follow(&self, reader: &Reader, producer: Inst, leg: &Leg, found: &mut dyn FnMut(Breach<'_>)) -> Option<Between> {
        let Reader { rules, program, .. } = reader;
        let (first, footprint) = (program.step(producer), self.footprints[producer.index()]);
        let (speed, Between { mut age, mut open, mut passed }) = (program.form(first).speeds[0], leg.between);
        let insts = InstRange { start: leg.start, end: program.blocks.block_insts(leg.block).end };
        let steps = program.steps[insts.indices()].iter().zip(&self.footprints[insts.indices()]);
        for (consumer, (step, &other)) in insts.iter().zip(steps) {
            let form = program.form(step);
            let may_share = footprint.may_clash_with(other) | step.class.contains(Class::LEAVES);
            for index in members(form.parts.meets & if may_share { open } else { open & rules.index.unregistered }) {
                let rule = rules.distances[index];
                if let Some(demand) =
                    program.unmet((index, rule), first, step, age).filter(|_| passed.contains(rule.via))
                {
                    found(Breach {
                        rule,
                        producer,
                        consumer,
                        demand,
                        found: age.on(rule.clock),
                        last: leg,
                        legs: &self.legs,
                    });
                }
            }
            (age, passed) = (age.plus(form.ticks), passed | step.class);
            open = rules.index.still_open(open & !form.parts.ends, speed, age);
            if open == 0 {
                return None;
            }
        }
        Some(Between { age: rules.index.on_clocks_of(open, age), open, passed })
    }
}
