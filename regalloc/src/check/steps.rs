//! The function and its allocation together, as a flat list of what matters to claims.

use super::claims::Claim;
use super::error::Site;
use super::names::{Name, Names};
use super::params::Params;
use crate::files::{Reg, RegSet};
use gpu_flow::{Block, EntityRef, Inst};
use gpu_targets::{FileCounts, Lanes};
use std::ops::Range;

/// Where a write gets its contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    /// A result that equals nothing else.
    Fresh,
    /// Nowhere: the contents are undefined.
    Undefined,
    /// These consecutive names.
    From(Name),
}

/// The destination of one side of a write, and its source.
#[derive(Clone, Copy, Debug)]
pub(super) struct Side {
    pub first: Name,
    pub source: Source,
}

/// A write to `len` units, to `len` locations, or to both.
#[derive(Clone, Copy, Debug)]
pub(super) struct Write {
    /// What the allocated function does.
    pub location: Option<Side>,
    /// What the function did before allocation.
    pub unit: Option<Side>,
    pub len: u16,
    /// The bytes written in each location, as a bit mask.
    pub bytes: u32,
    /// The byte of the location at which the result starts.
    pub byte: u8,
    /// The byte of the source location at which it started.
    pub source_byte: u8,
    /// It ignores the execution mask.
    pub unmasked: bool,
    /// It keeps some of what the units held.
    pub partial: bool,
    pub site: Site,
}

/// The lanes in which a read needs its units.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sight {
    /// Those that run it.
    Active,
    /// Also those that a branch of this function has switched off.
    Waiting,
    /// Also those that were off when the function began.
    All,
    /// Only those that were off when the function began. The caller reads these after the return.
    Callers,
}

/// A read of `len` units from as many locations.
#[derive(Clone, Copy, Debug)]
pub(super) struct Read {
    pub location: Name,
    pub unit: Name,
    pub len: u8,
    /// The bytes read in each unit, as a bit mask.
    pub bytes: u32,
    /// The byte of the location at which the unit starts.
    pub byte: u8,
    pub sight: Sight,
    pub site: Site,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Step<'f> {
    Read(Read),
    Write(Write),
    Clobber { registers: &'f RegSet, whole_wave: bool, call: Inst },
}

/// Why a segment ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum End {
    Block,
    Narrows(Inst),
    Restores,
}

/// A stretch of a block that the same lanes run.
#[derive(Clone, Debug)]
pub(super) struct Segment {
    pub block: Block,
    pub steps: Range<usize>,
    pub end: End,
}

pub(super) struct Code<'f> {
    pub names: Names<'f>,
    pub params: Params,
    pub steps: Vec<Step<'f>>,
    /// In layout order. A block has at least one.
    pub segments: Vec<Segment>,
    /// For each block, its first segment; then the number of segments.
    pub block_starts: Vec<usize>,
    /// The registers that may be written in whole-wave mode.
    pub whole_wave: RegSet,
    /// For each name, whether some write of it ignores the mask although each lane has its own copy.
    pub ignores_mask: Vec<bool>,
    pub budget: FileCounts,
    /// The registers that hold spills of another file.
    pub hosts: &'f [Reg],
    /// For each value that has one place for the whole function, the location where it starts.
    pub homes: Vec<Option<Name>>,
    /// Whether any read can see, or any write can reach, a lane that is switched off.
    pub reaches_waiting_lanes: bool,
}

impl Code<'_> {
    /// The block whose first segment this is, if it is one.
    #[inline]
    pub fn started_by(&self, segment: usize) -> Option<Block> {
        Some(self.segments[segment].block).filter(|block| self.block_starts[block.index()] == segment)
    }

    /// Whether a write can make `claim` false, or true, for a lane that waits.
    #[inline]
    pub fn is_exposed(&self, claim: &Claim) -> bool {
        self.names.lanes(claim.unit) == Lanes::Private
            && (self.ignores_mask[claim.location.index()] || self.ignores_mask[claim.unit.index()])
    }
}
