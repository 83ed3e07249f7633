//! Scheduling on a MIR module, and its check.

use gpu_amdgpu::allocation::Unsupported;
use gpu_amdgpu::schedule::{Improvement, View, apply, improve};
use gpu_formats::mir::{Function, Module};
use gpu_regalloc::Allocation;
use gpu_schedule::Rejection;
use gpu_targets::Target;

use super::mir_passes::allocation_facts;
use super::module::{Origin, for_each_function, rejected};
use super::restrictions::{self, Restriction};
use crate::files::statistics::timed;
use crate::files::{Activity, Error, Options, Stage, Statistics};

/// An allocation that the scheduler has made of a function in the order that it kept, for the allocation pass to use.
pub(crate) struct Trial {
    pub allocation: Allocation,
    /// The allocator's time, which counts for that pass.
    pub pass_ns: u64,
}

/// What became of one function.
#[derive(Default)]
struct Outcome {
    is_changed: bool,
    trial: Option<Trial>,
    pass_ns: u64,
    check_ns: u64,
}

/// Schedules each function of `module` that gains by it. What the allocator does not take is left for it to report.
/// Returns the trial of each function that has one.
pub(crate) fn run(
    origin: Origin<'_>,
    module: &mut Module<'_>,
    options: &Options,
    record: &mut Statistics,
) -> Result<Vec<Option<Trial>>, Error> {
    let targets = origin.targets(module, options)?;
    let restrictions = restrictions::of_each_function(origin.input, module, &options.allocation)?;
    let outcomes = for_each_function(
        module,
        || (),
        |(), index, function| {
            if options.allocation.keeps_order.contains(function.name()) || !function.has_virtual_operands() {
                return Ok(Outcome::default());
            }
            let (outcome, time) = timed(|| schedule(function, targets[index], &restrictions[index], options));
            let outcome = outcome.or_else(|rejection| {
                let finding = match rejection {
                    Rejection::At { inst, fault } => origin.error_in(function, Some(inst), fault),
                    other => origin.error_in(function, None, other),
                };
                rejected("the schedule", [finding].into_iter()).map(|()| Outcome::default())
            })?;
            let of_others = outcome.check_ns + outcome.trial.as_ref().map_or(0, |trial| trial.pass_ns);
            Ok(Outcome { pass_ns: time.saturating_sub(of_others), ..outcome })
        },
    )?;
    for (figures, outcome) in record.functions.iter_mut().zip(&outcomes) {
        (figures.scheduled, figures.pass_ns.schedule) = (outcome.is_changed, outcome.pass_ns);
        record.pass_ns.schedule += outcome.pass_ns;
        if outcome.is_changed {
            *record.stage_ns.entry(Activity::Check).or_default() += outcome.check_ns;
        }
    }
    options.dumps.save(origin.input, Stage::Schedule, "mir", &*module)?;
    Ok(outcomes.into_iter().map(|outcome| outcome.trial).collect())
}

fn schedule(
    function: &mut Function<'_>,
    target: &Target,
    restrictions: &[Restriction],
    options: &Options,
) -> Result<Outcome, Rejection> {
    let read_facts = |function: &Function<'_>| match allocation_facts(function, target, restrictions) {
        Ok(facts) => Ok(facts.into()),
        Err(cause) => Err(Unsupported { inst: None, cause: cause.to_string() }),
    };
    let Ok(facts) = read_facts(function) else { return Ok(Outcome::default()) };
    let (view, asked) = (View::new(&*function, &facts), options.allocation.for_allocator(function.name()));
    let asked = gpu_regalloc::Options { track_values: facts.has_debug_values(), ..asked };
    let Improvement { schedule, allocation } =
        improve((function, &facts, &view), &asked, read_facts).unwrap_or_default();
    let (verdict, check_ns) = timed(|| gpu_schedule::check(&view, &schedule));
    verdict?;
    apply(function, &schedule);
    // A trial prints nothing, and may have had a second attempt.
    let is_like_the_pass = options.allocation.print_after.is_empty() && options.allocation.max_iterations.is_none();
    let trial = allocation
        .filter(|_| is_like_the_pass)
        .map(|(allocation, time)| Trial { allocation, pass_ns: time.as_nanos() as u64 });
    Ok(Outcome { is_changed: !schedule.is_empty(), trial, pass_ns: 0, check_ns })
}
