//! The hazards that are no distance between two instructions: marked SGPRs, partial forwarding, and the replay
//! of memory instructions.

use super::rule::{Cure, Rule, Tolerated};
use super::vocabulary::{Class, Clock, Uses, alu_field, any};

/// How reads mark scalar registers. An ALU instruction's write of a marked register is pending until a wait for its
/// kind, and must not be read while it is pending.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Marking {
    /// The uses by a VALU instruction that mark a register. Any read makes a lasting mark.
    pub marked_by: Uses,
    /// Whether a mark covers the aligned pair and lasts. Otherwise it covers the register until its next write.
    /// Lasting marks cross calls, so that a function which is called must take every register to be marked.
    /// With them, only the last write of VCC is pending, whichever unit made the earlier ones.
    pub is_lasting: bool,
    /// The instructions that must wait for a write by a scalar instruction, and for one by a VALU instruction.
    pub readers: [Class; 2],
    /// The instructions that complete every pending write.
    pub completed_by: Class,
    /// Whether a scalar instruction that reads a marked register completes the VALU's writes: those of VCC if it
    /// reads VCC, and otherwise the others.
    pub is_completed_by_scalar_read: bool,
}

/// RDNA4, section 5.7. What completes a write without a wait is known only from LLVM.
pub(crate) static GFX12_MARKING: Marking = Marking {
    marked_by: Uses::SCALAR_READ,
    is_lasting: true,
    readers: [any!(Class: SALU | VALU), Class::VALU],
    completed_by: any!(Class: SMEM | BUFFER),
    is_completed_by_scalar_read: true,
};

/// LLVM's hazard of writing a lane mask on gfx11 in wave64.
pub(crate) static GFX11_WAVE64_MARKING: Marking = Marking {
    marked_by: any!(Uses: MASK | CARRY),
    is_lasting: false,
    readers: [Class::ANY; 2],
    completed_by: Class::empty(),
    is_completed_by_scalar_read: false,
};

const fn marked(name: &'static str, text: &'static str, field: u16) -> Rule {
    Rule::special(name, text).counted(Clock::Never, Cure::AluWait(field))
}

pub(crate) static MARKED_SALU_WRITE: Rule = marked(
    "marked-salu-write",
    "a scalar register that the VALU has read is rewritten by a scalar instruction and then read",
    alu_field::SA_SDST,
);
pub(crate) static MARKED_VALU_WRITE: Rule = marked(
    "marked-valu-write",
    "an SGPR that the VALU has read is rewritten by a VALU instruction and then read",
    alu_field::VA_SDST,
);
pub(crate) static MARKED_VCC_WRITE: Rule = marked(
    "marked-vcc-write",
    "VCC, which the VALU has read, is rewritten by a VALU instruction and then read",
    alu_field::VA_VCC,
);

/// LLVM's hazard of gfx11 in wave64. A VALU instruction writes a VGPR, a scalar instruction writes EXEC, a second VALU
/// instruction writes another VGPR, and a third reads both. At most [`FORWARDED_GAP`] VALU instructions lie between the
/// two writes, and at most [`FORWARDED_AGE`] between the second and the reader.
pub(crate) static PARTIAL_FORWARDING: Rule = Rule::special(
    "partial-forwarding",
    "a VALU instruction reads VGPRs that were written before and after a write of EXEC",
)
.counted(Clock::Never, Cure::AluWait(alu_field::VA_VDST));

pub(crate) const FORWARDED_GAP: u8 = 2;
pub(crate) const FORWARDED_AGE: u8 = 4;

/// A soft clause is a run of adjacent scalar, or of adjacent vector, memory instructions. After a page fault all of it
/// may run again, so no member may write what any member reads (CDNA4, section 8.2.1.1).
pub(crate) static SCALAR_CLAUSE: Rule = Rule::special(
    "scalar-clause",
    "a run of scalar memory instructions, which may be replayed, overwrites one of its sources",
);

/// Only LLVM has this rule, and it applies it once an earlier member has written a register.
pub(crate) static VECTOR_CLAUSE: Rule = Rule::special(
    "vector-clause",
    "a run of vector memory instructions, which may be replayed, overwrites one of its sources",
)
.tolerated(Tolerated::Always);

/// Only LLVM has this rule: a replayed load could see what the store wrote.
pub(crate) static STORE_IN_CLAUSE: Rule =
    Rule::special("store-in-clause", "a store joins a run of loads, which may be replayed")
        .tolerated(Tolerated::Always);
