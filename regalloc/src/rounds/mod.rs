//! The rounds.

pub mod ladder;
pub mod limits;
