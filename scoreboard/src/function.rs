//! What the pass and the checker ask of a function.

use std::ops::Range;

use gpu_flow::{Block, ControlFlow, Inst};
use gpu_targets::waits::PipeId;

use crate::{Marks, Pipes, TokenMark, Tokens, Until};

/// The size of a general register.
pub const REGISTER_BYTES: u32 = 32;

/// The most general registers that a thread can have.
pub const MAX_REGISTERS: u16 = 256;

/// A function whose registers are allocated, as the scoreboard sees it.
///
/// Its [`ControlFlow`] is the thread's, not a lane's: a `goto` that some lanes do not take leads to the next block
/// too, and a `join` leads to its label.
pub trait ScoreboardFunction: ControlFlow {
    /// Describes `inst`, and calls `operand` with each of the registers that it reads or writes. The caller promises
    /// to include the predicate, the flag of a condition, the accumulator where it is implied, and every register
    /// that an indirect operand may reach.
    fn describe(&self, inst: Inst, operand: impl FnMut(Operand)) -> InstInfo;

    /// How many general registers the thread has.
    fn num_registers(&self) -> u16;
}

/// A function with its marks, as the checker reads it.
pub trait MarkedFunction: ScoreboardFunction {
    /// The marks that `inst` carries.
    fn marks(&self, inst: Inst) -> Marks;

    /// If `inst` is `sync.allwr` or `sync.allrd`, the tokens that it waits for.
    fn awaited(&self, inst: Inst) -> Option<(Tokens, Until)>;

    /// What is known of the lanes when the thread goes from a block to its successor. With the default, a hazard on a
    /// path that cannot happen is an error and not a warning.
    fn edge(&self, _from: Block, _to: Block) -> Edge {
        Edge::WithLanes
    }
}

/// An edge of the thread's graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edge {
    /// Some lane is on at its end, or waits there.
    WithLanes,
    /// A `goto` has turned the last lanes off.
    WithoutLanes {
        /// The later block at which they wait.
        until: Block,
    },
    /// A `join` jumps to its label, as it does only if the thread has come to it without lanes.
    IdleJoin,
}

/// An instruction, apart from its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InstInfo {
    /// Where it runs.
    pub execution: Execution,
    /// The pipe that a distance without a letter means on it, which the types of its sources pick. With `None` the
    /// pass uses no such distance, at the price of a `sync` now and then. A branch has `None`.
    pub source_pipe: Option<PipeId>,
    /// The lanes that run it.
    pub lanes: Lanes,
    /// What else the rules ask about.
    pub traits: Traits,
}

impl InstInfo {
    /// An instruction of eight lanes that has nothing special about it.
    pub fn new(execution: Execution) -> Self {
        let source_pipe = if let Execution::InOrder(pipe) = execution { Some(pipe) } else { None };
        let lanes = Lanes { first: 0, count: 8, no_mask: false, predicate: None };
        Self { execution, source_pipe, lanes, traits: Traits::empty() }
    }
}

/// Where an instruction runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Execution {
    /// In a pipe, in which instructions finish in order.
    InOrder(PipeId),
    /// `math`.
    Math,
    /// `send`.
    Message(Unit),
    /// `dpas` and `dpasw`.
    Product(Product),
    /// `sync` and `nop`, which no distance counts.
    Uncounted,
    /// A marker of the IR that becomes no instruction.
    Nothing,
}

impl Execution {
    /// Whether the one byte that holds the marks has room for `marks` on an instruction that runs so.
    #[inline]
    pub fn can_carry(self, marks: Marks) -> bool {
        let (Some(distance), Some(token)) = (marks.distance, marks.token) else { return true };
        match (self, token) {
            (Self::Message(_), TokenMark::Set(_)) => distance.pipes == Pipes::All,
            (Self::Math | Self::Product(_), TokenMark::Set(_))
            | (Self::InOrder(_) | Self::Uncounted, TokenMark::Wait(_, Until::Finished)) => {
                distance.pipes == Pipes::Implied
            }
            _ => false,
        }
    }
}

/// The shared function that a message goes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unit {
    /// `slm`.
    LocalMemory,
    /// `gtwy`, which serves barriers.
    Gateway,
    /// Any other, by a number that tells it from the rest.
    Other(u8),
}

/// What decides whether matrix products can form a chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Product {
    /// The 8 of `dpas.8x4`.
    pub depth: u8,
    /// The 4 of `dpas.8x4`.
    pub rows: u8,
    /// The first register of src1.
    pub factor: u8,
    /// A number that is equal for two products only if their opcodes and all their types are.
    pub types: u16,
}

/// The lanes that run an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lanes {
    /// The 16 of `(8|M16)`.
    pub first: u8,
    /// The 8 of `(8|M16)`.
    pub count: u8,
    /// `(W)`.
    pub no_mask: bool,
    /// A number that is equal for two instructions only if they name the same flag in the same way.
    pub predicate: Option<u8>,
}

bitflags::bitflags! {
    /// Facts about an instruction that its operands do not show.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Traits: u16 {
        /// A message with `{EOT}`.
        const ENDS_THREAD = 1;
        /// A message that is a memory fence. Its result says that the fence has been passed.
        const FENCE = 1 << 1;
        /// It names `cr0`, `sr0`, `ce`, `ip`, `tm0`, `sp` or `dbg0`, which the scoreboard does not track.
        const CONTROL_REGISTER = 1 << 2;
        /// It writes `a0`. The pass needs no operand for that register, but the checker does.
        const WRITES_ADDRESS = 1 << 3;
        /// It calls a subroutine.
        const CALL = 1 << 4;
        /// It has an indirect source.
        const READS_INDIRECTLY = 1 << 5;
        /// That source has an address for each lane.
        const GATHERS = 1 << 6;
        /// A branch that lanes may take differently.
        const DIVERGES = 1 << 7;
        /// A `sync`.
        const SYNC = 1 << 8;
        /// A [`NewInst::DummyProduct`](crate::NewInst::DummyProduct), whose operands hold nothing.
        const DUMMY = 1 << 9;
    }
}

/// Whether an operand is read or written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Access {
    /// It is a source.
    Read,
    /// It is a destination.
    Write,
}

/// A register file in which the scoreboard tracks dependences.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum File {
    /// `r0` and up.
    General,
    /// `f0` and `f1`, which count as one register of eight bytes.
    Flag,
    /// `a0`.
    Address,
    /// `acc0` and up, which count as one register with a "byte" for each.
    Accumulator,
}

/// How surely an operand touches its registers. The pass treats all alike; the checker's verdict depends on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// It names them, or they are known to be the array that it points into.
    Known,
    /// It is indirect, and points into an array whose end is not known.
    Possible,
    /// It is indirect, and nothing is known of its address.
    Unbounded,
}

/// Some bytes of consecutive registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Operand {
    /// What the instruction does with them.
    pub access: Access,
    /// Their file.
    pub file: File,
    /// The first register.
    pub first: u16,
    /// How many registers there are.
    pub len: u16,
    /// A bit for each byte of the first two registers. Any further ones are touched whole.
    pub bytes: u64,
    /// How surely they are touched.
    pub reach: Reach,
}

impl Operand {
    /// Whole general registers, as a message or a matrix product takes them.
    #[inline]
    pub fn registers(access: Access, registers: Range<u16>) -> Self {
        let (first, len) = (registers.start, registers.len() as u16);
        Self { access, file: File::General, first, len, bytes: u64::MAX, reach: Reach::Known }
    }

    /// `count` elements of `size` bytes in the general registers. The first is at the byte `start` of the file, and
    /// the others follow as the region `<vertical;width,horizontal>` says.
    #[inline(always)]
    pub fn region(access: Access, start: u32, size: u32, count: u32, [vertical, width, horizontal]: [u32; 3]) -> Self {
        let (first, offset) = (start / REGISTER_BYTES, start % REGISTER_BYTES);
        let run = |len: u32| !u64::MAX.unbounded_shl(len);
        let (bytes, end) = if width >= count {
            // One row: its first element, doubled until it has them all.
            let step = horizontal * size;
            let len = size + (count.max(1) - 1) * step;
            let doublings = if horizontal > 1 { 0..count.next_power_of_two().ilog2() } else { 0..0 };
            let seed = run(if horizontal > 1 { size } else { len });
            let row = doublings.fold(seed, |row, doubling| row | row.unbounded_shl(step << doubling));
            ((row & run(len)) << offset, offset + len)
        } else {
            let width = width.max(1);
            let starts = (0..count).map(|lane| offset + (lane / width * vertical + lane % width * horizontal) * size);
            starts.fold((0, 0), |(bytes, end), at| (bytes | run(size).unbounded_shl(at), end.max(at + size)))
        };
        let (first, len) = (first as u16, end.div_ceil(REGISTER_BYTES) as u16);
        Self { access, file: File::General, first, len, bytes, reach: Reach::Known }
    }

    /// Some bits of the flags, counted from the start of `f0`. They are tracked in whole bytes.
    #[inline]
    pub fn flag(access: Access, bits: Range<u32>) -> Self {
        Self::special(access, File::Flag, bits.start / 8..bits.end.div_ceil(8))
    }

    /// Some bytes of `a0`.
    #[inline]
    pub fn address(access: Access, bytes: Range<u32>) -> Self {
        Self::special(access, File::Address, bytes)
    }

    /// Some accumulators.
    #[inline]
    pub fn accumulators(access: Access, numbers: Range<u32>) -> Self {
        Self::special(access, File::Accumulator, numbers)
    }

    #[inline]
    fn special(access: Access, file: File, parts: Range<u32>) -> Self {
        let bytes = u32::MAX.unbounded_shl(parts.start) & !u32::MAX.unbounded_shl(parts.end);
        Self { access, file, first: 0, len: 1, bytes: bytes.into(), reach: Reach::Known }
    }

    /// The bytes that it has of its `index`th register.
    #[inline]
    pub fn bytes_of(&self, index: u16) -> u32 {
        if index < 2 { (self.bytes >> (32 * index)) as u32 } else { u32::MAX }
    }
}
