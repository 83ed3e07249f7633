//! `compile`, `check`, and `waitcnt` on assembly, for AMD's targets.

mod assembling;
mod assembly;
mod assembly_waits;
mod bundling;
mod emission;
mod final_check;
mod hazards;
mod linking;
pub(crate) mod splice;

pub(super) use assembly::expand;
pub(super) use assembly_waits::add_waits;
pub(super) use bundling::compile;
pub(super) use hazards::{check_assembly, check_mir};
pub(super) use splice::compile_unlinked;
mod wait_states;
