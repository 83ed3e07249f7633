//! The values that one register may have.

use std::ops::Deref;
use std::rc::Rc;

use smallvec::SmallVec;

/// A register with more values than this counts as unknown.
pub(super) const MOST_VALUES: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::asm) enum Kind {
    /// A 32-bit number, with its sign extended.
    Number,
    /// A number that the assembler or the linker works out from labels.
    Distance,
    Address,
    /// An address plus an unknown index.
    Table,
    /// The third word of the buffer descriptor for scratch memory. A kernel's prologue changes only the first two.
    ScratchResource,
    /// The ids of a work-item, of which that in X has the low ten bits and is one of the members.
    PackedIds,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::asm) struct Value {
    pub kind: Kind,
    /// It is an address to which a plain number was added, so it would not follow code that moves.
    pub is_fixed: bool,
    pub members: Members,
}

/// Numbers in rising order. The state of each block holds a copy, so a large set is shared among them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::asm) enum Members {
    One(i64),
    /// None, or more than one.
    Shared(Rc<[i64]>),
}

impl Members {
    pub fn retain(&mut self, is_kept: impl Fn(i64) -> bool) {
        *self = self.iter().copied().filter(|&member| is_kept(member)).collect::<SmallVec<[_; 1]>>()[..].into();
    }
}

impl From<&[i64]> for Members {
    fn from(members: &[i64]) -> Self {
        if let &[only] = members { Self::One(only) } else { Self::Shared(members.into()) }
    }
}

impl Deref for Members {
    type Target = [i64];

    #[inline]
    fn deref(&self) -> &[i64] {
        match self {
            Self::One(only) => std::slice::from_ref(only),
            Self::Shared(members) => members,
        }
    }
}

impl Value {
    pub fn one(kind: Kind, member: i64) -> Self {
        let member = if kind == Kind::Number { (member as i32).into() } else { member };
        Self { kind, is_fixed: false, members: Members::One(member) }
    }

    /// Nothing if there are too many `members`.
    pub fn of(kind: Kind, members: impl Iterator<Item = i64>) -> Option<Self> {
        let narrow = |member: i64| if kind == Kind::Number { (member as i32).into() } else { member };
        let mut members: SmallVec<[_; 2]> = members.map(narrow).take(2 * MOST_VALUES + 1).collect();
        (members.len() <= 2 * MOST_VALUES).then_some(())?;
        members.sort_unstable();
        members.dedup();
        (members.len() <= MOST_VALUES).then(|| Self { kind, is_fixed: false, members: members[..].into() })
    }

    /// The numbers from 0 to `last`.
    pub fn up_to(last: u32) -> Option<Self> {
        ((last as usize) < MOST_VALUES).then(|| Self::of(Kind::Number, 0..=last.into()))?
    }

    /// Its members, if they are plain numbers.
    pub fn numbers(&self) -> Option<&[i64]> {
        (self.kind == Kind::Number).then_some(&self.members)
    }

    pub fn constant(&self) -> Option<i64> {
        self.numbers().filter(|numbers| numbers.len() == 1).map(|numbers| numbers[0])
    }

    pub fn is_address(&self) -> bool {
        matches!(self.kind, Kind::Address | Kind::Table)
    }

    /// The value that is either of the two.
    pub fn or(&self, other: &Self) -> Option<Self> {
        (self.kind == other.kind).then_some(())?;
        let both = Self::of(self.kind, self.members.iter().chain(other.members.iter()).copied())?;
        Some(Self { is_fixed: self.is_fixed || other.is_fixed, ..both })
    }

    /// `operation` on each pair of members.
    pub fn combine(&self, other: &Self, kind: Kind, operation: impl Fn(i64, i64) -> i64) -> Option<Self> {
        let pairs = self.members.iter().flat_map(|&first| other.members.iter().map(move |&second| (first, second)));
        let result = Self::of(kind, pairs.map(|(first, second)| operation(first, second)))?;
        Some(Self { is_fixed: self.is_fixed || other.is_fixed, ..result })
    }

    /// The same, for an operation that has a meaning only on plain numbers.
    pub fn compute(&self, other: &Self, operation: impl Fn(u32, u32) -> u32) -> Option<Self> {
        self.numbers().and(other.numbers())?;
        self.combine(other, Kind::Number, |first, second| operation(first as u32, second as u32).into())
    }

    pub fn add(first: Option<&Self>, second: Option<&Self>) -> Option<Self> {
        match (first, second) {
            (Some(first), Some(second)) if second.is_address() || first.kind == Kind::Number => second.offset(first, 1),
            (Some(first), Some(second)) => first.offset(second, 1),
            (Some(base), None) | (None, Some(base)) if base.is_address() => {
                Some(Self { kind: Kind::Table, is_fixed: true, ..base.clone() })
            }
            _ => None,
        }
    }

    /// This plus `sign` times `other`.
    pub fn offset(&self, other: &Self, sign: i64) -> Option<Self> {
        let kind = match (self.kind, other.kind) {
            (Kind::ScratchResource | Kind::PackedIds, _) => return None,
            (_, Kind::ScratchResource | Kind::PackedIds | Kind::Address | Kind::Table) => return None,
            (Kind::Number, kind) | (kind, _) => kind,
        };
        let sum = self.combine(other, kind, |first, second| first.wrapping_add(second.wrapping_mul(sign)))?;
        // A distance may have a constant added, which makes up for the place of its literal.
        let is_fixed = match (kind, other.numbers()) {
            (Kind::Number, _) | (_, None | Some([0])) | (Kind::Distance, Some([_])) => sum.is_fixed,
            _ => true,
        };
        Some(Self { is_fixed, ..sum })
    }
}
