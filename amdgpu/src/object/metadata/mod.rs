//! The metadata note, from which a runtime learns each kernel's arguments and needs.

mod arguments;
mod error;
mod kernel;
mod root;
mod schema;
mod tree;

pub use arguments::{Argument, Arguments, Hidden};
pub use error::MetadataError;
pub use kernel::KernelMetadata;
pub(super) use root::{KERNELS, NOTE_NAME, NOTE_TYPE, TARGET, VERSION, merge};
pub use schema::verify_metadata;
pub use tree::{Map, Value};
