//! Register allocation on a MIR module, and its check.

use std::io::Write;

use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_formats::mir::regalloc::{Facts, Unsupported, reg};
use gpu_formats::mir::{Function, Module, OperandKind, VirtReg, readback};
use gpu_regalloc::Error::{Incomplete, Invalid, Pressure, Scratch};
use gpu_regalloc::function::Freedom;
use gpu_regalloc::{Allocation, Allocator};
use gpu_targets::{FileId, Target};

use super::module::{MirNames, Origin, blank_statistics, for_each_function, rejected, write};
use crate::files::statistics::timed;
use crate::files::{
    Activity, AllocationOptions, AmdFigures, Error, Event, FunctionStatistics, Input, Options, Stage, Statistics,
    ValueName,
};

/// By how much the iteration budget grows when it ran out and the user did not fix it.
const RETRY_FACTOR: u32 = 4;

/// What becomes of the allocated MIR.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Next {
    /// The user gets it.
    User,
    /// `llc` goes on with it, and allocates whatever we could not.
    Llc,
}

pub(in crate::files) fn allocate(
    input: &Input,
    options: &Options,
    output: &mut impl Write,
) -> Result<Statistics, Error> {
    let origin = Origin::file(input);
    let mut module = origin.parse(input.text()?)?;
    let mut record = blank_statistics(input, &module);
    if options.verify {
        write(run_checked(origin, &mut module, Next::User, options, &mut record)?, output)?;
    } else {
        run(origin, &mut module, Next::User, options, &mut record)?;
        write(module, output)?;
    }
    Ok(record)
}

pub(in crate::files) fn check_allocation(
    before: &Input,
    after: &Input,
    options: &Options,
) -> Result<Vec<String>, Error> {
    let (origin, result) = (Origin::file(before), Origin::file(after));
    let findings = check(origin, &origin.parse(before.text()?)?, result, after.text()?, options, &[])?;
    Ok(findings.iter().map(Error::to_string).collect())
}

/// Allocates `module`. Returns its text, which has been read back and checked against the input.
pub(super) fn run_checked(
    origin: Origin<'_>,
    module: &mut Module<'_>,
    next: Next,
    options: &Options,
    record: &mut Statistics,
) -> Result<String, Error> {
    let before = module.clone();
    run(origin, module, next, options, record)?;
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
    let jobs = jobs(origin, before, options)?;
    let findings = for_each_function(
        &mut after,
        || (),
        |(), index, after| {
            let before = &before.functions()[index];
            let outcome = outcomes.get(index);
            if outcome.is_some_and(|outcome| outcome.left_to_llvm || outcome.already_allocated) {
                return Ok(None);
            }
            let facts = match jobs[index].facts(before) {
                Ok(facts) => facts,
                Err(refusal) => {
                    return Ok(Some(origin.error_in(before, None, format_args!("not analysed: {refusal}"))));
                }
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
    let jobs = jobs(origin, module, options)?;
    let blanks = &record.functions;
    options.tell(Event::Planned(jobs.len()));
    let outcomes = for_each_function(module, Allocator::new, |allocator, index, function| {
        let mut figures = blanks[index].clone();
        let warning = jobs[index].run(allocator, function, next, &mut figures)?;
        options.tell(Event::Finished(function.name()));
        Ok((figures, warning))
    })?;
    for (index, (figures, warning)) in outcomes.into_iter().enumerate() {
        record.pass_ns.regalloc += figures.pass_ns.regalloc;
        record.functions[index] = figures;
        warning.into_iter().for_each(|warning| record.warn(options, warning));
    }
    Ok(())
}

/// A job for each function of `module`.
fn jobs<'a>(origin: Origin<'a>, module: &Module<'_>, options: &'a Options) -> Result<Vec<Job<'a>>, Error> {
    let job = |target| Job { origin, target, options: &options.allocation, restrictions: Vec::new() };
    let mut jobs: Vec<_> = origin.targets(module, options)?.into_iter().map(job).collect();
    for restriction in restrictions(origin, module, &options.allocation)? {
        jobs[restriction.function].restrictions.push(restriction);
    }
    Ok(jobs)
}

/// Whether allocation has run. A function that needs no register at all looks the same before and after.
fn is_allocated(function: &Function<'_>) -> bool {
    let mut operands = (0..function.num_insts()).flat_map(|inst| function.operands(Inst::new(inst)));
    !function.has_virtual_operands()
        && (function.header().flag(&["noVRegs"])
            || function.virtual_registers().is_empty()
                && operands.any(|op| matches!(op.kind, OperandKind::Physical(r) if op.is_def() && reg(r).is_some())))
}

fn has_calls(function: &Function<'_>) -> bool {
    function.opcode_names().any(|name| name.starts_with("SI_CALL") || name.starts_with("SI_TCRETURN"))
}

/// What `--pin` or `--no-spill` asks of one value.
struct Restriction {
    function: usize,
    register: VirtReg,
    freedom: Freedom,
    /// How many registers a pin names.
    count: Option<u8>,
}

fn restrictions(
    origin: Origin<'_>,
    module: &Module<'_>,
    options: &AllocationOptions,
) -> Result<Vec<Restriction>, Error> {
    let restriction = |name: &ValueName, freedom, count| {
        let fail = |problem: &str| origin.input.error(format!("`{name}`: {problem}"));
        let function = match (&name.function, module.functions()) {
            (Some(wanted), functions) => functions.iter().position(|function| function.name() == wanted),
            (None, [_]) => Some(0),
            (None, _) => return Err(fail(&format!("there are several functions; name one, as in FUNCTION:{name}"))),
        };
        let function = function.ok_or_else(|| fail("there is no such function"))?;
        let holder = &module.functions()[function];
        let register = holder.find_virtual_register(&name.register);
        let register = register.filter(|&register| holder.virtual_register(register).class.is_some());
        Ok(Restriction {
            function,
            register: register.ok_or_else(|| fail("there is no such register"))?,
            freedom,
            count,
        })
    };
    let pins = options.pins.iter().map(|pin| {
        let unusable = || origin.input.error(format!("`{}`: {} cannot hold a value", pin.value, pin.registers));
        let first = reg(pin.registers).filter(|_| pin.registers.half.is_none()).ok_or_else(unusable)?;
        if options.pins.iter().any(|other| other.value == pin.value && other.registers != pin.registers) {
            return Err(origin.input.error(format!("`{}` is pinned to two places", pin.value)));
        }
        restriction(&pin.value, Freedom::Pinned(first), Some(pin.registers.count))
    });
    pins.chain(options.no_spill.iter().map(|name| restriction(name, Freedom::NoSpill, None))).collect()
}

/// The allocation of one function.
struct Job<'a> {
    origin: Origin<'a>,
    target: &'a Target,
    options: &'a AllocationOptions,
    restrictions: Vec<Restriction>,
}

#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error(transparent)]
    Unsupported(#[from] Unsupported),
    #[error(transparent)]
    Failed(#[from] gpu_regalloc::Error),
    #[error("{0}")]
    PinSize(String),
}

impl Job<'_> {
    /// Returns a warning if the function stays as it is.
    fn run(
        &self,
        allocator: &mut Allocator,
        function: &mut Function<'_>,
        next: Next,
        figures: &mut FunctionStatistics,
    ) -> Result<Option<String>, Error> {
        if is_allocated(function) {
            figures.already_allocated = true;
            return Ok(Some(self.origin.error_in(function, None, "the registers are already allocated").to_string()));
        }
        let refusal = match self.allocate(allocator, function, figures) {
            Ok(()) => return Ok(None),
            Err(refusal) => refusal,
        };
        let (inst, is_our_limit) = match &refusal {
            Refusal::Unsupported(cause) => (cause.inst, true),
            Refusal::Failed(error @ Invalid { .. }) => (error.inst(), true),
            Refusal::Failed(error @ Incomplete { .. }) => (error.inst(), self.options.max_iterations.is_none()),
            // We need a few registers that outlast calls, and LLVM can do without. It may have other ways too.
            Refusal::Failed(error @ (Pressure { .. } | Scratch { .. })) => {
                (error.inst(), (next == Next::Llc || has_calls(function)) && self.options.waves.is_none())
            }
            Refusal::Failed(error) => (error.inst(), false),
            Refusal::PinSize(_) => (None, false),
        };
        let message = match &refusal {
            Refusal::Failed(error) => self.explain(function, error),
            _ => refusal.to_string(),
        };
        let error = self.origin.error_in(function, inst, message);
        // LLVM would ignore the pins.
        if !is_our_limit || !self.restrictions.is_empty() {
            return Err(error);
        }
        figures.left_to_llvm = true;
        Ok(Some(format!("{error}; the function is left to LLVM's allocator")))
    }

    /// The allocator's error, with values and registers spelled as the user does.
    fn explain(&self, function: &Function<'_>, error: &gpu_regalloc::Error) -> String {
        error.spelled(&MirNames { function, target: self.target, at: error.inst() })
    }

    fn allocate(
        &self,
        allocator: &mut Allocator,
        function: &mut Function<'_>,
        figures: &mut FunctionStatistics,
    ) -> Result<(), Refusal> {
        let (result, time) = timed(|| {
            let facts = self.facts(function)?;
            let allocation = self.attempt(allocator, function, &facts)??;
            facts.apply(function, &allocation);
            Ok::<_, Refusal>((facts, allocation))
        });
        figures.pass_ns.regalloc = time;
        let (facts, allocation) = result?;

        let (files, cost) = (facts.files(), &allocation.statistics);
        figures.record_allocation(self.target, cost);
        figures.allocation.amd = Some(AmdFigures {
            vector_budget: (files.budget[FileId::VGPR.index()] + files.budget[FileId::AGPR.index()]).into(),
            demand_waves: self.target.registers.waves(cost.demand).min(files.max_waves),
            calls: has_calls(function).into(),
        });
        Ok(())
    }

    /// Runs the allocator, and once more if an iteration budget that the user did not fix ran out.
    fn attempt(
        &self,
        allocator: &mut Allocator,
        function: &Function<'_>,
        facts: &Facts<'_>,
    ) -> Result<Result<Allocation, gpu_regalloc::Error>, Unsupported> {
        let (view, mut options) = (facts.view(function)?, self.options.for_allocator(function.name()));
        options.track_values = facts.has_debug_values();
        Ok(match allocator.run(&view, facts.files(), &options) {
            Err(Incomplete { .. }) if self.options.max_iterations.is_none() => {
                options.max_iterations *= RETRY_FACTOR;
                allocator.run(&view, facts.files(), &options)
            }
            result => result,
        })
    }

    fn facts(&self, function: &Function<'_>) -> Result<Facts<'_>, Refusal> {
        let mut facts = Facts::read(function, self.target)?;
        for wish in &self.restrictions {
            let size = facts.shape(function, wish.register).map(|shape| shape.registers());
            // One register names the start of a longer value.
            if let Some((size, count)) = size.zip(wish.count).filter(|&(size, count)| count != size && count != 1) {
                let name = function.virtual_register_name(wish.register);
                return Err(Refusal::PinSize(format!("{name} takes {size} registers, but its pin names {count}")));
            }
            facts.restrict(wish.register, wish.freedom);
        }
        Ok(facts)
    }
}
