//! `report` for AMD. Our own build is the steps of `compile` up to the waits, with each instruction followed through
//! them. LLVM's build is stopped at the same point, and finished code is read as `check` reads it.

mod awaited;
mod compiled;
mod finished;
mod marks;
mod origins;
mod physical;
mod quotations;
mod rows;

pub(super) use compiled::{by_llvm, by_our_passes};
pub(super) use finished::of_finished_code;
