//! The tests of the passes and the checker that need no outside tool.

mod common;
mod errata;
mod generated;
mod needless;
mod rules;
