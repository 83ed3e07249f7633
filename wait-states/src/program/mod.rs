//! A function in the terms of the rules: each instruction's classes, and the uses that it makes of registers.

mod access;
mod blocks;
mod demand;
mod immediates;
mod opcodes;
mod read;
mod sequences;
mod shape;
mod step;

pub(crate) use access::{ALL_SCALARS, Access, REGISTERS, Scalars, VCC_SCALARS, register_named};
pub(crate) use demand::{Demand, Footprint};
pub(crate) use immediates::{InstRef, alu_wait, writes_mode};
pub(crate) use read::Reader;
pub(crate) use step::{Pipeline, Program, Step};
