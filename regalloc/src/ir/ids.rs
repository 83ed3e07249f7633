//! The numbers by which the allocator refers to ops, units and spill slots.

use std::fmt;
use std::ops::{Add, AddAssign, Range, Sub};

/// The number of an op in its program, which also stands for the moment just after that op.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position(u32);

impl Position {
    /// The position of the entry block's `Entry`.
    pub const FIRST: Self = Self(0);
    /// A position that is later than any op.
    pub const NEVER: Self = Self(u32::MAX);

    #[inline]
    pub const fn new(index: usize) -> Self {
        Self(index as u32)
    }

    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    #[inline]
    pub const fn as_u32(self) -> u32 {
        self.0
    }

    /// How many ops later than `earlier` this is; 0 if it is not later.
    #[inline]
    pub const fn since(self, earlier: Self) -> u32 {
        self.0.saturating_sub(earlier.0)
    }

    /// The positions from this one up to, and without, `end`.
    #[inline]
    pub const fn until(self, end: Self) -> Positions {
        Positions { start: self, end }
    }
}

impl Add<u32> for Position {
    type Output = Self;
    #[inline]
    fn add(self, ops: u32) -> Self {
        Self(self.0 + ops)
    }
}

impl AddAssign<u32> for Position {
    #[inline]
    fn add_assign(&mut self, ops: u32) {
        self.0 += ops;
    }
}

impl Sub<u32> for Position {
    type Output = Self;
    #[inline]
    fn sub(self, ops: u32) -> Self {
        Self(self.0 - ops)
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The positions from `start` up to, and without, `end`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Positions {
    pub start: Position,
    pub end: Position,
}

impl Positions {
    #[inline]
    pub fn iter(self) -> impl DoubleEndedIterator<Item = Position> + Clone {
        (self.start.0..self.end.0).map(Position)
    }

    /// The indices of their ops, and of their entries in any table by position.
    #[inline]
    pub fn indices(self) -> Range<usize> {
        self.start.index()..self.end.index()
    }

    #[inline]
    pub fn len(self) -> u32 {
        self.end.since(self.start)
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.start >= self.end
    }

    #[inline]
    pub fn contains(self, position: Position) -> bool {
        self.start <= position && position < self.end
    }
}

/// One unit among those of all variables of a program. The units of a variable are numbered in a row, and all lie in
/// one *chunk* of 64, so that a set of them is a single word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct UnitId(u32);

impl UnitId {
    #[inline]
    pub const fn new(index: usize) -> Self {
        Self(index as u32)
    }

    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    /// The number of its chunk.
    #[inline]
    pub const fn chunk(self) -> u32 {
        self.0 / 64
    }

    /// Its place in its chunk.
    #[inline]
    pub const fn bit(self) -> u32 {
        self.0 % 64
    }

    /// The word for its chunk in which only this unit is set.
    #[inline]
    pub const fn mask(self) -> u64 {
        1 << self.bit()
    }

    /// Whether it is in a set that has a word for each chunk.
    #[inline]
    pub fn is_in(self, words: &[u64]) -> bool {
        words[self.chunk() as usize] & self.mask() != 0
    }

    /// The unit of the same variable that is `count` further on.
    #[inline]
    pub const fn plus(self, count: u8) -> Self {
        Self(self.0 + count as u32)
    }

    /// How far past `first`, a unit of the same variable, this one is.
    #[inline]
    pub const fn offset_from(self, first: Self) -> u8 {
        (self.0 - first.0) as u8
    }
}

/// The place of one spilled register, counted among the slots of its group. The emitter turns it into an offset in
/// scratch memory, or into a lane of a host.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct SpillSlot(pub u32);

impl SpillSlot {
    #[inline]
    pub const fn plus(self, count: u32) -> Self {
        Self(self.0 + count)
    }
}
