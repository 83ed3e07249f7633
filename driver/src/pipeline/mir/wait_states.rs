//! Wait states on a MIR module, and their check.

use std::io::Write;

use gpu_amdgpu::wait_states::Finisher;
use gpu_formats::mir::Function;

use super::mir_passes::{MirFunction, MirPipeline};
use super::module::{Origin, blank_statistics, for_each_function, rejected, write};
use crate::files::{Activity, Error, Format, Input, Options, Statistics};
use crate::toolchain::round_trip::repairs;
use crate::{Context, Pass, PassError, WaitStates};

/// Runs [`WaitStates`] on MIR from before LLVM's hazard recognizer, and writes the result to `output`. What `llc`
/// prints and cannot read back is repaired.
pub fn insert_wait_states(input: &Input, options: &Options, output: &mut impl Write) -> Result<Statistics, Error> {
    if input.format() != Format::Mir {
        return Err(input.unsupported("wait-states", "MIR (`waitcnt` adds wait states to assembly)"));
    }
    let origin = Origin::file(input);
    let mut module = origin.parse_without_live_ins(input.text()?)?;
    let (mut record, targets) = (blank_statistics(input, &module), origin.targets(&module, options)?);
    let times = for_each_function(
        &mut module,
        || MirPipeline::new().then(WaitStates::default().unchecked()),
        |pipeline, index, function| {
            let mut ir = MirFunction::new(function, options, &[]);
            let (result, time) = ir.run(pipeline, targets[index]);
            result.map(|_| time).map_err(|cause| match cause.downcast_ref() {
                Some(error) => located(origin, ir.function, error),
                None => origin.error_in(ir.function, None, cause),
            })
        },
    )?;
    for (figures, time) in record.functions.iter_mut().zip(times) {
        figures.pass_ns.wait_states = time;
        record.pass_ns.wait_states += time;
    }
    let text = module.to_string();
    let text = repairs::for_llc(&text);
    if !options.verify {
        return write(text, output).map(|()| record);
    }
    record.time(Activity::Check, || {
        let findings = for_each_function(
            &mut origin.parse_without_live_ins(&text)?,
            Finisher::default,
            |finisher, index, function| {
                let findings = finisher.check(function, targets[index], function.is_entry());
                let findings = findings.map_err(|error| located(origin, function, &error))?;
                let at = |inst| function.display(inst);
                Ok(findings
                    .iter()
                    .map(|it| input.error(format_args!("in `{}`, at `{}`: {it}", function.name(), at(it.consumer))))
                    .collect::<Vec<_>>())
            },
        )?;
        rejected("the wait states", findings.into_iter().flatten())
    })?;
    write(text, output).map(|()| record)
}

fn located(origin: Origin<'_>, function: &Function<'_>, error: &gpu_wait_states::Error) -> Error {
    match error {
        gpu_wait_states::Error::Instruction { inst, reason } => origin.error_in(function, Some(*inst), reason),
        _ => origin.error_in(function, error.inst(), error),
    }
}

impl Pass<MirFunction<'_, '_>> for WaitStates {
    fn name(&self) -> &'static str {
        Self::NAME
    }

    fn run(&mut self, ir: &mut MirFunction<'_, '_>, context: &mut Context<'_>) -> Result<(), PassError> {
        let (is_kernel, explains) = (ir.function.is_entry(), ir.options.explain);
        self.finish(ir.function, context.target, is_kernel, |function, explanation| {
            if explains {
                function.add_explanation(explanation);
            }
        })
    }
}
