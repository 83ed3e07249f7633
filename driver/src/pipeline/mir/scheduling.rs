//! Scheduling on a MIR module, and its check.

use gpu_amdgpu::allocation::Unsupported;
use gpu_amdgpu::schedule::{View, apply, improve};
use gpu_formats::mir::{Function, Module};
use gpu_schedule::Rejection;
use gpu_targets::Target;

use super::mir_passes::allocation_facts;
use super::module::{Origin, for_each_function, rejected};
use super::restrictions::{self, Restriction};
use crate::files::statistics::timed;
use crate::files::{Activity, Error, Options, Stage, Statistics};

/// What became of one function.
#[derive(Default)]
struct Outcome {
    is_changed: bool,
    pass_ns: u64,
    check_ns: u64,
}

/// Schedules each function of `module` that gains by it. What the allocator does not take is left for it to report.
pub(crate) fn run(
    origin: Origin<'_>,
    module: &mut Module<'_>,
    options: &Options,
    record: &mut Statistics,
) -> Result<(), Error> {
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
            Ok(Outcome { pass_ns: time.saturating_sub(outcome.check_ns), ..outcome })
        },
    )?;
    for (figures, outcome) in record.functions.iter_mut().zip(outcomes) {
        (figures.scheduled, figures.pass_ns.schedule) = (outcome.is_changed, outcome.pass_ns);
        record.pass_ns.schedule += outcome.pass_ns;
        if outcome.is_changed {
            *record.stage_ns.entry(Activity::Check).or_default() += outcome.check_ns;
        }
    }
    options.dumps.save(origin.input, Stage::Schedule, "mir", &*module)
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
    let schedule = improve((function, &facts, &view), &asked, read_facts).unwrap_or_default();
    let (verdict, check_ns) = timed(|| gpu_schedule::check(&view, &schedule));
    verdict?;
    apply(function, &schedule);
    Ok(Outcome { is_changed: !schedule.is_empty(), pass_ns: 0, check_ns })
}
