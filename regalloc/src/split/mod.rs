//! Live-range splitting: finishes an assignment in which some variables have no home, or one that not all their
//! operands allow.

mod boundaries;
mod emergency_slots;
mod occupants;
mod parallel_moves;
mod placement;
mod repair;

pub use repair::{Stuck, run};
