//! What one instruction needs of those in flight.

use gpu_flow::Inst;
use gpu_targets::waits::{ClassSet, Counter, CounterInfo, Effect, Operation, Wait};

use super::compare::Fence;
use super::findings::{Conflict, Danger, Fault};
use super::flight::{Claim, Kind, Place};
use super::machine::Machine;
use crate::{Access, Registers, WaitFunction};

impl<F: WaitFunction> Machine<'_, F> {
    /// Reports what `inst` must wait for. Counters are cured one by one, since a wait on one can settle a
    /// later one as well.
    #[inline]
    pub fn judge(&mut self, inst: Inst, operation: Operation, effect: &Effect) {
        let function = self.function;
        let touches_claim = function.operands(inst).any(|operand| self.flight.has_claim(operand.registers.units()));
        let mut conflicts = Vec::new();
        while let Some(conflict) = self.first_conflict(inst, operation, effect, touches_claim) {
            conflicts.push(conflict);
            if !self.curing {
                break;
            }
            self.wait(Wait::on(conflict.counter, conflict.count));
        }
        self.flight.forget(Place::NEXT_INSTRUCTION);
        if !conflicts.is_empty() {
            self.report(inst, Fault::Hazard(conflicts));
        }
    }

    /// The conflict that needs the strongest wait on the first counter that needs any.
    #[inline]
    fn first_conflict(
        &self,
        inst: Inst,
        operation: Operation,
        effect: &Effect,
        touches_claim: bool,
    ) -> Option<Conflict> {
        let (function, flight) = (self.function, &*self.flight);
        let mut first = None;
        let mut note = |claim: Claim, danger| self.keep_first(&mut first, inst, claim, danger);
        for operand in function.operands(inst).take_while(|_| touches_claim) {
            for unit in operand.registers.units() {
                for claim in flight.claims_on(Place::register(unit)) {
                    let danger = match (operand.access, claim.kind) {
                        _ if effect.ignores.contains(claim.class) => continue,
                        (Access::Read, Kind::Reads) => continue,
                        (Access::Write, Kind::WritesInOrder(order)) if effect.write_order == Some(order) => continue,
                        (Access::Read, _) => Danger::ResultRead,
                        (Access::Write, Kind::Reads) => Danger::SourceOverwritten,
                        (Access::Write, _) => Danger::ResultOverwritten,
                    };
                    note(claim, danger(Registers::unit(unit).unwrap_or(operand.registers)));
                }
            }
        }
        let returns = matches!(operation, Operation::Return | Operation::ReturnToEpilog);
        for claim in
            flight.claims_on(Place::ANY_REGISTER).filter(|_| returns || function.operands(inst).next().is_some())
        {
            note(claim, Danger::Entry);
        }
        for claim in flight.claims_on(Place::NEXT_INSTRUCTION) {
            note(claim, if claim.kind == Kind::Reads { Danger::Marked } else { Danger::NotIdle });
        }
        for class in (effect.awaits & flight.flags.pending).iter() {
            let (place, owner) = (Place::NEXT_INSTRUCTION, flight.youngest(class));
            note(Claim::new(place, class, Kind::Writes, owner), Danger::NotIdle);
        }
        if returns {
            flight.claims_on(Place::CALLER).for_each(|claim| note(claim, Danger::Return));
        } else if operation == Operation::ReleaseRegisters && self.rules.model().early_release.is_some() {
            flight.claims_on(Place::SCRATCH).for_each(|claim| note(claim, Danger::ScratchReleased));
        }
        if operation.accesses_lds() {
            let aliases = |claim: &Claim| claim.owner.is_some_and(|copy| function.may_alias_copy(copy, inst));
            flight.claims_of(Kind::Copies).filter(aliases).for_each(|claim| note(claim, Danger::LdsAccessed));
        }
        if operation.writes_memory() {
            let aliases = |claim: &Claim| claim.owner.is_some_and(|load| function.overwrites_scalar_load(load, inst));
            flight.claims_of(Kind::Loads).filter(aliases).for_each(|claim| note(claim, Danger::MemoryOverwritten));
        }
        first
    }

    #[cold]
    fn keep_first(&self, first: &mut Option<Conflict>, inst: Inst, claim: Claim, danger: Danger) {
        let info = self.rules.class(claim.class).and_then(|info| self.rules.counter(info.counter));
        let Some(&CounterInfo { counter, limit, .. }) = info else { return };
        let disturbed_by = self.disturber(claim.class);
        let count = if disturbed_by.is_some() { 0 } else { claim.age.min(limit - 1) };
        let conflict = Conflict { in_flight: claim.owner, class: claim.class, danger, counter, count, disturbed_by };
        // Where an instruction reads and writes a register that is in flight, the read is the fault to name.
        let rank = |it: &Conflict| (it.counter, it.count, !matches!(it.danger, Danger::ResultRead(_)));
        if first.is_none_or(|first| rank(&conflict) < rank(&first)) && !(self.excuse)(inst, &conflict) {
            *first = Some(conflict);
        }
    }

    /// `inst` will empty the classes `drained` itself, so the fence need not.
    pub fn judge_fence(&mut self, fence: &Fence, inst: Inst, drained: ClassSet) {
        let flags = &self.flight.flags;
        let may_exceed = |&(counter, count): &(Counter, u8)| {
            self.rules.classes_of(counter).intersects(flags.pending - drained) && flags.most[counter as usize] > count
        };
        let mut copy = None;
        if fence.copies {
            self.flight
                .claims_of(Kind::Copies)
                .for_each(|claim| self.keep_first(&mut copy, inst, claim, Danger::LdsAccessed));
        }
        let lost: Wait =
            fence.wait.iter().filter(may_exceed).chain(copy.map(|copy| (copy.counter, copy.count))).collect();
        if !lost.is_none() {
            self.report(inst, Fault::FenceLost(lost));
            if self.curing {
                self.wait(lost);
            }
        }
    }
}
