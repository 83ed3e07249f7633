//! Our passes on the kernels of G4 IR, for dg2.

mod allocation;
pub(crate) mod kernel;
pub(crate) mod listings;
mod marking;
pub(crate) mod passes;
pub(crate) mod retry;
