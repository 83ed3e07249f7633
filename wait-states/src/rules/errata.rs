//! The faults of single instructions. No distance cures them, and the instruction must be written in another way.

use super::rule::{Cure, Rule, Tolerated};
use super::vocabulary::Clock;

const fn erratum(name: &'static str, text: &'static str) -> Rule {
    Rule::special(name, text).counted(Clock::Never, Cure::Rewrite)
}

/// The low half reads the second source as 0 while an MFMA runs on the compute unit, in any wavefront. LLVM avoids this
/// after version 22.
pub(crate) static PACKED_OP_SEL: Rule =
    erratum("packed-op-sel", "packed f32 arithmetic with op_sel:[0,1] can give a wrong low half");

/// LLVM avoids these too after version 22, but we know of no wrong result from them.
pub(crate) static PACKED_FMA_OP_SEL: Rule =
    erratum("packed-fma-op-sel", "v_pk_fma_f32 may give a wrong low half with op_sel on its second or third source")
        .tolerated(Tolerated::Always);

/// Only LLVM has this rule.
pub(crate) static SHIFT_AMOUNT: Rule =
    erratum("shift-amount", "a 64-bit shift fails if its amount is in the last VGPR that the wavefront was given");

/// Only LLVM has the three rules for exports.
pub(crate) static EXPORT_PRIORITY: Rule =
    erratum("export-priority", "the last export of a run must be followed by a pause at priority 0");
pub(crate) static ENTRY_PRIORITY: Rule =
    erratum("entry-priority", "a shader that exports must start by raising its priority to 2");
pub(crate) static LOW_PRIORITY: Rule =
    erratum("low-priority", "a shader that exports must keep a priority of 2 or more, but for the pause after exports");

/// A load that is replayed needs its address again, although a part of its result may have been written (CDNA4, section
/// 8.2.1.1). LLVM allows the overlap where it knows the address to be aligned to the size of the load, which finished
/// code does not show.
pub(crate) static LOAD_OVER_BASE: Rule =
    erratum("load-over-base", "a scalar load of several dwords, which may be replayed, overwrites its own address")
        .tolerated(Tolerated::Always);
