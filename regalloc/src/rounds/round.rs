//! One round: spill if need be, assign, split what found no home, and emit.

use super::limits::Limit;
use super::task::Task;
use crate::analysis::analysed::Analysed;
use crate::assign::affinities::Affinities;
use crate::assign::colour::{Colourer, Misled, Strategy};
use crate::assign::file_choice;
use crate::assign::matrix::Matrix;
use crate::collections::bits::Bits;
use crate::dump::{Dump, Phase};
use crate::emit::Emitter;
use crate::error::Error;
use crate::files::Files;
use crate::ir::ids::{Position, SpillSlot};
use crate::ir::program::{RefFlags, Var};
use crate::split::{self, Stuck};
use crate::{diagnosis, spill, verify};
use gpu_flow::{EntityRef, Inst};

/// What to spill beyond what the demand forces.
#[derive(Clone, Debug, Default)]
pub struct SpillPlan {
    /// The variables that take a register only around their own operands, rising.
    pub everywhere: Vec<Var>,
    /// Whether those are reloaded even between two instructions that both name them.
    pub always_reloads: bool,
    /// How many registers the spiller should leave free.
    pub margin: u32,
}

/// How a round assigns registers.
#[derive(Clone, Copy, Default)]
pub struct Tactics<'a> {
    /// Pack tightly, and split the variables that find no home. Otherwise such a variable ends the round.
    pub packs: bool,
    /// Variables that cannot be split go before all others.
    pub unsplittable_first: bool,
    /// Variables that an earlier round found no home for, and that now go first.
    pub promoted: &'a [Var],
    /// Homes that have been decided already.
    pub preassigned: &'a [(Var, u16)],
    /// The round may end early if splitting would take long, so that the variables can be spilled instead.
    pub may_decline_split: bool,
}

pub enum Verdict {
    /// Everything is emitted. The variables that were `split` took `slots` emergency slots.
    Complete { split: Vec<Var>, slots: u32 },
    /// These found no home, and either cannot be split or were not to be.
    Unassigned(Vec<Var>),
    /// These found no home, and live through too many blocks to be worth splitting.
    LongLived(Vec<Var>),
    /// The operands of the op at this position do not fit, whatever is moved.
    Stuck(Position),
}

/// What the spiller made of the task's program.
pub struct Spilling {
    pub slots: u32,
    /// The markers that it dropped instead of reloading their operands.
    pub dropped: Vec<Inst>,
}

/// The state that rounds share. Its buffers are kept between functions.
#[derive(Debug, Default)]
pub struct Buffers {
    spilled: Analysed,
    affinities: Affinities,
    matrix: Vec<u64>,
    homes: Vec<Option<u16>>,
}

/// Runs rounds on one task.
pub struct Round<'a> {
    pub task: Task<'a>,
    pub emitter: &'a mut Emitter,
    pub dump: &'a mut Dump,
    pub buffers: &'a mut Buffers,
    /// Present if the latest [`spill`](Self::spill) changed the program.
    pub spilling: Option<Spilling>,
}

impl Round<'_> {
    /// The program that is being assigned: the spilled one if there is one, and else the task's.
    pub fn current(&self) -> &Analysed {
        if self.spilling.is_some() { &self.buffers.spilled } else { self.task.input }
    }

    /// Makes the current program fit `limit`, and finds its affinities.
    pub fn spill(&mut self, limit: &Limit, plan: &SpillPlan) -> Result<(), Error> {
        let Task { input, space, layout, requests, marks, .. } = self.task;
        self.spilling = None;
        if !plan.everywhere.is_empty() || !limit.holds_demand(input) {
            // Two files can exchange values only by way of a free register. A margin is a preference, so it may be
            // dropped.
            let margin = plan.margin.max(limit.has_two_files(space).into());
            let spilling = match self.run_spiller(limit, margin, plan) {
                Err(_) if margin > 0 => self.run_spiller(limit, 0, plan),
                result => result,
            };
            self.spilling = Some(spilling?);
            self.dump.after(Phase::Spill, space, layout, &self.buffers.spilled.program, &[]);
        }
        let Buffers { spilled, affinities, .. } = self.buffers;
        let current = if self.spilling.is_some() { spilled } else { input };
        affinities.compute(current, layout, requests, self.spilling.is_some());
        affinities.marks.compute(&current.program, layout, marks);
        if space.windows(current.ranges.demand.units).len() > 1 {
            affinities.find_neighbours(&current.program, layout);
        }
        Ok(())
    }

    fn run_spiller(&mut self, limit: &Limit, margin: u32, plan: &SpillPlan) -> Result<Spilling, Error> {
        let (Task { input, space, layout, .. }, spilled) = (self.task, &mut self.buffers.spilled);
        let mut capacity = limit.capacity(input);
        capacity[0] = capacity[0].saturating_sub(margin);
        let goal = spill::Goal {
            capacity: &capacity,
            transfers: space.group.transfers,
            counts_units: !self.task.spills_cheaply(),
            spilled_everywhere: &plan.everywhere,
            always_reloads: plan.always_reloads,
            reload_distance: if self.task.spills_cheaply() { 0 } else { self.task.reload_distance.into() },
        };
        let dropped =
            spill::run(input, layout, goal, &mut spilled.program).map_err(|excess| refusal(&self.task, excess))?;
        let slots = spill::slots::assign(input, &mut spilled.program, layout, &space.group);
        spilled.refresh_outline(layout);
        spill::webs::split(&mut spilled.program, layout, &spilled.liveness);
        spilled.refresh(layout);
        debug_assert_eq!(verify::spilled(spilled, layout, capacity[0]), Ok(()));
        Ok(Spilling { slots, dropped })
    }

    /// Assigns the registers of `limit` to the current program, and emits it if that succeeds.
    pub fn assign(&mut self, limit: &Limit, tactics: Tactics) -> Verdict {
        // The narrowest masks that hold the registers make the colouring several times faster than the widest.
        match limit.usable.last().unwrap_or(0) / 128 {
            0 => self.assign_with::<2>(limit, tactics),
            1 => self.assign_with::<4>(limit, tactics),
            2 | 3 => self.assign_with::<8>(limit, tactics),
            _ => self.assign_with::<16>(limit, tactics),
        }
    }

    fn assign_with<const W: usize>(&mut self, limit: &Limit, tactics: Tactics) -> Verdict {
        let (Task { space, layout, files: &Files { callable, .. }, .. }, usable): (_, Bits<W>) =
            (self.task, limit.usable.resized());
        let Buffers { spilled, affinities, matrix, homes } = self.buffers;
        let input = if self.spilling.is_some() { &*spilled } else { self.task.input };
        let files = if limit.has_two_files(space) {
            file_choice::choose(input, layout, space, limit.usable)
        } else {
            Vec::new()
        };
        let tight = tactics.packs || callable;
        let weights = if tight && self.task.spills_cheaply() { input.weights(layout) } else { Vec::new() };
        let mut strategy = Strategy {
            preassigned: tactics.preassigned,
            promoted: tactics.promoted,
            unsplittable_first: tactics.unsplittable_first,
            tight,
            fills_step: !callable,
            is_split_later: tactics.packs,
            weights: &weights,
            avoids_padding: affinities.has_padding_hints(),
            files: &files,
        };
        let mut matrix = Matrix::new(matrix, input.program.ops.len());
        // Padding is avoided only if every variable still finds a home.
        let mut colouring = loop {
            match Colourer::new((input, space, affinities), (strategy, usable), &mut matrix, homes).run() {
                Ok(colouring) => break colouring,
                Err(Misled) => strategy.avoids_padding = false,
            }
            matrix.clear();
        };
        let unassigned = std::mem::take(&mut colouring.unassigned);
        // The search knows more exactly when a register is taken than the segments that this check goes by.
        if tactics.preassigned.is_empty() {
            debug_assert_eq!(verify::assigned(input, space, limit.usable, homes), Ok(()));
        }
        self.dump.after(Phase::Assign, space, layout, &input.program, homes);

        if unassigned.iter().any(|&var| !tactics.packs || input.is_unsplittable(var)) {
            return Verdict::Unassigned(unassigned);
        }
        // Splitting a variable that crosses blocks takes work in each of them.
        let long_lived = || unassigned.iter().copied().filter(|&var| input.is_global(var) && input.is_spillable(var));
        if tactics.may_decline_split && long_lived().count() * layout.num_blocks() > input.program.ops.len() {
            return Verdict::LongLived(long_lived().collect());
        }
        // Without a choice of files, a home lies where all the variable's operands allow it.
        let may_misfit = !files.is_empty() || input.ranges.flags.has(RefFlags::FORM);
        let misfits = |var: Var| {
            let (home, area) = (homes[var.index()], input.ranges.of(var).area);
            home.is_some_and(|home| home >= space.extra.start || !area.holds(home, input.program.vars[var].width))
        };
        if unassigned.is_empty() && !(may_misfit && input.program.vars.keys().any(misfits)) {
            self.emitter.all_at_home::<W>(space, input, layout, homes);
            return Verdict::Complete { split: unassigned, slots: 0 };
        }
        tracing::debug!(group = space.group.name, unassigned = unassigned.len(), "splitting live ranges");
        colouring.complete(&mut matrix, input, homes);
        let first_slot = SpillSlot(self.spilling.as_ref().map_or(0, |spilling| spilling.slots));
        let (checkpoint, assignment) = (self.emitter.checkpoint(), (homes.as_slice(), &mut matrix));
        let result = split::run((input, layout, space), usable, assignment, self.emitter, first_slot);
        self.dump.edits(space, self.task.files.target, self.emitter.edits_since(&checkpoint));
        match result {
            Ok(slots) => Verdict::Complete { split: unassigned, slots },
            Err(Stuck(position)) => Verdict::Stuck(position),
        }
    }
}

/// The error for a place that needs more registers than there are, whatever is spilled.
fn refusal(task: &Task, spill::ExcessPressure { peak, capacity }: spill::ExcessPressure) -> Error {
    let unspillable = diagnosis::unspillable_at(task.input, peak.position);
    // Earlier groups might have done with fewer hosts than they took, so this proves nothing impossible.
    if task.hosts.count > 1 && peak.units < capacity + task.hosts.count && unspillable.is_empty() {
        return diagnosis::incomplete(task.input, task.import, &[], Some(peak.position), task.max_iterations);
    }
    let (inst, group) = (diagnosis::inst_at(task.input, peak.position), task.space.group.name);
    Error::Pressure { inst, group, demand: peak.units, budget: capacity, unspillable }
}
