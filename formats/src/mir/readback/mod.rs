//! Judges allocated MIR by its text, beside the MIR from before allocation.
//!
//! Allocation may add, drop and move copies, constants and markers at will, so none of those is paired
//! with a line of the other file. Each of them in the earlier function counts as removed, and each in
//! the later one as an edit. All other instructions must be the same and in the same order, but for
//! their registers. That gives an [`Allocation`](gpu_regalloc::Allocation) for
//! [`gpu_regalloc::check`](fn@gpu_regalloc::check), whoever wrote or edited the text.
//!
//! ```
//! use gpu_formats::mir::{Module, readback, regalloc::Facts};
//!
//! let body = |code: &str| format!("name: f\nbody: |\n  bb.0:\n    liveins: $vgpr0\n{code}");
//! let before = body("    %0:vgpr_32 = COPY $vgpr0\n    S_ENDPGM 0, implicit %0\n");
//! let before = Module::parse(&before)?;
//! let facts = Facts::read(&before.functions()[0], &gpu_targets::GFX950)?;
//!
//! let after = body("    S_ENDPGM 0, implicit $vgpr1\n");
//! let finding = readback::check(&before.functions()[0], &facts, &Module::parse(&after)?.functions()[0]).unwrap_err();
//! assert_eq!(finding.line, 5);
//! assert!(finding.message.starts_with("v1 does not hold %0"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod constants;
mod finding;
mod frame;
mod inserted;
mod pairing;
mod sameness;

use super::regalloc::Facts;
use super::{Function, Module};
use constants::WithConstants;
pub use finding::Finding;

/// Checks that `after` is `before` with its registers rightly allocated, and with no other change.
/// `facts` are those of `before`, with any pins. Both functions must be as they were read from text.
pub fn check(before: &Function, facts: &Facts, after: &Function) -> Result<(), Finding> {
    let view = facts.view(before).map_err(|error| Finding {
        line: after.first_line(),
        message: format!("not analysed: before allocation, {error}"),
    })?;
    let function = WithConstants::new(&view, before, facts.files());
    let frame = frame::Frame::read(before, after, facts.files().target)?;
    let recovered = pairing::recover(&function, facts.files(), before, after, &frame)?;
    gpu_regalloc::check(&function, facts.files(), &recovered.allocation).map_err(|error| recovered.explain(&error))
}

/// The functions of the two modules in pairs, earlier one first, if nothing outside them differs.
pub fn pair_functions<'m, 'b, 'a>(
    before: &'m Module<'b>,
    after: &'m Module<'a>,
) -> Result<impl Iterator<Item = (&'m Function<'b>, &'m Function<'a>)>, Finding> {
    let words = |text| str::split_ascii_whitespace(text);
    let (old, new) = (before.ir().text(), after.ir().text());
    if old != new && !words(old).eq(words(new)) {
        return Err(Finding { line: 1, message: "the embedded IR differs from that before allocation".into() });
    }
    let (old, new) = (before.functions(), after.functions());
    let same = old.iter().zip(new).take_while(|(old, new)| old.name() == new.name()).count();
    let (line, message) = match (old.get(same), new.get(same)) {
        (None, None) => return Ok(old.iter().zip(new)),
        (Some(old), None) => (after.source().lines().count(), format!("the function `{}` is missing", old.name())),
        (None, Some(new)) => (new.first_line(), format!("there was no function `{}` before allocation", new.name())),
        (Some(old), Some(new)) => (new.first_line(), format!("expected the function `{}` here", old.name())),
    };
    Err(Finding { line, message })
}
