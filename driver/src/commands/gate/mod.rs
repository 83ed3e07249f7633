//! `check` on everything that a search finds, with each finding judged by the user's policy and baseline.

mod allowances;
mod baseline;
mod identity;
mod policy;
mod run;
mod sources;

pub use baseline::Baseline;
pub use policy::{FindingClass, Gate};
pub use run::check_paths;
