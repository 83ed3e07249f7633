//! What is in flight at a block's boundary, stored sparsely and in one order so that two compare quickly.

use std::cmp::Ordering;
use std::ops::Range;

use gpu_flow::Inst;
use gpu_targets::waits::{Class, ClassSet, Counter};

use super::order::Sequence;

/// What an instruction in flight endangers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Subject {
    /// One register, on one track.
    Register { unit: u16, track: u8 },
    /// The LDS that this synchronous copy writes. None stands for any LDS.
    LdsCopy(Option<Inst>),
    /// The memory that this scalar load reads. None stands for any memory.
    ScalarLoad(Option<Inst>),
    /// What the `depth`th newest mark of a stage covers. Depth 0 is what the next mark will cover.
    Mark { stage: u8, depth: u16 },
    /// The calling convention: it is anything but an invalidation.
    Convention,
    /// Scratch memory.
    Scratch,
    /// SCC, until this barrier is waited for.
    Barrier(Option<i32>),
}

/// The youngest instruction of a class that endangers a subject.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Flight {
    pub subject: Subject,
    pub class: Class,
    pub age: u8,
    /// For a vector replay, how many loads have issued from the first at or after it on.
    pub loads_since: u8,
    pub origin: Sequence,
}

impl Flight {
    #[inline]
    pub fn key(&self) -> (Subject, Class) {
        (self.subject, self.class)
    }

    /// What a join takes the greatest of.
    #[inline]
    fn urgency(&self) -> (u8, Sequence) {
        (!self.age, self.origin)
    }
}

/// For each counter, a value that it cannot exceed.
pub(super) type Heights = [u8; Counter::COUNT];

#[derive(Clone, Debug, Default)]
pub(super) struct Snapshot {
    pub pending: ClassSet,
    pub heights: Heights,
    /// Where its flights are in the shared list, sorted by key.
    pub flights: Range<usize>,
}

/// How a snapshot differs from an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Difference {
    Same,
    /// It has everything that the earlier one had, and more.
    Grew,
    /// Something is gone or older.
    Shrank,
}

impl Snapshot {
    pub fn since(&self, old: &Snapshot, flights: &[Flight]) -> Difference {
        let (now, before) = (&flights[self.flights.clone()], &flights[old.flights.clone()]);
        if self.pending == old.pending && self.heights == old.heights && now == before {
            return Difference::Same;
        }
        let mut now = now.iter();
        let is_kept = |old: &Flight| {
            let found = now.find(|new| new.key().cmp(&old.key()) != Ordering::Less);
            found.is_some_and(|new| {
                new.key() == old.key() && new.urgency() >= old.urgency() && new.loads_since <= old.loads_since
            })
        };
        let grew = (old.pending - self.pending).is_empty()
            && self.heights.iter().zip(&old.heights).all(|(now, before)| now >= before)
            && before.iter().all(is_kept);
        if grew { Difference::Grew } else { Difference::Shrank }
    }

    /// Takes the place of `self`, reusing its room. `new` must be the last in `flights`.
    pub fn replace(&mut self, mut new: Snapshot, flights: &mut Vec<Flight>) {
        if new.flights.len() <= self.flights.len() {
            flights.copy_within(new.flights.clone(), self.flights.start);
            flights.truncate(new.flights.start);
            new.flights = self.flights.start..self.flights.start + new.flights.len();
        }
        *self = new;
    }

    pub fn find<'a>(&self, subject: Subject, class: Class, flights: &'a [Flight]) -> Option<&'a Flight> {
        let own = &flights[self.flights.clone()];
        own.binary_search_by_key(&(subject, class), Flight::key).ok().map(|index| &own[index])
    }
}
