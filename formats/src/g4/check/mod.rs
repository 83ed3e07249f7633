//! Judges an allocated kernel against its input, from the two texts alone.
//!
//! Intel's tools accept almost any assignment of registers, so this is the evidence that one is right.
//! It uses nothing of the [`View`](super::View) or the allocator:
//!
//! 1. [`rules`] holds each instruction to what the hardware can encode and run.
//! 2. [`matching`] pairs the instructions of the two kernels, and lowers both to one list of [`steps`]:
//!    reads and writes that both make, and copies that only one makes.
//! 3. [`equations`] proves that each read finds the same bits in both, along every path in [`lanes`].
//!    The [`interpreter`] instead runs the steps with real masks and compares what is read.
//!
//! Both take one thing as given, as IGC does: bits that are only ever written under the mask are
//! undefined to other lanes while the lane that wrote them is switched off.

mod equation_sets;
mod equations;
mod interpreter;
mod lanes;
mod matching;
mod rules;
mod shortcuts;
mod steps;
mod timing;
mod waits;

use super::{Error, Kernel};
use gpu_scoreboard::{Marking, Origin};
pub use interpreter::Coverage;

/// Proves that `after` is a right allocation of `before`. The error's line is one of `after`.
pub fn check(before: &Kernel, after: &Kernel) -> Result<(), Error> {
    equations::prove(&matching::lower(before, after)?)
}

/// Runs both kernels side by side, once for each of `seeds`, and compares every defined bit that an
/// instruction reads. Results and branches are drawn at random; moves, spills and masks are real.
pub fn interpret(before: &Kernel, after: &Kernel, seeds: std::ops::Range<u64>) -> Result<Coverage, Error> {
    interpreter::run(&matching::lower(before, after)?, None, seeds)
}

/// The same, with `after` run under the scoreboard marks of `marking`, and every result landing as late as they allow.
/// `after` must have been read from its text, and `marking` must have been made for the same instructions.
pub fn interpret_marked(
    before: &Kernel,
    after: &Kernel,
    marking: &Marking,
    seeds: std::ops::Range<u64>,
) -> Result<Coverage, Error> {
    let originals = marking.lines.iter().filter(|line| matches!(line.inst, Origin::Original(_)));
    if (marking.block_ends.len(), originals.count()) != (after.blocks.len(), after.insts.len()) {
        return Err(Error::at(after.line, "the marks were made for other instructions"));
    }
    interpreter::run(&matching::lower(before, after)?, Some((after, marking)), seeds)
}
