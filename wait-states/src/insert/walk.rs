//! Pads one block, from the state at its start.

use gpu_flow::{Block, ControlFlow, Inst, InstRange};

use super::in_flight::{Context, InFlight, Shortfall};
use super::marks::Marks;
use super::soft_clause::SoftClause;
use crate::edit::{Edit, NewInst, Reason};
use crate::program::{Step, alu_wait, register_named, ticks_of};
use crate::rules::{Class, Clock, Cure, TENSOR_LIMIT, Uses};

/// What is known at one point of a function, over all paths to it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct State {
    pub in_flight: InFlight,
    pub marks: Marks,
    /// The first member of the soft clause that is open.
    pub clause_start: Option<Inst>,
}

impl State {
    pub fn clear(&mut self) {
        self.in_flight.clear();
        (self.marks, self.clause_start) = (Marks::default(), None);
    }

    pub fn copy_from(&mut self, other: &Self) {
        self.in_flight.copy_from(&other.in_flight);
        (self.marks, self.clause_start) = (other.marks, other.clause_start);
    }

    pub fn join(&mut self, other: &Self) {
        self.in_flight.join(&other.in_flight);
        self.marks.join(&other.marks);
        self.clause_start = self.clause_start.into_iter().chain(other.clause_start).min();
    }
}

/// The padding that one instruction needs most urgently.
struct Need {
    cure: Cure,
    missing: u8,
    reason: Reason,
}

impl Need {
    /// Padding that goes first may also count for the rest, so the most general cure comes last.
    fn urgency(&self) -> (u8, u8) {
        let rank = match self.cure {
            Cure::VectorFiller => 4,
            Cure::VectorNop => 3,
            Cure::AluWait(_) => 2,
            Cure::TensorWait => 1,
            Cure::Nop => 0,
        };
        (rank, self.missing)
    }

    fn offer(self, best: &mut Option<Self>) {
        match (best.as_mut(), self.cure) {
            (Some(Self { cure: Cure::AluWait(fields), .. }), Cure::AluWait(more)) => *fields |= more,
            (Some(other), _) if other.urgency() >= self.urgency() => {}
            _ => *best = Some(self),
        }
    }
}

impl From<Shortfall> for Need {
    fn from(Shortfall { rule, producer, demand, missing }: Shortfall) -> Self {
        let (producer, register) = (Some(producer), demand.register.and_then(register_named));
        Self { cure: rule.cure, missing, reason: Reason { rule, producer, register, is_drain: demand.is_drain } }
    }
}

pub(super) struct Walk<'a> {
    pub context: Context<'a>,
    pub state: &'a mut State,
    pub clause: &'a mut SoftClause,
    pub edits: &'a mut Vec<Edit>,
}

impl Walk<'_> {
    /// Takes the state through `block`, and appends the padding that it needs.
    pub fn through(&mut self, block: Block) {
        let Context { rules, program, .. } = self.context;
        let insts = program.blocks.block_insts(block);
        self.clause.resume(program, rules.replayed, self.state.clause_start, insts.start);
        for (inst, step) in insts.iter().zip(&program.steps[insts.indices()]) {
            while let Some(need) = self.need(InstRange { start: insts.start, end: inst }, step) {
                let new = self.pad(&need);
                self.edits.push(Edit { block: program.origin(block), before: inst, new, reason: Some(need.reason) });
            }
            self.state.in_flight.issue(&self.context, inst, step);
            self.clause.issue(program, rules.replayed, inst, step);
            if let Some(marking) = rules.marking.filter(|marking| Marks::concern(marking, step)) {
                self.state.marks.issue(marking, program, step);
            }
        }
        self.state.in_flight.normalise(&self.context);
        let falls_through = |next: &Block| program.blocks.block_insts(*next).start == insts.end;
        self.state.clause_start =
            self.clause.start.filter(|_| program.graph.successors(block).iter().all(falls_through));
    }

    /// What `step` needs next. `earlier` are the instructions of its block before it.
    #[inline]
    fn need(&self, earlier: InstRange, step: &Step) -> Option<Need> {
        let Context { rules, program, .. } = self.context;
        let mut best = None;
        self.state.in_flight.shortfalls(&self.context, step, |shortfall| Need::from(shortfall).offer(&mut best));
        if let Some(marking) = rules.marking.filter(|marking| Marks::concern(marking, step)) {
            self.state.marks.hazards(marking, program, step, |rule, registers, writer| {
                let number = registers.trailing_zeros();
                let producer = earlier.iter().rfind(|&inst| {
                    let step = program.step(inst);
                    step.class.contains(writer) && program.scalars(step, Uses::SCALAR_WRITE) >> number & 1 != 0
                });
                let (register, is_drain) = (register_named(number as usize), step.class.contains(Class::LEAVES));
                Need { cure: rule.cure, missing: 1, reason: Reason { rule, producer, register, is_drain } }
                    .offer(&mut best);
            });
        }
        best.or_else(|| self.clause.objection(program, step).map(|reason| Need { cure: Cure::Nop, missing: 1, reason }))
    }

    /// Chooses one instruction of padding for `need`, and lets it pass.
    fn pad(&mut self, need: &Need) -> NewInst {
        let (new, class) = match need.cure {
            Cure::Nop => (NewInst::Nop(need.missing.min(self.context.rules.longest_nop)), Class::empty()),
            Cure::VectorNop => (NewInst::VectorNop, Class::VALU),
            Cure::VectorFiller => (NewInst::VectorFiller, Class::VALU | Class::REAL_VALU),
            Cure::AluWait(fields) => (NewInst::AluWait(!fields), alu_wait(!fields)),
            Cure::TensorWait => (NewInst::TensorWait(TENSOR_LIMIT), Class::WAITS_TENSORS),
        };
        let ticks = match (new, ticks_of(class | Class::ANY)) {
            (NewInst::Nop(count), ticks) => ticks.with(Clock::WaitStates, count),
            (_, ticks) => ticks,
        };
        let ends = if class.is_empty() { 0 } else { self.context.rules.select(|rule| rule.ended_by.intersects(class)) };
        self.state.in_flight.pass(&self.context, class, ticks, ends);
        self.state.marks.wait(class);
        self.clause.start = None;
        new
    }
}
