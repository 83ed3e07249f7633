//! Why a function could not be allocated.

use crate::files::Reg;
use crate::function::Value;
use gpu_flow::{FlowError, Inst};
use std::fmt;

/// Why [`Allocator::run`](crate::Allocator::run) gave no allocation.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The blocks break a promise of [`ControlFlow`](gpu_flow::ControlFlow).
    #[error(transparent)]
    Flow(#[from] FlowError),
    /// An instruction breaks a promise of [`Function`](crate::Function).
    #[error("{inst} is not valid: {cause}")]
    Invalid {
        /// The instruction.
        inst: Inst,
        /// The broken promise.
        cause: &'static str,
    },
    /// The target or the options are out of range.
    #[error("{0}")]
    Settings(&'static str),
    /// More registers are needed at one place than there are, whatever is spilled.
    #[error(
        "{inst} needs {demand} {group} registers at once, but the budget leaves {budget}{}",
        listed("; live there and not to be spilled: ", unspillable)
    )]
    Pressure {
        /// The place.
        inst: Inst,
        /// The [group](gpu_targets::RegisterGroup::name) of registers.
        group: &'static str,
        /// How many are needed there; at a call, how many must outlast it.
        demand: u32,
        /// How many there are for that.
        budget: u32,
        /// The values that are live there and must not be spilled.
        unspillable: Vec<Value>,
    },
    /// A value cannot be where it is pinned.
    #[error("{value} cannot be pinned to register {}: {obstacle}", reg.index)]
    Pin {
        /// The value.
        value: Value,
        /// Its pin.
        reg: Reg,
        /// What is in the way.
        obstacle: Obstacle,
    },
    /// The spills need more scratch memory than [`Files::scratch_bytes`](crate::Files::scratch_bytes).
    #[error("spills need {demand} bytes of scratch memory, but the limit is {budget}; demand is highest at {inst}")]
    Scratch {
        /// Where the most registers are live.
        inst: Inst,
        /// The bytes needed.
        demand: u64,
        /// The bytes allowed.
        budget: u32,
    },
    /// The iteration budget ran out with operands that have no register. More iterations or more
    /// registers may cure it.
    #[error("after {iterations} rounds no registers were found near {near}{}", listed(" for ", operands))]
    Incomplete {
        /// The first instruction concerned.
        near: Inst,
        /// The operands that have no register.
        operands: Vec<OperandId>,
        /// The rounds that were made.
        iterations: u32,
    },
}

impl Error {
    pub(crate) fn invalid(inst: Inst, cause: &'static str) -> Self {
        Self::Invalid { inst, cause }
    }

    /// The instruction that the error is about, if it is about one.
    pub fn inst(&self) -> Option<Inst> {
        match *self {
            Self::Invalid { inst, .. } | Self::Pressure { inst, .. } | Self::Scratch { inst, .. } => Some(inst),
            Self::Incomplete { near, .. } => Some(near),
            Self::Pin { obstacle: Obstacle::Fixed(_, inst) | Obstacle::Call(inst), .. } => Some(inst),
            Self::Flow(_) | Self::Settings(_) | Self::Pin { .. } => None,
        }
    }
}

/// What keeps a value from its pin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Obstacle {
    /// One of the registers is reserved or over the budget.
    #[error("a register is reserved or over the budget")]
    Unavailable,
    /// The registers are outside the value's class, or not aligned as it must be.
    #[error("its class or its alignment rules that out")]
    Class,
    /// Another pinned value is there at the same time.
    #[error("{0} is pinned there too, and both are live at once")]
    Value(Value),
    /// The code itself keeps something in this register, from this instruction on.
    #[error("the code itself uses register {} from {} on, while the value is live", .0.index, .1)]
    Fixed(Reg, Inst),
    /// This call clobbers the registers while the value is live.
    #[error("the call {0} clobbers it while the value is live")]
    Call(Inst),
}

/// One operand of one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OperandId {
    /// The instruction.
    pub inst: Inst,
    /// Its position among [`Function::operands`](crate::Function::operands).
    pub operand: usize,
    /// The value that it names, unless that was packed with other pieces.
    pub value: Option<Value>,
}

impl fmt::Display for OperandId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "operand {} of {}", self.operand, self.inst)?;
        self.value.map_or(Ok(()), |value| write!(f, " ({value})"))
    }
}

/// The first few `items` after `lead`; nothing if there are none.
fn listed<'a>(lead: &'a str, items: &'a [impl fmt::Display]) -> impl fmt::Display + 'a {
    const SHOWN: usize = 16;
    fmt::from_fn(move |f| {
        for (index, item) in items.iter().take(SHOWN).enumerate() {
            write!(f, "{}{item}", if index == 0 { lead } else { ", " })?;
        }
        if items.len() > SHOWN { write!(f, " and {} more", items.len() - SHOWN) } else { Ok(()) }
    })
}
