//! What `llc` 22 misreads or forgets when it stops at MIR and starts again, and the repair of each.

pub(crate) mod banks;
pub(crate) mod definitions;
pub(crate) mod encodings;
pub(crate) mod fences;
pub(crate) mod lds;
pub(crate) mod lost_facts;
pub(crate) mod metadata;
pub(crate) mod patches;
pub(crate) mod repairs;
pub(crate) mod spelled_out;
