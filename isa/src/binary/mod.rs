//! Instructions as bytes.

pub(crate) mod constants;
mod decode;
mod encode;
mod limits;
mod registers;
pub(crate) mod rules;
mod tolerant;

pub use encode::{Encoded, Fixup};
