//! [`RegAlloc`] on a dg2 kernel: it retries until the allocation is complete or nothing is left to try.

use std::fmt::Write;

use gpu_formats::g4::{self, View, ViewError};
use gpu_regalloc::Function;
use gpu_regalloc::function::Subject;

use super::kernel::{Dg2Kernel, located};
use super::retry::{self, Attempt, Ladder, Shortage};
use crate::files::{AllocationOptions, Error};
use crate::{Context, Pass, PassError, RegAlloc};

impl Pass<Dg2Kernel<'_>> for RegAlloc {
    fn name(&self) -> &'static str {
        "regalloc"
    }

    fn run(&mut self, kernel: &mut Dg2Kernel<'_>, context: &mut Context<'_>) -> Result<(), PassError> {
        context.report.allocation = Some(allocate(self, kernel)?);
        if self.is_checked() {
            kernel.check_allocation(&kernel.g4().to_string(), 0)?;
        }
        Ok(())
    }
}

impl Dg2Kernel<'_> {
    /// Checks the allocation as read back from its `text`, which follows `lines_before` lines in its input's dump.
    pub(super) fn check_allocation(&self, text: &str, lines_before: usize) -> Result<(), Error> {
        let Some(original) = &self.variants[0].original else { return Ok(()) };
        let check = || g4::read(text)?.iter().try_for_each(|read_back| g4::check(original, read_back));
        check().map_err(|g4::Error { line, message }| {
            Error::Rejected(format!(
                "{}: the check of {} failed, so nothing was written: {message} (line {} of what \
                 `--dump-after regalloc` writes)",
                self.input().name,
                original.name(),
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

fn allocate(pass: &mut RegAlloc, kernel: &mut Dg2Kernel) -> Result<gpu_regalloc::output::Statistics, Error> {
    let (first, name) = (kernel.input(), kernel.g4().name());
    let (waves, max_iterations) = pass.bounds();
    if let Some((grfs, waves)) = kernel.grfs.zip(waves)
        && retry::grfs_for(waves).is_some_and(|most| most < grfs)
    {
        return Err(Error::Usage(format!("{waves} threads do not fit with {grfs} GRFs; give --grf or --waves")));
    }
    let Dg2Kernel { variants, failed_attempts, .. } = kernel;
    let required = kernel.sub_group_size.or(variants.iter().find_map(|variant| variant.kernel.required_simd()));
    let allowed = variants.iter().filter(|variant| required.is_none_or(|simd| variant.kernel.simd() == simd));
    let has_arrays = variants.iter().any(|variant| variant.kernel.has_pointers());
    let widths = allowed.map(|variant| (variant.kernel.simd(), variant.kernel.grfs()));
    let fixed = AllocationOptions { grf: kernel.grfs, waves, max_iterations, ..AllocationOptions::default() };
    let ladder = Ladder::new(widths, has_arrays, &fixed);

    let mut next = ladder.first();
    while let Some(attempt) = next
        && let Some(index) = variants.iter().position(|variant| variant.kernel.simd() == attempt.simd)
    {
        // An attempt that fails leaves the kernel as it was.
        let input = variants[index].input;
        match try_once(pass, &mut variants[index].kernel, attempt) {
            Ok(cost) => {
                variants.swap(0, index);
                kernel.attempt = Some(attempt);
                return Ok(cost);
            }
            Err(Failure { error, shortage: None }) => return Err(located(input)(error)),
            Err(Failure { error, shortage: Some(shortage) }) => {
                failed_attempts.push(format!("{attempt}: {}", located(input)(error)));
                next = ladder.after(attempt, shortage);
            }
        }
    }

    let mut message = format!("the kernel {name} cannot be allocated");
    failed_attempts.iter().for_each(|failure| _ = write!(message, "\n  {failure}"));
    if let Some(simd) = required {
        _ = write!(message, "\n  it requires a sub-group size of {simd}, so only a SIMD{simd} variant can be used");
    }
    Err(first.error(message))
}

fn try_once(
    pass: &mut RegAlloc,
    kernel: &mut g4::Kernel,
    attempt: Attempt,
) -> Result<gpu_regalloc::output::Statistics, Failure> {
    if pass.is_plain()
        && let Some(cost) = kernel.allocate_by_scan(attempt.grfs)
    {
        return Ok(cost);
    }
    let view = View::with(kernel, attempt.grfs, attempt.arrays).map_err(|error| match error {
        ViewError::Input(error) => Failure { error, shortage: None },
        ViewError::NoRoom(error) => Failure { error, shortage: Some(Shortage::Registers) },
    })?;
    let files = view.files();
    // The thread's register count is set, so fewer registers would gain nothing.
    let waves = Some(files.max_waves);
    let adjust =
        |options: &mut gpu_regalloc::Options| (options.waves, options.max_iterations) = (waves, attempt.max_iterations);
    let allocation = pass.attempt(&view, files, adjust).map_err(|error| explain(&view, &error))?;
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
