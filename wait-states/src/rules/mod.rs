//! The rules of each target, as data. The pass and the checker share this, and no analysis.

pub(crate) mod errata;
mod gfx1250;
mod gfx9;
mod index;
mod mfma;
mod rdna;
mod rule;
mod sides;
pub(crate) mod stateful;
mod target;
mod vocabulary;

pub(crate) use index::{ANY_SPEED, HORIZON, Parts, RuleSet, members};
pub(crate) use rdna::WAITS_FOR_VALU;
pub(crate) use rule::{Condition, Tolerated};
pub use rule::{Cure, Rule};
pub(crate) use target::{Rules, has_delays, tables};
pub use vocabulary::Clock;
pub(crate) use vocabulary::{Class, TENSOR_LIMIT, Ticks, Uses, alu_field};
