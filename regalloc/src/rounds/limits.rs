//! The occupancy steps that a group may aim at, and the registers that each leaves it.

use crate::analysis::analysed::Analysed;
use crate::collections::bits::{Bits, WideBits, count};
use crate::ir::program::Var;
use crate::ir::space::{Area, Space};
use smallvec::SmallVec;

/// The registers of this group that must be set aside to hold the spills of earlier groups.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Hosts {
    pub count: u32,
    /// Whether they must keep their contents across calls.
    pub outlast_calls: bool,
}

/// The occupancies that a group may end at.
#[derive(Clone, Copy, Debug)]
pub struct Waves {
    /// The most that are worth aiming at.
    pub most: u32,
    /// The fewest that are allowed.
    pub least: u32,
}

/// The registers with which a group reaches `waves`.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    pub waves: u32,
    pub usable: WideBits,
    /// The registers that are set aside for the [`Hosts`]. They are not `usable`.
    pub hosts: WideBits,
}

impl Limit {
    /// How many registers there are: in all, then for what lives through each clobber set.
    pub fn capacity(&self, input: &Analysed) -> SmallVec<[u32; 4]> {
        input.program.clobbers.iter().map(|&clobbered| (self.usable - clobbered).count()).collect()
    }

    pub fn holds_demand(&self, input: &Analysed) -> bool {
        let capacity = self.capacity(input);
        input.program.units_in_memory == 0
            && input.ranges.demand.units <= capacity[0]
            && input.ranges.through_calls.iter().zip(capacity).all(|(&live, room)| live <= room)
    }

    /// Whether there are both VGPRs and AGPRs, or their like, for a variable to choose from.
    pub fn has_two_files(&self, space: &Space) -> bool {
        space.group.extra_charged_from.is_some() && self.usable.last() >= Some(space.extra.start)
    }
}

/// The waves of the lowest step that a group may go down to, if it must have at least `least_waves`.
pub fn last_step(space: &Space, least_waves: u32) -> u32 {
    space.group.waves(space.group.limit(least_waves))
}

/// What a group needs beside its demand.
pub struct Needs {
    pinned: WideBits,
    /// The registers that cannot be hosts.
    not_for_hosts: WideBits,
    scarce: WideBits,
    /// How many registers of the extra file, from its start, the values need that no other file can hold.
    extra: u16,
    hosts: u32,
}

impl Needs {
    pub fn of(input: &Analysed, space: &Space, hosts: Hosts) -> Self {
        let pinned = input.program.pinned(|_| true);
        let highest_pin = pinned.last().map_or(0, |reg| (reg + 1).saturating_sub(space.extra.start));
        let extra = if space.group.extra_charged_from.is_some() { extra_registers(input, space) } else { 0 };
        let not_for_hosts = if hosts.outlast_calls { pinned | input.program.clobbered_anywhere() } else { pinned };
        Self {
            pinned,
            not_for_hosts,
            scarce: input.ranges.scarce.registers,
            extra: extra.max(highest_pin),
            hosts: hosts.count,
        }
    }

    /// Those of `registers` that can be hosts.
    pub fn for_hosts(&self, space: &Space, registers: WideBits) -> WideBits {
        (registers & space.main.registers()) - self.not_for_hosts
    }

    /// The limits that hold the demand without a spill, best first: from the step for `most` waves down to the one
    /// above the [last](Self::last_limit).
    pub fn roomy_limits(
        &self,
        input: &Analysed,
        space: &Space,
        Waves { most, least }: Waves,
    ) -> impl Iterator<Item = Limit> {
        let (best, last) = (space.group.waves(space.group.limit(most)), last_step(space, least));
        let steps = space.group.steps.iter().filter(move |step| last < step.waves && step.waves <= best);
        steps
            .filter(|step| space.group.extra.is_some() || input.ranges.demand.units <= step.registers.into())
            .filter_map(|step| self.limit(space, step.waves))
            .filter(|limit| (self.pinned - limit.usable).is_empty() && limit.holds_demand(input))
    }

    /// The most registers that the group may take, which may be fewer than the demand. Returns nothing if they leave
    /// no room for the hosts.
    pub fn last_limit(&self, space: &Space, least_waves: u32) -> Option<Limit> {
        let limit = self.limit(space, last_step(space, least_waves))?;
        Some(Limit { usable: limit.usable | self.pinned, ..limit })
    }

    /// The registers of `limit` that need no save, if there are others and these hold the demand.
    pub fn without_callee_saved(&self, input: &Analysed, space: &Space, limit: Limit) -> Option<Limit> {
        let usable = (limit.usable - space.callee_saved) | self.pinned;
        Some(Limit { usable, ..limit }).filter(|fewer| usable != limit.usable && fewer.holds_demand(input))
    }

    /// The registers for `waves`, if they leave room for the hosts.
    fn limit(&self, space: &Space, waves: u32) -> Option<Limit> {
        let total = space.group.limit(waves);
        let budget = |file: Area| (space.allocatable & file.registers()).last().map_or(0, |last| last + 1 - file.start);
        let (main, extra) = match space.group.extra_charged_from {
            // Both files share the step's registers. The extra one gets what it needs, and what the main one leaves.
            Some(multiple) => {
                let reserved = self.extra.min(budget(space.extra)).min(total.saturating_sub(multiple));
                let main = budget(space.main).min((total - reserved) / multiple * multiple);
                (main, total - main.next_multiple_of(multiple))
            }
            None => (total.min(space.main.end), budget(space.extra)),
        };
        let mut usable =
            space.allocatable & (Bits::range(0, main) | Bits::range(space.extra.start, space.extra.start + extra));
        let mut hosts = WideBits::EMPTY;
        for _ in 0..self.hosts {
            // A register whose neighbour is gone is of no use to a pair anyway.
            let paired = usable & usable.shifted_down(1) & Bits::aligned(2, 0);
            let lone = |reg: &u16| !paired.contains(reg & !1);
            let eligible = self.for_hosts(space, usable).avoiding(self.scarce);
            let host = eligible.iter().filter(lone).last().or(eligible.last())?;
            usable.remove(host);
            hosts.insert(host);
        }
        Some(Limit { waves, usable, hosts })
    }
}

/// How far into the extra file the variables reach that must be there. Those that live across a call need registers
/// that it preserves, which may begin well into the file.
fn extra_registers(input: &Analysed, space: &Space) -> u16 {
    let Analysed { program, ranges, .. } = input;
    let is_extra_only = |var: &Var| {
        let area = ranges.of(*var).area;
        area.start >= space.extra.start && !area.is_empty()
    };
    let vars: Vec<Var> = program.vars.keys().filter(is_extra_only).collect();
    let mut needed = ranges.peak_of(vars.iter().copied()).min((space.extra.end - space.extra.start).into()) as u16;
    if needed > 0 && program.clobbers.len() > 1 {
        let levels = input.levels_of(vars.iter().flat_map(|&var| ranges.segments(var)));
        for position in program.all_positions().iter().filter(|&position| program.op(position).clobbers != 0) {
            let preserved = (space.allocatable & space.extra.registers()) - program.clobbered_at(position);
            let results: u32 =
                program.refs_at(position).iter().filter(|r| is_extra_only(&r.var)).map(|r| count(r.defines())).sum();
            let through = (levels[position.index()] as u32).saturating_sub(results);
            let last = preserved.iter().take(through as usize).last();
            needed = needed.max(last.map_or(0, |last| last + 1 - space.extra.start));
        }
    }
    needed
}
