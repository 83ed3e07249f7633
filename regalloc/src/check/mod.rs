//! The symbolic checker. It shares no analysis with the allocator.
//!
//! **Idea.** Picture the function run twice side by side: as written, on values, and as allocated, on
//! registers and spill slots. Each read makes a *claim*: "this location holds what that unit holds",
//! a unit being one register of a value. The checker carries claims backwards, rewriting each through
//! every instruction and edit into what must be true before it, until it is proved or refuted.
//!
//! | Going back over | a claim on its destination becomes |
//! |---|---|
//! | a move, spill or reload | the claim on its source location |
//! | a copy | the claim on its source unit and, unless it is removed, its source location |
//! | a constant, or a recomputation | a claim on that constant; two equal constants prove it |
//! | any other write | proved if both sides are the result, and refuted if only the unit is |
//! | a write to the location alone | the claim that the unit is *nowhere*, which holds only if it is undefined |
//! | an edge that sets a block parameter | the claim on its argument, in the same location |
//! | an undefined unit, or the entry | proved: an undefined unit matches anything |
//!
//! **Lattice.** The state at a point is a set of claims, joined by union. Each claim is rewritten alone,
//! so the fixed point is exact over all paths, and a second visit to a loop carries only new claims.
//! Only live units have claims, and an instruction touches only the claims on what it writes.
//!
//! **Lanes.** A claim is about one lane, and follows the path of that lane. Where a mask is restored, it
//! also goes straight back to where lanes were switched off, past all that ran without them, so a move
//! under the wrong mask does not count for them. Where a write can reach a waiting lane (whole-wave mode,
//! an instruction or an edit that ignores the mask, and packed registers), and where a read can see one, claims
//! about waiting lanes follow the wavefront.
//!
//! **Cost.** Claims on spill slots, of which there may be any number, take shortcuts past the code that cannot
//! change them.

mod all_lanes;
mod claims;
mod edits;
mod error;
mod lowering;
mod names;
mod params;
mod placement;
mod shortcuts;
mod solver;
mod steps;
mod transfer;
mod waiting;

pub use error::{CheckError, Fault, Site};

use crate::{Allocation, Files, Function};

/// Proves that `allocation` obeys every constraint of `function` and `files`, and that each read gets
/// the value that it got before, in every lane and on every path.
///
/// It also accepts allocations that the allocator would not make, and never panics on
/// a malformed one. It does not look at [`Allocation::statistics`] or [`Allocation::whereabouts`].
///
/// ```
/// use gpu_regalloc::{check, check::Fault, text::Program};
///
/// let program: Program = "
///     target gfx1201
///     value %0 class=v
///     value %1 class=v
///     block0
///       op write:%0@v0
///       op write:%1@v0
///       op read:%0@v0".parse()?;
/// let error = check(&program, &program.files, &program.allocation()).unwrap_err();
/// assert_eq!(error.fault, Fault::WrongValue);
/// assert_eq!(error.to_string(), "inst2, operand 0: v0 does not hold %0; inst1, operand 0: v0 is overwritten here");
/// # Ok::<(), gpu_regalloc::text::ParseError>(())
/// ```
pub fn check(function: &impl Function, files: &Files, allocation: &Allocation) -> Result<(), CheckError> {
    let _span = tracing::debug_span!("check allocation").entered();
    let code = lowering::lower(function, files, allocation)?;
    let paths = waiting::Paths::of(function, &code)?;
    solver::solve(&code, &paths, Some(&allocation.live_in)).map_err(|error| match error.fault {
        // A read of the wrong register often shows first as one that is not live, which would mislead.
        Fault::LiveIn => solver::solve(&code, &paths, None).err().unwrap_or(error),
        _ => error,
    })
}
