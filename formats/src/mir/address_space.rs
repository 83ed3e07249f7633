//! The numbers that LLVM gives to AMD's address spaces.

/// Any of global memory, LDS and scratch memory.
pub const FLAT: u32 = 0;
/// Global memory.
pub const GLOBAL: u32 = 1;
/// GDS.
pub const REGION: u32 = 2;
/// LDS.
pub const LOCAL: u32 = 3;
/// Global memory that nothing writes while a kernel runs.
pub const CONSTANT: u32 = 4;
/// Scratch memory.
pub const PRIVATE: u32 = 5;
/// Constant memory, through a pointer of 32 bits.
pub const CONSTANT_32_BIT: u32 = 6;
/// A buffer's descriptor and an offset.
pub const BUFFER_POINTER: u32 = 7;
/// A buffer's descriptor.
pub const BUFFER: u32 = 8;
/// A buffer's descriptor, an index and an offset.
pub const STRIDED_BUFFER_POINTER: u32 = 9;
