//! An operand, as the wait pass sees it.

use crate::Registers;

/// Registers that an instruction reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    /// Which registers.
    pub registers: Registers,
    /// What it does to them.
    pub access: Access,
}

impl Operand {
    /// A read of `registers`.
    #[inline]
    pub const fn read(registers: Registers) -> Self {
        Self { registers, access: Access::Read }
    }

    /// A write of `registers`.
    #[inline]
    pub const fn write(registers: Registers) -> Self {
        Self { registers, access: Access::Write }
    }
}

/// What an instruction does to a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// It reads it.
    Read,
    /// It writes all or part of it.
    Write,
}
