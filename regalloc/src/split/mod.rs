//! Live-range splitting.

mod boundaries;
mod emergency_slots;
mod occupants;
mod parallel_moves;
mod placement;
pub mod repair;
