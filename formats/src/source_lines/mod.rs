//! The source lines of finished code: from DWARF in a code object, and from `.file` and `.loc` in assembly.
//!
//! Both readers take all the places that are asked for at once, and go through the table one time without keeping it.

mod directives;
mod dwarf;
mod location;

pub use directives::in_assembly;
pub use dwarf::{Address, in_code_object};
pub use location::Location;
