//! Wait-count insertion and hazard checking for AMD GPUs, on any IR.

mod check;
mod edits;
mod function;
mod insert;
mod registers;
#[cfg(feature = "testing")]
pub mod testing;

pub use check::{CheckError, Checker, Conflict, Danger, Fault, Finding, check, check_against};
pub use edits::{ApplyWaits, Cause, Change, Edit, NewInst, Purpose, Reason, WaitInst, Waits};
pub use function::{Access, Entry, Marks, Operand, Properties, WaitFunction};
pub use insert::{Options, WaitError, WaitInserter};
pub use registers::Registers;
