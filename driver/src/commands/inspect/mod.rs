//! `inspect`: what finished kernels need, and how that differs between two builds.

mod amd;
mod compare;
mod run;

pub use compare::compare_kernels;
pub use run::{inspect, inspect_paths};
