//! MIR as the IR of a [`Pipeline`], and the pipelines that the commands run on it.
//!
//! The passes are the library's own, with their retries. They run without their checks in memory, because a command
//! runs the same checkers on the text that it writes, and so also sees faults in applying the edits and in printing.

use gpu_formats::mir::waits::{Explained, FactsError};
use gpu_formats::mir::{Function, regalloc, waits};
use gpu_regalloc::Allocation;
use gpu_targets::{FileId, Launch, Target};
use gpu_waitcnt::ApplyWaits;

use super::restrictions::Restriction;
use crate::files::statistics::timed;
use crate::files::{AmdFigures, Options};
use crate::{Context, Pass, PassError, Pipeline, RegAlloc, Report, WaitCnt};

/// A function, with what the user asks of it.
pub(super) struct MirFunction<'m, 'text> {
    pub function: &'m mut Function<'text>,
    pub options: &'m Options,
    restrictions: &'m [Restriction],
    /// The allocation, if the scheduler has made it already.
    pub allocation: Option<&'m Allocation>,
    /// Allocation fills this in.
    pub figures: Option<AmdFigures>,
}

pub(super) type MirPipeline<'m, 'text> = Pipeline<'static, MirFunction<'m, 'text>>;

pub(super) fn allocation_pipeline<'m, 'text>(options: &Options) -> MirPipeline<'m, 'text> {
    let pass = RegAlloc::default().unchecked().print_after(&options.allocation.print_after);
    Pipeline::new().then(if options.allocation.max_iterations.is_some() { pass.without_retry() } else { pass })
}

pub(super) fn wait_pipeline<'m, 'text>(options: &Options) -> MirPipeline<'m, 'text> {
    let pass = WaitCnt::new(options.waits.inserter).unchecked();
    Pipeline::new().then(MirWaitCnt { pass, reader: waits::Reader::default() })
}

impl<'m, 'text> MirFunction<'m, 'text> {
    pub fn new(function: &'m mut Function<'text>, options: &'m Options, restrictions: &'m [Restriction]) -> Self {
        Self { function, options, restrictions, allocation: None, figures: None }
    }

    /// Runs `pipeline`. The nanoseconds cover everything from the parsed instructions to the applied edits.
    pub fn run(&mut self, pipeline: &mut MirPipeline<'m, 'text>, target: &Target) -> (Result<Report, PassError>, u64) {
        // The passes read the launch from the function's own attributes.
        timed(|| pipeline.run(self, target, Launch::default()).map_err(|error| error.cause))
    }
}

/// What the allocator and its checker need to know of `function`.
pub(super) fn allocation_facts<'t>(
    function: &Function<'_>,
    target: &'t Target,
    restrictions: &[Restriction],
) -> Result<regalloc::Facts<'t>, PassError> {
    let mut facts = regalloc::Facts::read(function, target)?;
    restrictions.iter().try_for_each(|restriction| restriction.impose(function, &mut facts))?;
    Ok(facts)
}

/// What the wait pass and its checker need to know of `function`.
pub(super) fn wait_facts(
    reader: &mut waits::Reader,
    function: &Function<'_>,
    target: &Target,
    options: &Options,
) -> Result<waits::Facts, FactsError> {
    let mut modes = options.waits.overrides;
    // These arguments are meant for the pass that ours replaces.
    let switches_on = |argument: &String| {
        let (flag, value) = argument.split_once('=').unwrap_or((argument, "1"));
        flag.ends_with("-amdgpu-expert-scheduling-mode") && (value == "1" || value.eq_ignore_ascii_case("true"))
    };
    modes.expert_scheduling |= options.llc_arguments.iter().any(switches_on);
    modes.precise_memory |= options.llc_arguments.iter().any(|flag| flag.contains("+precise-memory"));
    reader.read(function, target, modes)
}

impl Pass<MirFunction<'_, '_>> for RegAlloc {
    fn name(&self) -> &'static str {
        Self::NAME
    }

    fn run(&mut self, ir: &mut MirFunction<'_, '_>, context: &mut Context<'_>) -> Result<(), PassError> {
        let facts = allocation_facts(ir.function, context.target, ir.restrictions)?;
        let (files, asked) = (facts.files(), ir.options.allocation.for_allocator(ir.function.name()));
        let adjust = |options: &mut gpu_regalloc::Options| {
            *options = gpu_regalloc::Options { track_values: facts.has_debug_values(), ..asked };
        };
        let allocation = match ir.allocation {
            Some(made) => made,
            None => &self.allocate(&facts.view(ir.function)?, files, adjust)?,
        };
        facts.apply(ir.function, allocation);
        ir.figures = Some(AmdFigures {
            vector_budget: (files.budget[FileId::VGPR.index()] + files.budget[FileId::AGPR.index()]).into(),
            demand_waves: context.target.registers.waves(allocation.statistics.demand).min(files.max_waves),
            calls: ir.function.has_calls(context.target).into(),
        });
        context.report.allocation = Some(allocation.statistics.clone());
        Ok(())
    }
}

/// Wait insertion, with what reading one function leaves for the next.
struct MirWaitCnt {
    pass: WaitCnt,
    reader: waits::Reader,
}

impl Pass<MirFunction<'_, '_>> for MirWaitCnt {
    fn name(&self) -> &'static str {
        WaitCnt::NAME
    }

    fn run(&mut self, ir: &mut MirFunction<'_, '_>, context: &mut Context<'_>) -> Result<(), PassError> {
        let facts = wait_facts(&mut self.reader, ir.function, context.target, ir.options)?;
        let waits = self.pass.inserter(context.target).run(&facts.view(ir.function))?;
        self.reader.recycle(facts);
        if ir.options.explain {
            Explained(ir.function).apply_waits(&waits);
        } else {
            ir.function.apply_waits(&waits);
        }
        Ok(())
    }
}
