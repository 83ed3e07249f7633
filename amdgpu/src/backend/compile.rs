//! The back end as a whole: its steps in order, and their checks.

use gpu_isa::Isa;
use gpu_regalloc::{Allocation, Allocator};
use gpu_targets::{FileId, Target};
use gpu_waitcnt::{Checker, Entry, Properties, WaitInserter};

use super::dual_issue::pair;
use super::encode::{Encoding, encode};
use super::error::Error;
use super::frame::{self, FrameLayout};
use super::lower::lower_pseudos;
use super::prologue::{Saves, enter_kernel};
use super::shrink::shrink;
use super::skips::drop_short_skips;
use super::usage;
use crate::allocation::{Facts, Frame};
use crate::code::EditCode;
use crate::function::Function;
use crate::kernel::BuildError;
use crate::object::{KernelHeader, MachineCode, Usage};
use crate::routine::{Compiled, Interface, Routine};
use crate::verify::{Claim, verify};
use crate::wait_states::Finisher;
use crate::waits;

type Observer = Box<dyn FnMut(&'static str, &Function) + Send>;
type ClaimObserver = Box<dyn FnMut(Claim<'_>) + Send>;

/// Compiles functions to machine code. It keeps its buffers from one function to the next, so give each thread one and
/// reuse it.
#[derive(Default)]
pub struct Backend {
    options: gpu_regalloc::Options,
    allocator: Allocator,
    inserter: Option<WaitInserter>,
    finisher: Finisher,
    observer: Option<Observer>,
    claim_observer: Option<ClaimObserver>,
    is_unchecked: bool,
}

impl Backend {
    /// The same, with these options for the allocator, such as the occupancy to reach at the cost of spills.
    #[must_use]
    pub fn with_allocation(self, options: gpu_regalloc::Options) -> Self {
        Self { options, ..self }
    }

    /// The same, without the checks.
    #[must_use]
    pub fn unchecked(self) -> Self {
        Self { is_unchecked: true, ..self }
    }

    /// The same, with `observer` called after each step with the step's name and the code, to print or to time it.
    #[must_use]
    pub fn after_each(self, observer: impl FnMut(&'static str, &Function) + Send + 'static) -> Self {
        Self { observer: Some(Box::new(observer)), ..self }
    }

    /// The same, with `observer` shown all that the [verifier](crate::verify) has accepted, to test or to time it.
    #[must_use]
    pub fn after_verifying(self, observer: impl FnMut(Claim<'_>) + Send + 'static) -> Self {
        Self { claim_observer: Some(Box::new(observer)), ..self }
    }

    /// Compiles a [`Kernel`](crate::kernel::Kernel) or a [`Routine`].
    pub fn compile<R: TryInto<Routine>>(&mut self, routine: R) -> Result<Compiled, Error>
    where
        Error: From<R::Error>,
    {
        self.run(routine.try_into()?)
    }

    fn run(&mut self, mut routine: Routine) -> Result<Compiled, Error> {
        let target = routine.target;
        let isa = Isa::of(&target).ok_or(BuildError::Target(target.name))?;
        let (mut registers, mut frame) = frame::plan(&routine, &target);
        let budget = registers.files.budget;
        if usage::fragile_shift_amounts(&routine.function, &target).next().is_some() {
            // Leave room for the register that such a shift may need above its amount.
            registers.files.budget[FileId::VGPR.index()] = budget[FileId::VGPR.index()].saturating_sub(1);
        }

        let source = (!self.is_unchecked).then(|| routine.function.clone());
        let allocation = self.allocate(&mut routine.function, registers, &mut frame)?;
        self.observe("regalloc", &routine);
        add_prologue(&mut routine, isa, &allocation, &mut frame);
        lower_pseudos(&mut routine.function, &target, &frame)?;
        self.observe("lower", &routine);
        shrink(&mut routine.function, isa);
        pair(&mut routine.function, &target);
        drop_short_skips(&mut routine.function, isa);
        self.observe("shrink", &routine);
        self.insert_waits(&mut routine)?;
        self.observe("waitcnt", &routine);
        self.insert_wait_states(&mut routine)?;
        self.observe("wait-states", &routine);
        let encoding = encode(&routine.function, isa)?;

        let registers = usage::registers(&routine.function, routine.callees.as_ref(), &target);
        let usage = Usage {
            lds_bytes: routine.launch.lds_bytes,
            scratch_bytes: frame.bytes + registers.scratch_bytes,
            code_bytes: encoding.bytes.len(),
            sgpr_spills: allocation.statistics.spilled[FileId::SGPR.index()],
            vgpr_spills: allocation.statistics.spilled[FileId::VGPR.index()],
            ..registers
        };
        usage::check_limits(&usage, budget, &target)?;
        if let Some(source) = &source {
            let Encoding { bytes, relocations, blocks } = &encoding;
            let (routine, allocation, usage) = (&routine, &allocation, &usage);
            let claim = Claim { routine, source, allocation, bytes, relocations, blocks, usage, isa };
            verify(claim).map_err(|error| Error::rejected("the machine code", error))?;
            self.claim_observer.iter_mut().for_each(|observer| observer(claim));
        }
        let Routine { name, launch, interface, .. } = routine;
        let (kernel, signature) = match interface {
            Interface::Kernel { descriptor, arguments } => {
                (Some(KernelHeader::new(&target, &name, descriptor, &arguments, launch.workgroup_size, &usage)), None)
            }
            Interface::Function(signature) => (None, Some(signature)),
        };
        let code = MachineCode { name, bytes: encoding.bytes, relocations: encoding.relocations, kernel };
        let waves = target.occupancy(&launch, usage::by_file(&usage));
        Ok(Compiled { code, usage, waves, allocation: allocation.statistics, signature, isa })
    }

    fn allocate(
        &mut self,
        function: &mut Function,
        registers: Frame<'_>,
        frame: &mut FrameLayout,
    ) -> Result<Allocation, Error> {
        let facts = Facts::read(function, registers)?;
        let allocation = self.allocator.run_with_retry(&facts.view(function), facts.files(), &self.options)?;
        if !self.is_unchecked {
            gpu_regalloc::check(&facts.view(function), facts.files(), &allocation)
                .map_err(|error| Error::rejected("the allocation", error))?;
        }
        let spill_area = frame.add_object(4 * allocation.scratch_slots);
        facts.rewrite(function, &allocation, Some(spill_area));
        function.clear_virtual_registers();
        function.commit();
        Ok(allocation)
    }

    fn insert_waits(&mut self, routine: &mut Routine) -> Result<(), Error> {
        let (target, function) = (&routine.target, &routine.function);
        let has_replay_mode = target.dependencies.counters().is_some_and(|model| model.replay_mode_register.is_some());
        let entry = if routine.is_callable() { Entry::Callee } else { Entry::Kernel };
        let needs_replay_mode = has_replay_mode && entry == Entry::Kernel;
        let properties =
            Properties { entry, needs_replay_mode, needs_entry_prefetch: needs_replay_mode, ..Properties::default() };
        let facts = waits::Facts::read(function, target, properties)?;
        let edits =
            WaitInserter::kept_for(&mut self.inserter, target, Default::default()).run(&facts.view(function))?;
        waits::apply(&mut routine.function, &edits);
        if self.is_unchecked {
            return Ok(());
        }
        check_waits(&routine.function, &routine.target, entry)
    }

    fn insert_wait_states(&mut self, routine: &mut Routine) -> Result<(), Error> {
        let is_kernel = !routine.is_callable();
        self.finisher.run(&mut routine.function, &routine.target, is_kernel, Default::default())?;
        if self.is_unchecked {
            return Ok(());
        }
        match self.finisher.check(&routine.function, &routine.target, is_kernel)?.first() {
            Some(finding) => Err(Error::rejected("the wait states", format!("{}: {finding}", finding.consumer))),
            None => Ok(()),
        }
    }

    fn observe(&mut self, step: &'static str, routine: &Routine) {
        self.observer.iter_mut().for_each(|observer| observer(step, &routine.function));
    }
}

fn add_prologue(routine: &mut Routine, isa: Isa, allocation: &Allocation, frame: &mut FrameLayout) {
    let function = &mut routine.function;
    match &mut routine.interface {
        Interface::Kernel { descriptor, .. } => {
            let callee_bytes = routine.callees.as_ref().map(|usage| usage.scratch_bytes);
            enter_kernel(function, &routine.target, isa, frame, descriptor, callee_bytes);
        }
        Interface::Function(_) => Saves::plan(function, allocation, frame).insert(function, isa, frame),
    }
}

fn check_waits(function: &Function, target: &Target, entry: Entry) -> Result<(), Error> {
    let facts = waits::Facts::read(function, target, Properties { entry, finished: true, ..Properties::default() })?;
    let findings =
        Checker::new(target).check(&facts.view(function)).map_err(|error| Error::rejected("the waits", error))?;
    findings
        .first()
        .map_or(Ok(()), |finding| Err(Error::rejected("the waits", format!("{}: {}", finding.inst, finding.fault))))
}
