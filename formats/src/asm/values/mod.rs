//! What registers hold, as far as constants, the program counter and the size of the workgroup decide it.
//!
//! This is a forward analysis over small sets of numbers. It tells where a jump through a register leads, how far an
//! index can reach, and which part of scratch memory an instruction touches. A register about which nothing is known
//! has no entry. Only the low half of an address is followed.

mod constants;
mod solve;
mod state;
mod step;
mod value;

pub(super) use solve::solve;
pub(super) use state::{BackEdge, Carried, State};
pub(super) use step::{step, value_of};
pub(super) use value::{Kind, Value};
