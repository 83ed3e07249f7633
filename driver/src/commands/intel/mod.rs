//! The commands for dg2: on G4 IR, Xe assembly and zebin programs.

pub(crate) mod allocation_check;
mod compile;
pub(crate) mod hazards;
mod program;

pub(super) use allocation_check::check_allocation;
pub(super) use compile::{allocate, compile};
pub(super) use hazards::{check_hazards, is_for_dg2, refuse_waits};
pub(super) use program::read as read_program;
