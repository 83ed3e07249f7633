//! The back end as a whole: its steps in order, and their checks.

use std::time::Duration;

use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_isa::Isa;
use gpu_regalloc::{Allocation, Allocator};
use gpu_targets::waits::Operation;
use gpu_targets::{FileId, Target};
use gpu_waitcnt::{Entry, Properties, WaitInserter};

use super::checks::Checks;
use super::dual_issue::pair;
use super::encode::{Encoding, encode};
use super::entry;
use super::errata::separate_crossed_halves;
use super::error::Error;
use super::frame::{self, FrameLayout};
use super::known_constants::drop_known_constants;
use super::layout::lay_out;
use super::lower::lower_pseudos;
use super::pinned_agprs;
use super::prologue::{save_registers, set_up_scratch};
use super::scheduling;
use super::shrink::shrink;
use super::skips::drop_short_skips;
use super::stalls::fill_stalls;
use super::usage;
use super::validate::validate;
use super::wide_moves::widen_moves;
use crate::allocation::{Facts, Frame};
use crate::code::EditCode;
use crate::function::Function;
use crate::kernel::BuildError;
use crate::object::{KernelHeader, MachineCode, Usage};
use crate::routine::{Compiled, Interface, Routine};
use crate::verify::{Claim, Verifier};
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
    wait_reader: waits::Reader,
    inserter: Option<WaitInserter>,
    finisher: Finisher,
    verifier: Verifier,
    observer: Option<Observer>,
    claim_observer: Option<ClaimObserver>,
    checks: Checks,
    keeps_order: bool,
}

impl Backend {
    /// The same, with these options for the allocator, such as the occupancy to reach at the cost of spills.
    #[must_use]
    pub fn with_allocation(self, options: gpu_regalloc::Options) -> Self {
        Self { options, ..self }
    }

    /// The same, keeping the instructions in the order in which they are given.
    #[must_use]
    pub fn unscheduled(self) -> Self {
        Self { keeps_order: true, ..self }
    }

    /// Changes the allocator's options, and whether instructions are scheduled, for the functions that follow.
    pub fn configure(&mut self, options: gpu_regalloc::Options, is_scheduled: bool) {
        (self.options, self.keeps_order) = (options, !is_scheduled);
    }

    /// The same, without the checks.
    #[must_use]
    pub fn unchecked(self) -> Self {
        Self { checks: Checks { are_off: true, ..self.checks }, ..self }
    }

    /// How long the checks have taken, over all the functions so far.
    pub fn time_in_checks(&self) -> Duration {
        self.checks.time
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
        let mut routine = routine.try_into()?;
        self.run(&mut routine).map_err(|error| error.located_in(&routine.function))
    }

    fn run(&mut self, routine: &mut Routine) -> Result<Compiled, Error> {
        let target = routine.target;
        let isa = Isa::of(&target).ok_or(BuildError::Target(target.name))?;
        validate(routine)?;
        pinned_agprs::copy_around(&mut routine.function, &target, isa)?;
        let (mut registers, mut frame) = frame::plan(routine, &target);
        let budget = registers.files.budget;
        separate_crossed_halves(&mut routine.function, &target);
        let has_fragile_shift = usage::fragile_shift_amounts(&routine.function, &target).next().is_some();
        if has_fragile_shift {
            // Leave room for the register that such a shift may need above its amount.
            registers.files.budget[FileId::VGPR.index()] = budget[FileId::VGPR.index()].saturating_sub(1);
        }

        let (facts, allocation) = self.schedule_and_allocate(routine, &registers)?;
        let source = self.checks.prepare(|| routine.function.clone());
        self.apply_allocation(&mut routine.function, &facts, &allocation, &mut frame)?;
        if !self.keeps_order && allocation.scratch_slots > 0 {
            scheduling::after_allocation(&mut routine.function, registers, &mut self.checks)?;
        }
        self.observe("regalloc", routine);
        let may_reorder = !self.keeps_order && !scheduling::has_directives(&routine.function);
        add_prologue(routine, isa, &allocation, &mut frame);
        lower_pseudos(&mut routine.function, &target, &frame)?;
        self.observe("lower", routine);
        let layout = lay_out(&mut routine.function, isa);
        drop_known_constants(&mut routine.function, isa);
        shrink(&mut routine.function, isa);
        widen_moves(&mut routine.function, isa);
        pair(&mut routine.function, &target);
        if may_reorder {
            fill_stalls(&mut routine.function, &target);
        }
        drop_short_skips(&mut routine.function, isa);
        self.observe("shrink", routine);
        self.insert_waits(routine)?;
        self.observe("waitcnt", routine);
        let is_kernel = !routine.is_callable();
        let vgprs = || usage::usage(&routine.function, &target, &frame, routine.callees.as_ref()).vgprs;
        self.finisher.set_allocated_vgprs(has_fragile_shift.then(vgprs));
        self.finisher.run(&mut routine.function, &target, is_kernel, Default::default())?;
        self.observe("wait-states", routine);
        let encoding = encode(&routine.function, isa)?;

        let usage = Usage {
            lds_bytes: routine.launch.lds_bytes,
            code_bytes: encoding.bytes.len(),
            sgpr_spills: allocation.statistics.spilled[FileId::SGPR.index()],
            vgpr_spills: allocation.statistics.spilled[FileId::VGPR.index()],
            ..usage::usage(&routine.function, &target, &frame, routine.callees.as_ref())
        };
        usage::check_limits(&usage, budget, routine)?;
        let (kernel, signature) = match &routine.interface {
            Interface::Kernel { descriptor, arguments } => {
                let size = routine.launch.workgroup_size;
                (Some(KernelHeader::new(&target, &routine.name, *descriptor, arguments, size, &usage)), None)
            }
            Interface::Function(signature) => (None, Some(signature.clone())),
        };
        if let Some(source) = &source {
            let Encoding { bytes, relocations, blocks, .. } = &encoding;
            let blocks: Vec<u32> = layout.numbers.iter().map(|block| blocks[block.index()]).collect();
            let descriptor = kernel.as_ref().map(|kernel| kernel.descriptor.to_bytes(&target)).transpose()?;
            let header = descriptor.as_ref().zip(kernel.as_ref().map(|kernel| &kernel.metadata));
            let (allocation, usage, blocks, order) = (&allocation, &usage, &blocks[..], &layout.order[..]);
            self.verify(Claim { routine, source, allocation, bytes, relocations, blocks, order, header, usage, isa })?;
        }
        let origins = encoding.origins(&routine.function);
        let name = std::mem::take(&mut routine.name);
        let code = MachineCode { name, bytes: encoding.bytes, relocations: encoding.relocations, kernel };
        let waves = target.occupancy(&routine.launch, usage::by_file(&usage));
        let allocation = allocation.statistics;
        let mut compiled = Compiled { code, usage, waves, allocation, signature, target, isa, origins };
        entry::add_preload_prologue(&mut compiled);
        entry::hold_to_max_waves(&mut compiled, &routine.launch);
        Ok(compiled)
    }

    /// Schedules `routine`, and returns the facts and an allocation of the result.
    fn schedule_and_allocate<'t>(
        &mut self,
        routine: &mut Routine,
        registers: &Frame<'t>,
    ) -> Result<(Facts<'t>, Allocation), Error> {
        self.allocator.reload_ahead(if self.keeps_order { 0 } else { scheduling::RELOAD_DISTANCE });
        if self.keeps_order {
            return allocate(&mut self.allocator, &self.options, &routine.function, registers);
        }
        let facts = Facts::read(&routine.function, registers.clone())?;
        let retry = scheduling::before_allocation(&mut routine.function, &facts, self.options.waves, &mut self.checks)?;
        self.observe("schedule", routine);
        let mut allocate = |function: &Function| allocate(&mut self.allocator, &self.options, function, registers);
        let mut allocated = allocate(&routine.function)?;
        if let Some(retry) = retry
            && let Some(better) = retry.run(&facts, &allocated.1, &mut self.checks, allocate)?
        {
            (routine.function, allocated) = better;
            self.observe("schedule", routine);
        }
        Ok(allocated)
    }

    fn apply_allocation(
        &mut self,
        function: &mut Function,
        facts: &Facts<'_>,
        allocation: &Allocation,
        frame: &mut FrameLayout,
    ) -> Result<(), Error> {
        self.checks.run(|| {
            gpu_regalloc::check(&facts.view(function), facts.files(), allocation)
                .map_err(|error| Error::rejected("the allocation", error))
        })?;
        let spill_area = frame.add_object(4 * allocation.scratch_slots);
        facts.rewrite(function, allocation, Some(spill_area));
        function.clear_virtual_registers();
        function.commit();
        Ok(())
    }

    fn insert_waits(&mut self, routine: &mut Routine) -> Result<(), Error> {
        let (target, properties) = (&routine.target, wait_properties(&routine.target, !routine.is_callable()));
        let function = &mut routine.function;
        let facts = self.wait_reader.read(function, target, properties)?;
        let edits =
            WaitInserter::kept_for(&mut self.inserter, target, Default::default()).run(&facts.view(function))?;
        // Only the code from before the pass shows what its fences ask for. The verifier looks for all other hazards.
        let is_wait = |index| matches!(facts.operation(Inst::new(index)), Operation::Wait | Operation::SoftWait);
        let before = self.checks.prepare(|| (0..function.num_insts()).any(is_wait).then(|| function.clone()));
        waits::apply(function, &edits);
        let Some(before) = before.flatten() else { return Ok(()) };
        self.checks.run(|| {
            let after = self.wait_reader.read(function, target, properties)?;
            let findings = gpu_waitcnt::check_against(target, &facts.view(&before), &after.view(function));
            match findings.map_err(|error| Error::rejected("the waits", error))?.first() {
                Some(finding) => Err(Error::rejected("the waits", format!("{}: {}", finding.inst, finding.fault))),
                None => Ok(()),
            }
        })
    }

    fn verify(&mut self, claim: Claim<'_>) -> Result<(), Error> {
        self.checks.run(|| self.verifier.verify(claim).map_err(|error| Error::rejected("the machine code", error)))?;
        self.claim_observer.iter_mut().for_each(|observer| observer(claim));
        Ok(())
    }

    fn observe(&mut self, step: &'static str, routine: &Routine) {
        self.observer.iter_mut().for_each(|observer| observer(step, &routine.function));
    }
}

fn allocate<'t>(
    allocator: &mut Allocator,
    options: &gpu_regalloc::Options,
    function: &Function,
    registers: &Frame<'t>,
) -> Result<(Facts<'t>, Allocation), Error> {
    let facts = Facts::read(function, registers.clone())?;
    let allocation = allocator.run_with_retry(&facts.view(function), facts.files(), options)?;
    Ok((facts, allocation))
}

fn add_prologue(routine: &mut Routine, isa: Isa, allocation: &Allocation, frame: &mut FrameLayout) {
    let Routine { function, target, interface, callees, .. } = routine;
    if let Interface::Function(_) = interface {
        save_registers(function, isa, allocation, frame);
    }
    if callees.is_some() {
        frame.close_for_calls(function);
    }
    if let Interface::Kernel { descriptor, .. } = interface {
        set_up_scratch(function, target, frame, descriptor, callees.as_ref());
    }
}

/// What the wait pass must be told of a kernel, or of a called function, that has just been lowered.
pub fn wait_properties(target: &Target, is_kernel: bool) -> Properties {
    let has_replay_mode = target.dependencies.counters().is_some_and(|model| model.replay_mode_register.is_some());
    let (entry, needs_replay_mode) = if is_kernel { (Entry::Kernel, has_replay_mode) } else { (Entry::Callee, false) };
    Properties { entry, needs_replay_mode, needs_entry_prefetch: needs_replay_mode, ..Properties::default() }
}
