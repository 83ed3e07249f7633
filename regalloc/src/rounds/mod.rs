//! Allocates one group, by a ladder of [rounds](round) that each give up more than the one before.
//!
//! | Rung | What it gives up |
//! |---|---|
//! | Caller-saved registers only, in a function that others call | Nothing |
//! | For each occupancy step, best first: spread values over the step's registers | The better steps |
//! | ... pack tightly, and split what finds no home | Bank and wait preferences, and some moves |
//! | ... if spilled code then has too many moves, spill a few registers more | Some scratch traffic |
//! | ... place unsplittable variables first | Coalescing |
//! | ... on the last step, or where spills are cheap: spill the variables in the way | Spills |
//! | Fail-safe: all registers, unsplittable variables first | Occupancy |
//! | ... search for the homes of hosts and unsplittable variables | Compile time |
//! | ... spill every value around each operand, and try those two again | Speed |
//! | ... the same, and reload also between adjacent instructions | More speed |
//!
//! When the iteration budget has one round left, the ladder jumps to the fail-safe, which counts as that round.

pub mod limits;
mod round;
pub mod task;

use self::limits::{Limit, Needs};
pub use self::round::Buffers;
use self::round::{Round, SpillPlan, Tactics, Verdict};
use self::task::{Outcome, Task};
use crate::assign::eviction;
use crate::diagnosis;
use crate::dump::Dump;
use crate::emit::cost::Cost;
use crate::emit::{Checkpoint, Emitter};
use crate::error::Error;
use crate::ir::ids::Position;
use crate::ir::program::{OpKind, Var};
use gpu_flow::EntityRef;
use std::ops::ControlFlow::{self, Break, Continue};

/// With fewer free registers than this at the peak, only a tight packing has a chance.
const SLACK: u32 = 3;

/// How many times long-lived variables are spilled instead of split, where spills are cheap.
const DECLINED_SPLITS: u32 = 2;

/// What saving and restoring a callee-saved register is taken to cost, in moves.
const SAVE_COST: u64 = 8;

/// What a register that hosts spills is taken to cost, in moves.
const HOST_COST: u64 = 32;

/// How many registers the spiller leaves free if a full file takes too many moves.
const MARGIN: u32 = 4;

/// Allocates the group of `task` into `emitter`. After an error, the emitter is as it was.
pub fn run(task: Task, buffers: &mut Buffers, emitter: &mut Emitter, dump: &mut Dump) -> Result<Outcome, Error> {
    let needs = Needs::of(task.input, task.space, task.hosts);
    let last_limit = needs.last_limit(task.space, task.waves.least).ok_or_else(|| no_room_for_hosts(&task, &needs))?;
    let mut ladder = Ladder {
        start: emitter.checkpoint(),
        round: Round { task, emitter, dump, buffers, spilling: None },
        needs: &needs,
        limit: last_limit,
        plan: SpillPlan::default(),
        promoted: Vec::new(),
        unsplittable_first: false,
        declined_splits: if task.spills_cheaply() { 0 } else { DECLINED_SPLITS },
        margin_trial: MarginTrial::NotMade,
        iterations: 0,
    };
    if let Break(Stop::Finished(result)) = ladder.climb(last_limit) {
        return result;
    }
    ladder.fail_safe(last_limit)
}

/// Why the ladder is left before its last rung.
#[expect(clippy::large_enum_variant, reason = "one is made for each group of a function")]
enum Stop {
    Finished(Result<Outcome, Error>),
    OutOfRounds,
}

/// What kept a round from finishing. Both fields refer to the round's current program.
#[derive(Default)]
struct Blockage {
    /// The unsplittable variables without a home, or the operands that do not fit.
    vars: Vec<Var>,
    position: Option<Position>,
}

/// Whether the ladder has tried to spill a little more than it must, for the sake of fewer moves.
#[derive(Clone, Copy)]
enum MarginTrial {
    NotMade,
    /// The current round has the margin, and the one before it had this cost.
    Running(Cost),
    Over,
}

struct Ladder<'a> {
    round: Round<'a>,
    needs: &'a Needs,
    /// The emitter's state before the first round.
    start: Checkpoint,
    limit: Limit,
    plan: SpillPlan,
    /// The unsplittable variables of the current program that have found no home.
    promoted: Vec<Var>,
    unsplittable_first: bool,
    declined_splits: u32,
    margin_trial: MarginTrial,
    iterations: u32,
}

impl Ladder<'_> {
    fn climb(&mut self, last_limit: Limit) -> ControlFlow<Stop> {
        let Task { input, space, waves, .. } = self.round.task;
        self.try_caller_saved(last_limit)?;
        for limit in self.needs.roomy_limits(input, space, waves) {
            let blockage = self.try_step(limit)?;
            if self.round.task.spills_cheaply() {
                self.try_spilling(blockage)?;
            }
        }
        let blockage = self.try_step(last_limit)?;
        self.try_spilling(blockage)
    }

    /// A few moves cost less than the saves that callee-saved registers need on every call.
    fn try_caller_saved(&mut self, all: Limit) -> ControlFlow<Stop> {
        let Task { input, space, layout, files, .. } = self.round.task;
        let Some(limit) = files.callable.then(|| self.needs.without_callee_saved(input, space, all)).flatten() else {
            return Continue(());
        };
        self.count_round()?;
        self.use_limit(limit)?;
        let verdict = self.round.assign(&limit, Tactics { packs: true, ..Tactics::default() });
        let cost = self.round.emitter.weight_since(&self.start, layout);
        if matches!(verdict, Verdict::Complete { slots: 0, .. })
            && cost <= SAVE_COST * u64::from(input.ranges.demand.units)
        {
            return Break(Stop::Finished(Ok(self.finish(0))));
        }
        self.round.emitter.roll_back(&self.start);
        Continue(())
    }

    fn try_step(&mut self, limit: Limit) -> ControlFlow<Stop, Blockage> {
        self.check_budget()?;
        self.use_limit(limit)?;
        if self.round.spilling.is_none() && self.round.task.input.ranges.demand.units + SLACK <= limit.usable.count() {
            self.try_round(false)?;
        }
        let blockage = self.try_round(true)?;
        if blockage.vars.is_empty() || std::mem::replace(&mut self.unsplittable_first, true) {
            return Continue(blockage);
        }
        self.try_round(true)
    }

    /// Spills the variables that are in the way, for as long as that finds new ones.
    fn try_spilling(&mut self, mut blockage: Blockage) -> ControlFlow<Stop> {
        while self.spill_everywhere(&blockage.vars) {
            self.check_budget()?;
            self.use_limit(self.limit)?;
            blockage = self.try_round(true)?;
        }
        Continue(())
    }

    /// Runs one round on the current limit, or a few if spilling turns out to be cheaper than splitting.
    fn try_round(&mut self, mut packs: bool) -> ControlFlow<Stop, Blockage> {
        loop {
            self.count_round()?;
            let tactics = Tactics {
                packs,
                unsplittable_first: self.unsplittable_first,
                promoted: &self.promoted,
                preassigned: &[],
                may_decline_split: self.declined_splits < DECLINED_SPLITS,
            };
            match self.round.assign(&self.limit, tactics) {
                Verdict::LongLived(vars) => self.spill_long_lived(&vars),
                Verdict::Complete { split, .. } if self.is_cheaper_spilled(&split) => self.spill_instead(&split),
                Verdict::Complete { .. } if self.revises_margin() => self.round.emitter.roll_back(&self.start),
                Verdict::Complete { slots, .. } if slots == 0 || self.accepts_emergency_slots() => {
                    return Break(Stop::Finished(Ok(self.finish(slots))));
                }
                verdict => {
                    return self.blockage(verdict).map_or_else(|error| Break(Stop::Finished(Err(error))), Continue);
                }
            }
            self.check_budget()?;
            self.use_limit(self.limit)?;
            packs = true;
        }
    }

    /// In a file that the spiller has filled to the last register, wide operands may displace each other at every
    /// instruction. If that takes more moves than there are spills and reloads, the ladder tries a small margin, and
    /// keeps it if the code is cheaper and scratch traffic grows by at most a quarter. Returns whether the round that
    /// was just completed is to be made again.
    fn revises_margin(&mut self) -> bool {
        let Task { layout, max_iterations, .. } = self.round.task;
        if self.round.spilling.is_none() || self.round.task.spills_cheaply() {
            return false;
        }
        let cost = Cost::of(self.round.emitter.edits_since(&self.start), layout);
        let is_better =
            |before: Cost| cost.in_moves() < before.in_moves() && 4 * cost.transfers <= 5 * before.transfers;
        let has_rounds = |count: u32| self.iterations + count < max_iterations;
        match std::mem::replace(&mut self.margin_trial, MarginTrial::Over) {
            MarginTrial::NotMade if cost.moves > cost.transfers && has_rounds(2) => {
                (self.margin_trial, self.plan.margin) = (MarginTrial::Running(cost), MARGIN);
                true
            }
            MarginTrial::Running(before) if !is_better(before) && has_rounds(1) => {
                self.plan.margin = 0;
                true
            }
            _ => false,
        }
    }

    /// A lower occupancy step is better than scratch memory, as long as there is one.
    fn accepts_emergency_slots(&self) -> bool {
        let Task { space, waves, .. } = self.round.task;
        self.round.task.spills_cheaply()
            || self.round.spilling.is_some()
            || self.limit.waves == limits::last_step(space, waves.least)
    }

    fn fail_safe(&mut self, limit: Limit) -> Result<Outcome, Error> {
        self.iterations += 1;
        let vars = &self.round.task.input.program.vars;
        let [everything, always] = [false, true].map(|always_reloads| SpillPlan {
            everywhere: vars.keys().collect(),
            always_reloads,
            margin: 0,
        });
        let mut blockage = Blockage::default();
        for plan in [std::mem::take(&mut self.plan), everything, always] {
            self.round.spill(&limit, &plan)?;
            for searches in [false, true] {
                let Some((limit, preassigned)) =
                    (if searches { self.search(limit) } else { Some((limit, Vec::new())) })
                else {
                    continue;
                };
                self.limit = limit;
                let tactics =
                    Tactics { packs: true, unsplittable_first: true, preassigned: &preassigned, ..Tactics::default() };
                match self.round.assign(&limit, tactics) {
                    Verdict::Complete { slots, .. } => return Ok(self.finish(slots)),
                    verdict => blockage = self.blockage(verdict)?,
                }
            }
        }
        let (input, import) = (self.round.current(), self.round.task.import);
        Err(diagnosis::incomplete(input, import, &blockage.vars, blockage.position, self.iterations))
    }

    /// Searches for homes for the unsplittable variables. Returns them, and `limit` with the hosts that go with them.
    fn search(&self, limit: Limit) -> Option<(Limit, Vec<(Var, u16)>)> {
        let (space, usable) = (self.round.task.space, limit.usable | limit.hosts);
        let registers =
            eviction::Registers { usable, for_hosts: self.needs.for_hosts(space, usable), hosts: limit.hosts.count() };
        let eviction::Solution { homes, hosts } = eviction::search(self.round.current(), space, &registers)?;
        Some((Limit { usable: usable - hosts, hosts, ..limit }, homes))
    }

    /// Stops unless the budget has another round beside the fail-safe.
    fn check_budget(&self) -> ControlFlow<Stop> {
        if self.iterations + 1 < self.round.task.max_iterations { Continue(()) } else { Break(Stop::OutOfRounds) }
    }

    fn count_round(&mut self) -> ControlFlow<Stop> {
        self.check_budget()?;
        self.iterations += 1;
        Continue(())
    }

    /// Spills for `limit` by the current plan. That renumbers the variables of the current program.
    fn use_limit(&mut self, limit: Limit) -> ControlFlow<Stop> {
        self.limit = limit;
        self.promoted.clear();
        self.round.spill(&limit, &self.plan).map_or_else(|error| Break(Stop::Finished(Err(error))), Continue)
    }

    fn finish(&mut self, emergency_slots: u32) -> Outcome {
        let mut slots = emergency_slots;
        if let Some(spilling) = self.round.spilling.take() {
            spilling.dropped.into_iter().for_each(|inst| self.round.emitter.remove(inst));
            slots += spilling.slots;
        }
        Outcome { limit: self.limit, slots, iterations: self.iterations }
    }

    /// Takes back what a failed round emitted, and finds what was in its way. No later round can cure a pin.
    fn blockage(&mut self, verdict: Verdict) -> Result<Blockage, Error> {
        self.round.emitter.roll_back(&self.start);
        let (current, space) = (self.round.current(), self.round.task.space);
        let blockage = match verdict {
            Verdict::Stuck(position) => {
                let vars = current.program.refs_at(position).iter().map(|r| r.var).collect();
                Blockage { vars, position: Some(position) }
            }
            Verdict::Complete { split: mut vars, .. }
            | Verdict::Unassigned(mut vars)
            | Verdict::LongLived(mut vars) => {
                if let Some(error) = vars.iter().find_map(|&var| diagnosis::pin_conflict(current, space, var)) {
                    return Err(error);
                }
                vars.retain(|&var| current.is_unsplittable(var));
                Blockage { vars, position: None }
            }
        };
        let (group, waves) = (space.group.name, self.limit.waves);
        tracing::debug!(group, self.iterations, waves, blocked = blockage.vars.len(), "round failed");
        self.promoted.extend(blockage.vars.iter().filter(|&&var| current.is_unsplittable(var)));
        Ok(blockage)
    }

    /// Adds `vars` of the current program to the plan. Returns whether that changes what will be spilled.
    fn spill_everywhere(&mut self, vars: &[Var]) -> bool {
        let (current, known) = (self.round.current(), self.plan.everywhere.len());
        let spillable = vars.iter().filter(|&&var| current.is_spillable(var));
        self.plan.everywhere.extend(spillable.map(|&var| current.program.vars[var].parent.expand().unwrap_or(var)));
        self.plan.everywhere.sort_unstable();
        self.plan.everywhere.dedup();
        self.plan.everywhere.len() > known
    }

    /// Plans to spill variables that it would take long to split.
    fn spill_long_lived(&mut self, vars: &[Var]) {
        // A spiller that is short of registers would fill the room that they leave, so it is told to keep that free.
        if self.plan.margin > 0 || !self.limit.holds_demand(self.round.task.input) {
            let room = self.round.current().ranges.peak_of(vars.iter().copied());
            self.plan.margin = (self.plan.margin + room).min(self.limit.usable.count() / 2);
        }
        self.declined_splits += 1;
        self.spill_everywhere(vars);
    }

    /// Takes back the moves that splitting `vars` took, and plans to make room by spilling.
    fn spill_instead(&mut self, vars: &[Var]) {
        self.round.emitter.roll_back(&self.start);
        if self.round.spilling.is_some() {
            let room = self.round.current().ranges.peak_of(vars.iter().copied());
            self.plan.margin = room.min(self.limit.usable.count() / 4);
        } else {
            self.spill_everywhere(vars);
        }
    }

    /// Whether spilling the variables that were `split` around each of their operands would take fewer instructions
    /// than splitting them did. The ladder changes its mind in this way only once.
    fn is_cheaper_spilled(&self, split: &[Var]) -> bool {
        let (task, program) = (self.round.task, &self.round.current().program);
        if split.is_empty() || !task.spills_cheaply() || !self.plan.everywhere.is_empty() || self.plan.margin > 0 {
            return false;
        }
        let inserted = self.round.emitter.weight_since(&self.start, task.layout);
        if inserted <= HOST_COST {
            return false;
        }
        let mut is_split = vec![false; program.vars.len()];
        split.iter().for_each(|var| is_split[var.index()] = true);
        let transfers_at = |position: Position| {
            let refs = program.refs_at(position).iter().filter(|r| is_split[r.var.index()]);
            let is_transfer = matches!(program.op(position).kind, OpKind::Store | OpKind::Load | OpKind::Remat);
            u64::from(is_transfer) + refs.map(|r| u64::from((r.reads | r.writes).count_ones())).sum::<u64>()
        };
        let cost_in = |block| {
            program.positions(block).iter().map(transfers_at).sum::<u64>()
                * u64::from(task.layout.loops.frequency(block))
        };
        HOST_COST + task.layout.blocks().map(cost_in).sum::<u64>() < inserted
    }
}

fn no_room_for_hosts(task: &Task, needs: &Needs) -> Error {
    let (inst, group, demand) =
        (diagnosis::inst_at(task.input, Position::FIRST), task.space.group.name, task.hosts.count);
    let budget = needs.for_hosts(task.space, task.space.allocatable).count().min(demand.saturating_sub(1));
    Error::Pressure { inst, group, demand, budget, unspillable: Vec::new() }
}
