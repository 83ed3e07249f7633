//! `compile`, `check`, and `waitcnt` on assembly, for AMD's targets.

mod assembling;
mod assembly;
mod assembly_waits;
mod bundling;
mod emission;
mod final_check;
mod grants;
mod hazards;
mod judge;
mod linking;
mod missing_waits;
mod native;
mod review;
mod routes;
mod sites;
pub(crate) mod splice;
mod wait_states;

pub(super) use assembly::{expand, refuse_virtual_registers};
pub(crate) use assembly::{target_of_object, with_assembly};
pub(super) use assembly_waits::add_waits;
pub(super) use bundling::compile;
pub(super) use hazards::{check_assembly, check_code_object, check_mir};
pub(super) use routes::compile_unlinked;
