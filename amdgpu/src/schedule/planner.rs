//! The choice of an occupancy step, and of a schedule for it, for code that nobody has scheduled.

use gpu_regalloc::{Allocation, Files};
use gpu_schedule::{Error, Function, Goal, Means, Registers, Schedule, Scheduled, Scheduler, model};
use gpu_targets::FileId;

use super::goals::{CLEARANCE, Steps};

/// Hiding latency leaves one in so many vector registers, and so many scalar ones, for the gaps between tuples.
const HEADROOM_SHARE: u32 = 24;
const SCALAR_GAPS: u32 = 4;

/// Where a block spills anyway, four of the widest loads may be in flight.
const OVERDRAFT: u32 = 16;

/// A schedule, and the waves that it is made for.
pub(crate) struct Plan {
    pub schedule: Schedule,
    pub waves: u32,
}

/// Makes the schedules of one function.
pub(crate) struct Planner<'a> {
    scheduler: Scheduler,
    steps: Steps<'a>,
    /// The demand of the given order.
    given: Registers,
    is_callable: bool,
}

/// A schedule for a function that nobody has scheduled, which hides latency in all its blocks.
///
/// It keeps the occupancy that the given order has, or reaches `waves`, and spills as little as it can. Without `waves`
/// it takes each higher step that it can reach, as long as the [cycle model](model) says that it gains, or that it adds
/// only stalls and at most a quarter to the cycles.
pub fn plan(
    function: &impl Function,
    files: &Files<'_>,
    waves: Option<u32>,
    makes_calls: bool,
) -> Result<Schedule, Error> {
    let planner = Planner::new(function, files, waves, makes_calls)?;
    planner.map_or(Ok(Schedule::default()), |planner| Ok(planner.plan(function)?.schedule))
}

/// Whether to go from the `old` cycles and waves to the `new`. Added instructions are a sure loss. Added stalls are not: memory
/// is often slower than the model has it, and then only more waves help.
fn is_worth_it((old, old_waves): (model::Cycles, u32), (new, new_waves): (model::Cycles, u32)) -> bool {
    let (before, after) = (old.shared_by(old_waves), new.shared_by(new_waves));
    after <= before || (100 * new.busy <= 101 * old.busy && after <= before + before / 4)
}

/// The vector registers that were live at once when `allocation` was made.
fn needed(allocation: &Allocation) -> u32 {
    u32::from(allocation.statistics.demand[FileId::VGPR.index()]) + allocation.hosts.len() as u32
}

impl<'a> Planner<'a> {
    /// A function that is too large to schedule has none.
    pub fn new(
        function: &impl Function,
        files: &'a Files<'a>,
        waves: Option<u32>,
        makes_calls: bool,
    ) -> Result<Option<Self>, Error> {
        let scheduler = Scheduler::new(function)?;
        // What a called function takes counts against the occupancy of its callers.
        let is_leaf = files.callable && !makes_calls && waves.is_none();
        let steps = Steps::new(files, waves, makes_calls).map(|it| if is_leaf { it.up_to_the_highest() } else { it });
        let known = scheduler.demand().zip(steps);
        Ok(known.map(|(given, steps)| Self { scheduler, steps, given, is_callable: files.callable }))
    }

    /// See [`plan`].
    pub fn plan(&self, function: &impl Function) -> Result<Plan, Error> {
        let cycles = |schedule: &Schedule| model::cycles(&Scheduled::new(function, schedule));
        let waves = self.steps.waves(self.given.vector);
        let mut best = Plan { schedule: self.scheduler.run(&self.goal(waves, 0)), waves };
        // The cycles of the fastest plan so far, and its waves.
        let mut fastest = None;
        while let Some(higher) = self.steps.above(best.waves).filter(|_| self.fits(&best)) {
            let most = self.steps.registers(higher).vector;
            let Some(schedule) = self.scheduler.run_within(&self.goal(higher, 0), most) else { break };
            let (old, old_waves) = fastest.map_or_else(|| cycles(&best.schedule).map(|it| (it, best.waves)), Ok)?;
            let new = cycles(&schedule)?;
            let (before, after) = (old.shared_by(old_waves), new.shared_by(higher));
            tracing::debug!(higher, before, after, copies = schedule.new_values.len(), "climb");
            if !is_worth_it((old, old_waves), (new, higher)) {
                break;
            }
            fastest = Some(if after < before { (new, higher) } else { (old, old_waves) });
            best = Plan { schedule, waves: higher };
        }
        tracing::debug!(given = ?self.given, demand = ?best.schedule.demand, best.waves, "plan");
        Ok(best)
    }

    /// Whether the allocator may need more registers for `plan` than its step has, though the demand fits.
    pub fn is_close(&self, plan: &Plan) -> bool {
        let all = self.steps.registers(plan.waves).vector;
        self.fits(plan) && plan.schedule.demand.vector + CLEARANCE + all / 8 > all
    }

    /// Another plan for the step of `plan`, which `allocation` has missed. It leaves what the allocator needed beside the
    /// demand, and `margin` more.
    pub fn with_less_demand(&self, plan: &Plan, allocation: &Allocation, margin: u32) -> Option<Plan> {
        let (all, demand) = (self.steps.registers(plan.waves).vector, plan.schedule.demand.vector);
        let needed = needed(allocation);
        let spare = needed.saturating_sub(demand).max(all.saturating_sub(demand)) + margin;
        let schedule = self.scheduler.run(&Goal { headroom: 0, overdraft: 0, ..self.goal(plan.waves, spare) });
        tracing::debug!(needed, spare, demand = ?schedule.demand, "retry");
        (schedule.demand.vector < demand).then_some(Plan { schedule, waves: plan.waves })
    }

    /// A plan for the step above that of `allocation`, if coalescing and the repeating of constants have left that so much less
    /// demand than `plan` counts that the step may be in reach after all.
    pub fn with_more_waves<F: Function>(
        &self,
        function: impl FnOnce() -> F,
        plan: &Plan,
        allocation: &Allocation,
    ) -> Option<Schedule> {
        let (waves, needed) = (allocation.statistics.waves, needed(allocation));
        let credit = plan.schedule.demand.vector.checked_sub(needed).filter(|&credit| credit >= CLEARANCE)?;
        let higher = self.steps.above(waves)?;
        let (goal, most) = (self.goal(higher, 0), self.steps.registers(higher).vector + credit);
        let lowest = self.scheduler.run_within(&goal, most)?;
        let function = function();
        let cycles = |schedule: &Schedule| model::cycles(&Scheduled::new(&function, schedule)).ok();
        let old = cycles(&plan.schedule)?;
        let pays = |schedule: &Schedule| cycles(schedule).is_some_and(|new| is_worth_it((old, waves), (new, higher)));
        // The last few registers cost the most instructions, and some of the credit is left in any order.
        let easier =
            Goal { registers: Registers { vector: goal.registers.vector + credit / 4, ..goal.registers }, ..goal };
        Some(lowest).filter(pays).or_else(|| self.scheduler.run_within(&easier, most).filter(pays))
    }

    fn fits(&self, plan: &Plan) -> bool {
        plan.schedule.demand.vector <= self.steps.registers(plan.waves).vector
    }

    /// The goal for `waves` that leaves `spare` vector registers.
    fn goal(&self, waves: u32, spare: u32) -> Goal {
        let all = self.steps.registers(waves);
        let mut registers = Registers { vector: all.vector.saturating_sub(spare), ..all };
        registers.scalar = registers.scalar.saturating_sub(SCALAR_GAPS);
        let mut headroom = (all.vector / HEADROOM_SHARE).min(CLEARANCE);
        // Whatever a called function takes, its callers lose.
        if self.is_callable {
            headroom = headroom.max(registers.vector.saturating_sub(self.given.vector));
            registers.scalar = registers.scalar.min(self.given.scalar);
        }
        let repeats_loads = waves == self.steps.least;
        Goal { registers, reorders_all_blocks: true, repeats_loads, headroom, overdraft: OVERDRAFT, means: Means::All }
    }
}
