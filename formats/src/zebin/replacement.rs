//! New code for a kernel of a program.

/// The new code of a kernel, from the end of its prologue on.
#[derive(Clone, Debug, Default)]
pub struct Replacement {
    /// The encoded instructions.
    pub code: Vec<u8>,
    /// 128 or 256.
    pub grfs: u16,
    /// How many threads of that size an execution unit holds.
    pub threads: u32,
    /// The scratch memory that a thread needs.
    pub scratch_bytes: u32,
    /// The immediates that the loader fills in.
    pub relocations: Vec<Relocation>,
    /// For [`Program::comments`](super::Program::comments), each with the offset of its instruction in [`code`](Self::code).
    pub comments: Vec<(u32, String)>,
}

/// An instruction whose immediate is half of a symbol's address.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// The offset of the instruction, which must not be compacted.
    pub instruction: u32,
    /// The symbol.
    pub symbol: String,
    /// Whether it is the high half.
    pub is_high: bool,
}
