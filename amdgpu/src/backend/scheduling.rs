//! The back end's two runs of the scheduler: before allocation, and after it for the sake of reloads.

use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_isa::op;
use gpu_regalloc::Allocation;
use gpu_schedule::{Goal, Schedule, Scheduler};

use super::checks::Checks;
use super::error::Error;
use crate::allocation::{Facts, Frame};
use crate::function::Function;
use crate::schedule::{Plan, Planner, View, apply};

/// How many instructions ahead of its use the allocator starts a reload.
pub(super) const RELOAD_DISTANCE: u8 = 3;

/// Each time that the allocator misses the occupancy of a schedule, the next one leaves so many more registers.
const MARGINS: [u32; 2] = [2, 6];

/// What it takes to schedule a function again, if the allocator misses the occupancy of its schedule or has much to spare.
pub(super) struct Retry<'a> {
    unscheduled: Function,
    planner: Planner<'a>,
    plan: Plan,
}

/// Schedules `function`, which `facts` were read from, for `waves` or else for the best occupancy.
pub(super) fn before_allocation<'a>(
    function: &mut Function,
    facts: &'a Facts<'a>,
    waves: Option<u32>,
    checks: &mut Checks,
) -> Result<Option<Retry<'a>>, Error> {
    let makes_calls = (0..function.num_insts()).any(|index| facts.clobbers(Inst::new(index)).is_some());
    let view = View::of_unscheduled(function, facts);
    // What breaks a promise is left for the allocator to report.
    let Ok(Some(planner)) = Planner::new(&view, facts.files(), waves, makes_calls) else { return Ok(None) };
    let Ok(plan) = planner.plan(&view) else { return Ok(None) };
    check(&view, &plan.schedule, checks)?;
    let unscheduled = planner.is_close(&plan).then(|| function.clone());
    apply(function, &plan.schedule);
    Ok(unscheduled.map(|unscheduled| Retry { unscheduled, planner, plan }))
}

/// A function, with an allocation and what else came of making that.
type Allocated<T> = (Function, (T, Allocation));

impl Retry<'_> {
    /// The function in another order, with what `allocate` makes of it, if that does better than the `first` allocation.
    /// `facts` are those of the unscheduled function.
    pub fn run<T>(
        self,
        facts: &Facts<'_>,
        first: &Allocation,
        checks: &mut Checks,
        mut allocate: impl FnMut(&Function) -> Result<(T, Allocation), Error>,
    ) -> Result<Option<Allocated<T>>, Error> {
        let Self { unscheduled, planner, mut plan } = self;
        let mut attempt = |schedule: &Schedule| {
            check(&View::of_unscheduled(&unscheduled, facts), schedule, checks)?;
            let mut function = unscheduled.clone();
            apply(&mut function, schedule);
            allocate(&function).map(|allocated| (function, allocated))
        };
        let waves = plan.waves;
        let shortfall = |it: &Allocation| (it.scratch_slots, waves.saturating_sub(it.statistics.waves));
        if shortfall(first) == (0, 0) {
            let view = || View::of_unscheduled(&unscheduled, facts);
            let Some(schedule) = planner.with_more_waves(view, &plan, first) else { return Ok(None) };
            let is_better = |it: &Allocation| it.scratch_slots == 0 && it.statistics.waves > first.statistics.waves;
            return Ok(Some(attempt(&schedule)?).filter(|(_, (_, allocation))| is_better(allocation)));
        }
        let mut best = None::<Allocated<T>>;
        for margin in MARGINS {
            let known = best.as_ref().map_or(first, |(_, (_, allocation))| allocation);
            let next = (shortfall(known) > (0, 0)).then(|| planner.with_less_demand(&plan, known, margin));
            let Some(next) = next.flatten() else { break };
            let allocated = attempt(&next.schedule)?;
            if shortfall(&allocated.1.1) < shortfall(known) {
                best = Some(allocated);
            }
            plan = next;
        }
        Ok(best)
    }
}

/// Moves the reloads of the allocated `function` ahead of their uses, as far as their registers are free, and other
/// instructions in between.
pub(super) fn after_allocation(function: &mut Function, frame: Frame<'_>, checks: &mut Checks) -> Result<(), Error> {
    let facts = Facts::read(function, frame)?;
    let view = View::new(function, &facts).with_accesses_in_order();
    let goal = Goal { reorders_all_blocks: true, ..Goal::default() };
    let schedule = Scheduler::new(&view).map(|scheduler| scheduler.run(&goal)).unwrap_or_default();
    check(&view, &schedule, checks)?;
    apply(function, &schedule);
    Ok(())
}

/// Whether the author has asked for an order. Lowering removes such requests, so no later step could follow them.
pub(super) fn has_directives(function: &Function) -> bool {
    let is_request = |opcode| matches!(opcode, op::SCHED_BARRIER | op::SCHED_GROUP_BARRIER | op::IGLP_OPT);
    (0..function.num_insts()).any(|index| is_request(function.description(Inst::new(index)).opcode()))
}

fn check(view: &View<'_, Function>, schedule: &Schedule, checks: &mut Checks) -> Result<(), Error> {
    checks.run(|| gpu_schedule::check(view, schedule).map_err(|rejection| Error::rejected("the schedule", rejection)))
}
