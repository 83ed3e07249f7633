//! The metadata note, from which a runtime learns each kernel's arguments and needs.

mod arguments;
mod kernel;
mod schema;
mod tree;

pub use arguments::{Argument, Arguments, Hidden};
pub use kernel::KernelMetadata;
pub use schema::verify_metadata;
pub use tree::{Map, Value};

/// The owner of the note.
pub(super) const NOTE_NAME: &[u8] = b"AMDGPU";

/// The type of the note, `NT_AMDGPU_METADATA`.
pub(super) const NOTE_TYPE: u32 = 32;

pub(super) const KERNELS: &str = "amdhsa.kernels";
pub(super) const TARGET: &str = "amdhsa.target";
pub(super) const VERSION: &str = "amdhsa.version";
const PRINTF: &str = "amdhsa.printf";

/// Why metadata cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MetadataError {
    /// The bytes are not MessagePack, have a key that is not text, or nest too deeply.
    #[error("the metadata is damaged")]
    Damaged,
    /// A key that runtimes need is missing.
    #[error("{owner} has no `{key}`")]
    Missing {
        /// What lacks it, such as "the kernel `axpy`".
        owner: String,
        /// The key.
        key: &'static str,
    },
    /// A value is of the wrong kind.
    #[error("`{key}` of {owner} must be {expected}")]
    Invalid {
        /// What has it.
        owner: String,
        /// The key.
        key: &'static str,
        /// What it must be.
        expected: String,
    },
    /// Two inputs give different values for one key.
    #[error("the inputs' metadata disagree on `{0}`")]
    Conflict(String),
}

/// Adds the metadata `other` of a further input to `merged`. Kernels and formats of `printf` are appended. The first
/// input's target stands, since the caller has compared the targets.
pub(super) fn merge(merged: &mut Map, other: Map) -> Result<(), MetadataError> {
    for (key, value) in other {
        match (merged.get_mut(&key), value) {
            (None, value) => _ = merged.insert(key, value),
            (Some(Value::Array(items)), Value::Array(more)) if key == KERNELS || key == PRINTF => items.extend(more),
            (Some(old), new) if *old == new || key == TARGET => {}
            _ => return Err(MetadataError::Conflict(key.into_owned())),
        }
    }
    Ok(())
}
