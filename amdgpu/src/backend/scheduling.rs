//! The back end's two runs of the scheduler: before allocation, and after it for the sake of reloads.

use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_isa::op;
use gpu_schedule::{Goal, Schedule, Scheduler};

use super::error::Error;
use crate::allocation::{Facts, Frame};
use crate::function::Function;
use crate::schedule::{View, apply, plan};

/// Schedules `function`, whose values are to get the registers of `frame`, for `waves` or else for the best occupancy.
pub(super) fn before_allocation(
    function: &mut Function,
    frame: Frame<'_>,
    waves: Option<u32>,
    is_checked: bool,
) -> Result<(), Error> {
    let facts = Facts::read(function, frame)?;
    let makes_calls = (0..function.num_insts()).any(|index| facts.clobbers(Inst::new(index)).is_some());
    let view = View::of_unscheduled(function, &facts);
    // What breaks a promise is left for the allocator to report.
    let schedule = plan(&view, facts.files(), waves, makes_calls).unwrap_or_default();
    check(&view, &schedule, is_checked)?;
    apply(function, &schedule);
    Ok(())
}

/// Moves the reloads of the allocated `function` ahead of their uses, as far as their registers are free, and other
/// instructions in between.
pub(super) fn after_allocation(function: &mut Function, frame: Frame<'_>, is_checked: bool) -> Result<(), Error> {
    let facts = Facts::read(function, frame)?;
    let view = View::new(function, &facts).with_accesses_in_order();
    let goal = Goal { reorders_all_blocks: true, ..Goal::default() };
    let schedule = Scheduler::new(&view).map(|scheduler| scheduler.run(&goal)).unwrap_or_default();
    check(&view, &schedule, is_checked)?;
    apply(function, &schedule);
    Ok(())
}

/// Whether the author has asked for an order. Lowering removes such requests, so no later step could follow them.
pub(super) fn has_directives(function: &Function) -> bool {
    let is_request = |opcode| matches!(opcode, op::SCHED_BARRIER | op::SCHED_GROUP_BARRIER | op::IGLP_OPT);
    (0..function.num_insts()).any(|index| is_request(function.description(Inst::new(index)).opcode()))
}

fn check(view: &View<'_, Function>, schedule: &Schedule, is_checked: bool) -> Result<(), Error> {
    let verdict = if is_checked { gpu_schedule::check(view, schedule) } else { Ok(()) };
    verdict.map_err(|rejection| Error::rejected("the schedule", rejection))
}
