//! Rewrites the imported program of a group so that plain liveness on whole registers describes it.
//!
//! After this phase, no other needs to know about block parameters, lanes that wait, units that are read unwritten,
//! values smaller than a register, or values that are written in whole-wave mode.

pub mod block_params;
pub mod coalescing;
pub mod inactive_lanes;
pub mod kept_apart;
pub mod lane_flow;
pub mod long_lived;
pub mod long_waits;
pub mod pieces;
pub mod strictness;
pub mod whole_wave;
