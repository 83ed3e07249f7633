//! The pass's flat copy of a function.

use std::ops::Range;

use gpu_flow::{Block, EntityRef};
use gpu_targets::waits::PipeId;

use crate::{Access, Distance, Execution, File, MAX_REGISTERS, Operand, Origin};

/// General registers are tracked in aligned pairs, which is what a SIMD16 operand takes.
const PAIRS: u16 = MAX_REGISTERS / 2;
/// The pairs that stand for the flags and for the accumulators.
const FLAGS: u16 = PAIRS;
const ACCUMULATORS: u16 = PAIRS + 1;
/// A pair that does not exist. A load from local memory writes it and a fence of local memory reads it, which makes the
/// fence wait for the loads.
const LOCAL_MEMORY: u16 = PAIRS + 2;

/// The bytes of the first and of the second register of a pair.
const HALVES: [u64; 2] = [u32::MAX as u64, !(u32::MAX as u64)];

/// A pair of registers, together with whether it is read or written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Slot(u16);

impl Slot {
    pub const COUNT: usize = 2 * (LOCAL_MEMORY as usize + 1);

    #[inline]
    pub fn new(pair: u16, access: Access) -> Self {
        Self(2 * pair + access as u16)
    }

    #[inline]
    pub fn index(self) -> usize {
        self.0.into()
    }

    #[inline]
    pub fn pair(self) -> u16 {
        self.0 / 2
    }

    #[inline]
    pub fn is_write(self) -> bool {
        self.0 % 2 == 1
    }

    #[inline]
    pub fn with(self, access: Access) -> Self {
        Self(self.0 & !1 | access as u16)
    }
}

/// Which earlier instructions an access must wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Exposure {
    /// None. The hardware itself holds back a reader of a flag, for example.
    None,
    /// Those outside its own pipe, which keeps writes and the accumulator in order.
    OtherPipes,
    /// Those of its own pipe too, as a read of a general register must.
    AllPipes,
}

/// What an instruction does to some bytes of one pair of registers.
#[derive(Clone, Copy, Debug)]
pub(super) struct Touch {
    pub slot: Slot,
    pub exposure: Exposure,
    pub bytes: u64,
}

impl Touch {
    pub fn local_memory(access: Access) -> Self {
        let exposure = if access == Access::Read { Exposure::OtherPipes } else { Exposure::None };
        Self { slot: Slot::new(LOCAL_MEMORY, access), exposure, bytes: u64::MAX }
    }

    /// Calls `touch` for each pair of registers that `operand` lies in.
    #[inline(always)]
    pub fn each_of(operand: Operand, mut touch: impl FnMut(Self)) {
        let (first, exposure) = match (operand.file, operand.access) {
            (File::General, Access::Read) => (operand.first / 2, Exposure::AllPipes),
            (File::General, Access::Write) => (operand.first / 2, Exposure::OtherPipes),
            (File::Flag, Access::Read) => (FLAGS, Exposure::None),
            (File::Flag, Access::Write) => (FLAGS, Exposure::OtherPipes),
            // Every write of `a0` drains the pipes, and the hardware holds back its readers.
            (File::Address, _) => return,
            (File::Accumulator, _) => (ACCUMULATORS, Exposure::OtherPipes),
        };
        let of = |pair, bytes| Self { slot: Slot::new(pair, operand.access), exposure, bytes };
        match (operand.len, operand.first % 2) {
            (1, half) => touch(of(first, (operand.bytes & HALVES[0]) << (32 * half))),
            (2, 0) => touch(of(first, operand.bytes)),
            (len, odd) => {
                let bytes =
                    |index: u16| index.checked_sub(odd).filter(|&it| it < len).map_or(0, |it| operand.bytes_of(it));
                for pair in 0..(len + odd).div_ceil(2) {
                    touch(of(first + pair, u64::from(bytes(2 * pair + 1)) << 32 | u64::from(bytes(2 * pair))));
                }
            }
        }
    }

    /// The general registers that it has any byte of.
    pub fn registers(self) -> impl Iterator<Item = u16> {
        let halves = (0..2).filter(move |&half| self.is_general() && self.bytes & HALVES[usize::from(half)] != 0);
        halves.map(move |half| 2 * self.slot.pair() + half)
    }

    /// Makes it cover those registers whole.
    pub fn widen(&mut self) {
        self.bytes = HALVES.into_iter().filter(|half| self.bytes & half != 0).sum();
    }

    /// Whether an out-of-order instruction goes on using it after it has been issued. It reads its predicate at once.
    #[inline]
    pub fn outlasts_issue(self) -> bool {
        self.slot != Slot::new(FLAGS, Access::Read)
    }

    pub fn is_general(self) -> bool {
        self.slot.pair() < PAIRS
    }
}

/// An instruction of the function, or one that a workaround adds.
#[derive(Clone, Debug)]
pub(super) struct Op {
    pub origin: Origin,
    pub execution: Execution,
    pub source_pipe: Option<PipeId>,
    /// In [`Program::touches`]. The first product of a chain has those of the whole chain.
    pub touches: Range<u32>,
    pub link: ChainLink,
    /// It must carry `A@1`.
    pub drains: bool,
    /// The instruction that runs after it must carry `A@1`.
    pub drains_next: bool,
    pub ends_thread: bool,
    /// What the analysis has found.
    pub waits: Waits,
}

impl Op {
    #[inline]
    pub fn new(origin: Origin, execution: Execution, touches: Range<u32>) -> Self {
        let (drains, drains_next, ends_thread) = (false, false, false);
        let (source_pipe, link, waits) = (None, ChainLink::Alone, Waits::default());
        Self { origin, execution, source_pipe, touches, link, drains, drains_next, ends_thread, waits }
    }

    /// Whether the analysis must give it a token. A chain's token is recorded at its first product.
    #[inline]
    pub fn takes_token(&self) -> bool {
        matches!(self.execution, Execution::Math | Execution::Message(_) | Execution::Product(_)) && !self.ends_thread
    }
}

/// An instruction's place in a chain of matrix products.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ChainLink {
    Alone,
    First,
    Middle,
    Last,
}

/// What an instruction must wait for, before it is known which instructions will carry the marks.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Waits {
    pub distance: Option<Distance>,
    /// The distance is `A@1` because of the instruction before, so no `sync` without it may come in between.
    pub follows_drain: bool,
    /// The token that it sets.
    pub token: Option<u8>,
    /// The tokens whose holders must have finished.
    pub finished: u32,
    /// The other tokens whose holders must have read their sources.
    pub sources_read: u32,
}

/// The instructions in layout order.
#[derive(Clone, Debug, Default)]
pub(super) struct Program {
    pub ops: Vec<Op>,
    pub touches: Vec<Touch>,
    /// For each block, the index in `ops` at which it ends.
    pub block_ends: Vec<u32>,
}

impl Program {
    #[inline]
    pub fn ops_of(&self, block: Block) -> Range<usize> {
        let start = block.index().checked_sub(1).map_or(0, |previous| self.block_ends[previous]);
        start as usize..self.block_ends[block.index()] as usize
    }

    #[inline]
    pub fn touches_in(&self, range: &Range<u32>) -> &[Touch] {
        &self.touches[range.start as usize..range.end as usize]
    }

    /// Appends the touches of `operands`, and returns where they lie.
    pub fn add_touches(&mut self, operands: impl IntoIterator<Item = Operand>) -> Range<u32> {
        let start = self.touches.len() as u32;
        operands.into_iter().for_each(|operand| Touch::each_of(operand, |touch| self.touches.push(touch)));
        start..self.touches.len() as u32
    }
}
