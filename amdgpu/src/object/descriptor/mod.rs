//! The kernel descriptor: the 64 bytes from which the hardware sets up a wave.

mod bytes;
mod directives;
mod fields;
mod grants;
mod inputs;

pub use directives::Directives;
pub use fields::{Descriptor, DescriptorError};
pub use grants::Grant;
pub use inputs::{Input, InputLocation};
