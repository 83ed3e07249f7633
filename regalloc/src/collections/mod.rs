//! Small containers that the phases share. They know nothing about registers or programs.

pub mod bits;
pub mod table;
pub mod union_find;
