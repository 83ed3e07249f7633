//! Which instructions each wait waits for.
//!
//! A forward analysis lists what may be in flight, each with the fewest later members of its class on any
//! path. A wait completes those that are old enough, and its reason picks the ones that it is there for.

use std::collections::{BTreeMap, BTreeSet};

use gpu_flow::{Block, EntityRef, Inst};
use gpu_targets::waits::{Class, Counter, Operation, WaitRules};
use gpu_waitcnt::{Access, Cause, Reason, WaitFunction};

/// What has this many later members is forgotten. No counter goes as high.
const OLDEST: u16 = 1024;

/// An instruction in flight.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Flight {
    pub inst: Inst,
    class: Class,
    age: u16,
}

/// For each wait and each of its counters, what it completes, the youngest first.
pub(super) fn completed(function: &impl WaitFunction, rules: &WaitRules) -> BTreeMap<(Inst, Counter), Vec<Flight>> {
    let mut completed = BTreeMap::new();
    let mut at_entry = vec![Vec::new(); function.num_blocks()];
    let mut stale: BTreeSet<Block> = function.blocks().collect();
    while let Some(block) = stale.pop_first() {
        let mut flights: Vec<Flight> = at_entry[block.index()].clone();
        for inst in function.block_insts(block).iter() {
            let operation = function.operation(inst);
            let waits = matches!(operation, Operation::Wait | Operation::SoftWait | Operation::Interpolation);
            for (counter, count) in waits.then(|| function.wait(inst)).iter().flat_map(|wait| wait.iter()) {
                let is_done = |flight: &mut Flight| {
                    let class = rules.class(flight.class).filter(|class| class.counter == counter);
                    class.is_some_and(|class| count == 0 || (class.ordered && flight.age >= count.into()))
                };
                let mut done: Vec<_> = flights.extract_if(.., is_done).collect();
                done.sort_by_key(|flight| flight.age);
                completed.insert((inst, counter), done);
            }
            let Some(effect) = rules.effect(operation) else { continue };
            if !(effect.drains | effect.raises).is_empty() {
                flights.retain_mut(|flight| {
                    flight.age += u16::from(effect.raises.contains(flight.class));
                    flight.age < OLDEST && !effect.drains.contains(flight.class)
                });
                flights.extend(effect.raises.iter().map(|class| Flight { inst, class, age: 0 }));
            }
        }
        for &next in function.successors(block) {
            let mut joined = [&at_entry[next.index()][..], &flights].concat();
            joined.sort();
            joined.dedup_by_key(|flight| (flight.inst, flight.class));
            if joined != at_entry[next.index()] {
                at_entry[next.index()] = joined;
                stale.insert(next);
            }
        }
    }
    completed
}

/// Those of `done` that touch the register which `reason` names; all of them if it names none.
pub(super) fn needed(function: &impl WaitFunction, done: &[Flight], reason: Option<&Reason>) -> Vec<Inst> {
    let is_cause = |flight: &&Flight| {
        let (register, class, access) = match reason.map(|reason| reason.cause) {
            Some(Cause::Result { register, class }) => (register, class, Access::Write),
            Some(Cause::Source { register, class }) => (register, class, Access::Read),
            _ => return false,
        };
        let mut operands = function.operands(flight.inst);
        flight.class == class
            && operands.any(|operand| operand.access == access && operand.registers.overlaps(register))
    };
    let has_cause = done.iter().any(|flight| is_cause(&flight));
    let mut seen = BTreeSet::new();
    let chosen = done.iter().filter(|flight| !has_cause || is_cause(flight)).map(|flight| flight.inst);
    chosen.filter(|&inst| seen.insert(inst)).collect()
}
