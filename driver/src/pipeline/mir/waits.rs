//! Wait insertion on a MIR module, and its check.

use std::io::Write;

use gpu_amdgpu::Code;
use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_formats::mir::waits::{Facts, FactsError, Reader};
use gpu_formats::mir::{Function, Module};
use gpu_isa::{Description, op};
use gpu_targets::Target;
use gpu_targets::waits::Operation;
use gpu_waitcnt::WaitError;

use super::mir_passes::{MirFunction, wait_facts, wait_pipeline};
use super::module::{Origin, blank_statistics, for_each_function, rejected, write};
use crate::WaitCnt;
use crate::files::{Activity, Error, Input, Options, Stage, Statistics};

pub(crate) fn insert_waits(input: &Input, options: &Options, output: &mut impl Write) -> Result<Statistics, Error> {
    let origin = Origin::file(input);
    let mut module = origin.parse_without_live_ins(input.text()?)?;
    let mut record = blank_statistics(input, &module);
    if options.verify {
        write(run_checked(origin, &mut module, options, &mut record)?, output)?;
    } else {
        run(origin, &mut module, options, &mut record)?;
        write(module, output)?;
    }
    Ok(record)
}

/// Inserts waits into `module`. Returns its text, which has been read back and checked against the input.
pub(crate) fn run_checked(
    origin: Origin<'_>,
    module: &mut Module<'_>,
    options: &Options,
    record: &mut Statistics,
) -> Result<String, Error> {
    let before = module.clone();
    run(origin, module, options, record)?;
    let text = module.to_string();
    options.dumps.save(origin.input, Stage::Waitcnt, "mir", &text)?;
    record.time(Activity::Check, || {
        let targets = origin.targets(&before, options)?;
        let result = Origin::after(origin.input, Stage::Waitcnt);
        let findings = for_each_function(
            &mut result.parse_without_live_ins(&text)?,
            || (),
            |(), index, after| {
                let (before, target) = (&before.functions()[index], targets[index]);
                let (input, output) = (facts(origin, before, target, options)?, facts(result, after, target, options)?);
                let findings = WaitCnt::new(options.waits.inserter)
                    .check(target, &input.view(before), &output.view(after))
                    .map_err(|error| result.error_in(after, None, error))?;
                Ok(findings
                    .iter()
                    .map(|found| result.error_in(after, Some(found.inst), &found.fault))
                    .collect::<Vec<_>>())
            },
        )?;
        rejected("the inserted waits", findings.into_iter().flatten())
    })?;
    Ok(text)
}

pub(crate) fn facts(
    origin: Origin<'_>,
    function: &Function<'_>,
    target: &Target,
    options: &Options,
) -> Result<Facts, Error> {
    wait_facts(&mut Reader::default(), function, target, options)
        .map_err(|error| origin.error_in(function, error.inst(), error))
}

fn run(origin: Origin<'_>, module: &mut Module<'_>, options: &Options, record: &mut Statistics) -> Result<(), Error> {
    let targets = origin.targets(module, options)?;
    let results = for_each_function(
        module,
        || wait_pipeline(options),
        |pipeline, index, function| {
            let mut ir = MirFunction::new(function, options, &[]);
            let (result, time) = ir.run(pipeline, targets[index]);
            result.map_err(|cause| match cause.downcast_ref::<WaitError>() {
                Some(error) => origin.error_in(ir.function, error.inst(), error.of("this")),
                None => origin.error_in(ir.function, cause.downcast_ref().and_then(FactsError::inst), cause),
            })?;
            Ok((time, count_waits(ir.function, targets[index])))
        },
    )?;
    for (figures, (time, waits)) in record.functions.iter_mut().zip(results) {
        record.pass_ns.waitcnt += time;
        (figures.pass_ns.waitcnt, figures.waits) = (time, Some(waits));
    }
    Ok(())
}

/// How many instructions wait on a memory counter.
fn count_waits(function: &Function<'_>, target: &Target) -> usize {
    let is_wait = |description: &Description| {
        description.operation() == Operation::Wait
            && !matches!(description.opcode(), op::S_WAITCNT_DEPCTR | op::S_WAIT_IDLE)
    };
    let waits: Vec<_> = function.descriptions(target).filter(is_wait).map(|wait| Some(wait.opcode())).collect();
    (0..function.num_insts()).filter(|&inst| waits.contains(&Code::opcode(function, Inst::new(inst)))).count()
}
