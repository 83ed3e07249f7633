//! Runs the pipeline on each kernel, and records what it cost.

use gpu_formats::g4::{Figures, Kernel};
use gpu_targets::{DG2, FileId, Launch};
use rayon::prelude::*;

use super::kernel::Dg2Kernel;
use super::listings::Listings;
use crate::files::{Activity, Dg2Figures, Error, FunctionStatistics, Options, Stage, Statistics, Work};
use crate::{Pipeline, PipelineError, RegAlloc, Report, Scoreboard, tune};

/// A kernel that has been through the pipeline.
pub(crate) struct Finished<'t> {
    pub kernel: Dg2Kernel<'t>,
    /// As allocated G4 IR.
    pub text: String,
    /// With one function.
    pub statistics: Statistics,
}

/// Allocates `kernels`, and marks those for which `marking` gives options. Each allocation is checked once it has been
/// dumped, if its kernel was read for that. The marks are left to be checked in what is written.
pub(crate) fn run_all<'t>(
    kernels: Vec<Dg2Kernel<'t>>,
    options: &Options,
    marking: impl Fn(&Dg2Kernel) -> Option<gpu_scoreboard::Options> + Sync,
) -> Result<Vec<Finished<'t>>, Error> {
    if !options.allocation.pins.is_empty() || !options.allocation.no_spill.is_empty() {
        return Err(Error::Usage("--pin and --no-spill take MIR, not G4 IR".to_owned()));
    }
    let results: Vec<_> = kernels.into_par_iter().map(|kernel| run(marking(&kernel), kernel, options)).collect();
    let mut dumps = Listings::new(options, Stage::Regalloc);
    let add = |result: &Result<Finished<'t>, _>| result.as_ref().map_or(0, |it| dumps.add(it.kernel.input(), &it.text));
    let places: Vec<_> = results.iter().map(add).collect();
    dumps.save("g4")?;
    let check = |(result, lines_before): (Result<Finished<'t>, Error>, usize)| {
        let Finished { kernel, text, mut statistics } = result?;
        if kernel.variants[0].original.is_some() {
            statistics.time(Activity::Check, || kernel.check_allocation(&text, lines_before))?;
        }
        Ok(Finished { kernel, text, statistics })
    };
    results.into_par_iter().zip(places).map(check).collect::<Vec<_>>().into_iter().collect()
}

fn run<'t>(
    marking: Option<gpu_scoreboard::Options>,
    mut kernel: Dg2Kernel<'t>,
    options: &Options,
) -> Result<Finished<'t>, Error> {
    let (mut statistics, variants) = (Statistics::default(), kernel.variants.iter().map(|variant| &variant.kernel));
    let options = tune::intel_options(kernel.input(), variants.collect(), options, &mut statistics);
    let tuned = &options.allocation;
    (kernel.grfs, kernel.sub_group_size) = (tuned.grf, tuned.sub_group_size);

    let allocator = gpu_regalloc::Options { waves: tuned.waves, ..tuned.for_allocator(kernel.g4().name()) };
    let regalloc = RegAlloc::new(allocator).unchecked().print_after(&tuned.print_after);
    let regalloc = if tuned.max_iterations.is_some() { regalloc.without_retry() } else { regalloc };
    let mut pipeline = Pipeline::new().then(regalloc);
    if let Some(marking) = marking {
        pipeline = pipeline.then(Scoreboard::new(marking).unchecked());
    }
    let report = pipeline.run(&mut kernel, &DG2, Launch::default()).map_err(|PipelineError { cause, .. }| {
        cause.downcast().map_or_else(|other| kernel.input().error(other), |error| *error)
    })?;

    let function = function_statistics(&kernel, &report);
    if let Some(attempt) = kernel.attempt.filter(|_| !function.failed_attempts.is_empty()) {
        let (FunctionStatistics { input, name, .. }, failures) = (&function, function.failed_attempts.join("\n  "));
        statistics
            .warn(&options, format!("{input}: {name} was allocated at {attempt}, after these failed:\n  {failures}"));
    }
    statistics.pass_ns = function.pass_ns;
    statistics.functions.push(function);
    Ok(Finished { text: kernel.g4().to_string(), kernel, statistics })
}

fn function_statistics(kernel: &Dg2Kernel, report: &Report) -> FunctionStatistics {
    let g4 = kernel.g4();
    let mut function = FunctionStatistics { name: g4.name().to_owned(), ..FunctionStatistics::default() };
    report.allocation.iter().for_each(|cost| function.record_allocation(&DG2, cost));
    let time =
        |pass| report.times.iter().find(|&&(name, _)| name == pass).map_or(0, |(_, time)| time.as_nanos() as u64);
    (function.pass_ns.regalloc, function.pass_ns.scoreboard) = (time("regalloc"), time("scoreboard"));

    let Figures { issues, loads, scratch_traffic: scratch_bytes, .. } = Figures::of(g4);
    function.work = Some(Work { issues, loads, scratch_bytes, lanes: g4.simd(), waves: threads(g4), cycles: None });
    function.allocation.dg2 = Some(figures(g4));
    function.allocation.max_iterations = kernel.attempt.map(|attempt| attempt.max_iterations);
    function.waits = g4.marking().map(|marking| marking.num_syncs());
    function.failed_attempts.clone_from(&kernel.failed_attempts);
    function.input.clone_from(&kernel.input().name);
    function
}

/// How many threads of an allocated kernel an execution unit holds.
pub(crate) fn threads(kernel: &Kernel) -> u32 {
    DG2.registers.group_of(FileId::GRF).map_or(1, |group| group.waves(kernel.grf_mode()))
}

/// What an allocated kernel costs.
pub(crate) fn figures(kernel: &Kernel) -> Dg2Figures {
    let Figures { instructions, spills, fills, scratch_bytes, scratch_traffic, flag_transfers, bank_conflicts, .. } =
        Figures::of(kernel);
    Dg2Figures {
        simd: kernel.simd(),
        grfs: kernel.grf_mode().into(),
        instructions,
        spills,
        fills,
        scratch_bytes,
        scratch_traffic: scratch_traffic.try_into().unwrap_or(u32::MAX),
        flag_transfers,
        bank_conflicts,
    }
}
