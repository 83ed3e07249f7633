//! Recovers the control flow of a listing, whether that came from text or from bytes.
//!
//! `jumps` finds where each branch leads, and has `trace` follow those that go through registers. `pieces` cuts the
//! statements into blocks, and `starts` tells which of those are code. `layout` groups them into functions, in which
//! `subroutines` gives each call a copy of what it calls, and `skips` adds the paths of `s_setvskip`.

mod jumps;
mod layout;
mod leads;
mod pieces;
mod skips;
mod starts;
mod subroutines;
mod trace;

pub(super) use jumps::{Stray, resolve};
pub(super) use layout::{Layout, find_functions};
pub(super) use skips::with_skips;
