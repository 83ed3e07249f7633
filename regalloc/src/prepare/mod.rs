//! Rewrites the imported program of a group so that plain liveness on whole registers describes it.

pub mod inactive_lanes;
pub mod pieces;
pub mod strictness;
pub mod whole_wave;
