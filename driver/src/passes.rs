//! Our passes as steps of a [`Pipeline`](crate::Pipeline), for any IR that implements their traits.

use gpu_regalloc::{Allocator, Files, Function, Rewrite};
use gpu_waitcnt::{ApplyWaits, WaitFunction, WaitInserter};

use crate::{Context, Pass, PassError};

type FilesHook = Box<dyn Fn(&mut Files<'_>) + Send>;

/// Allocates registers with [`Allocator`], checks the result, and applies it.
///
/// The function may use every register that its target and its [launch](Context::launch) allow.
#[derive(Default)]
pub struct RegAlloc {
    options: gpu_regalloc::Options,
    allocator: Allocator,
    adjust_files: Option<FilesHook>,
    unchecked: bool,
}

impl RegAlloc {
    /// The pass, with `options`.
    pub fn new(options: gpu_regalloc::Options) -> Self {
        Self { options, ..Self::default() }
    }

    /// The same, with `adjust` called for each function to reserve registers or change the budget.
    #[must_use]
    pub fn with_files(self, adjust: impl Fn(&mut Files<'_>) + Send + 'static) -> Self {
        Self { adjust_files: Some(Box::new(adjust)), ..self }
    }

    /// The same, without the check.
    #[must_use]
    pub fn unchecked(self) -> Self {
        Self { unchecked: true, ..self }
    }
}

impl<Ir: Function + Rewrite> Pass<Ir> for RegAlloc {
    fn name(&self) -> &'static str {
        "regalloc"
    }

    fn run(&mut self, ir: &mut Ir, context: &mut Context<'_>) -> Result<(), PassError> {
        let mut files = Files::new(context.target, &context.launch);
        self.adjust_files.iter().for_each(|adjust| adjust(&mut files));
        let allocation = self.allocator.run(ir, &files, &self.options)?;
        if !self.unchecked {
            gpu_regalloc::check(ir, &files, &allocation)?;
        }
        allocation.apply(ir);
        context.report.allocation = Some(allocation.statistics);
        Ok(())
    }
}

/// Inserts waits, with [`WaitInserter`].
#[derive(Debug, Default)]
pub struct WaitCnt {
    options: gpu_waitcnt::Options,
    inserter: Option<WaitInserter>,
}

impl WaitCnt {
    /// The pass, with `options`.
    pub fn new(options: gpu_waitcnt::Options) -> Self {
        Self { options, inserter: None }
    }

    /// The inserter for `target`. It is kept, with its buffers, until the target changes.
    pub(crate) fn inserter(&mut self, target: &gpu_targets::Target) -> &mut WaitInserter {
        self.inserter.take_if(|kept| (kept.target().name, kept.target().wave_size) != (target.name, target.wave_size));
        self.inserter.get_or_insert_with(|| WaitInserter::new(target).with_options(self.options))
    }
}

impl<Ir: WaitFunction + ApplyWaits> Pass<Ir> for WaitCnt {
    fn name(&self) -> &'static str {
        "waitcnt"
    }

    fn run(&mut self, ir: &mut Ir, context: &mut Context<'_>) -> Result<(), PassError> {
        let waits = self.inserter(context.target).run(ir)?;
        ir.apply_waits(&waits);
        Ok(())
    }
}
