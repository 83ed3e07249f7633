//! What the checker reports.

use gpu_flow::{Block, FlowError, Inst};
use std::fmt;

/// The kind of rule that an allocation breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// The function breaks a promise of its trait, or the allocation's tables do not fit it.
    Malformed,
    /// A read may get something other than what it got before allocation.
    WrongValue,
    /// As [`WrongValue`](Self::WrongValue), in lanes that were switched off on the way; or a vector edit
    /// in whole-wave mode.
    WrongMask,
    /// A register lies beyond the budget, or the spill area beyond its limit.
    OverBudget,
    /// A reserved register is used.
    Reserved,
    /// An operand lies outside its class.
    Class,
    /// An operand or an edit is misaligned.
    Alignment,
    /// The form operands of an instruction are not all in the file of its form.
    Form,
    /// A fixed, pinned or stationary operand is not at its place.
    Pin,
    /// Operands that name the same value have lost their relative positions.
    Tie,
    /// Operands overlap that must not.
    Overlap,
    /// A value that must stay in registers is spilled.
    Spilled,
    /// A host or a whole-wave register is shared, or is not listed.
    Exclusive,
    /// A register that holds something at the start of a block is not listed as live there.
    LiveIn,
    /// The target has no such edit, or none is allowed at its point.
    Edit,
    /// An instruction is removed that has to run.
    Removed,
}

/// Where something is in an allocated function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Site {
    /// Nowhere in particular.
    Function,
    /// The start of a block.
    Block(Block),
    /// An instruction.
    Inst(Inst),
    /// An operand of an instruction, by its position in [`Function::operands`](crate::Function::operands).
    Operand(Inst, u32),
    /// An edit, by its position in [`Allocation::edits`](crate::Allocation::edits), and the instruction
    /// before which it stands.
    Edit(u32, Inst),
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Function => f.write_str("the function"),
            Self::Block(block) => block.fmt(f),
            Self::Inst(inst) => inst.fmt(f),
            Self::Operand(inst, operand) => write!(f, "{inst}, operand {operand}"),
            Self::Edit(edit, before) => write!(f, "edit {edit}, before {before}"),
        }
    }
}

/// The first fault that the checker met.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CheckError {
    /// Its kind.
    pub fault: Fault,
    /// Where it shows.
    pub site: Site,
    /// What is wrong there. It names registers and values, but no instruction.
    pub message: String,
    /// The other places that take part, each with its part.
    pub causes: Vec<(Site, String)>,
}

impl CheckError {
    #[cold]
    pub(super) fn new(fault: Fault, site: Site, message: impl fmt::Display) -> Self {
        Self { fault, site, message: message.to_string(), causes: Vec::new() }
    }
}

impl From<FlowError> for CheckError {
    fn from(error: FlowError) -> Self {
        Self::new(Fault::Malformed, Site::Function, error)
    }
}

impl fmt::Display for CheckError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.site, self.message)?;
        self.causes.iter().try_for_each(|(site, part)| write!(f, "; {site}: {part}"))
    }
}

impl std::error::Error for CheckError {}

pub(super) type Checked<T = ()> = Result<T, CheckError>;

/// Returns a [`CheckError`] with the formatted message unless the condition holds.
macro_rules! require {
    ($holds:expr, $fault:ident, $site:expr, $($message:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            let fault = $crate::check::Fault::$fault;
            return Err($crate::check::CheckError::new(fault, $site, format_args!($($message)+)));
        }
    };
}
pub(super) use require;
