//! What a caller can say about register numbers. None of it bears on whether an allocation is right.

use crate::value::Unit;
use gpu_flow::Inst;
use gpu_targets::FileId;

/// How two registers should differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Apart {
    /// In their [bank](gpu_targets::RegisterFile::banks).
    Bank,
    /// One even, one odd.
    Parity,
    /// Their two values share no register, even if they are never live at once. Ask for this where writing the one
    /// soon after the last read of the other would need padding.
    Disjoint,
}

/// A hint about register numbers, which is followed where that costs nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Preference {
    /// The instruction that gains. The hint is weighted by how often its block runs.
    pub inst: Inst,
    /// The two registers.
    pub units: [Unit; 2],
    /// How they should differ.
    pub apart: Apart,
}

/// Registers that some reads *mark* for the rest of the function. After each write to a marked register, its reader may
/// have to wait, as [`MarkRole`] says. The SGPRs of gfx120x are an example.
///
/// Spills and reloads of such registers count as [`Marks`](MarkRole::Marks), and moves as [`Waits`](MarkRole::Waits).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Marking {
    /// A file of the group that is concerned.
    pub file: FileId,
    /// Whether a read marks the whole aligned pair that holds its register.
    pub marks_pairs: bool,
}

/// What an instruction has to do with [marked](Marking) registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MarkRole {
    /// It marks nothing and waits for nothing, and nothing waits for its results. A memory instruction is an example.
    #[default]
    Exempt,
    /// It waits to read a marked register that another instruction in this role wrote, as a scalar instruction does.
    Waits,
    /// It marks the registers that it reads. It waits to read a marked one that an instruction in this role or in
    /// [`Waits`](Self::Waits) wrote, as a vector instruction does.
    Marks,
}
