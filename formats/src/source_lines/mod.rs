//! The source lines of code: from DWARF in a code object, from `.file` and `.loc` in assembly, and from MIR's metadata.
//!
//! The first two readers take all the places that are asked for at once, and go through the table one time
//! without keeping it.

mod directives;
mod dwarf;
mod location;
mod metadata;
mod nodes;

pub use directives::in_assembly;
pub use dwarf::{Address, in_code_object};
pub use location::Location;
pub use metadata::{Checksum, DebugMetadata};
pub use nodes::DebugNode;
