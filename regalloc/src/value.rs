//! The names of virtual registers and of their parts.

use cranelift_entity::entity_impl;

/// A virtual register. Values are numbered from 0; numbers that no operand names cost little.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(u32);
entity_impl!(Value, "%");

/// One register of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unit {
    /// The value.
    pub value: Value,
    /// The register, counted from the start of the value.
    pub offset: u8,
}
