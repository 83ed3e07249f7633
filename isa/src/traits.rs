//! What kind of instruction an opcode makes, where it runs, and what it does to EXEC.

use gpu_targets::waits::Operation;

use crate::flags::Flags;
use crate::register::Banks;

/// The kinds of instruction that a pass over registers or control flow must tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// None of the others.
    Plain,
    /// `COPY`.
    Copy,
    /// It moves its source, which may be a constant, into its result.
    Move,
    /// `IMPLICIT_DEF`.
    ImplicitDef,
    /// `KILL`.
    Kill,
    /// It only carries debug information.
    Debug,
    /// `INLINEASM`.
    InlineAssembly,
    /// The header of a bundle.
    Bundle,
    /// `V_SET_INACTIVE_B32`, which really reads its `undef` scalar operand, the saved mask.
    SetInactive,
    /// A call that returns.
    Call,
    /// `S_CBRANCH_EXECZ`.
    BranchIfNoLane,
    /// It branches while any lane is on.
    BranchIfAnyLane,
    /// Any other instruction that stands at the end of a block.
    Terminator,
    /// It belongs to SSA form or to structured control flow, and is gone before LLVM allocates registers.
    NotLowered,
    /// It belongs to whole-wave or chain functions, to `asm goto`, or to the inside of LLVM's own allocation.
    Foreign,
}

/// What an opcode does to EXEC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ExecEffect {
    /// It changes EXEC only if that is its explicit result. An `implicit-def` in MIR is there for scheduling.
    OnlyIfResult,
    /// The same, and it can only add lanes to those of its sources (`s_or`, `s_wqm`).
    WidensIfResult,
    /// The same as the first, and it switches on the lanes that are off unless its other source is a part of the mask
    /// (`s_xor`).
    XorIfResult,
    /// The same as the first, and it takes the complement of its last source, which may be the mask (`s_andn2`, `s_not`).
    ComplementsIfResult,
    /// It changes the mask to one with lanes that were off, whatever its operands (`s_xor_saveexec` and its like).
    Inverts,
    /// It returns the old mask and switches lanes on (`s_or_saveexec`).
    SavesAndWidens,
    /// It returns the old mask and may switch lanes off (the remaining kinds of `saveexec`).
    SavesAndChanges,
    /// It may switch lanes off, whatever its operands (`v_cmpx`, `s_andn1_wrexec`, a kill).
    Changes,
    /// It switches on all lanes, or whole quads, until the matching exit.
    EntersWholeWave,
    /// It restores the mask from before the matching entry.
    ExitsWholeWave,
}

impl ExecEffect {
    /// Whether the opcode leaves EXEC alone unless that is its explicit result.
    #[inline]
    pub const fn needs_result(self) -> bool {
        matches!(self, Self::OnlyIfResult | Self::WidensIfResult | Self::XorIfResult | Self::ComplementsIfResult)
    }
}

/// The part of the hardware that executes an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unit {
    /// It emits no code, or what it becomes depends on its operands.
    None,
    /// Program control: branches, waits, barriers and messages.
    Control,
    /// The scalar ALU.
    Salu,
    /// The vector ALU.
    Valu,
    /// The vector ALU's transcendental pipeline.
    Transcendental,
    /// The matrix pipeline.
    Matrix,
    /// Scalar memory.
    ScalarMemory,
    /// Vector memory: global, scratch, flat, buffer, image and tensor instructions.
    VectorMemory,
    /// The local data share.
    Lds,
    /// Exports.
    Export,
}

impl Unit {
    /// The unit of an opcode with `flags`.
    const fn of(flags: Flags) -> Self {
        let images = Flags::MIMG.union(Flags::VIMAGE).union(Flags::VSAMPLE);
        let rows = [
            (Flags::META.union(Flags::SPILL), Self::None),
            (Flags::MUBUF.union(Flags::MTBUF).union(Flags::FLAT).union(images), Self::VectorMemory),
            // LLVM gives tensor instructions the flag of the vector ALU, and that of no memory encoding.
            (Flags::TENSOR_CNT, Self::VectorMemory),
            (Flags::DS.union(Flags::LDSDIR), Self::Lds),
            (Flags::SMRD, Self::ScalarMemory),
            (Flags::EXP, Self::Export),
            (Flags::MATRIX, Self::Matrix),
            (Flags::TRANS, Self::Transcendental),
            (Flags::VALU, Self::Valu),
            (Flags::SOPP.union(Flags::BRANCH).union(Flags::CALL).union(Flags::RETURN), Self::Control),
            (Flags::SALU, Self::Salu),
        ];
        let mut index = 0;
        while index < rows.len() {
            if flags.intersects(rows[index].0) {
                return rows[index].1;
            }
            index += 1;
        }
        Self::None
    }
}

/// The facts that many opcodes share.
#[derive(Debug)]
pub(crate) struct Traits {
    pub flags: Flags,
    pub reads: Banks,
    pub writes: Banks,
    pub kind: Kind,
    pub operation: Operation,
    pub exec: ExecEffect,
    pub unit: Unit,
}

impl Traits {
    pub const fn new(kind: Kind, operation: Operation, exec: ExecEffect, hidden: [Banks; 2], flags: u128) -> Self {
        let flags = Flags::from_bits_retain(flags);
        Self { flags, reads: hidden[0], writes: hidden[1], kind, operation, exec, unit: Unit::of(flags) }
    }
}
