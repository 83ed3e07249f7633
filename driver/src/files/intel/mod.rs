//! The commands for dg2: on G4 IR, Xe assembly and zebin programs.

mod allocation;
mod allocation_check;
mod assembler;
mod compile;
mod hazards;
mod kernel;
mod listings;
mod marking;
mod passes;
mod program;
mod report;
mod retry;

pub use allocation_check::allocation_costs;
pub(super) use allocation_check::check_allocation;
pub(super) use compile::{allocate, compile};
pub(super) use hazards::{check_hazards, is_for_dg2, refuse_waits};
pub use kernel::Dg2Kernel;
pub(super) use kernel::{located, read};
pub(super) use report::report;
