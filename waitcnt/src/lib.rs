//! Wait-count insertion and hazard checking for AMD GPUs, on any IR.

mod check;
mod edits;
mod function;
mod registers;

pub use check::{CheckError, Checker, Conflict, Danger, Fault, Finding, check, check_against};
pub use edits::{ApplyWaits, Cause, Change, Edit, NewInst, Purpose, Reason, WaitInst, Waits};
pub use function::{Access, Entry, Marks, Operand, Properties, WaitFunction};
pub use registers::Registers;
