//! LLVM MIR, AMD assembly and G4 IR for the gpu-passes family.

pub mod asm;
pub mod g4;
pub mod mir;
