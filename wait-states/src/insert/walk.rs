//! Pads one block, from the state at its start.

use gpu_flow::{Block, ControlFlow, EntityRef, Inst};
use gpu_isa::Role;

use super::forwarding::Forwarding;
use super::in_flight::{Context, InFlight, Shortfall};
use super::marks::Marks;
use super::soft_clause::SoftClause;
use crate::edit::{Change, Edit, NewInst, Reason};
use crate::program::{Scalars, Step, alu_wait, register_named};
use crate::rules::stateful::{Marking, PARTIAL_FORWARDING};
use crate::rules::{Class, Clock, Condition, Cure, RuleSet, TENSOR_LIMIT, Ticks, Uses, alu_field};

/// What is known at one point of a function, over all paths to it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct State {
    pub in_flight: InFlight,
    pub marks: Marks,
    pub forwarding: Forwarding,
    /// The first member of the soft clause that is open.
    pub clause_start: Option<Inst>,
}

impl State {
    #[inline]
    pub fn clear(&mut self) {
        self.in_flight.clear();
        self.forwarding.clear();
        (self.marks, self.clause_start) = (Marks::default(), None);
    }

    #[inline]
    pub fn copy_from(&mut self, other: &Self) {
        self.in_flight.copy_from(&other.in_flight);
        self.forwarding.clear();
        self.forwarding.join(&other.forwarding);
        (self.marks, self.clause_start) = (other.marks, other.clause_start);
    }

    #[inline]
    pub fn join(&mut self, other: &Self) {
        self.in_flight.join(&other.in_flight);
        self.marks.join(&other.marks);
        self.forwarding.join(&other.forwarding);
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
    #[inline]
    fn of(reason: Reason) -> Self {
        Self { cure: reason.rule.cure, missing: 1, reason }
    }

    /// Padding that goes first may also count for the rest, so the most general cure comes last.
    fn urgency(&self) -> (u8, u8) {
        let rank = match self.cure {
            Cure::VectorFiller => 4,
            Cure::VectorNop => 3,
            Cure::AluWait(_) => 2,
            Cure::TensorWait => 1,
            Cure::Nop | Cure::Rewrite => 0,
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
    fn from(Shortfall { rule, producer, demand, found }: Shortfall) -> Self {
        let (producer, register) = (Some(producer), demand.register.and_then(register_named));
        let reason = Reason { rule, producer, register, is_drain: demand.is_drain };
        Self { missing: demand.distance - found, ..Self::of(reason) }
    }
}

pub(super) struct Walk<'a> {
    context: Context<'a>,
    state: &'a mut State,
    clause: &'a mut SoftClause,
    edits: &'a mut Vec<Edit>,
    block: Block,
    /// The producers in flight know of the instructions before this one.
    caught_up: usize,
    /// The first of `edits` that is this block's.
    first_edit: usize,
}

impl<'a> Walk<'a> {
    pub fn new(
        context: Context<'a>,
        block: Block,
        state: &'a mut State,
        clause: &'a mut SoftClause,
        edits: &'a mut Vec<Edit>,
    ) -> Self {
        let (caught_up, first_edit) = (context.program.blocks.block_insts(block).start.index(), edits.len());
        Self { context, state, clause, edits, block, caught_up, first_edit }
    }

    /// Takes the state through the block, and appends the padding that it needs.
    pub fn run(mut self) {
        let Context { rules, program } = self.context;
        let (insts, forwards) = (program.blocks.block_insts(self.block), program.may_forward_partly(rules));
        let watched = rules.marking.map_or(Class::empty(), Marks::watched);
        self.clause.restart(self.state.clause_start);
        // The rules that a producer has started, and that may not have ended.
        let mut started = self.state.in_flight.open();
        for (inst, step) in insts.iter().zip(&program.steps[insts.indices()]) {
            let parts = &program.form(step).parts;
            if parts.meets & started != 0 {
                started = self.catch_up(inst, started);
                if parts.meets & started != 0 {
                    self.pad_before(inst, step);
                }
            }
            if forwards && self.state.forwarding.hazard(program, step).is_some() {
                started = self.catch_up(inst, started);
                self.pad_before(inst, step);
            }
            if let Some(marking) = rules.marking
                && (step.uses.intersects(Uses::SCALAR_READ | Uses::SCALAR_WRITE) || step.class.intersects(watched))
            {
                let scalars = program.scalars_used(step);
                let [of_salu, of_valu] = self.state.marks.awaited(marking, step.class, scalars.0);
                // Any other hazard has had its padding by now.
                if of_salu | of_valu != 0
                    && let Some(need) = self.need_of_marks(marking, step, scalars.0)
                {
                    started = self.catch_up(inst, started);
                    self.pad(inst, &need);
                }
                self.state.marks.issue(marking, program, step, scalars);
            }
            if step.class.intersects(rules.replayed) {
                started = self.join_clause(inst, step, started);
            }
            // Only now is all the padding in, and none of it waits for this instruction's own writes.
            if forwards {
                self.state.forwarding.pass(step.class, program.changed_vectors(step));
            }
            started |= parts.produces & program.relevant;
        }
        if self.catch_up(insts.end, started) != 0 {
            self.state.in_flight.normalise(&self.context);
        }
        if forwards {
            self.state.forwarding.normalise();
        }
        let falls_through = |next: &Block| program.blocks.block_insts(*next).start == insts.end;
        let open_clause = self.clause.reaching(program, rules.replayed, insts.end);
        self.state.clause_start =
            open_clause.filter(|_| program.graph.successors(self.block).iter().all(falls_through));
    }

    /// Brings the producers in flight up to `inst`, and returns the rules that they have open.
    #[inline]
    fn catch_up(&mut self, inst: Inst, started: RuleSet) -> RuleSet {
        let steps = std::mem::replace(&mut self.caught_up, inst.index())..inst.index();
        if started == 0 { 0 } else { self.state.in_flight.catch_up(&self.context, steps, started) }
    }

    /// Adds `inst` to the soft clause, or starts a new one with it. Returns the rules that may be open afterwards.
    fn join_clause(&mut self, inst: Inst, step: &Step, mut started: RuleSet) -> RuleSet {
        let Context { rules, program } = self.context;
        if self.clause.reaching(program, step.class & rules.replayed, inst).is_some() {
            let Some(reason) = self.clause.objection(program, inst) else { return started };
            started = self.catch_up(inst, started);
            self.pad(inst, &Need::of(reason));
        }
        self.clause.restart(Some(inst));
        started
    }

    /// Gives `inst` all the padding that it needs, but for its soft clause. The producers in flight have caught up.
    fn pad_before(&mut self, inst: Inst, step: &Step) {
        if step.class.contains(Class::PARAMETER_LOAD) {
            return self.make_load_wait(inst, step);
        }
        while let Some(need) = self.need(step) {
            self.pad(inst, &need);
        }
    }

    /// What `step` needs next.
    fn need(&self, step: &Step) -> Option<Need> {
        let Context { rules, program } = self.context;
        let mut best = None;
        self.state.in_flight.shortfalls(&self.context, step, |shortfall| Need::from(shortfall).offer(&mut best));
        if let Some(need) =
            rules.marking.and_then(|marking| self.need_of_marks(marking, step, program.scalars_used(step).0))
        {
            need.offer(&mut best);
        }
        if rules.forwards_partly
            && let Some(register) = self.state.forwarding.hazard(program, step)
        {
            let register = register_named(register);
            Need::of(Reason { rule: &PARTIAL_FORWARDING, producer: None, register, is_drain: false }).offer(&mut best);
        }
        best
    }

    /// The one wait for all pending writes that `step` meets with its `reads`.
    #[inline]
    fn need_of_marks(&self, marking: &Marking, step: &Step, reads: Scalars) -> Option<Need> {
        let (rule, register, fields) = self.state.marks.hazard(marking, step.class, reads)?;
        let reason = Reason {
            rule,
            producer: None,
            register: register_named(register),
            is_drain: step.class.contains(Class::LEAVES),
        };
        Some(Need { cure: Cure::AluWait(fields), ..Need::of(reason) })
    }

    /// A parameter load has fields of its own in which it waits for the VALU, and from gfx12 on for memory
    /// instructions.
    fn make_load_wait(&mut self, inst: Inst, step: &Step) {
        let (mut for_valu, mut for_memory) = (None::<(u8, Reason)>, None);
        self.state.in_flight.shortfalls(&self.context, step, |shortfall| {
            let count = if shortfall.rule.condition == Condition::FieldAboveDistance { shortfall.found } else { 0 };
            match Need::from(shortfall) {
                need if need.cure == Cure::AluWait(alu_field::VM_VSRC) => for_memory = Some(need),
                need if for_valu.is_none_or(|(other, _)| count < other) => for_valu = Some((count, need.reason)),
                _ => {}
            }
        });
        match for_memory {
            Some(need) if self.context.program.form(step).description.position(Role::Waitvsrc).is_some() => {
                self.state.in_flight.pass(&self.context, Class::WAITS_VM_VSRC, Ticks::default());
                self.push(inst, Change::Set(Role::Waitvsrc, 0), need.reason);
            }
            Some(need) => self.pad(inst, &need),
            None => {}
        }
        if let Some((count, reason)) = for_valu {
            self.push(inst, Change::Set(Role::Waitvdst, count.into()), reason);
        }
    }

    /// Puts one instruction of padding for `need` before `inst`, and lets it pass.
    fn pad(&mut self, inst: Inst, need: &Need) {
        let (new, class) = match need.cure {
            Cure::Nop | Cure::Rewrite => {
                (NewInst::Nop(need.missing.min(self.context.rules.longest_nop)), Class::empty())
            }
            Cure::VectorNop => (NewInst::VectorNop, Class::VALU),
            Cure::VectorFiller => (NewInst::VectorFiller, Class::VALU | Class::REAL_VALU),
            Cure::AluWait(fields) => match self.wait_before(inst) {
                Some((wait, operand)) => {
                    self.let_pass(alu_wait(operand & !fields), Ticks::default());
                    return self.push(wait, Change::Set(Role::Simm16, operand & !fields), need.reason);
                }
                None => (NewInst::AluWait(!fields), alu_wait(!fields)),
            },
            Cure::TensorWait => (NewInst::TensorWait(TENSOR_LIMIT), Class::WAITS_TENSORS),
        };
        let wait_states = if let NewInst::Nop(count) = new { count } else { 1 };
        self.let_pass(class, Ticks::of(class).with(Clock::WaitStates, wait_states));
        self.push(inst, Change::Insert(new), need.reason);
    }

    /// The `s_wait_alu` that stands before `inst` with only hints between, and its operand.
    #[inline]
    fn wait_before(&self, inst: Inst) -> Option<(Inst, u16)> {
        let program = self.context.program;
        if !program.classes.contains(Class::ALU_WAIT) {
            return None;
        }
        let start = program.blocks.block_insts(self.block).start.index();
        let earlier = &program.steps[start..inst.index()];
        let nth = earlier.iter().rposition(|step| step.class & (Class::ANY | Class::HINT) == Class::ANY)?;
        let is_next = self.edits[self.first_edit..].last().is_none_or(|edit| {
            edit.inst.index() < start + nth || (edit.inst.index() == start + nth && edit.inserted().is_some())
        });
        (is_next && earlier[nth].class.contains(Class::ALU_WAIT))
            .then(|| (Inst::new(start + nth), earlier[nth].immediate))
    }

    #[inline]
    fn let_pass(&mut self, class: Class, ticks: Ticks) {
        self.state.in_flight.pass(&self.context, class, ticks);
        self.state.marks.wait(class);
        if self.context.rules.forwards_partly {
            self.state.forwarding.pass(class, std::iter::empty());
        }
        self.clause.restart(None);
    }

    #[inline]
    fn push(&mut self, inst: Inst, change: Change, reason: Reason) {
        let block = self.context.program.blocks.origin(self.block);
        self.edits.push(Edit { block, inst, change, reason: Some(reason) });
    }
}
