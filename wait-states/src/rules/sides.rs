//! The producers and consumers that several rules have.

use super::rule::Side;
use super::vocabulary::{Class, Uses, any};

pub const READ: Uses = any!(Uses: VECTOR_READ | OLD);
pub const READ_OR_WRITE: Uses = READ.union(Uses::VECTOR_WRITE);

pub const VALU: Side = Side::of(Class::VALU);
/// A VALU instruction that is no matrix instruction.
pub const PLAIN_VALU: Side = VALU.but(Class::MATRIX);
pub const MATRIX: Side = Side::of(Class::MATRIX);
pub const MEMORY: Side = Side::of(any!(Class: VMEM | LDS));
pub const WRITES_VGPR: Side = VALU.with(Uses::VECTOR_WRITE);
pub const WRITES_SGPR: Side = VALU.with(Uses::SCALAR_WRITE);
pub const WRITES_EXEC: Side = VALU.with(Uses::EXEC_WRITE);

/// An instruction of `class`, by the VGPRs or AGPRs that it writes.
pub const fn result_of(class: Class) -> Side {
    Side::of(class).with(Uses::VECTOR_WRITE)
}
