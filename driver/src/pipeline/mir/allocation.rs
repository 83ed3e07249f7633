//! Register allocation on a MIR module, and its check.

use std::io::Write;

use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_formats::mir::regalloc::{Unsupported, launch, reg};
use gpu_formats::mir::{Function, Module, OperandKind, readback};
use gpu_regalloc::Error::{Incomplete, Invalid, Pressure, Scratch};
use gpu_targets::Target;

use super::mir_passes::{MirFunction, allocation_facts, allocation_pipeline};
use super::module::{MirNames, Origin, blank_statistics, for_each_function, rejected, write};
use super::restrictions;
use super::scheduling::{self, Trial};
use crate::PassError;
use crate::files::{Activity, Error, Event, FunctionStatistics, Input, Options, Stage, Statistics, WaveLimits};

/// What becomes of the allocated MIR.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Next {
    /// The user gets it.
    User,
    /// `llc` goes on with it, and allocates whatever we could not.
    Llc,
}

pub(crate) fn allocate(input: &Input, options: &Options, output: &mut impl Write) -> Result<Statistics, Error> {
    let origin = Origin::file(input);
    let mut module = origin.parse(input.text()?)?;
    let mut record = blank_statistics(input, &module);
    let mut trials = Vec::new();
    if options.allocation.schedule == Some(true) {
        trials = scheduling::run(origin, &mut module, options, &mut record)?;
    }
    if options.verify {
        write(run_checked(origin, &mut module, &trials, Next::User, options, &mut record)?, output)?;
    } else {
        run(origin, &mut module, &trials, Next::User, options, &mut record)?;
        write(module, output)?;
    }
    Ok(record)
}

pub(crate) fn check_allocation(before: &Input, after: &Input, options: &Options) -> Result<Vec<String>, Error> {
    let (origin, result) = (Origin::file(before), Origin::file(after));
    let findings = check(origin, &origin.parse(before.text()?)?, result, after.text()?, options, &[])?;
    Ok(findings.iter().map(Error::to_string).collect())
}

/// Allocates `module`. Returns its text, which has been read back and checked against the input. `trials` are those
/// of the scheduler, if the module is as that left it.
pub(crate) fn run_checked(
    origin: Origin<'_>,
    module: &mut Module<'_>,
    trials: &[Option<Trial>],
    next: Next,
    options: &Options,
    record: &mut Statistics,
) -> Result<String, Error> {
    let before = module.clone();
    run(origin, module, trials, next, options, record)?;
    let text = module.to_string();
    options.dumps.save(origin.input, Stage::Regalloc, "mir", &text)?;
    let outcomes = record.functions.clone();
    let result = Origin::after(origin.input, Stage::Regalloc);
    let findings = record.time(Activity::Check, || check(origin, &before, result, &text, options, &outcomes))?;
    rejected("the allocation", findings.into_iter())?;
    Ok(text)
}

/// What is wrong with `text` as an allocation of `before`. `outcomes` say what we did to each function, if it was us.
fn check(
    origin: Origin<'_>,
    before: &Module<'_>,
    result: Origin<'_>,
    text: &str,
    options: &Options,
    outcomes: &[FunctionStatistics],
) -> Result<Vec<Error>, Error> {
    let mut after = result.parse(text)?;
    if let Err(finding) = readback::pair_functions(before, &after) {
        return Ok(vec![result.error(Some(finding.line), finding.message)]);
    }
    let targets = origin.targets(before, options)?;
    let restrictions = restrictions::of_each_function(origin.input, before, &options.allocation)?;
    let findings = for_each_function(
        &mut after,
        || (),
        |(), index, after| {
            let before = &before.functions()[index];
            if outcomes.get(index).is_some_and(|outcome| outcome.left_to_llvm || outcome.already_allocated) {
                return Ok(None);
            }
            let facts = match allocation_facts(before, targets[index], &restrictions[index]) {
                Ok(facts) => facts,
                Err(cause) => return Ok(Some(origin.error_in(before, None, format_args!("not analysed: {cause}")))),
            };
            Ok(readback::check(before, &facts, after).err().map(|finding| {
                result.error(Some(finding.line), format_args!("in `{}`: {}", after.name(), finding.message))
            }))
        },
    )?;
    Ok(findings.into_iter().flatten().collect())
}

/// Allocates each function that our allocator takes, and warns of the others.
fn run(
    origin: Origin<'_>,
    module: &mut Module<'_>,
    trials: &[Option<Trial>],
    next: Next,
    options: &Options,
    record: &mut Statistics,
) -> Result<(), Error> {
    if options.allocation.grf.is_some() {
        return Err(origin.input.error("--grf is for dg2; on AMD's targets, --waves sets the number of registers"));
    }
    if !module.functions().is_empty() && module.functions().iter().all(is_allocated) {
        return Err(origin
            .input
            .error("the registers are already allocated; give the MIR of `llc -stop-before=greedy`"));
    }
    let targets = origin.targets(module, options)?;
    let restrictions = restrictions::of_each_function(origin.input, module, &options.allocation)?;
    let blanks = &record.functions;
    options.tell(Event::Planned(targets.len()));
    let outcomes = for_each_function(
        module,
        || allocation_pipeline(options),
        |pipeline, index, function| {
            let (mut figures, target) = (blanks[index].clone(), targets[index]);
            let mut ir = MirFunction::new(function, options, &restrictions[index]);
            figures.already_allocated = is_allocated(ir.function);
            let mut warning = None;
            if figures.already_allocated {
                warning = Some(origin.error_in(ir.function, None, "the registers are already allocated").to_string());
            } else {
                let trial = trials.get(index).and_then(Option::as_ref);
                ir.allocation = trial.map(|trial| &trial.allocation);
                let (result, pass_ns) = ir.run(pipeline, target);
                figures.pass_ns.regalloc = pass_ns + trial.map_or(0, |trial| trial.pass_ns);
                match result {
                    Ok(report) => report.allocation.iter().for_each(|cost| figures.record_allocation(target, cost)),
                    // LLVM would ignore the pins.
                    Err(cause)
                        if restrictions[index].is_empty()
                            && llvm_may_do_better(&cause, ir.function.has_calls(target), next, options) =>
                    {
                        let error = explain(origin, ir.function, target, &cause);
                        (figures.left_to_llvm, warning) =
                            (true, Some(format!("{error}; the function is left to LLVM's allocator")));
                    }
                    Err(cause) => return Err(explain(origin, ir.function, target, &cause)),
                }
                figures.allocation.amd = ir.figures;
                let asked = options.allocation.for_allocator(ir.function.name()).waves;
                figures.wave_limits = asked.map(|_| WaveLimits::of(target, &launch(ir.function)));
            }
            options.tell(Event::Finished(ir.function.name()));
            Ok((figures, warning))
        },
    )?;
    for (index, (figures, warning)) in outcomes.into_iter().enumerate() {
        record.pass_ns.regalloc += figures.pass_ns.regalloc;
        record.functions[index] = figures;
        warning.into_iter().for_each(|warning| record.warn(options, warning));
    }
    Ok(())
}

/// Whether allocation has run. A function that needs no register at all looks the same before and after.
fn is_allocated(function: &Function<'_>) -> bool {
    let mut operands = (0..function.num_insts()).flat_map(|inst| function.operands(Inst::new(inst)));
    !function.has_virtual_operands()
        && (function.header().flag(&["noVRegs"])
            || function.virtual_registers().is_empty()
                && operands.any(|op| matches!(op.kind, OperandKind::Physical(r) if op.is_def() && reg(r).is_some())))
}

/// Whether the allocation of a function failed at a limit of ours, and not at one that the user has set.
fn llvm_may_do_better(cause: &PassError, has_calls: bool, next: Next, options: &Options) -> bool {
    match cause.downcast_ref() {
        Some(Invalid { .. }) => true,
        Some(Incomplete { .. }) => options.allocation.max_iterations.is_none(),
        // We need a few registers that outlast calls, and LLVM can do without. It may have other ways too.
        Some(Pressure { .. } | Scratch { .. }) => {
            (next == Next::Llc || has_calls) && options.allocation.waves.is_none()
        }
        Some(_) => false,
        None => cause.is::<Unsupported>(),
    }
}

/// Why `function` was not allocated, with instructions, values and registers spelled as its text has them.
fn explain(origin: Origin<'_>, function: &Function<'_>, target: &Target, cause: &PassError) -> Error {
    match cause.downcast_ref::<gpu_regalloc::Error>() {
        Some(error) => {
            origin.error_in(function, error.inst(), error.spelled(&MirNames { function, target, at: error.inst() }))
        }
        None => origin.error_in(function, cause.downcast_ref::<Unsupported>().and_then(|it| it.inst), cause),
    }
}
