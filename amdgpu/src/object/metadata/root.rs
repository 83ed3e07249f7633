//! The note and the keys at the metadata's root, and how several inputs' roots are merged.

use super::{Map, MetadataError, Value};

/// The owner of the note.
pub(in crate::object) const NOTE_NAME: &[u8] = b"AMDGPU";

/// The type of the note, `NT_AMDGPU_METADATA`.
pub(in crate::object) const NOTE_TYPE: u32 = 32;

pub(in crate::object) const KERNELS: &str = "amdhsa.kernels";
pub(in crate::object) const TARGET: &str = "amdhsa.target";
pub(in crate::object) const VERSION: &str = "amdhsa.version";
pub(super) const PRINTF: &str = "amdhsa.printf";

/// Adds the metadata `other` of a further input to `merged`. Kernels and formats of `printf` are appended. The first
/// input's target stands, since the caller has compared the targets.
pub(in crate::object) fn merge(merged: &mut Map, other: Map) -> Result<(), MetadataError> {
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
