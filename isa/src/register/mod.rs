//! Physical registers, and how MIR and assembly spell them.

mod assembly;
mod mir;
mod types;

pub use types::{Bank, Banks, Half, PhysReg};
