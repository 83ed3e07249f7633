//! Allocates one group: spill, colour and repair, again and again within the iteration budget.
//!
//! A round aims at one occupancy step. If colouring leaves variables homeless, the next round takes those
//! first; after that the repair moves values aside. If even that needs memory, the next round aims one
//! step lower, or spills a little more. The last round is fail-safe: it has all registers, colours what
//! cannot move first, and accepts whatever the repair must do.

use super::affinities::{Affinities, Request};
use super::analysed::Analysed;
use super::bits::{Bits, WideBits};
use super::colour::{Colourer, Strategy};
use super::emit::Emitter;
use super::import::Import;
use super::layout::Layout;
use super::limits::{Limit, Needs};
use super::matrix::Matrix;
use super::program::{RefFlags, Var};
use super::repair::{Repair, Stuck};
use super::space::Space;
use super::{diagnosis, file_choice, slots, spill, webs};
use crate::error::Error;
use gpu_flow::{EntityRef, Inst};

/// How many times a step is coloured before values are moved aside.
const COLOURINGS: u32 = 2;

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
    first_slot: u32,
}

enum Verdict {
    /// Everything is emitted. The repair took this many slots.
    Complete(u32),
    Homeless(Vec<Var>),
    Stuck(u32),
}

impl Rounds {
    pub fn run(&mut self, task: &Task, emitter: &mut Emitter) -> Result<Outcome, Error> {
        let Task { input, space, layout, .. } = *task;
        let needs = Needs::of(input, space, task.hosts);
        let mut limits = needs.limits(input, space, task.waves).peekable();
        let mut limit = limits.next().ok_or_else(|| no_room_for_hosts(task))?;
        let (mut promoted, mut colourings, mut margin) = (Vec::new(), 0, 0);
        let (mut spilling, mut is_prepared, mut had_anchor_trouble) = (None, false, false);
        let mark = emitter.mark();
        for iteration in 1..=task.max_iterations {
            let fail_safe = iteration == task.max_iterations;
            if let Some(last) = limits.by_ref().take(if fail_safe { usize::MAX } else { 0 }).last() {
                limit = last;
            }
            if !std::mem::replace(&mut is_prepared, true) {
                spilling =
                    if margin > 0 || !limit.holds_demand(input) { self.spill(task, &limit, margin)? } else { None };
                match spilling {
                    Some(_) => self.assigner.affinities.compute(&self.spilled, layout, &[]),
                    None => self.assigner.affinities.compute(input, layout, task.requests),
                }
            }
            let current = if spilling.is_some() { &self.spilled } else { input };
            let has_choice = space.group.extra_charged_from.is_some() && limit.usable.last() >= Some(space.extra.start);
            let files = if has_choice { file_choice::choose(current, layout, space, limit.usable) } else { Vec::new() };
            colourings += 1;
            let tight = colourings > 1 || fail_safe || task.callable;
            let strategy =
                Strategy { promoted: &promoted, anchored_first: fail_safe || had_anchor_trouble, tight, files: &files };
            let first_slot = spilling.as_ref().map_or(0, |spilling: &Spilling| spilling.slots);
            let round = Round {
                input: current,
                usable: limit.usable,
                strategy,
                may_repair: colourings >= COLOURINGS || fail_safe,
                first_slot,
            };
            let verdict = self.assigner.run(task, round, emitter);

            let is_last_resort = limits.peek().is_none();
            let (homeless, stuck_at) = match verdict {
                Verdict::Complete(extra)
                    if extra == 0
                        || fail_safe
                        || (is_last_resort && (spilling.is_some() || colourings > COLOURINGS)) =>
                {
                    emitter.result.removed.extend(spilling.into_iter().flat_map(|spilling| spilling.dropped));
                    return Ok(Outcome { limit, slots: first_slot + extra, iterations: iteration });
                }
                Verdict::Complete(_) => (Vec::new(), None),
                Verdict::Homeless(homeless) => (homeless, None),
                Verdict::Stuck(position) => (Vec::new(), Some(position)),
            };
            tracing::debug!(
                group = space.group.name,
                iteration,
                waves = limit.waves,
                homeless = homeless.len(),
                stuck_at,
                "round failed"
            );
            emitter.go_back(&mark);
            if let Some(error) = homeless.iter().find_map(|&var| diagnosis::pin_conflict(current, space, var)) {
                return Err(error);
            }
            let anchored: Vec<Var> = homeless.iter().copied().filter(|&var| current.is_anchored(var)).collect();
            if fail_safe {
                return Err(diagnosis::incomplete(current, task.import, &anchored, stuck_at, iteration));
            }
            had_anchor_trouble |= stuck_at.is_some() || (colourings > 1 && !anchored.is_empty());
            promoted.extend(homeless);
            if colourings < COLOURINGS || (colourings == COLOURINGS && (is_last_resort || !anchored.is_empty())) {
                continue;
            }
            colourings = COLOURINGS - 1;
            if let Some(next) = limits.next() {
                (limit, colourings) = (next, 0);
            } else if !had_anchor_trouble || margin == 0 || iteration % 2 == 0 {
                // Fewer live units leave the immovable ones more choice.
                (margin, is_prepared) = (margin * 2 + 2, false);
                promoted.clear();
            }
        }
        Err(diagnosis::incomplete(input, task.import, &[], None, 0))
    }

    /// Spills until `margin` registers are always free, or as near to that as can be.
    fn spill(&mut self, task: &Task, limit: &Limit, margin: u32) -> Result<Option<Spilling>, Error> {
        let Task { input, space, layout, .. } = *task;
        let capacity = limit.capacity(input);
        let mut margin = margin.min(capacity[0]);
        let dropped = loop {
            let reduced: Vec<u32> = capacity.iter().map(|room| room.saturating_sub(margin)).collect();
            match spill::run(input, layout, &reduced, space.group.transfers, &mut self.spilled.program) {
                Ok(dropped) => break dropped,
                Err(overfull) if margin > 0 => {
                    margin = margin.saturating_sub((overfull.peak.units - overfull.capacity).max(margin / 4))
                }
                Err(spill::Overfull { peak, capacity }) => {
                    return Err(Error::Pressure {
                        inst: diagnosis::inst_at(input, peak.position),
                        group: space.group.name,
                        demand: peak.units,
                        budget: capacity,
                        unspillable: diagnosis::unspillable_at(input, peak.position),
                    });
                }
            }
        };
        let slots = slots::assign(input, &mut self.spilled.program, layout, &space.group);
        self.spilled.refresh(layout);
        webs::split(&mut self.spilled.program, layout, &self.spilled.liveness);
        self.spilled.refresh(layout);
        Ok(Some(Spilling { slots, dropped }))
    }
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
        let (affinities, homes) = (&self.affinities, &mut self.homes);
        let homeless = Colourer { input, space, affinities, strategy, usable, matrix: &mut matrix, homes }.run();
        if homeless.iter().any(|&var| !round.may_repair || input.is_anchored(var)) {
            return Verdict::Homeless(homeless);
        }
        // Without a choice of files, a home lies where all the variable's operands allow it.
        let may_misfit = !strategy.files.is_empty() || input.ranges.flags.has(RefFlags::FORM);
        let misfits = |var: Var| {
            let (home, area) = (self.homes[var.index()], input.ranges.of(var).area);
            home.is_some_and(|home| home >= space.extra.start || !area.holds(home, input.program.vars[var].width))
        };
        if homeless.is_empty() && !(may_misfit && input.program.vars.keys().any(misfits)) {
            emitter.all_at_home::<W>(space, input, layout, &self.homes);
            return Verdict::Complete(0);
        }
        tracing::debug!(group = space.group.name, homeless = homeless.len(), "moving values aside");
        match Repair::new((input, layout, space), usable, (&self.homes, &mut matrix), emitter, round.first_slot).run() {
            Ok(slots) => Verdict::Complete(slots),
            Err(Stuck(position)) => Verdict::Stuck(position),
        }
    }
}

fn no_room_for_hosts(task: &Task) -> Error {
    let (inst, group) = (diagnosis::inst_at(task.input, 0), task.space.group.name);
    let budget = (task.space.allocatable - super::whole_wave::untouchable(&task.input.program, |_| true)).count();
    Error::Pressure {
        inst,
        group,
        demand: task.hosts,
        budget: budget.min(task.hosts.saturating_sub(1)),
        unspillable: Vec::new(),
    }
}
