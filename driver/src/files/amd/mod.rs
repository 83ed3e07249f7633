//! AMD's targets: our passes on MIR, and their splice into `llc`.

mod allocation;
mod assembly;
mod assembly_waits;
mod banks;
mod definitions;
mod emission;
mod encodings;
mod fences;
mod final_check;
mod hazards;
mod lds;
mod llvm;
mod lost_facts;
mod metadata;
mod mir_passes;
mod module;
mod patches;
mod repairs;
mod report;
mod restrictions;
mod spelled_out;
mod splice;
mod waits;

pub(super) use allocation::{allocate, check_allocation};
pub(super) use assembly_waits::add_waits;
pub(super) use hazards::{check_assembly, check_mir};
pub(super) use module::{Origin, amd_target};
pub(super) use report::report;
pub(super) use splice::{compile, source_text};
pub(super) use waits::insert_waits;
