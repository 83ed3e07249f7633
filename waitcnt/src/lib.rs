//! Wait-count insertion and hazard checking for AMD GPUs, on any IR.

mod edits;
mod function;
mod registers;

pub use edits::{ApplyWaits, Cause, Change, Edit, NewInst, Purpose, Reason, WaitInst, Waits};
pub use function::{Access, Entry, Marks, Operand, Properties, WaitFunction};
pub use registers::Registers;
