//! What the scheduler is asked for, and what it returns.

use gpu_flow::{Block, Inst};
use smallvec::SmallVec;

use crate::function::Value;

/// A number of registers of each bank.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Registers {
    /// Vector registers.
    pub vector: u32,
    /// Scalar registers.
    pub scalar: u32,
}

/// What a schedule is to achieve.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Goal {
    /// The demand for vector registers is lowered to this, if it can be, and no further. Latency is hidden only as far
    /// as the demand for both kinds stays within it.
    pub registers: Registers,
    /// Whether latency is hidden in the blocks that fit, too. Leave it off for code that has been scheduled already.
    pub reorders_all_blocks: bool,
    /// Whether a load may be repeated as a last resort. That is cheaper than a spill, but not worth an occupancy step.
    pub repeats_loads: bool,
    /// How many of the vector registers the hiding of latency leaves free, for the gaps that an allocator cannot fill.
    pub headroom: u32,
    /// In a block that spills anyway, how many more vector registers loads may take by going ahead of their uses.
    pub overdraft: u32,
    /// How far the scheduler goes to lower the demand.
    pub means: Means,
}

/// What the scheduler may do to lower the demand. In code that spills whatever is done, the strongest means leave the
/// fewest spills, but can cost more cycles than those spills would.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Means {
    /// It reorders, and rematerialises whatever is cheaper than a spill.
    #[default]
    All,
    /// It reorders, and rematerialises only where a few instructions free a register.
    Cheap,
    /// It keeps the order, and rematerialises only where one or two instructions free a register.
    KeepingOrder,
    /// It reorders, and rematerialises only where less than one instruction frees a register, as in sinking.
    Reordering,
}

/// What becomes of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// It is a boundary, and stays as it is.
    Stays,
    /// It is one of the block's own instructions, and goes here.
    Moves,
    /// A copy of it goes here, whose result is a new value. It may be from any block.
    Repeats,
}

/// One instruction of a scheduled block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    /// The instruction of the input.
    pub inst: Inst,
    /// Whether this is that instruction or a copy.
    pub placement: Placement,
    /// Pairs of a value and an index into [`Schedule::new_values`]. Every operand that names the value is to name that
    /// new value instead.
    pub renames: SmallVec<[(Value, u32); 2]>,
}

/// A new order for some blocks of a function.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Schedule {
    /// The blocks that change, rising, each with all its instructions in their new order. An instruction of such a block
    /// that is not listed is removed.
    pub blocks: Vec<(Block, Vec<Step>)>,
    /// For each value that is to be added, the value of the input whose class and size it has.
    pub new_values: Vec<Value>,
    /// The most registers that are live at once afterwards.
    pub demand: Registers,
}

impl Schedule {
    /// Whether the function stays as it is.
    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }
}

/// Applies a [`Schedule`] to an IR.
pub trait Reorder {
    /// Adds the new values, and gives each of the schedule's blocks its instructions.
    fn apply_schedule(&mut self, schedule: &Schedule);
}
