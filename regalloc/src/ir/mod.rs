//! The allocator's own representation of a function and of a group's registers.

pub mod ids;
pub mod program;
pub mod space;
