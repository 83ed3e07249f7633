//! Keeps cycles with several entries away from a fault of LLVM 22.
//!
//! `llc`'s pass `fix-irreducible` leads the entries of such a cycle through guard blocks, and moves their `phi`s there. It
//! loses a value if the cycle's header branches to itself, or if one block branches both to the header and to another
//! entry. Neither can happen once the critical edges are split, and `llc` has no option for that.

use super::llvm::Llvm;
use crate::files::{Error, Statistics};

/// Whether that pass has changed a function of the MIR `selected`. Its embedded IR then has the first guard's label.
pub(crate) fn was_found(selected: &str) -> bool {
    memchr::memmem::find(selected.as_bytes(), b"%irr.guard").is_some()
}

/// The IR `source` with each such cycle made a loop.
pub(crate) fn remove(source: &str, llvm: &Llvm<'_>, record: &mut Statistics) -> Result<String, Error> {
    // `opt` would skip a function with `optnone`, and `llc` does not.
    const FLAGS: &[&str] = &[
        "-force-remove-attribute=optnone",
        "-passes=forceattrs,function(lower-switch,break-crit-edges,fix-irreducible)",
    ];
    llvm.opt(FLAGS, source, record)
}
