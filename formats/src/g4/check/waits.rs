//! Sets of the places at which a lane may be waiting.
//!
//! Under `n` nested branches a lane may wait at any of `n` places, and most equations hold for all of them alike. So
//! a set is stored once and known by its number, and it is stored as runs of equal words: the sets that nests and
//! switches give then take constant room.

use hashbrown::HashMap;
use std::ops::Range;

/// A set in [`WaitSets`]. Equal sets have equal numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Waits(u32);

impl Waits {
    pub const NONE: Self = Self(0);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Operation {
    Union,
    Intersection,
    Difference,
}

/// A bit set. Each entry gives the index of a word and its bits, which repeat up to the next entry. The words
/// before the first entry are zero, and so are the bits of the last.
type Runs = Vec<(u64, u64)>;

pub(super) struct WaitSets {
    sets: Vec<Runs>,
    numbers: HashMap<Runs, Waits>,
    results: HashMap<(Operation, Waits, Waits), Waits>,
}

impl WaitSets {
    pub fn new() -> Self {
        Self { sets: vec![Vec::new()], numbers: HashMap::from([(Vec::new(), Waits::NONE)]), results: HashMap::new() }
    }

    pub fn range(&mut self, places: Range<u64>) -> Waits {
        let from = |place: u64| [(place / 64, u64::MAX << (place % 64)), (place / 64 + 1, u64::MAX)];
        self.number(merge(&from(places.start), &from(places.end), Operation::Difference))
    }

    pub fn combine(&mut self, a: Waits, operation: Operation, b: Waits) -> Waits {
        if let Some(&result) = self.results.get(&(operation, a, b)) {
            return result;
        }
        let result = self.number(merge(&self.sets[a.0 as usize], &self.sets[b.0 as usize], operation));
        self.results.insert((operation, a, b), result);
        result
    }

    pub fn contains(&self, set: Waits, place: u64) -> bool {
        let runs = &self.sets[set.0 as usize];
        runs[..runs.partition_point(|run| run.0 <= place / 64)].last().is_some_and(|run| run.1 >> (place % 64) & 1 == 1)
    }

    pub fn members(&self, set: Waits) -> impl Iterator<Item = u64> {
        let runs = self.sets[set.0 as usize].windows(2).filter(|pair| pair[0].1 != 0);
        runs.flat_map(|pair| (64 * pair[0].0..64 * pair[1].0).filter(|place| pair[0].1 >> (place % 64) & 1 == 1))
    }

    fn number(&mut self, runs: Runs) -> Waits {
        *self.numbers.entry(runs).or_insert_with_key(|runs| {
            self.sets.push(runs.clone());
            Waits(self.sets.len() as u32 - 1)
        })
    }
}

fn merge<'r>(mut a: &'r [(u64, u64)], mut b: &'r [(u64, u64)], operation: Operation) -> Runs {
    let (mut merged, mut words) = (Runs::new(), [0; 2]);
    while let Some(index) = a.first().into_iter().chain(b.first()).map(|run| run.0).min() {
        for (runs, word) in [&mut a, &mut b].into_iter().zip(&mut words) {
            if let Some((first, rest)) = runs.split_first().filter(|(first, _)| first.0 == index) {
                (*word, *runs) = (first.1, rest);
            }
        }
        let bits = match operation {
            Operation::Union => words[0] | words[1],
            Operation::Intersection => words[0] & words[1],
            Operation::Difference => words[0] & !words[1],
        };
        if bits != merged.last().map_or(0, |run| run.1) {
            merged.push((index, bits));
        }
    }
    merged
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    #[test]
    fn sets_have_the_members_that_plain_sets_have() {
        let (mut rng, mut sets) = (fastrand::Rng::with_seed(1), WaitSets::new());
        let mut known = vec![(Waits::NONE, BTreeSet::new())];
        for _ in 0..300 {
            let (start, len) = (rng.u64(..400), rng.choice([0, 1, 3, 64, 200]).unwrap());
            known.push((sets.range(start..start + len), (start..start + len).collect()));
            let [(a, left), (b, right)] = [(); 2].map(|()| known[rng.usize(..known.len())].clone());
            known.push(match rng.u8(..3) {
                0 => (sets.combine(a, Operation::Union, b), &left | &right),
                1 => (sets.combine(a, Operation::Intersection, b), &left & &right),
                _ => (sets.combine(a, Operation::Difference, b), &left - &right),
            });
        }
        for (set, members) in known {
            assert!(sets.members(set).eq(members.iter().copied()));
            assert!((0..640).all(|place| sets.contains(set, place) == members.contains(&place)));
            assert_eq!(set == Waits::NONE, members.is_empty());
        }
    }
}
