//! Finding each kernel's best allocation options, and using them.
//!
//! A kernel is known by a digest of its content, so its entry follows it through renames and moves, and is
//! not found after an edit. [`tune`] stores a [`Choice`]; `compile` looks it up when its options have a [`Tuning`].

mod amd;
mod bench;
mod content;
mod estimate;
mod intel;
mod job;
mod kernel;
mod lookup;
mod search;
mod store;

pub use estimate::Work;
pub use kernel::Choice;
pub(crate) use lookup::{amd_options, intel_options};
pub use search::{Outcome, TunedKernel, tune};
pub use store::Tuning;
