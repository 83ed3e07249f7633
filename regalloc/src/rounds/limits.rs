//! The occupancy steps that a group may aim at, and the registers that each leaves it.

use crate::analysis::analysed::Analysed;
use crate::collections::bits::{Bits, WideBits};
use crate::ir::program::Var;
use crate::ir::space::Space;
use crate::prepare::whole_wave::untouchable;
use smallvec::SmallVec;

/// The registers with which a group reaches `waves`.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    pub waves: u32,
    pub usable: WideBits,
    /// Set aside for the spills of earlier groups.
    pub hosts: WideBits,
}

impl Limit {
    /// How many registers there are: in all, then for what lives through each clobber set.
    pub fn capacity(&self, input: &Analysed) -> SmallVec<[u32; 4]> {
        input.program.clobbers.iter().map(|&clobbered| (self.usable - clobbered).count()).collect()
    }

    pub fn holds_demand(&self, input: &Analysed) -> bool {
        let capacity = self.capacity(input);
        input.ranges.demand.units <= capacity[0]
            && input.ranges.through_calls.iter().zip(capacity).all(|(&live, room)| live <= room)
    }
}

/// What a group needs beside its demand.
pub struct Needs {
    pinned: WideBits,
    untouchable: WideBits,
    scarce: WideBits,
    /// The most units at once that only the extra file can hold.
    extra_only: u16,
    hosts: u32,
}

impl Needs {
    pub fn of(input: &Analysed, space: &Space, hosts: u32) -> Self {
        let mut pinned = WideBits::EMPTY;
        input
            .program
            .vars
            .values()
            .for_each(|data| data.pin.into_iter().for_each(|pin| pinned.insert_units(data.all(), pin)));
        let is_extra_only = |var: &Var| {
            let area = input.ranges.of(*var).area;
            area.start >= space.extra.start && !area.is_empty()
        };
        let vars =
            input.program.vars.keys().take(if space.group.extra_charged_from.is_some() { usize::MAX } else { 0 });
        let extra_only =
            input.ranges.peak_of(vars.filter(is_extra_only)).min((space.extra.end - space.extra.start).into()) as u16;
        let highest_pin = pinned.last().map_or(0, |reg| (reg + 1).saturating_sub(space.extra.start));
        let untouchable = if hosts > 0 { untouchable(&input.program, |_| true) } else { WideBits::EMPTY };
        Self { pinned, untouchable, scarce: input.ranges.scarce, extra_only: extra_only.max(highest_pin), hosts }
    }

    /// The registers for `waves`, if they leave room for the hosts.
    pub fn limit(&self, space: &Space, waves: u32) -> Option<Limit> {
        let total = space.group.limit(waves);
        let budget = |area: crate::ir::space::Area| {
            (space.allocatable & Bits::range(area.start, area.end)).last().map_or(0, |last| last + 1 - area.start)
        };
        let (main, extra) = match space.group.extra_charged_from {
            Some(multiple) => {
                let reserved = self.extra_only.min(budget(space.extra)).min(total.saturating_sub(multiple));
                let main = budget(space.main).min((total - reserved) / multiple * multiple);
                (main, total - main.next_multiple_of(multiple))
            }
            None => (total.min(space.main.end), budget(space.extra)),
        };
        let main = Bits::range(0, main);
        let mut usable = space.allocatable & (main | Bits::range(space.extra.start, space.extra.start + extra));
        let mut hosts = WideBits::EMPTY;
        for _ in 0..self.hosts {
            // A register whose neighbour is gone is of no use to a pair anyway.
            let paired = usable & usable.shifted_down(1) & Bits::aligned(2, 0);
            let lone = |reg: &u16| !paired.contains(reg & !1);
            let eligible = ((usable & main) - self.untouchable).avoiding(self.scarce);
            let host = eligible.iter().filter(lone).last().or(eligible.last())?;
            usable.remove(host);
            hosts.insert(host);
        }
        Some(Limit { waves, usable, hosts })
    }

    /// The limits to try, best first: from the best step up to `most` that holds the demand, down to the
    /// one for `least` waves. The last may hold less than the demand.
    pub fn limits(&self, input: &Analysed, space: &Space, (most, least): (u32, u32)) -> impl Iterator<Item = Limit> {
        let best = space.group.waves(space.group.limit(most));
        let last = space.group.waves(space.group.limit(least));
        let higher = space.group.steps.iter().filter(move |step| last < step.waves && step.waves <= best);
        let roomy = higher
            .filter_map(|step| self.limit(space, step.waves))
            .filter(|limit| (self.pinned - limit.usable).is_empty() && limit.holds_demand(input));
        let fallback = std::iter::once_with(move || self.limit(space, last)).flatten();
        roomy.chain(fallback.map(|limit| Limit { usable: limit.usable | self.pinned, ..limit }))
    }
}
