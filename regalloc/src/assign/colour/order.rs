//! The order in which variables get their homes.

use super::{Colourer, Order};
use crate::ir::ids::Position;
use crate::ir::program::{Source, Var};
use gpu_flow::EntityRef;

impl<const W: usize> Colourer<'_, '_, W> {
    #[inline(never)]
    pub(super) fn order(&self) -> Order {
        let (program, ranges) = (&self.input.program, &self.input.ranges);
        let mut promoted = vec![false; if self.strategy.promoted.is_empty() { 0 } else { program.vars.len() }];
        self.strategy.promoted.iter().for_each(|var| promoted[var.index()] = true);
        // The rounds that give up most are rare, and have too many rules for a short cut.
        let has_temporaries =
            promoted.is_empty() && self.strategy.preassigned.is_empty() && !self.strategy.unsplittable_first;
        let (mut keys, mut temporaries) =
            (gpu_flow::with_room(program.vars.len() / 2), gpu_flow::with_room(program.vars.len()));
        let mut latest_start = Position::FIRST;
        for ((var, data), range) in program.vars.iter().zip(ranges.all()).filter(|(_, range)| range.align != 0) {
            let (is_global, has_copies) =
                (self.input.is_global(var), !self.affinities.copy_hints.is_empty_at(var.index()));
            let is_plain =
                (data.width, data.align, range.align) == (1, 1, 1) && data.pin.is_none() && data.hint.is_none();
            if is_plain
                && !is_global
                && !has_copies
                && has_temporaries
                && range.start >= latest_start
                && ranges.only_segment(range).is_some()
            {
                latest_start = range.start;
                temporaries.push(var);
                continue;
            }
            let tied_to_fixed = || {
                self.affinities.copy_hints.row(var.index()).iter().any(|hint| program.vars[hint.other].pin.is_some())
            };
            let tier = match () {
                () if data.pin.is_some() && data.source == Source::Fixed => Tier::Fixed,
                () if data.pin.is_some() => Tier::Pinned,
                () if promoted.get(var.index()) == Some(&true) => Tier::Promoted,
                () if self.strategy.unsplittable_first && self.input.is_unsplittable(var) => Tier::Unsplittable,
                () if data.hint.is_some() || (has_copies && !self.strategy.tight && tied_to_fixed()) => Tier::Hinted,
                () => Tier::Other,
            };
            let length = range.end.since(range.start);
            let (by, rank) = match () {
                () if tier == Tier::Hinted && data.hint.is_some() => (RankedBy::Shortest, length),
                () if is_global && !self.strategy.weights.is_empty() => {
                    (RankedBy::MostUsed, !self.strategy.weights[var.index()])
                }
                () if is_global && !self.strategy.tight => (RankedBy::Longest, !length),
                () => (RankedBy::Earliest, range.start.as_u32()),
            };
            let widest_first = if tier == Tier::Hinted { 0 } else { 64 - data.width };
            keys.push(Key { class: u32::from_be_bytes([0, tier as u8, widest_first, by as u8]), rank, var });
        }
        Order { ranked: sorted(&keys), temporaries }
    }
}

/// The reasons for which a variable goes early, from the strongest on.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Tier {
    Fixed,
    Pinned,
    Promoted,
    Unsplittable,
    /// It has a hint, or a copy ties it to a fixed register.
    Hinted,
    Other,
}

/// Which variables of a class go first. Within one tier and width, the classes come in this order.
#[derive(Clone, Copy)]
enum RankedBy {
    Shortest,
    MostUsed,
    Longest,
    Earliest,
}

/// A variable's place in the order. Its class packs its [`Tier`], its width and what it is [`RankedBy`].
struct Key {
    class: u32,
    rank: u32,
    var: Var,
}

/// The variables of `keys` in order. There are few classes, and most are in order already, so each is sorted alone.
fn sorted(keys: &[Key]) -> Vec<Var> {
    let mut classes: Vec<(u32, usize)> = Vec::with_capacity(16);
    let mut latest = 0;
    let mut find = |classes: &mut Vec<(u32, usize)>, class: u32| {
        if classes.get(latest).is_none_or(|known| known.0 != class) {
            latest = classes.iter().take_while(|known| known.0 < class).count();
            if classes.get(latest).is_none_or(|known| known.0 != class) {
                classes.insert(latest, (class, 0));
            }
        }
        latest
    };
    for key in keys {
        let index = find(&mut classes, key.class);
        classes[index].1 += 1;
    }
    // Each count becomes the place of the class's next member.
    classes.iter_mut().fold(0, |start, (_, count)| start + std::mem::replace(count, start));
    let mut ranks = vec![0; keys.len()];
    for key in keys {
        let index = find(&mut classes, key.class);
        ranks[classes[index].1] = u64::from(key.rank) << 32 | u64::from(key.var.as_u32());
        classes[index].1 += 1;
    }
    classes.iter().fold(0, |start, &(_, end)| {
        ranks[start..end].sort_unstable();
        end
    });
    ranks.into_iter().map(|rank| Var::from_u32(rank as u32)).collect()
}
