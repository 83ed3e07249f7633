//! Reads the caller's function and computes facts about it. Nothing here changes what a program does.

pub mod analysed;
pub mod bundles;
pub mod edges;
pub mod import;
pub mod layout;
pub mod liveness;
pub mod ranges;
