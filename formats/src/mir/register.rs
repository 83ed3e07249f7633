//! What MIR says of registers beside their names.

use cranelift_entity::entity_impl;
use gpu_isa::{PhysReg, VirtReg};

/// A register class, numbered densely within one function.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Class(u32);
entity_impl!(Class, "class");

/// A register of either kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Register {
    /// `%7`.
    Virtual(VirtReg),
    /// `$vcc`.
    Physical(PhysReg),
}
