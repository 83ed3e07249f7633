mod bytes;
mod directives;
mod fields;
mod inputs;

pub use directives::Directives;
pub use fields::{Descriptor, DescriptorError};
pub use inputs::{Input, InputLocation};
