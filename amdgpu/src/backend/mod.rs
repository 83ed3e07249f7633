//! From selected instructions to the bytes of a function.
//!
//! [`Backend::compile`] runs every step. Each is also a function that works on any [`EditCode`](crate::EditCode):
//!
//! | Step | Alone |
//! |---|---|
//! | Leave SSA and allocate registers | [`allocation`](crate::allocation) |
//! | Lay out the frame, and set up scratch memory | [`FrameLayout`], [`set_up_scratch`], [`save_registers`] |
//! | Lower copies, spills and calls | [`lower_pseudos`] |
//! | Order the blocks of a [`Function`](crate::Function) | [`lay_out`] |
//! | Drop moves of constants that are already there | [`drop_known_constants`] |
//! | Choose short encodings | [`shrink`] |
//! | Join moves into moves of 64 bits | [`widen_moves`] |
//! | Form VOPD pairs | [`pair`] |
//! | Fill the places of padding and delays, on a [`ReorderCode`](crate::ReorderCode) | [`fill_stalls`] |
//! | Drop short skips | [`drop_short_skips`] |
//! | Insert waits | [`waits`](crate::waits), with [`wait_properties`] |
//! | Switch banks, pad, and place clauses and delays | [`wait_states`](crate::wait_states) |
//! | Encode, with far branches | [`encode`] |
//! | Check the bytes against the source | [`verify`](crate::verify) |
//! | Write the descriptor, the metadata and the ELF file | [`usage()`], [`object`](crate::object) |

mod checks;
mod compile;
mod copies;
mod cursor;
mod dual_issue;
mod encode;
mod entry;
mod errata;
mod error;
mod footprint;
mod frame;
mod islands;
mod joining;
mod known_constants;
mod layout;
mod lower;
mod pinned_agprs;
mod prologue;
mod scheduling;
mod shrink;
mod skips;
mod soft_waits;
mod spills;
mod stalls;
mod usage;
mod validate;
mod wide_moves;

pub use compile::{Backend, wait_properties};
pub use dual_issue::pair;
pub use encode::{Encoding, encode};
pub use error::Error;
pub use frame::FrameLayout;
pub use known_constants::drop_known_constants;
pub use layout::{Layout, lay_out};
pub use lower::lower_pseudos;
pub use prologue::{save_registers, set_up_scratch};
pub use shrink::shrink;
pub use skips::drop_short_skips;
pub use stalls::fill_stalls;
pub use usage::usage;
pub use wide_moves::widen_moves;

pub use crate::routine::{Compiled, Interface, Routine, Signature};
