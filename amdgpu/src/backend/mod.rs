//! From selected instructions to the bytes of a function.
//!
//! [`Backend::compile`] runs every step. Each is also a function that works on any [`EditCode`](crate::EditCode):
//!
//! | Step | Alone |
//! |---|---|
//! | Leave SSA and allocate registers | [`allocation`](crate::allocation) |
//! | Lower copies, spills and calls | [`FrameLayout`], [`lower_pseudos`] |
//! | Choose short encodings | [`shrink`] |
//! | Form VOPD pairs | [`pair`] |
//! | Drop short skips | [`drop_short_skips`] |
//! | Insert waits | [`waits`](crate::waits) |
//! | Switch banks, pad, and place clauses and delays | [`wait_states`](crate::wait_states) |
//! | Encode, with far branches | [`encode`] |
//! | Check the bytes against the source | [`verify`](crate::verify) |
//! | Write the descriptor, the metadata and the ELF file | [`object`](crate::object) |

mod compile;
mod copies;
mod cursor;
mod dual_issue;
mod encode;
mod error;
mod frame;
mod islands;
mod lower;
mod prologue;
mod shrink;
mod skips;
mod spills;
mod usage;

pub use compile::Backend;
pub use dual_issue::pair;
pub use encode::{Encoding, encode};
pub use error::Error;
pub use frame::FrameLayout;
pub use lower::lower_pseudos;
pub use shrink::shrink;
pub use skips::drop_short_skips;

pub use crate::routine::{Compiled, Interface, Routine, Signature};
