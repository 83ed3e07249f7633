//! Schedules for code that has been scheduled before, each held against the given order by allocating both.
//!
//! Demand alone does not say what the allocator will make of an order: tuples leave gaps, spilled scalars take vector
//! registers, and waiting lanes keep values alive. So the allocator has the last word. The given order is left
//! unallocated only where a schedule beats the best that any allocation could make of it.

use std::time::{Duration, Instant};

use gpu_flow::{EntityRef, Graph, Inst, Loops};
use gpu_isa::{Isa, OperandFlags, OperandKind, StackSlot};
use gpu_regalloc::function::{Function as _, Role};
use gpu_regalloc::output::{Edit, Slot};
use gpu_regalloc::{Allocation, Allocator};
use gpu_schedule::{Error, Goal, Means, Registers, Schedule, Scheduler, model};
use gpu_targets::FileId;

use super::apply::apply;
use super::goals::{CLEARANCE, Steps, gains};
use super::view::View;
use crate::allocation::{Facts, Unsupported};
use crate::code::{Code, ReorderCode};

/// If a schedule has met its goal and still spills, the goal is lowered by this much, up to so many attempts in all.
const MARGIN: u32 = 2;
const ATTEMPTS: usize = 3;

/// What [`improve`] finds.
#[derive(Debug, Default)]
pub struct Improvement {
    /// It is empty if the present order is the best.
    pub schedule: Schedule,
    /// The allocation of the code after that schedule, if a trial has made it, and how long the allocator took. It is
    /// what [`Allocator::run_with_retry`] would return again, and has not been checked.
    pub allocation: Option<(Allocation, Duration)>,
}

/// What the allocator makes of one order.
#[derive(Clone, Copy, Debug)]
struct Outcome {
    /// The registers that are spilled and reloaded, weighted by the frequencies of their blocks.
    traffic: u64,
    waves: u32,
    /// They are not counted if an occupancy has been asked for.
    cycles: u64,
    /// The vector registers that it needs beside the demand that the scheduler counts.
    overhead: u32,
}

/// An order of the code, with its outcome once it has been allocated.
#[derive(Default)]
struct Order {
    found: Improvement,
    outcome: Option<Outcome>,
}

impl From<Schedule> for Order {
    fn from(schedule: Schedule) -> Self {
        Self { found: Improvement { schedule, allocation: None }, outcome: None }
    }
}

struct Trials<'a, C, F> {
    code: &'a C,
    facts: &'a Facts<'a>,
    view: &'a View<'a, C>,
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
) -> Result<Improvement, Error> {
    let scheduler = Scheduler::new(view)?;
    let makes_calls = (0..code.num_insts()).any(|index| facts.clobbers(Inst::new(index)).is_some());
    let (Some(demand), Some(steps)) = (scheduler.demand(), Steps::new(facts.files(), options.waves, makes_calls))
    else {
        return Ok(Improvement::default());
    };
    let mut trials = Trials { code, facts, view, read_facts, options, allocator: Allocator::new(), scheduler, steps };
    let mut given = Order::from(Schedule { demand, ..Schedule::default() });
    let limit = steps.registers(steps.least).vector;
    let is_near_limit = demand.vector + CLEARANCE > limit;
    if demand.vector > limit || (is_near_limit && trials.outcome(&mut given).is_some_and(|it| it.traffic > 0)) {
        return Ok(trials.spill_less(&mut given).unwrap_or(given).found);
    }
    let waves = steps.waves(demand.vector);
    if steps.above(waves).is_none() {
        return Ok(given.found);
    }
    Ok(trials.climb(given, waves, model::cycles(view)?).found)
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
    /// The goal of `waves` that leaves `spare` vector registers.
    fn goal(&self, waves: u32, spare: u32) -> Goal {
        let all = self.steps.registers(waves);
        let registers = Registers { vector: all.vector.saturating_sub(spare), ..all };
        Goal { registers, repeats_loads: waves == self.steps.least, ..Goal::default() }
    }

    /// An order for the last step that spills less than the `given` one, and is no worse in any other way. Where the
    /// strongest means save spills at the cost of cycles or waves, milder ones are tried.
    fn spill_less(&mut self, given: &mut Order) -> Option<Order> {
        let spare = given.outcome.map_or_else(|| early_results(self.code).min(CLEARANCE), |known| known.overhead);
        for means in [Means::All, Means::Cheap, Means::KeepingOrder, Means::Reordering] {
            let (order, new) = self.spill_least(given.outcome, spare, means)?;
            // Under an occupancy that was asked for, an order with no spill is as good as any.
            let is_waves_asked = self.options.waves.is_some();
            let is_no_worse = |old: Outcome| new.waves >= old.waves && new.cycles <= old.cycles;
            if new.traffic == 0 && (is_waves_asked || self.best_case(given).is_some_and(is_no_worse)) {
                return Some(order);
            }
            match self.outcome(given) {
                Some(old) if new.traffic >= old.traffic => break,
                Some(old) if !is_no_worse(old) => {}
                _ => return Some(order),
            }
        }
        None
    }

    /// The new order for the last step that spills least by these `means`. The first attempt leaves `spare` registers.
    fn spill_least(&mut self, given: Option<Outcome>, mut spare: u32, means: Means) -> Option<(Order, Outcome)> {
        let (limit, mut best) = (self.steps.registers(self.steps.least).vector, None::<(Order, Outcome)>);
        for _ in 0..ATTEMPTS {
            let mut order = Order::from(self.scheduler.run(&Goal { means, ..self.goal(self.steps.least, spare) }));
            let outcome = if order.found.schedule.is_empty() { given } else { self.outcome(&mut order) };
            let Some(outcome) = outcome else { break };
            let is_last = outcome.traffic == 0 || order.found.schedule.demand.vector + spare > limit;
            if best.as_ref().is_none_or(|(_, best)| outcome.traffic < best.traffic) {
                best = Some((order, outcome));
            }
            if is_last {
                break;
            }
            spare = spare.max(outcome.overhead) + MARGIN;
        }
        best.filter(|(order, _)| !order.found.schedule.is_empty())
    }

    /// Takes one step after another from `waves` on, for as long as each is reached with no spill and gains. The `best`
    /// order so far takes so many `cycles`.
    fn climb(&mut self, mut best: Order, mut waves: u32, cycles: model::Cycles) -> Order {
        while let Some(higher) = self.steps.above(waves)
            && gains(cycles.shared_by(waves), cycles.shared_by(higher))
        {
            let spare = early_results(self.code).min(CLEARANCE);
            let goal = self.goal(higher, spare);
            let schedule = self.scheduler.run_within(&goal, self.steps.registers(higher).vector);
            let Some(schedule) = schedule.filter(|schedule| !schedule.is_empty()) else { break };
            let is_lowest = schedule.demand.vector > goal.registers.vector;
            let mut order = Order::from(schedule);
            let Some(new) = self.outcome(&mut order).filter(|new| new.traffic == 0 && new.waves >= higher) else {
                break;
            };
            let is_better = |old: Outcome| new.waves > old.waves && gains(old.cycles, new.cycles);
            if !self.best_case(&best).is_some_and(is_better) && !self.outcome(&mut best).is_some_and(is_better) {
                break;
            }
            (best, waves) = (order, new.waves);
            // The scheduler has missed its goal for this step, and would do no better for a lower one.
            if is_lowest {
                break;
            }
        }
        best
    }

    /// An outcome that is at least as good as that of `order`, which is the given one if it has not been allocated.
    ///
    /// At best the allocator removes all copies and constants, adds nothing, and needs a few registers less than the
    /// demand. What it adds can hide a little of a wait in another block, so the cycles have a margin too.
    fn best_case(&self, order: &Order) -> Option<Outcome> {
        order.outcome.or_else(|| {
            let roles = self.facts.view(self.code);
            let may_go = |inst| !matches!(roles.info(inst).role, Role::Plain | Role::Terminator);
            let waves = self.steps.waves(order.found.schedule.demand.vector.saturating_sub(CLEARANCE));
            let cycles = model::cycles_without(self.view, may_go).ok()?.shared_by(waves);
            Some(Outcome { traffic: 0, waves, cycles: cycles - cycles / 100, overhead: 0 })
        })
    }

    /// Allocates `order` unless that has been done. If it fails, the real allocation is the one to say why.
    fn outcome(&mut self, order: &mut Order) -> Option<Outcome> {
        if order.outcome.is_none() {
            order.outcome = self.allocate(&mut order.found);
        }
        order.outcome
    }

    fn allocate(&mut self, Improvement { schedule, allocation: kept }: &mut Improvement) -> Option<Outcome> {
        let (mut code, own_facts) = (self.code.clone(), &mut None);
        apply(&mut code, schedule);
        let facts = if schedule.is_empty() { self.facts } else { own_facts.insert((self.read_facts)(&code).ok()?) };
        let start = Instant::now();
        let allocation = self.allocator.run_with_retry(&facts.view(&code), facts.files(), self.options).ok()?;
        let (allocation, _) = &*kept.insert((allocation, start.elapsed()));

        let (traffic, waves, mut cycles) = (traffic(&code, allocation)?, allocation.statistics.waves, 0);
        if self.options.waves.is_none() {
            facts.rewrite(&mut code, allocation, Some(StackSlot::new(0)));
            code.commit();
            let view = View::for_model(&code, Isa::of(facts.files().target)?).ok()?;
            cycles = model::cycles(&view).ok()?.shared_by(waves);
        }
        let needed = u32::from(allocation.statistics.demand[FileId::VGPR.index()]) + allocation.hosts.len() as u32;
        let outcome = Outcome {
            traffic,
            waves,
            cycles,
            overhead: needed.saturating_sub(schedule.demand.vector).min(4 * CLEARANCE),
        };
        tracing::debug!(demand = schedule.demand.vector, needed, copies = schedule.new_values.len(), ?outcome, "trial");
        Some(outcome)
    }
}

/// See [`Outcome::traffic`].
fn traffic(code: &impl Code, allocation: &Allocation) -> Option<u64> {
    if allocation.scratch_slots == 0 {
        return Some(0);
    }
    let loops = Loops::of(&Graph::of(code).ok()?);
    let weighted = allocation.edits.iter().map(|(point, edit)| match edit {
        Edit::Store { to: Slot::Scratch(_), from: run } | Edit::Load { to: run, from: Slot::Scratch(_) } => {
            u64::from(run.len) * u64::from(loops.frequency(point.block))
        }
        _ => 0,
    });
    Some(weighted.sum())
}
