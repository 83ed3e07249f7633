//! What the pass returns.

use gpu_flow::{Block, EntityRef, Inst};
use gpu_targets::waits::PipeId;

use crate::{Marks, Tokens, Until};

/// A function's code once it is marked: each of its instructions in order, and the new ones between them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Marking {
    /// The lines of all blocks.
    pub lines: Vec<Line>,
    /// For each block, the index in [`lines`](Self::lines) at which it ends.
    pub block_ends: Vec<u32>,
    /// What each wait for a token is for, in the order of the lines. It is empty unless
    /// [`Options::explain`](crate::Options::explain) is set.
    pub links: Vec<Link>,
}

impl Marking {
    /// The indices of the lines that make up `block`.
    pub fn lines_of(&self, block: Block) -> std::ops::Range<usize> {
        let start = block.index().checked_sub(1).map_or(0, |previous| self.block_ends[previous]);
        start as usize..self.block_ends[block.index()] as usize
    }

    /// How many `sync` instructions the pass has added.
    pub fn num_syncs(&self) -> usize {
        self.lines.iter().filter(|line| matches!(line.inst, Origin::New(NewInst::Sync | NewInst::SyncAll(..)))).count()
    }
}

/// An instruction with its marks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line {
    /// The instruction.
    pub inst: Origin,
    /// What goes between its braces.
    pub marks: Marks,
}

/// Where the instruction of a [`Line`] comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// It is the function's own.
    Original(Inst),
    /// The pass has added it.
    New(NewInst),
}

/// An instruction that the pass adds. None changes a value that the function reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NewInst {
    /// `(W) sync.nop null`, which carries a mark that the next instruction has no room for.
    Sync,
    /// `(W) sync.allwr` or `(W) sync.allrd`, with the tokens as its operand.
    SyncAll(Tokens, Until),
    /// `(W) mov (8|M0) null<1>:ud rN.0<1;1,0>:ud`. It reads the result of a fence, so that nothing goes on before the
    /// fence has been passed.
    CommitFence {
        /// The fence's result.
        register: u8,
    },
    /// `(W) mov (16|M0) a0.0<1>:uw 0x0:uw`, since the addresses of lanes that are off must be in range too.
    ClearAddresses,
    /// `nop`, after the end of the thread.
    Nop,
    /// A `(W) csel (4|M0)` that copies a part of r1 onto itself: `r1.0:w` in the integer pipe, `r1.4:f` in the other.
    DummySelect(PipeId),
    /// `mov (8|M0) rN.0<1>:ud rN.0<1;1,0>:ud`, which makes the next `dpas` read its src1 afresh.
    TouchFactor {
        /// The first register of that src1.
        register: u8,
    },
    /// A copy of the matrix product that follows, with `null` as src0, and with the same spare registers as its
    /// destination, src1 and src2.
    DummyProduct {
        /// The first of eight registers that the function does not use.
        register: u8,
    },
}

/// A wait for a token, and the instructions that may hold the token then.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    /// The line that waits, as an index into [`Marking::lines`].
    pub line: usize,
    /// The token.
    pub token: u8,
    /// How far its holder must have come. Setting a token waits until the last holder has finished.
    pub until: Until,
    /// The lines of the holders, nearest first, and [`Link::MAX_HOLDERS`] at most. It is empty if the token was in
    /// flight at the entry.
    pub holders: Vec<usize>,
}

impl Link {
    /// The most holders that are looked for.
    pub const MAX_HOLDERS: usize = 16;
}

/// An IR that can take a [`Marking`].
pub trait ApplyMarks {
    /// Replaces the instructions of each block by the lines of `marking`.
    fn apply_marks(&mut self, marking: Marking);
}
