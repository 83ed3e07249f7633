//! An instruction's operands.

use cranelift_entity::entity_impl;
use gpu_flow::Block;

use super::{PhysReg, Span, SubReg, VirtReg};

/// An object of the function's `stack:` list, by its `id`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StackSlot(u32);
entity_impl!(StackSlot, "%stack.");

/// One operand. An instruction lists its results first, in the order of the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    /// What it names.
    pub kind: OperandKind,
    /// How a register is used. Empty for a plain read and for anything that is no register.
    pub flags: OperandFlags,
    /// `(tied-def N)`: the index of the result that shares this input's register.
    pub tied_def: Option<u8>,
}

/// What an operand names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperandKind {
    /// A virtual register, or a part of it.
    Virtual(VirtReg, Option<SubReg>),
    /// A physical register.
    Physical(PhysReg),
    /// A decimal integer that fits 32 signed bits.
    Immediate(i32),
    /// Any other number.
    Literal(Span),
    /// A block of this function.
    Block(Block),
    /// An object on the stack.
    Stack(StackSlot),
    /// The registers that a call preserves: `csr_amdgpu` or `CustomRegMask(...)`.
    RegisterMask(Span),
    /// Anything else: a symbol, a string, metadata, a named wait such as `.Vmcnt_0`.
    Other(Span),
}

bitflags::bitflags! {
    /// The words before a register operand.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct OperandFlags: u16 {
        /// Written: it stands before `=`, or after `def` or `implicit-def`.
        const DEF = 1;
        /// `implicit` or `implicit-def`.
        const IMPLICIT = 1 << 1;
        /// `internal`: it reads a value made inside its bundle.
        const INTERNAL = 1 << 2;
        /// `dead`: nothing reads the result.
        const DEAD = 1 << 3;
        /// `killed`: the last read.
        const KILLED = 1 << 4;
        /// `undef`: an input's value does not matter; the rest of a partly written register holds nothing.
        const UNDEF = 1 << 5;
        /// `early-clobber`: written before the inputs are read.
        const EARLY_CLOBBER = 1 << 6;
        /// `renamable`: later passes may change the register.
        const RENAMABLE = 1 << 7;
        /// `debug-use`.
        const DEBUG = 1 << 8;
    }
}

/// The words that stand for one flag each, in the order that LLVM prints them.
pub(super) const FLAG_WORDS: [(&str, OperandFlags); 7] = [
    ("internal", OperandFlags::INTERNAL),
    ("dead", OperandFlags::DEAD),
    ("killed", OperandFlags::KILLED),
    ("undef", OperandFlags::UNDEF),
    ("early-clobber", OperandFlags::EARLY_CLOBBER),
    ("renamable", OperandFlags::RENAMABLE),
    ("debug-use", OperandFlags::DEBUG),
];

impl Operand {
    /// An operand with no flags.
    #[inline]
    pub const fn new(kind: OperandKind) -> Self {
        Self { kind, flags: OperandFlags::empty(), tied_def: None }
    }

    /// An integer.
    #[inline]
    pub const fn immediate(value: i32) -> Self {
        Self::new(OperandKind::Immediate(value))
    }

    /// A read of `register`.
    #[inline]
    pub const fn read(register: PhysReg) -> Self {
        Self::new(OperandKind::Physical(register))
    }

    /// A write of `register`.
    #[inline]
    pub const fn write(register: PhysReg) -> Self {
        Self::read(register).with(OperandFlags::DEF)
    }

    /// The same, with `flags` as well.
    #[inline]
    pub const fn with(self, flags: OperandFlags) -> Self {
        Self { flags: self.flags.union(flags), ..self }
    }

    /// Whether the instruction writes it.
    #[inline]
    pub fn is_def(&self) -> bool {
        self.flags.contains(OperandFlags::DEF)
    }

    /// Whether it is `implicit` or `implicit-def`.
    #[inline]
    pub fn is_implicit(&self) -> bool {
        self.flags.contains(OperandFlags::IMPLICIT)
    }

    /// Whether it is `undef`.
    #[inline]
    pub fn is_undef(&self) -> bool {
        self.flags.contains(OperandFlags::UNDEF)
    }
}
