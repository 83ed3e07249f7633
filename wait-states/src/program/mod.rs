//! A function in the terms of the rules: each instruction's classes, and the uses that it makes of registers.

mod access;
mod blocks;
mod immediates;
mod opcodes;
mod read;
mod step;

pub(crate) use access::{ALL_SCALARS, REGISTERS, Scalars, VCC_SCALARS, register_named};
pub(crate) use immediates::{HardwareField, MODE, Written, alu_wait};
pub(crate) use opcodes::has_f64_source;
pub(crate) use read::{Reader, ticks_of};
pub(crate) use step::{Demand, Program, Step};
