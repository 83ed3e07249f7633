//! Physical registers, and how MIR and assembly spell them.

mod assembly;
mod mir;
mod types;

pub(crate) use assembly::is_word_byte;
pub use types::{Bank, Banks, Half, PhysReg};
