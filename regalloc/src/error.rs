//! Why a function could not be allocated.

use crate::files::Reg;
use crate::function::Value;
use gpu_flow::{FlowError, Inst};
use std::fmt;

/// Why [`Allocator::run`](crate::Allocator::run) gave no allocation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// The blocks break a promise of [`ControlFlow`](gpu_flow::ControlFlow).
    Flow(FlowError),
    /// An instruction breaks a promise of [`Function`](crate::Function).
    Invalid {
        /// The instruction.
        inst: Inst,
        /// The broken promise.
        cause: &'static str,
    },
    /// The target or the options are out of range.
    Settings(&'static str),
    /// More registers are needed at one place than there are, whatever is spilled.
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
    Pin {
        /// The value.
        value: Value,
        /// Its pin.
        reg: Reg,
        /// What is in the way.
        obstacle: Obstacle,
    },
    /// The spills need more scratch memory than [`Files::scratch_bytes`](crate::Files::scratch_bytes).
    Scratch {
        /// Where the most registers are live.
        inst: Inst,
        /// The bytes needed.
        demand: u64,
        /// The bytes allowed.
        budget: u32,
    },
    /// Not even the fail-safe round found registers for these operands, although no single place needs too many.
    /// More registers may cure it.
    Incomplete {
        /// The first instruction concerned.
        near: Inst,
        /// The operands that have no register.
        operands: Vec<OperandId>,
        /// The rounds that were made.
        iterations: u32,
    },
}

/// How a message names what the allocator knows by number. The defaults are those of `Display`.
pub trait Spelling {
    /// The name of an instruction, such as its line.
    fn inst(&self, inst: Inst) -> String {
        inst.to_string()
    }

    /// The name of a value.
    fn value(&self, value: Value) -> String {
        value.to_string()
    }

    /// The name of a physical register.
    fn register(&self, reg: Reg) -> String {
        format!("register {}", reg.index)
    }
}

struct Numbers;

impl Spelling for Numbers {}

impl std::error::Error for Error {}

impl From<FlowError> for Error {
    fn from(error: FlowError) -> Self {
        Self::Flow(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spelled(&Numbers))
    }
}

impl Error {
    /// The message, with instructions, values and registers named as your users know them.
    pub fn spelled(&self, names: &impl Spelling) -> String {
        match self {
            Self::Flow(error) => error.to_string(),
            Self::Invalid { inst, cause } => format!("{} is not valid: {cause}", names.inst(*inst)),
            Self::Settings(rule) => (*rule).to_owned(),
            Self::Pressure { inst, group, demand, budget, unspillable } => format!(
                "{} needs {demand} {group} registers at once, but the budget leaves {budget}{}",
                names.inst(*inst),
                listed("; live there and not to be spilled: ", unspillable, |&value| names.value(value))
            ),
            Self::Pin { value, reg, obstacle } => {
                format!(
                    "{} cannot be pinned to {}: {}",
                    names.value(*value),
                    names.register(*reg),
                    obstacle.spelled(names)
                )
            }
            Self::Scratch { inst, demand, budget } => format!(
                "spills need {demand} bytes of scratch memory, but the limit is {budget}; demand is highest at {}",
                names.inst(*inst)
            ),
            Self::Incomplete { near, operands, iterations } => format!(
                "after {iterations} rounds no registers were found near {}{}",
                names.inst(*near),
                listed(" for ", operands, |operand| operand.spelled(names))
            ),
        }
    }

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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// One of the registers is reserved or over the budget.
    Unavailable,
    /// The registers are outside the value's class, or not aligned as it must be.
    Class,
    /// Another pinned value is there at the same time.
    Value(Value),
    /// The code itself keeps something in this register, from this instruction on.
    Fixed(Reg, Inst),
    /// This call clobbers the registers while the value is live.
    Call(Inst),
}

impl Obstacle {
    fn spelled(self, names: &impl Spelling) -> String {
        match self {
            Self::Unavailable => "a register is reserved or over the budget".to_owned(),
            Self::Class => "its class or its alignment rules that out".to_owned(),
            Self::Value(value) => format!("{} is pinned there too, and both are live at once", names.value(value)),
            Self::Fixed(reg, inst) => format!(
                "the code itself uses {} from {} on, while the value is live",
                names.register(reg),
                names.inst(inst)
            ),
            Self::Call(inst) => format!("the call {} clobbers it while the value is live", names.inst(inst)),
        }
    }
}

impl std::error::Error for Obstacle {}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spelled(&Numbers))
    }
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

impl OperandId {
    fn spelled(&self, names: &impl Spelling) -> String {
        let value = self.value.map(|value| format!(" ({})", names.value(value))).unwrap_or_default();
        format!("operand {} of {}{value}", self.operand, names.inst(self.inst))
    }
}

impl fmt::Display for OperandId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spelled(&Numbers))
    }
}

/// The first few `items` after `lead`; nothing if there are none.
fn listed<T>(lead: &str, items: &[T], name: impl Fn(&T) -> String) -> String {
    const SHOWN: usize = 16;
    let shown = items.iter().take(SHOWN).map(name).collect::<Vec<_>>().join(", ");
    match items.len() {
        0 => String::new(),
        1..=SHOWN => format!("{lead}{shown}"),
        all => format!("{lead}{shown} and {} more", all - SHOWN),
    }
}
