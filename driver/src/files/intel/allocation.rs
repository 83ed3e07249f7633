//! Allocates one kernel, retrying until it is complete or nothing is left to try.

use std::fmt::Write;

use gpu_formats::g4::{self, Figures, Kernel, View, ViewError};
use gpu_regalloc::function::Subject;
use gpu_regalloc::{Allocator, Function};

use super::located;
use super::retry::{Attempt, Ladder, Shortage};
use crate::files::statistics::timed;
use crate::files::{Activity, Dg2Figures, Error, FunctionStatistics, Input, Options, Statistics, Work};

/// A kernel at one SIMD width.
pub(super) struct Variant<'t> {
    pub input: &'t Input,
    pub kernel: Kernel<'t>,
}

/// A kernel with a register for every operand.
pub(super) struct Allocated<'t> {
    pub input: &'t Input,
    /// The kernel as it was, if the result is to be checked against it.
    pub before: Option<Kernel<'t>>,
    pub kernel: Kernel<'t>,
    pub text: String,
    /// With one function.
    pub statistics: Statistics,
}

impl Allocated<'_> {
    /// Checks the result as read back from its text, which follows `lines_before` lines in its input's dump.
    pub fn check(&mut self, lines_before: usize) -> Result<(), Error> {
        let Self { input, before: Some(before), kernel, text, statistics } = self else { return Ok(()) };
        let check = || g4::read(text)?.iter().try_for_each(|read_back| g4::check(before, read_back));
        statistics.time(Activity::Check, check).map_err(|g4::Error { line, message }| {
            Error::Rejected(format!(
                "{}: the check of {} failed, so nothing was written: {message} (line {} of what \
                 `--dump-after regalloc` writes)",
                input.name,
                kernel.name(),
                lines_before + line as usize
            ))
        })
    }
}

/// Why an attempt gave nothing.
struct Failure {
    error: g4::Error,
    /// Unless no other attempt can do better.
    shortage: Option<Shortage>,
}

pub(super) fn allocate<'t>(
    mut family: Vec<Variant<'t>>,
    options: &Options,
    verify: bool,
) -> Result<Allocated<'t>, Error> {
    let (first, name) = (family[0].input, family[0].kernel.name());
    let required =
        options.allocation.sub_group_size.or(family.iter().find_map(|variant| variant.kernel.required_simd()));
    let allowed = family.iter().filter(|variant| required.is_none_or(|simd| variant.kernel.simd() == simd));
    let has_arrays = family.iter().any(|variant| variant.kernel.has_pointers());
    let widths = allowed.map(|variant| (variant.kernel.simd(), variant.kernel.grfs()));
    let ladder = Ladder::new(widths, has_arrays, &options.allocation);

    let mut function = FunctionStatistics { name: name.to_owned(), ..FunctionStatistics::default() };
    let mut allocator = Allocator::new();
    let mut next = ladder.first();
    while let Some(attempt) = next
        && let Some(variant) = family.iter_mut().find(|variant| variant.kernel.simd() == attempt.simd)
    {
        // An attempt that fails leaves the kernel as it was.
        let before = verify.then(|| variant.kernel.clone());
        let (result, time) = timed(|| try_once(&mut allocator, &mut variant.kernel, attempt));
        function.pass_ns.regalloc += time;
        match result {
            Ok(cost) => {
                function.record_allocation(&gpu_targets::DG2, &cost);
                return finish(variant, before, attempt, function, options);
            }
            Err(Failure { error, shortage: None }) => return Err(located(variant.input)(error)),
            Err(Failure { error, shortage: Some(shortage) }) => {
                function.failed_attempts.push(format!("{attempt}: {}", located(variant.input)(error)));
                next = ladder.after(attempt, shortage);
            }
        }
    }

    let mut message = format!("the kernel {name} cannot be allocated");
    function.failed_attempts.iter().for_each(|failure| _ = write!(message, "\n  {failure}"));
    if let Some(simd) = required {
        _ = write!(message, "\n  it requires a sub-group size of {simd}, so only a SIMD{simd} variant can be used");
    }
    Err(first.error(message))
}

fn try_once(
    allocator: &mut Allocator,
    kernel: &mut Kernel,
    attempt: Attempt,
) -> Result<gpu_regalloc::output::Statistics, Failure> {
    let view = View::with(kernel, attempt.grfs, attempt.arrays).map_err(|error| match error {
        ViewError::Input(error) => Failure { error, shortage: None },
        ViewError::NoRoom(error) => Failure { error, shortage: Some(Shortage::Registers) },
    })?;
    let files = view.files();
    // The thread's register count is set, so fewer registers would gain nothing.
    let options = gpu_regalloc::Options {
        waves: Some(files.max_waves),
        max_iterations: attempt.max_iterations,
        ..Default::default()
    };
    let allocation = allocator.run(&view, &files, &options).map_err(|error| explain(&view, &error))?;
    view.apply(&allocation);
    Ok(allocation.statistics)
}

/// Puts the allocator's error in the terms of the text: lines and the names of variables.
fn explain(view: &View, error: &gpu_regalloc::Error) -> Failure {
    use gpu_regalloc::Error::{Incomplete, Invalid, Pressure, Scratch};

    let (shortage, message) = match error {
        Incomplete { operands, iterations, .. } => {
            let named =
                operands.iter().map(|id| match view.operands(id.inst).nth(id.operand).map(|operand| operand.subject) {
                    Some(Subject::Value { value, .. }) => {
                        format!("{} at line {}", view.name(value), view.line(id.inst))
                    }
                    _ => format!("an operand at line {}", view.line(id.inst)),
                });
            (Some(Shortage::Iterations), format!("{iterations} rounds found no registers for {}", first_few(named)))
        }
        Pressure { group, demand, budget, unspillable, .. } => {
            let mut message = format!("{demand} {group} registers are needed at once, and there are {budget}");
            if !unspillable.is_empty() {
                _ = write!(
                    message,
                    "; {} cannot be spilled",
                    first_few(unspillable.iter().map(|&value| view.name(value)))
                );
            }
            (Some(Shortage::Registers), message)
        }
        Scratch { demand, budget, .. } => (
            Some(Shortage::Registers),
            format!("spills need {demand} bytes of scratch memory, and the limit is {budget}"),
        ),
        Invalid { cause, .. } => (None, format!("this instruction cannot be allocated: {cause}")),
        _ => (None, error.to_string()),
    };
    let line = view.line(error.inst().unwrap_or(gpu_flow::Inst::from_u32(0)));
    Failure { error: g4::Error { line, message }, shortage }
}

fn first_few(items: impl ExactSizeIterator<Item = String>) -> String {
    const SHOWN: usize = 12;
    let more = items.len().checked_sub(SHOWN).filter(|&more| more > 0).map(|more| format!("and {more} more"));
    items.take(SHOWN).chain(more).collect::<Vec<_>>().join(", ")
}

/// Reports what was chosen.
fn finish<'t>(
    variant: &mut Variant<'t>,
    before: Option<Kernel<'t>>,
    attempt: Attempt,
    mut function: FunctionStatistics,
    options: &Options,
) -> Result<Allocated<'t>, Error> {
    let (input, kernel) = (variant.input, std::mem::take(&mut variant.kernel));
    let text = kernel.to_string();
    let mut statistics = Statistics { pass_ns: function.pass_ns, ..Statistics::default() };
    if !function.failed_attempts.is_empty() {
        let failures = function.failed_attempts.join("\n  ");
        statistics.warn(
            options,
            format!("{}: {} was allocated at {attempt}, after these failed:\n  {failures}", input.name, kernel.name()),
        );
    }

    let Figures { issues, loads, scratch_traffic: scratch_bytes, .. } = Figures::of(&kernel);
    let waves = gpu_targets::DG2.registers.group_of(gpu_targets::FileId::GRF).map_or(1, |it| it.waves(attempt.grfs));
    function.work = Some(Work { issues, loads, scratch_bytes, lanes: attempt.simd, waves });
    function.allocation.dg2 = Some(figures(&kernel));
    function.allocation.max_iterations = Some(attempt.max_iterations);
    function.input.clone_from(&input.name);
    statistics.functions.push(function);
    Ok(Allocated { input, before, kernel, text, statistics })
}

/// What an allocated kernel costs.
pub(super) fn figures(kernel: &Kernel) -> Dg2Figures {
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
