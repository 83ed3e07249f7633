//! What the scheduler needs to know about your IR.
//!
//! A *value* is a virtual register, or anything else that instructions read and write, such as a condition code. The code
//! need not be in SSA form: a value may be written many times and in parts, and each register of it lives and dies alone.

use cranelift_entity::entity_impl;
use gpu_flow::{Block, ControlFlow, FlowError, Inst};

/// A virtual register or a fixed one. Values are numbered from 0.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(u32);
entity_impl!(Value, "%");

/// Which registers a value takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bank {
    /// Each lane has its own copy, and an instruction writes the copies of the active lanes.
    Vector,
    /// All lanes share it.
    Scalar,
    /// It has its place already, and adds nothing to the demand. It only orders the instructions that touch it.
    Fixed,
}

/// The facts about one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ValueInfo {
    /// Which registers it takes.
    pub bank: Bank,
    /// How many, from 1 to 64.
    pub registers: u8,
    /// It takes only half of its one vector register.
    pub is_half: bool,
}

impl ValueInfo {
    /// A value of whole registers.
    pub const fn new(bank: Bank, registers: u8) -> Self {
        Self { bank, registers, is_half: false }
    }
}

/// What an instruction does with an operand's registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Reads them.
    Read,
    /// Replaces all that they held.
    Write,
    /// As [`Write`](Self::Write), and the value's other registers hold nothing afterwards.
    Begin,
    /// Writes them, but keeps or reads some of what they held.
    Modify,
}

impl Access {
    /// Whether the instruction depends on the registers' contents.
    #[inline]
    pub fn reads(self) -> bool {
        matches!(self, Self::Read | Self::Modify)
    }

    /// Whether the instruction changes the registers.
    #[inline]
    pub fn writes(self) -> bool {
        self != Self::Read
    }
}

/// A run of registers of one value that an instruction names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    /// The value.
    pub value: Value,
    /// The first register, counted from the start of the value.
    pub first: u8,
    /// How many registers, at least one.
    pub len: u8,
    /// What is done with them.
    pub access: Access,
}

impl Operand {
    /// Registers `first..first + len` of `value`.
    #[inline]
    pub const fn new(access: Access, value: Value, first: u8, len: u8) -> Self {
        Self { value, first, len, access }
    }

    /// Whether it lies inside a value of so many `registers`.
    #[inline]
    pub(crate) fn lies_within(self, registers: u8) -> bool {
        self.len > 0 && u32::from(self.first) + u32::from(self.len) <= registers.into()
    }

    /// Refuses an operand of `block` that does not lie inside a value of `function`. Returns the facts about the value.
    #[inline]
    pub(crate) fn validate(
        self,
        function: &impl Function,
        block: Block,
        inst: Option<Inst>,
    ) -> Result<ValueInfo, Error> {
        let info = (self.value.as_u32() < function.num_values() as u32).then(|| function.value(self.value));
        info.filter(|info| self.lies_within(info.registers) && info.registers <= 64).ok_or(Error::Operand {
            block,
            inst,
            value: self.value,
        })
    }
}

/// How freely an instruction may be moved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    /// It may move within its block, as far as its operands and its accesses to memory allow.
    #[default]
    Plain,
    /// It may also be repeated elsewhere, and removed. The caller promises that it computes each lane's result from
    /// that lane's sources alone, that it does nothing else, and that exactly the lanes which have come this way along
    /// the control-flow graph are active at it. If it [loads](InstInfo::loads), its result may also depend on that memory
    /// and on the sources of other active lanes, and it is repeated only between the same boundaries and stores.
    Repeatable,
    /// It stays where it is with the operands that it has, and nothing in its block moves past it. Every instruction
    /// of a block's closing branch must be one. Nothing is put between two of them that are neighbours.
    Boundary,
    /// A [`Boundary`](Self::Boundary) that may change which lanes are active.
    ChangesMask,
    /// It only keeps its operands alive, and may be removed.
    KeepAlive,
    /// It only carries debug information. It has no effect on the schedule, and follows the instruction that writes
    /// the value which it names.
    Debug,
}

impl Role {
    /// Whether nothing moves past the instruction.
    #[inline]
    pub fn is_boundary(self) -> bool {
        matches!(self, Self::Boundary | Self::ChangesMask)
    }
}

/// A set of up to eight kinds of memory, a bit for each. Accesses to different kinds never alias.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spaces(pub u8);

/// How long an instruction takes, in cycles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timing {
    /// From its issue until the wave can issue the next instruction. It is 0 for one that emits no code.
    pub issue: u8,
    /// From its issue until the matrix pipeline takes another instruction, or 0 if it does not use that pipeline.
    pub matrix: u8,
    /// From its issue until its results can be read.
    pub latency: u16,
}

impl Default for Timing {
    fn default() -> Self {
        Self { issue: 1, matrix: 0, latency: 1 }
    }
}

/// Which instruction another one gains by following directly.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Neighbour {
    /// None.
    #[default]
    Any,
    /// An access to memory with the same number, with which it forms a clause.
    Clause(u8),
    /// Another such instruction that is still single, with which it issues as a pair.
    Pair,
}

/// The author's request that some instructions come next, after those of the group before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Group {
    /// The instruction that asks. The members are taken from between the boundaries around it.
    pub inst: Inst,
    /// Each member is of one of these [kinds](Function::kinds).
    pub kinds: u16,
    /// The most members.
    pub size: u32,
}

/// The facts about one instruction beside its operands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct InstInfo {
    /// How freely it may be moved.
    pub role: Role,
    /// The memory that it may read. It keeps its order with the stores to that memory.
    pub loads: Spaces,
    /// The memory that it may write. It keeps its order with every access to that memory, so a fence, a barrier, an
    /// atomic or a volatile access counts as a store to all memory.
    pub stores: Spaces,
    /// It may read or write its vector operands in lanes that are switched off.
    pub ignores_mask: bool,
    /// What it is best placed next to.
    pub neighbour: Neighbour,
    /// How long it takes.
    pub timing: Timing,
}

/// A function as the scheduler, its checker and the cycle model read it. Every method must give the same answer each
/// time that it is asked.
///
/// [`ControlFlow::successors`] lists where the wavefront may go. Each lane follows those same edges, and a lane that is
/// switched off takes the edge to the block at which it [waits](Self::parks_at).
pub trait Function: ControlFlow {
    /// Whether writes of a fixed register keep their order even if nothing reads them.
    fn orders_dead_writes(&self) -> bool {
        false
    }

    /// One more than the highest value that an operand names.
    fn num_values(&self) -> usize;

    /// The facts about `value`. It is asked only of values that an operand names.
    fn value(&self, value: Value) -> ValueInfo;

    /// All that `inst` reads and writes, but for memory and the execution mask.
    fn operands(&self, inst: Inst) -> impl Iterator<Item = Operand>;

    /// The other facts about `inst`.
    fn info(&self, inst: Inst) -> InstInfo;

    /// The groups that the author asks for, by rising instruction. As far as the dependences allow, each takes the first
    /// instructions of its kinds that are left, and all members then keep the order of their groups.
    fn groups(&self) -> &[Group] {
        &[]
    }

    /// The kinds of `inst`, a bit for each, with any meaning. It is asked only in a block with [groups](Self::groups).
    fn kinds(&self, _inst: Inst) -> u16 {
        0
    }

    /// What is written on the way into `block`: its parameters, in code that has them in place of phis.
    fn block_params(&self, _block: Block) -> impl Iterator<Item = Operand> {
        std::iter::empty()
    }

    /// What is read on the way out of `block`: the arguments for its successors' parameters.
    fn branch_args(&self, _block: Block) -> impl Iterator<Item = Operand> {
        std::iter::empty()
    }

    /// If the branch that ends `block` can split the lanes: the successor at whose start some of them wait while the
    /// wavefront goes on elsewhere. That is the join or the else arm for a branch forwards, and the exit for a loop.
    fn parks_at(&self, _block: Block) -> Option<Block> {
        None
    }
}

/// A broken promise of [`Function`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The blocks or their edges are not well formed.
    #[error(transparent)]
    Flow(#[from] FlowError),
    /// An operand does not lie inside its value.
    #[error("{}: an operand does not lie inside {value}, or that value does not have 1 to 64 registers",
        inst.map_or(block.to_string(), |inst| inst.to_string()))]
    Operand {
        /// The block.
        block: Block,
        /// The instruction, unless the operand is a parameter or an argument of the block.
        inst: Option<Inst>,
        /// The value.
        value: Value,
    },
}
