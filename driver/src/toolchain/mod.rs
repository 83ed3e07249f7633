//! The outside programs: finding and running them, and making up for their faults.

pub(crate) mod assembler;
pub(crate) mod irreducible;
pub(crate) mod llvm;
pub(crate) mod processes;
pub(crate) mod round_trip;
pub(crate) mod tools;
