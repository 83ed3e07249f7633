//! One instruction in the terms of the rules, and whether two of them make a hazard.

use gpu_flow::{Block, BlockList, EntityRef, Graph, Inst};
use gpu_isa::Description;

use super::access::{Access, Scalars};
use crate::rules::{Class, Clock, Condition, Rule, RuleSet, Ticks, Uses};

/// The rules in which an instruction takes each part.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Parts {
    pub produces: RuleSet,
    pub consumes: RuleSet,
    pub ends: RuleSet,
}

/// An instruction in the terms of the rules. One that emits no code has no class.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Step {
    pub description: Description,
    pub class: Class,
    pub parts: Parts,
    /// How far it moves each clock.
    pub ticks: Ticks,
    /// All the uses of its accesses.
    pub uses: Uses,
    pub(super) first_access: u32,
    pub(super) num_accesses: u8,
    /// Its column in a rule's distances, and the same on the fastest stepping.
    pub speeds: [u8; 2],
    /// The `wait_vdst` of a parameter load.
    pub wait_field: u8,
}

/// A function in the terms of the rules.
#[derive(Clone, Debug, Default)]
pub(crate) struct Program {
    pub steps: Vec<Step>,
    pub(super) accesses: Vec<Access>,
    /// The caller's blocks, cut after each branch, since what follows a taken branch does not run.
    pub blocks: BlockList,
    pub graph: Graph,
    /// For each of those, the caller's block that it is a part of.
    pub(super) origins: Vec<Block>,
    pub is_kernel: bool,
    /// The rules that have both a producer and a consumer here, or a producer and a drain.
    pub relevant: RuleSet,
}

/// What a rule asks of a producer and a consumer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Demand {
    pub distance: u8,
    /// The number of a register that they share.
    pub register: Option<usize>,
    /// The consumer only stands for what may follow in another function.
    pub is_drain: bool,
}

impl Program {
    #[inline]
    pub fn step(&self, inst: Inst) -> &Step {
        &self.steps[inst.index()]
    }

    #[inline]
    pub fn accesses(&self, step: &Step) -> &[Access] {
        &self.accesses[step.first_access as usize..][..step.num_accesses.into()]
    }

    /// The caller's block that `block` is a part of.
    pub fn origin(&self, block: Block) -> Block {
        self.origins[block.index()]
    }

    /// The scalar registers of which `step` makes one of `uses`.
    #[inline]
    pub fn scalars(&self, step: &Step, uses: Uses) -> Scalars {
        if !step.uses.intersects(uses) {
            return 0;
        }
        self.having(step, uses).fold(0, |set, access| set | access.scalars())
    }

    #[inline]
    pub fn having(&self, step: &Step, uses: Uses) -> impl Iterator<Item = Access> + Clone {
        self.accesses(step).iter().copied().filter(move |access| access.uses.intersects(uses))
    }

    /// A register of which `first` makes one of its uses, and `second` one of its own.
    #[inline]
    pub fn shared(&self, first: (&Step, Uses), second: (&Step, Uses)) -> Option<usize> {
        let later = self.having(second.0, second.1);
        self.having(first.0, first.1).find_map(|access| later.clone().find_map(|other| access.shared_with(other)))
    }

    /// What the `index`th rule asks of `producer` and `consumer` if `age` lies between them, unless that is enough.
    /// The caller has made sure that `producer` starts the rule, and sees to whatever else must lie on the path.
    #[inline]
    pub fn unmet(&self, (index, rule): (usize, &Rule), producer: &Step, consumer: &Step, age: Ticks) -> Option<Demand> {
        let (distance, found) = (rule.distances[usize::from(producer.speeds[0])], age.on(rule.clock));
        if found >= distance || rule.ended_after.is_some_and(|(clock, enough)| age.on(clock) >= enough) {
            return None;
        }
        if consumer.parts.consumes >> index & 1 == 0 {
            // The call or the return is itself one wait state.
            let distance = distance - u8::from(rule.clock == Clock::WaitStates);
            let register = self.having(producer, rule.producer.uses).next().map(|access| access.registers().start);
            return (found < distance).then_some(Demand { distance, register, is_drain: true });
        }
        let register = match rule.producer.uses.is_empty() || rule.consumer.uses.is_empty() {
            true => None,
            false => Some(self.shared((producer, rule.producer.uses), (consumer, rule.consumer.uses))?),
        };
        let holds = match rule.condition {
            Condition::Always | Condition::SecondSource => true,
            Condition::OtherOpcode => !have_one_opcode(producer, consumer),
            Condition::Chained => have_one_opcode(producer, consumer) && self.accumulates_onto(producer, consumer),
            Condition::NotChained => !have_one_opcode(producer, consumer) || !self.accumulates_onto(producer, consumer),
            Condition::NotChainedByPasses => {
                producer.speeds != consumer.speeds || !self.accumulates_onto(producer, consumer)
            }
            Condition::FieldAboveDistance => consumer.wait_field > found,
        };
        holds.then_some(Demand { distance, register, is_drain: false })
    }

    fn accumulates_onto(&self, producer: &Step, consumer: &Step) -> bool {
        let pair =
            self.having(producer, Uses::VECTOR_WRITE).next().zip(self.having(consumer, Uses::ACCUMULATOR).next());
        pair.is_some_and(|(result, accumulator)| result.has_same_registers(accumulator))
    }
}

/// Whether the hardware sees one opcode. MIR has several for it, which differ in their ties and register files.
fn have_one_opcode(first: &Step, second: &Step) -> bool {
    first.description == second.description
        || (first.speeds == second.speeds && first.description.mnemonic() == second.description.mnemonic())
}
