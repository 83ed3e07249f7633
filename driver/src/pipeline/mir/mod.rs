//! Our passes on a module of MIR, each with its check.

pub(crate) mod allocation;
mod mir_passes;
pub(crate) mod module;
mod restrictions;
pub(crate) mod scheduling;
pub(crate) mod wait_states;
pub(crate) mod waits;
