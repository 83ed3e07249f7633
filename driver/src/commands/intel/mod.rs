//! The commands for dg2: on G4 IR, Xe assembly and zebin programs.

pub(crate) mod allocation_check;
mod compile;
pub(crate) mod hazards;
mod program;

pub(super) use allocation_check::check_allocation;
pub(super) use compile::{allocate, compile};
pub(crate) use hazards::is_for_dg2;
pub(super) use hazards::{check_hazards, refuse_waits};
pub(super) use program::read as read_program;
