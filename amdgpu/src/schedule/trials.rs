//! Schedules for code that has been scheduled before, each held against the given order by allocating both.
//!
//! Demand alone does not say what the allocator will make of an order: tuples leave gaps, spilled scalars take vector
//! registers, and waiting lanes keep values alive. So the allocator has the last word.

use gpu_flow::{EntityRef, Graph, Inst, Loops};
use gpu_isa::{Isa, OperandFlags, OperandKind, StackSlot};
use gpu_regalloc::Allocator;
use gpu_schedule::{Error, Goal, Registers, Schedule, Scheduler, model};
use gpu_targets::FileId;

use super::apply::apply;
use super::goals::{CLEARANCE, Steps, gains};
use super::roles::spill_slots;
use super::view::View;
use crate::allocation::{Facts, Unsupported};
use crate::code::{Code, ReorderCode};

/// If a schedule has met its goal and still spills, the goal is lowered by this much, up to so many attempts in all.
const MARGIN: u32 = 2;
const ATTEMPTS: usize = 3;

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
    let (Some(demand), Some(steps)) = (scheduler.demand(), Steps::new(facts.files(), options.waves, makes_calls))
    else {
        return Ok(Schedule::default());
    };
    let mut trials = Trials { code, read_facts, options, allocator: Allocator::new(), scheduler, steps };
    let (given, limit) = (Schedule { demand, ..Schedule::default() }, steps.registers(steps.least).vector);
    let mut outcome = None;
    if demand.vector <= limit && demand.vector + CLEARANCE > limit {
        outcome = trials.allocate(&given);
    }
    if demand.vector > limit || outcome.is_some_and(|outcome| outcome.traffic > 0) {
        return Ok(trials.spill_less(&given, outcome).unwrap_or_default());
    }
    let waves = steps.waves(demand.vector);
    if steps.above(waves).is_none() {
        return Ok(Schedule::default());
    }
    Ok(trials.climb(given, outcome, waves, model::cycles(view)?))
}

/// The most vector registers that one instruction writes while its sources are still live. The demand leaves them out.
fn early_results(code: &impl Code) -> u32 {
    let early = |inst: Inst| {
        let (result, others) = code.operands(inst).split_first()?;
        let OperandKind::Virtual(register, _) = result.kind else { return None };
        let is_early =
            result.flags.contains(OperandFlags::EARLY_CLOBBER) && others.iter().all(|it| it.kind != result.kind);
        let info = code.virtual_register(register).filter(|info| is_early && info.class.file() != FileId::SGPR)?;
        Some(info.shape.registers().into())
    };
    (0..code.num_insts()).map(Inst::new).filter_map(early).max().unwrap_or(0)
}

impl<'t, C: ReorderCode + Clone, F: Fn(&C) -> Result<Facts<'t>, Unsupported>> Trials<'_, C, F> {
    /// A schedule for `waves` that leaves `spare` vector registers.
    fn run(&self, waves: u32, spare: u32) -> Schedule {
        let all = self.steps.registers(waves);
        let registers = Registers { vector: all.vector.saturating_sub(spare), ..all };
        self.scheduler.run(&Goal { registers, reorders_all_blocks: false, repeats_loads: waves == self.steps.least })
    }

    /// The schedule for the last step that spills least, if it is better than the `given` order in every way. `known` is
    /// the outcome of that order, if it has been allocated.
    fn spill_less(&mut self, given: &Schedule, known: Option<Outcome>) -> Option<Schedule> {
        let (limit, mut best) = (self.steps.registers(self.steps.least).vector, None::<(Schedule, Outcome)>);
        let mut spare = known.map_or_else(|| early_results(self.code).min(CLEARANCE), |known| known.overhead);
        for _ in 0..ATTEMPTS {
            let schedule = self.run(self.steps.least, spare);
            let outcome = if schedule.is_empty() { known } else { self.allocate(&schedule) };
            let Some(outcome) = outcome else { break };
            let is_last = outcome.traffic == 0 || schedule.demand.vector + spare > limit;
            if best.as_ref().is_none_or(|(_, best)| outcome.traffic < best.traffic) {
                best = Some((schedule, outcome));
            }
            if is_last {
                break;
            }
            spare = spare.max(outcome.overhead) + MARGIN;
        }
        let (schedule, new) = best?;
        // Under an occupancy that was asked for, an order with no spill is as good as any.
        if self.options.waves.is_some() && new.traffic == 0 {
            return Some(schedule);
        }
        let is_better = |old: Outcome| {
            let is_as_fast = new.cycles <= old.cycles || self.options.waves.is_some();
            new.traffic < old.traffic && new.waves >= old.waves && is_as_fast
        };
        known.or_else(|| self.allocate(given)).is_none_or(is_better).then_some(schedule)
    }

    /// Takes one step after another from `waves` on, for as long as each is reached with no spill and gains. The `best`
    /// order so far takes so many `cycles`, and `outcome` is its allocation, if that has been made.
    fn climb(
        &mut self,
        mut best: Schedule,
        mut outcome: Option<Outcome>,
        mut waves: u32,
        cycles: model::Cycles,
    ) -> Schedule {
        while let Some(higher) = self.steps.above(waves)
            && gains(cycles.shared_by(waves), cycles.shared_by(higher))
        {
            let spare = early_results(self.code).min(CLEARANCE);
            let schedule = self.run(higher, spare);
            if schedule.is_empty() || schedule.demand.vector > self.steps.registers(higher).vector {
                break;
            }
            let Some(new) = self.allocate(&schedule).filter(|new| new.traffic == 0 && new.waves >= higher) else {
                break;
            };
            let old = outcome.or_else(|| self.allocate(&best));
            if !old.is_some_and(|old| new.waves > old.waves && gains(old.cycles, new.cycles)) {
                break;
            }
            (best, outcome, waves) = (schedule, Some(new), new.waves);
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
        let outcome =
            Outcome { traffic, waves, cycles, overhead: needed.saturating_sub(schedule.demand.vector).min(CLEARANCE) };
        tracing::debug!(demand = schedule.demand.vector, needed, copies = schedule.new_values.len(), ?outcome, "trial");
        Some(outcome)
    }
}
