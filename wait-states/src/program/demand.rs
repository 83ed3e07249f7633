//! Whether two instructions make a hazard under a rule of distance.

use super::step::{Program, Step};
use crate::rules::{Clock, Condition, Rule, Ticks, Uses};

/// What a rule asks of a producer and a consumer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Demand {
    pub distance: u8,
    /// The number of a register that they share.
    pub register: Option<usize>,
    /// The consumer only stands for what may follow in another function.
    pub is_drain: bool,
}

/// A summary of an instruction's registers, which tells at once of most pairs of instructions that they share none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Footprint {
    touched: u64,
    written: u64,
}

impl Footprint {
    #[inline]
    pub fn union(self, other: Self) -> Self {
        Self { touched: self.touched | other.touched, written: self.written | other.written }
    }

    /// Whether one of the two may write a register that the other uses.
    #[inline]
    pub fn may_clash_with(self, other: Self) -> bool {
        self.touched & other.written | self.written & other.touched != 0
    }
}

impl Program {
    #[inline]
    pub fn footprint(&self, step: &Step) -> Footprint {
        let (reads, writes) = self.reads_and_writes(step);
        let written = writes.iter().fold(0, |groups, access| groups | access.groups());
        Footprint { touched: reads.iter().fold(written, |groups, access| groups | access.groups()), written }
    }

    /// What the `index`th rule asks of `producer` and `consumer` if `age` lies between them, unless that is enough.
    /// The caller has made sure that `producer` starts the rule, and sees to whatever else must lie on the path.
    #[inline]
    pub fn unmet(&self, (index, rule): (usize, &Rule), producer: &Step, consumer: &Step, age: Ticks) -> Option<Demand> {
        let (first, second) = (self.form(producer), self.form(consumer));
        let (distance, found) = (rule.distances[usize::from(first.speeds[0])], age.on(rule.clock));
        if found >= distance || rule.ended_after.is_some_and(|(clock, enough)| age.on(clock) >= enough) {
            return None;
        }
        if second.parts.consumes >> index & 1 == 0 {
            // The call or the return is itself one wait state.
            let distance = distance - u8::from(rule.clock == Clock::WaitStates);
            let register = self.having(producer, rule.producer.uses).next().map(|access| access.registers().start);
            let is_started = register.is_some() || rule.producer.uses.is_empty();
            return (is_started && found < distance).then_some(Demand { distance, register, is_drain: true });
        }
        let register = match rule.producer.uses.is_empty() || rule.consumer.uses.is_empty() {
            true => None,
            false => Some(self.shared((producer, rule.producer.uses), (consumer, rule.consumer.uses))?),
        };
        let holds = match rule.condition {
            Condition::Always => true,
            Condition::OtherOpcode => !self.have_one_opcode(producer, consumer),
            Condition::Chained => self.is_chain(producer, consumer),
            Condition::NotChained => !self.is_chain(producer, consumer),
            Condition::NotChainedByPasses => {
                first.speeds != second.speeds || !self.accumulates_onto(producer, consumer)
            }
            Condition::FieldAboveDistance => consumer.immediate > found.into(),
        };
        holds.then_some(Demand { distance, register, is_drain: false })
    }

    fn is_chain(&self, producer: &Step, consumer: &Step) -> bool {
        self.have_one_opcode(producer, consumer) && self.accumulates_onto(producer, consumer)
    }

    fn accumulates_onto(&self, producer: &Step, consumer: &Step) -> bool {
        let pair =
            self.having(producer, Uses::VECTOR_WRITE).next().zip(self.having(consumer, Uses::ACCUMULATOR).next());
        pair.is_some_and(|(result, accumulator)| result.has_same_registers(accumulator))
    }

    /// Whether the hardware sees one opcode. MIR has several for it, which differ in their ties and register files.
    fn have_one_opcode(&self, first: &Step, second: &Step) -> bool {
        let (first, second) = (self.form(first), self.form(second));
        first.description == second.description
            || (first.speeds == second.speeds && first.description.mnemonic() == second.description.mnemonic())
    }
}
