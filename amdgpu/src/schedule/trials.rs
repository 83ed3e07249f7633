//! Schedules for code that has been scheduled before, each held against the given order by allocating both.
//!
//! Demand alone does not say what the allocator will make of an order: tuples leave gaps, spilled scalars take vector
//! registers, and waiting lanes keep values alive. So the allocator has the last word.

use gpu_flow::{EntityRef, Graph, Inst, Loops};
use gpu_isa::{Isa, StackSlot};
use gpu_regalloc::Allocator;
use gpu_schedule::{Error, Goal, Registers, Schedule, Scheduler, model};
use gpu_targets::FileId;

use super::apply::{ReorderCode, apply};
use super::goals::{Steps, gains};
use super::roles::spill_slots;
use super::view::View;
use crate::allocation::{Facts, Unsupported};

/// A demand this far below a step fits it, whatever the allocator adds.
const CLEARANCE: u32 = 8;

/// If a schedule has met its goal and still spills, the goal is lowered by each of these in turn.
const MARGINS: [u32; 3] = [0, 3, 8];

/// What the allocator makes of one order.
#[derive(Clone, Copy, Debug)]
struct Outcome {
    /// The registers that are spilled and reloaded, weighted by the frequencies of their blocks.
    traffic: u64,
    waves: u32,
    cycles: u64,
    /// The vector registers that it needs beside the demand that the scheduler counts.
    overhead: u32,
}

struct Trials<'a, C, F> {
    code: &'a C,
    read_facts: F,
    options: &'a gpu_regalloc::Options,
    allocator: Allocator,
    scheduler: Scheduler,
    steps: Steps<'a>,
}

/// A schedule for `code` that spills less than its present order, or reaches a higher occupancy that the
/// [cycle model](model) says is worth it. It is empty if none is found. No schedule has fewer waves or more scratch
/// traffic than the present order, nor more cycles unless `options` ask for an occupancy.
///
/// `view` shows `code` with its `facts`, and `read_facts` reads those of a scheduled copy. `options` are those with which
/// the result will be allocated.
pub fn improve<'t, C: ReorderCode + Clone>(
    (code, facts, view): (&C, &Facts<'t>, &View<'_, C>),
    options: &gpu_regalloc::Options,
    read_facts: impl Fn(&C) -> Result<Facts<'t>, Unsupported>,
) -> Result<Schedule, Error> {
    let scheduler = Scheduler::new(view)?;
    let makes_calls = (0..code.num_insts()).any(|index| facts.clobbers(Inst::new(index)).is_some());
    let (Some(demand), Some(steps)) = (scheduler.demand(), Steps::new(facts.files(), options.waves, makes_calls)) else {
        return Ok(Schedule::default());
    };
    let mut trials = Trials { code, read_facts, options, allocator: Allocator::new(), scheduler, steps };
    let given = Schedule { demand, ..Schedule::default() };
    let (mut best, mut waves) = ((given, None), steps.waves(demand.vector));
    if demand.vector + CLEARANCE > steps.registers(steps.least).vector {
        let Some(outcome) = trials.allocate(&best.0) else { return Ok(Schedule::default()) };
        let (schedule, outcome) = trials.spill_less(best.0, outcome);
        if outcome.traffic > 0 {
            return Ok(schedule);
        }
        (best, waves) = ((schedule, Some(outcome)), outcome.waves);
    }
    while let Some(higher) = steps.above(waves) {
        let schedule = trials.run(higher, best.1.map_or(0, |outcome| outcome.overhead));
        if schedule.demand.vector > steps.registers(higher).vector || schedule.is_empty() {
            break;
        }
        let outcomes = best.1.or_else(|| trials.allocate(&best.0)).zip(trials.allocate(&schedule));
        match outcomes.filter(|(old, new)| new.traffic == 0 && new.waves > old.waves && gains(old.cycles, new.cycles)) {
            Some((_, outcome)) => (best, waves) = ((schedule, Some(outcome)), outcome.waves.max(higher)),
            None => break,
        }
    }
    Ok(best.0)
}

impl<'t, C: ReorderCode + Clone, F: Fn(&C) -> Result<Facts<'t>, Unsupported>> Trials<'_, C, F> {
    /// A schedule for `waves` that leaves `spare` vector registers.
    fn run(&self, waves: u32, spare: u32) -> Schedule {
        let all = self.steps.registers(waves);
        let registers = Registers { vector: all.vector.saturating_sub(spare), ..all };
        self.scheduler.run(&Goal { registers, reorders_all_blocks: false })
    }

    /// The schedule for the last step that spills least, if it is better than the `given` one in every way.
    fn spill_less(&mut self, given: Schedule, first: Outcome) -> (Schedule, Outcome) {
        let (mut best, mut overhead) = ((given, first), first.overhead);
        for margin in MARGINS.into_iter().filter(|_| first.traffic > 0) {
            let spare = overhead + margin;
            let schedule = self.run(self.steps.least, spare);
            let meets_goal = schedule.demand.vector + spare <= self.steps.registers(self.steps.least).vector;
            let Some(outcome) = (if schedule.is_empty() { Some(first) } else { self.allocate(&schedule) }) else { break };
            let is_as_fast = outcome.cycles <= first.cycles || self.options.waves.is_some();
            if outcome.traffic < best.1.traffic && outcome.waves >= first.waves && is_as_fast {
                best = (schedule, outcome);
            }
            if outcome.traffic == 0 || !meets_goal {
                break;
            }
            overhead = outcome.overhead;
        }
        best
    }

    /// Allocates a copy of the code with `schedule`. If that fails, the real allocation is the one to say why.
    fn allocate(&mut self, schedule: &Schedule) -> Option<Outcome> {
        let mut code = self.code.clone();
        apply(&mut code, schedule);
        let facts = (self.read_facts)(&code).ok()?;
        let allocation = self.allocator.run_with_retry(&facts.view(&code), facts.files(), self.options).ok()?;
        facts.rewrite(&mut code, &allocation, Some(StackSlot::new(0)));
        code.commit();

        let isa = Isa::of(facts.files().target)?;
        let (loops, mut traffic) = (Loops::of(&Graph::of(&code).ok()?), 0);
        for block in code.blocks().filter(|_| allocation.scratch_slots > 0) {
            let slots = |inst| spill_slots(isa.describe(code.opcode(inst)?)?, code.operands(inst));
            let registers: u64 = code.block_insts(block).iter().filter_map(slots).map(|it| u64::from(it.1)).sum();
            traffic += registers * u64::from(loops.frequency(block));
        }
        let waves = allocation.statistics.waves;
        let cycles = model::cycles(&View::for_model(&code, isa).ok()?).ok()?.shared_by(waves);
        let needed = u32::from(allocation.statistics.demand[FileId::VGPR.index()]) + allocation.hosts.len() as u32;
        let outcome = Outcome { traffic, waves, cycles, overhead: needed.saturating_sub(schedule.demand.vector).min(CLEARANCE) };
        tracing::debug!(demand = schedule.demand.vector, needed, copies = schedule.new_values.len(), ?outcome, "trial");
        Some(outcome)
    }
}
