//! Our passes as steps of a [`Pipeline`](crate::Pipeline), for any IR that implements their traits.

use gpu_regalloc::dump::Phase;
use gpu_regalloc::{Allocation, Allocator, Files, Function, Reg, Rewrite};
use gpu_targets::{FileId, Target};
use gpu_waitcnt::{ApplyWaits, Baseline, CheckError, Checker, Finding, Registers, WaitFunction, WaitInserter};

use crate::{Context, Pass, PassError};

type FilesHook = Box<dyn Fn(&mut Files<'_>) + Send>;

/// Allocates registers with [`Allocator`], checks the result, and applies it.
///
/// The function may use every register that its target and its [launch](Context::launch) allow. If the default
/// iteration budget runs out, the pass tries once more with [`RETRY_FACTOR`](Self::RETRY_FACTOR) times as much. Any
/// other budget is a bound.
#[derive(Default)]
pub struct RegAlloc {
    options: gpu_regalloc::Options,
    allocator: Allocator,
    adjust_files: Option<FilesHook>,
    never_retries: bool,
    unchecked: bool,
}

impl RegAlloc {
    pub(crate) const NAME: &'static str = "regalloc";

    /// By how much the default iteration budget grows for the second attempt.
    pub const RETRY_FACTOR: u32 = Allocator::RETRY_FACTOR;

    /// The pass, with `options`.
    pub fn new(options: gpu_regalloc::Options) -> Self {
        Self { options, ..Self::default() }
    }

    /// The same, with `adjust` called for each function to reserve registers or change the budget.
    #[must_use]
    pub fn with_files(self, adjust: impl Fn(&mut Files<'_>) + Send + 'static) -> Self {
        Self { adjust_files: Some(Box::new(adjust)), ..self }
    }

    /// The same, with the iteration budget as a bound even if it is the default.
    #[must_use]
    pub fn without_retry(self) -> Self {
        Self { never_retries: true, ..self }
    }

    /// The same, printing the allocator's own program on standard error after each of `phases`.
    #[must_use]
    pub fn print_after(mut self, phases: &[Phase]) -> Self {
        self.allocator.dump_after(phases);
        self
    }

    /// The same, without the check.
    #[must_use]
    pub fn unchecked(self) -> Self {
        Self { unchecked: true, ..self }
    }

    fn print_dump(&self) {
        if !self.allocator.dump().is_empty() {
            eprint!("{}", self.allocator.dump());
        }
    }

    /// The registers that the function of `context` may use.
    pub(crate) fn files<'t>(&self, context: &Context<'t>) -> Files<'t> {
        let mut files = Files::new(context.target, &context.launch);
        self.adjust_files.iter().for_each(|adjust| adjust(&mut files));
        files
    }

    /// The whole pass but for applying the result, for an IR that shows itself through a view and knows its own
    /// registers. `adjust` has its say on the options for this function.
    pub(crate) fn allocate(
        &mut self,
        function: &impl Function,
        files: &Files<'_>,
        adjust: impl FnOnce(&mut gpu_regalloc::Options),
    ) -> Result<Allocation, PassError> {
        let mut options = self.options.clone();
        adjust(&mut options);
        let result = if self.never_retries {
            self.allocator.run(function, files, &options)
        } else {
            self.allocator.run_with_retry(function, files, &options)
        };
        self.print_dump();
        let allocation = result?;
        if !self.unchecked {
            gpu_regalloc::check(function, files, &allocation)?;
        }
        Ok(allocation)
    }
}

/// For an IR that has retries and a checker of its own.
#[cfg(feature = "files")]
impl RegAlloc {
    /// One run of the allocator.
    pub(crate) fn attempt(
        &mut self,
        function: &impl Function,
        mut files: Files<'_>,
        adjust: impl FnOnce(&mut gpu_regalloc::Options),
    ) -> Result<Allocation, gpu_regalloc::Error> {
        let mut options = self.options.clone();
        adjust(&mut options);
        self.adjust_files.iter().for_each(|adjust| adjust(&mut files));
        let result = self.allocator.run(function, &files, &options);
        self.print_dump();
        result
    }

    /// The occupancy and the iteration budget, as far as they are fixed.
    pub(crate) fn bounds(&self) -> (Option<u32>, Option<u32>) {
        let budget = self.options.max_iterations;
        let is_bound = self.never_retries || budget != gpu_regalloc::Options::default().max_iterations;
        (self.options.waves, is_bound.then_some(budget))
    }

    /// Whether nothing is asked for that only the allocator's rounds can honour.
    pub(crate) fn is_plain(&self) -> bool {
        let is_default = self.options == gpu_regalloc::Options { waves: self.options.waves, ..Default::default() };
        is_default && !self.never_retries && self.adjust_files.is_none()
    }

    pub(crate) fn is_checked(&self) -> bool {
        !self.unchecked
    }
}

impl<Ir: Function + Rewrite> Pass<Ir> for RegAlloc {
    fn name(&self) -> &'static str {
        Self::NAME
    }

    fn run(&mut self, ir: &mut Ir, context: &mut Context<'_>) -> Result<(), PassError> {
        let allocation = self.allocate(ir, &self.files(context), |_| {})?;
        allocation.apply(ir);
        context.report.allocation = Some(allocation.statistics);
        Ok(())
    }
}

/// The wait pass's name for `len` of an AMD target's registers from `first` on, if it has that many. It prints as
/// assembly.
///
/// ```
/// use gpu_passes::{regalloc::Reg, targets::FileId, wait_registers};
///
/// assert_eq!(wait_registers(Reg::new(FileId::VGPR, 4), 2).unwrap().to_string(), "v[4:5]");
/// assert_eq!(wait_registers(Reg::new(FileId::VCC, 1), 2), None);
/// ```
pub fn wait_registers(first: Reg, len: u8) -> Option<Registers> {
    let file = match first.file {
        FileId::SGPR => Registers::SGPRS,
        FileId::VCC => Registers::VCC,
        FileId::VGPR => Registers::VGPRS,
        FileId::AGPR => Registers::AGPRS,
        _ => return None,
    };
    file.part(first.index.into(), len.into())
}

/// The checker objects to a function after [`WaitCnt`] has edited it.
#[derive(Debug, thiserror::Error)]
#[error(
    "{} of the edited function: {}; see that every edit is applied, and that `WaitFunction` answers for the new \
     instructions as `NewInst` says",
    .0.inst,
    .0.fault
)]
pub struct RejectedWaits(pub Finding);

/// Inserts waits with [`WaitInserter`], and checks the edited function against the one that it was given: it has no
/// hazard, and has lost no fence, hard wait or other instruction. A failed check is a [`RejectedWaits`].
#[derive(Debug, Default)]
pub struct WaitCnt {
    options: gpu_waitcnt::Options,
    inserter: Option<WaitInserter>,
    unchecked: bool,
}

impl WaitCnt {
    pub(crate) const NAME: &'static str = "waitcnt";

    /// The pass, with `options`.
    pub fn new(options: gpu_waitcnt::Options) -> Self {
        Self { options, ..Self::default() }
    }

    /// The same, without the check.
    #[must_use]
    pub fn unchecked(self) -> Self {
        Self { unchecked: true, ..self }
    }

    /// What is wrong with `after` as the result of this pass on `before`.
    pub(crate) fn check(
        &self,
        target: &Target,
        before: &impl WaitFunction,
        after: &impl WaitFunction,
    ) -> Result<Vec<Finding>, CheckError> {
        Checker::new(target).assuming(self.options.assumptions).check_against(before, after)
    }

    /// Fails at the first finding of [`check`](Self::check).
    pub(crate) fn accept(
        &self,
        target: &Target,
        before: &Baseline,
        after: &impl WaitFunction,
    ) -> Result<(), PassError> {
        let findings = self.check(target, before, after)?;
        findings.into_iter().next().map_or(Ok(()), |finding| Err(RejectedWaits(finding).into()))
    }

    pub(crate) fn is_checked(&self) -> bool {
        !self.unchecked
    }

    /// The inserter for `target`. It is kept, with its buffers, until the target changes.
    pub(crate) fn inserter(&mut self, target: &Target) -> &mut WaitInserter {
        WaitInserter::kept_for(&mut self.inserter, target, self.options)
    }
}

impl<Ir: WaitFunction + ApplyWaits> Pass<Ir> for WaitCnt {
    fn name(&self) -> &'static str {
        Self::NAME
    }

    fn run(&mut self, ir: &mut Ir, context: &mut Context<'_>) -> Result<(), PassError> {
        let waits = self.inserter(context.target).run(ir)?;
        let before = (!self.unchecked).then(|| Baseline::of(ir)).transpose()?;
        ir.apply_waits(&waits);
        before.map_or(Ok(()), |before| self.accept(context.target, &before, ir))
    }
}
