//! Allocates one group: spill, colour and repair, again and again within the iteration budget.
//!
//! A round aims at one occupancy step. If colouring leaves variables unassigned, the next round takes those
//! first; after that the repair moves values aside. If even that fails or needs scratch memory, the next
//! round aims one step lower, and at the lowest it banishes the variables in the way to memory. The last
//! round is fail-safe: it has all registers, colours what cannot move first, accepts whatever the repair
//! must do, and if need be spills every value around each of its operands.

use super::limits::{Limit, Needs};
use crate::analysis::analysed::Analysed;
use crate::analysis::import::Import;
use crate::analysis::layout::Layout;
use crate::assign::affinities::{Affinities, Request};
use crate::assign::colour::{Colourer, Strategy};
use crate::assign::file_choice;
use crate::assign::matrix::Matrix;
use crate::collections::bits::{Bits, WideBits};
use crate::diagnosis;
use crate::emit::{Checkpoint, Emitter};
use crate::error::Error;
use crate::ir::program::{Mobility, OpKind, RefFlags, Var};
use crate::ir::space::Space;
use crate::spill;
use crate::spill::webs;
use crate::split::repair::{Repair, Stuck};
use gpu_flow::{EntityRef, Inst};
use gpu_targets::SpillHome;

/// How many times a step is coloured before values are moved aside.
const COLOURINGS: u32 = 2;

/// With fewer free registers than this at the peak, the first colouring is skipped.
const SLACK: u32 = 3;

/// What the rounds work on.
pub struct Task<'a> {
    pub input: &'a Analysed,
    pub space: &'a Space,
    pub layout: &'a Layout,
    pub import: &'a Import,
    pub requests: &'a [Request],
    /// The most waves worth aiming at, and the fewest allowed.
    pub waves: (u32, u32),
    pub hosts: u32,
    pub callable: bool,
    pub max_iterations: u32,
}

pub struct Outcome {
    pub limit: Limit,
    pub slots: u32,
    pub iterations: u32,
}

/// Buffers that are kept between functions.
#[derive(Debug, Default)]
pub struct Rounds {
    spilled: Analysed,
    assigner: Assigner,
}

#[derive(Debug, Default)]
struct Assigner {
    affinities: Affinities,
    matrix: Vec<u64>,
    homes: Vec<Option<u16>>,
}

/// The spilled program's slots, and the instructions that it lacks.
#[derive(Default)]
struct Spilling {
    slots: u32,
    dropped: Vec<Inst>,
}

#[derive(Clone, Copy)]
struct Round<'a> {
    input: &'a Analysed,
    usable: WideBits,
    strategy: Strategy<'a>,
    may_repair: bool,
    /// Unassigned variables may be spilled instead, if the repair would take long over them.
    may_spill: bool,
    first_slot: u32,
}

enum Verdict {
    /// Everything is emitted. The repair placed the `unassigned`, and took `slots`.
    Complete {
        unassigned: Vec<Var>,
        slots: u32,
    },
    Unassigned(Vec<Var>),
    /// These found no home, and live through too many blocks to be worth repairing.
    Sprawling(Vec<Var>),
    Stuck(u32),
}

/// What the rounds so far have learnt.
#[derive(Default)]
struct Plan {
    colourings: u32,
    promoted: Vec<Var>,
    unsplittable_first: bool,
    spilled_everywhere: Vec<Var>,
    /// How many registers the spiller should leave free.
    margin: u32,
    /// How many more times sprawling variables may be spilled.
    spare_spillings: u32,
    /// Whether the spilled program and the affinities are up to date.
    is_prepared: bool,
    spilling: Option<Spilling>,
}

impl Plan {
    fn spill_everywhere(&mut self, vars: impl IntoIterator<Item = Var>) {
        self.spilled_everywhere.extend(vars);
        self.spilled_everywhere.sort_unstable();
        self.spilled_everywhere.dedup();
        (self.is_prepared, self.colourings) = (false, COLOURINGS - 1);
        self.promoted.clear();
    }
}

impl Rounds {
    pub fn run(&mut self, task: &Task, emitter: &mut Emitter) -> Result<Outcome, Error> {
        let Task { input, space, .. } = *task;
        let needs = Needs::of(input, space, task.hosts);
        let mut limits = needs.limits(input, space, task.waves).peekable();
        let mut limit = limits.next().ok_or_else(|| no_room_for_hosts(task))?;
        let (mut plan, checkpoint, mut iterations) = (Plan::default(), emitter.checkpoint(), 0);
        let spills_cheaply = space.group.spill_home != SpillHome::Scratch;
        plan.spare_spillings = if spills_cheaply { 2 } else { 0 };
        loop {
            iterations = task.max_iterations.min(iterations + 1);
            let fail_safe = iterations == task.max_iterations;
            if fail_safe {
                (limit, plan.spare_spillings) = (limits.by_ref().last().unwrap_or(limit), 0);
                (plan.unsplittable_first, plan.colourings) = (true, plan.colourings.max(COLOURINGS));
            }
            let verdict = self.round(task, &limit, &mut plan, emitter)?;
            let current = if plan.spilling.is_some() { &self.spilled } else { input };
            let parent = |var: &Var| current.program.vars[*var].parent.expand().unwrap_or(*var);
            let (unassigned, stuck_at) = match verdict {
                Verdict::Sprawling(unassigned) => {
                    // The spiller would fill whatever room a spilled_everywhere variable left.
                    if plan.margin > 0 || !limit.holds_demand(input) {
                        plan.margin = (plan.margin + current.ranges.peak_of(unassigned.iter().copied()))
                            .min(limit.usable.count() / 2);
                    }
                    plan.spare_spillings -= 1;
                    plan.spill_everywhere(unassigned.iter().map(parent));
                    continue;
                }
                Verdict::Complete { unassigned, .. }
                    if spills_cheaply
                        && !fail_safe
                        && plan.spilled_everywhere.is_empty()
                        && plan.margin == 0
                        && is_cheaper_spilled(task, current, &unassigned, emitter, &checkpoint) =>
                {
                    emitter.roll_back(&checkpoint);
                    if plan.spilling.is_some() {
                        // The spiller would fill whatever room a spilled_everywhere variable left.
                        plan.margin = current.ranges.peak_of(unassigned.iter().copied()).min(limit.usable.count() / 4);
                        plan.spill_everywhere([]);
                    } else {
                        plan.spill_everywhere(unassigned.iter().map(parent));
                    }
                    continue;
                }
                Verdict::Complete { slots, .. }
                    if slots == 0 || spills_cheaply || fail_safe || plan.spilling.is_some() =>
                {
                    let spilling = plan.spilling.unwrap_or_default();
                    emitter.result.removed.extend(spilling.dropped);
                    return Ok(Outcome { limit, slots: spilling.slots + slots, iterations });
                }
                Verdict::Complete { unassigned, .. } | Verdict::Unassigned(unassigned) => (unassigned, None),
                Verdict::Stuck(position) => (Vec::new(), Some(position)),
            };
            tracing::debug!(
                group = space.group.name,
                iterations,
                limit.waves,
                unassigned = unassigned.len(),
                stuck_at,
                "round failed"
            );
            emitter.roll_back(&checkpoint);
            if let Some(error) = unassigned.iter().find_map(|&var| diagnosis::pin_conflict(current, space, var)) {
                return Err(error);
            }
            let mut blocked: Vec<Var> =
                unassigned.iter().copied().filter(|&var| current.is_unsplittable(var)).collect();
            blocked.extend(stuck_at.iter().flat_map(|&position| current.program.refs_at(position)).map(|r| r.var));
            let spills_everything = plan.spilled_everywhere.len() == input.program.vars.len();
            if fail_safe && spills_everything {
                return Err(diagnosis::incomplete(current, task.import, &blocked, stuck_at, iterations));
            }
            plan.promoted.extend(blocked.iter().filter(|&&var| current.is_unsplittable(var)));
            let is_blocked = stuck_at.is_some() || !blocked.is_empty();
            if fail_safe {
                plan.spill_everywhere(input.program.vars.keys());
            } else if plan.colourings < COLOURINGS
                || (!blocked.is_empty() && !std::mem::replace(&mut plan.unsplittable_first, true))
            {
                continue;
            } else if let Some(next) =
                limits.next_if(|_| !blocked.iter().any(|&var| spills_cheaply && is_spillable(current, var)))
            {
                (limit, plan.colourings, plan.is_prepared) = (next, 0, false);
                plan.promoted.clear();
            } else if blocked
                .iter()
                .any(|var| is_spillable(current, *var) && !plan.spilled_everywhere.contains(&parent(var)))
            {
                plan.spill_everywhere(blocked.iter().map(parent));
            } else if is_blocked && !spills_everything && plan.colourings > COLOURINGS + 1 {
                plan.spill_everywhere(input.program.vars.keys());
            }
        }
    }

    fn round(&mut self, task: &Task, limit: &Limit, plan: &mut Plan, emitter: &mut Emitter) -> Result<Verdict, Error> {
        let Task { input, space, layout, .. } = *task;
        let has_choice = space.group.extra_charged_from.is_some() && limit.usable.last() >= Some(space.extra.start);
        if !std::mem::replace(&mut plan.is_prepared, true) {
            // Two files can exchange values only by way of a free register.
            let margin = plan.margin.max(has_choice.into());
            let must_spill = !plan.spilled_everywhere.is_empty() || !limit.holds_demand(input);
            let mut spill = |margin| self.spill(task, limit, margin, &plan.spilled_everywhere);
            plan.spilling = must_spill
                .then(|| spill(margin).or_else(|error| if margin > 0 { spill(0) } else { Err(error) }))
                .transpose()?;
            // With next to no slack, only the tightest packing has a chance.
            if must_spill || input.ranges.demand.units + SLACK > limit.usable.count() {
                plan.colourings = plan.colourings.max(COLOURINGS - 1);
            }
            let current = if must_spill { &self.spilled } else { input };
            self.assigner.affinities.compute(current, layout, task.requests, must_spill);
            if space.windows(current.ranges.demand.units).len() > 1 {
                self.assigner.affinities.find_neighbours(&current.program, layout);
            }
        }
        let current = if plan.spilling.is_some() { &self.spilled } else { input };

        let files = if has_choice { file_choice::choose(current, layout, space, limit.usable) } else { Vec::new() };
        plan.colourings += 1;
        let tight = plan.colourings > 1 || task.callable;
        let strategy = Strategy {
            promoted: &plan.promoted,
            unsplittable_first: plan.unsplittable_first,
            tight,
            fills_step: !task.callable,
            by_weight: tight && space.group.spill_home != SpillHome::Scratch,
            files: &files,
        };
        let first_slot = plan.spilling.as_ref().map_or(0, |spilling| spilling.slots);
        let round = Round {
            input: current,
            usable: limit.usable,
            strategy,
            may_repair: plan.colourings >= COLOURINGS,
            may_spill: plan.spare_spillings > 0,
            first_slot,
        };
        Ok(self.assigner.run(task, round, emitter))
    }

    fn spill(
        &mut self,
        task: &Task,
        limit: &Limit,
        margin: u32,
        spilled_everywhere: &[Var],
    ) -> Result<Spilling, Error> {
        let Task { input, space, layout, .. } = *task;
        let mut capacity = limit.capacity(input);
        capacity[0] -= margin;
        let goal = spill::Goal {
            capacity: &capacity,
            transfers: space.group.transfers,
            counts_units: space.group.spill_home == SpillHome::Scratch,
            spilled_everywhere,
        };
        let refusal = |spill::ExcessPressure { peak, capacity }| {
            let unspillable = diagnosis::unspillable_at(input, peak.position);
            // Earlier groups might have done with fewer hosts than they took, so this proves nothing impossible.
            if task.hosts > 1 && peak.units < capacity + task.hosts && unspillable.is_empty() {
                return diagnosis::incomplete(input, task.import, &[], Some(peak.position), task.max_iterations);
            }
            let (inst, group) = (diagnosis::inst_at(input, peak.position), space.group.name);
            Error::Pressure { inst, group, demand: peak.units, budget: capacity, unspillable }
        };
        let dropped = spill::run(input, layout, goal, &mut self.spilled.program).map_err(refusal)?;
        let slots = spill::slots::assign(input, &mut self.spilled.program, layout, &space.group);
        self.spilled.refresh_outline(layout);
        webs::split(&mut self.spilled.program, layout, &self.spilled.liveness);
        self.spilled.refresh(layout);
        Ok(Spilling { slots, dropped })
    }
}

fn is_spillable(input: &Analysed, var: Var) -> bool {
    input.program.vars[var].mobility == Mobility::Free
}

/// Whether spilling the `unassigned` around each of their operands would take far fewer instructions than
/// the repair has inserted.
fn is_cheaper_spilled(
    task: &Task,
    current: &Analysed,
    unassigned: &[Var],
    emitter: &Emitter,
    checkpoint: &Checkpoint,
) -> bool {
    /// What the register that hosts the spills is taken to cost.
    const HOST: u64 = 32;
    let inserted = if unassigned.is_empty() { 0 } else { emitter.weight_since(checkpoint, task.layout) };
    if inserted <= HOST {
        return false;
    }
    let (program, mut is_unassigned) = (&current.program, vec![false; current.program.vars.len()]);
    unassigned.iter().for_each(|var| is_unassigned[var.index()] = true);
    let mut cost = HOST;
    for &block in &task.layout.order {
        let mut count = 0;
        for position in program.positions(block) {
            count += u32::from(matches!(program.op(position).kind, OpKind::Store | OpKind::Load | OpKind::Remat));
            count += program
                .refs_at(position)
                .iter()
                .filter(|r| is_unassigned[r.var.index()])
                .map(|r| (r.reads | r.writes).count_ones())
                .sum::<u32>();
        }
        cost += u64::from(count) * u64::from(task.layout.loops.frequency(block));
    }
    cost < inserted
}

impl Assigner {
    fn run(&mut self, task: &Task, round: Round, emitter: &mut Emitter) -> Verdict {
        match round.usable.last().unwrap_or(0) / 128 {
            0 => self.run_with::<2>(task, round, emitter),
            1 => self.run_with::<4>(task, round, emitter),
            2 | 3 => self.run_with::<8>(task, round, emitter),
            _ => self.run_with::<16>(task, round, emitter),
        }
    }

    fn run_with<const W: usize>(&mut self, task: &Task, round: Round, emitter: &mut Emitter) -> Verdict {
        let (Task { space, layout, .. }, Round { input, strategy, .. }) = (task, round);
        let usable: Bits<W> = round.usable.resized();
        let mut matrix = Matrix::new(&mut self.matrix, input.program.ops.len());

        let unassigned =
            Colourer::new((input, space, &self.affinities), (strategy, usable), &mut matrix, &mut self.homes).run();
        if unassigned.iter().any(|&var| !round.may_repair || input.is_unsplittable(var)) {
            return Verdict::Unassigned(unassigned);
        }
        let is_sprawling = |&var: &Var| input.is_global(var) && is_spillable(input, var);
        if round.may_spill
            && unassigned.iter().filter(|var| is_sprawling(var)).count() * layout.order.len() > input.program.ops.len()
        {
            tracing::debug!(group = space.group.name, unassigned = unassigned.len(), "spilling the unassigned");
            return Verdict::Sprawling(unassigned.into_iter().filter(is_sprawling).collect());
        }
        // Without a choice of files, a home lies where all the variable's operands allow it.
        let may_misfit = !strategy.files.is_empty() || input.ranges.flags.has(RefFlags::FORM);
        let misfits = |var: Var| {
            let (home, area) = (self.homes[var.index()], input.ranges.of(var).area);
            home.is_some_and(|home| home >= space.extra.start || !area.holds(home, input.program.vars[var].width))
        };
        if unassigned.is_empty() && !(may_misfit && input.program.vars.keys().any(misfits)) {
            emitter.all_at_home::<W>(space, input, layout, &self.homes);
            return Verdict::Complete { unassigned, slots: 0 };
        }
        tracing::debug!(group = space.group.name, unassigned = unassigned.len(), "moving values aside");
        match Repair::new((input, layout, space), usable, (&self.homes, &mut matrix), emitter, round.first_slot).run() {
            Ok(slots) => Verdict::Complete { unassigned, slots },
            Err(Stuck(position)) => Verdict::Stuck(position),
        }
    }
}

fn no_room_for_hosts(task: &Task) -> Error {
    let (inst, group) = (diagnosis::inst_at(task.input, 0), task.space.group.name);
    let budget =
        (task.space.allocatable - crate::prepare::whole_wave::untouchable(&task.input.program, |_| true)).count();
    Error::Pressure {
        inst,
        group,
        demand: task.hosts,
        budget: budget.min(task.hosts.saturating_sub(1)),
        unspillable: Vec::new(),
    }
}
