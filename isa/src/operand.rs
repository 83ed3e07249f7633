//! An instruction's operands, whether it comes from MIR, from assembly or from bytes.

use std::fmt;
use std::ops::Range;

use cranelift_entity::entity_impl;
use gpu_flow::Block;

use crate::register::PhysReg;

/// A virtual register. `%7` has index 7; named ones (`%sum`) are numbered after the numbered ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VirtReg(u32);
entity_impl!(VirtReg, "%");

/// A part of a virtual register, counted in 16-bit halves: `sub2_sub3` is 4 halves from half 4.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SubReg {
    /// The first half.
    pub first_half: u8,
    /// How many halves.
    pub halves: u8,
}

impl SubReg {
    /// Reads `sub1`, `sub2_sub3`, `hi16`, `sub1_lo16` and other contiguous runs.
    pub fn parse(name: &str) -> Option<Self> {
        let mut run: Option<(u32, u32)> = None;
        let mut words = name.split('_').peekable();
        while words.peek().is_some() {
            let dword = words.next_if(|word| word.starts_with("sub"));
            let base = dword.map_or(Some(0), |word| word[3..].parse::<u32>().ok().filter(|&index| index < 64))? * 2;
            let (start, end) = match words.next_if(|word| matches!(*word, "lo16" | "hi16")) {
                Some("lo16") => (base, base + 1),
                Some(_) => (base + 1, base + 2),
                None => dword.map(|_| (base, base + 2))?,
            };
            run = match run {
                Some((first, last)) if (first..=last).contains(&start) => Some((first, end.max(last))),
                Some(_) => return None,
                None => Some((start, end)),
            };
        }
        run.map(|(start, end)| Self { first_half: start as u8, halves: (end - start) as u8 })
    }
}

impl fmt::Display for SubReg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let first = self.first_half / 2;
        if self.halves == 1 {
            let half = if self.first_half.is_multiple_of(2) { "lo16" } else { "hi16" };
            return if first == 0 { f.write_str(half) } else { write!(f, "sub{first}_{half}") };
        }
        write!(f, "sub{first}")?;
        (1..self.halves / 2).try_for_each(|next| write!(f, "_sub{}", first + next))
    }
}

/// A piece of text, by its byte offsets. Whoever holds the operand knows which text that is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    /// The offset of the first byte.
    pub start: u32,
    /// The offset after the last byte.
    pub end: u32,
}

impl Span {
    /// The bytes from `start` to `end`, which must be below 4 GiB.
    #[inline]
    pub const fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    /// The byte offsets.
    #[inline]
    pub const fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// Whether there is no text.
    #[inline]
    pub const fn is_empty(self) -> bool {
        self.start == self.end
    }
}

/// An object on the stack. In MIR this is its `id` in the function's `stack:` list.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StackSlot(u32);
entity_impl!(StackSlot, "%stack.");

/// One operand. An instruction lists them in MIR's order, which has the results first.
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
    /// A number that fits 32 signed bits. A floating-point constant is its bit pattern.
    Immediate(i32),
    /// Any other number, as its low and its high 32 bits. See [`Operand::constant`].
    Wide([u32; 2]),
    /// A constant that is encoded as a 32-bit literal even if it has a shorter form: `lit(...)` in assembly.
    Literal(u32),
    /// The same for a 64-bit literal, as its low and its high 32 bits: `lit64(...)`.
    Literal64([u32; 2]),
    /// A block of this function.
    Block(Block),
    /// An object on the stack.
    Stack(StackSlot),
    /// The registers that a call preserves: `csr_amdgpu` or `CustomRegMask(...)`.
    RegisterMask(Span),
    /// Anything that only the holder understands: a label, a symbol, a string, metadata.
    Text(Span),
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

    /// A number of any size: [`Immediate`](OperandKind::Immediate) if it fits, or else [`Wide`](OperandKind::Wide).
    #[inline]
    pub const fn constant(value: i64) -> Self {
        if value as i32 as i64 == value {
            Self::immediate(value as i32)
        } else {
            Self::new(OperandKind::Wide([value as u32, (value >> 32) as u32]))
        }
    }

    /// The number, if it is an [`Immediate`](OperandKind::Immediate) or a [`Wide`](OperandKind::Wide) one.
    #[inline]
    pub const fn as_constant(&self) -> Option<i64> {
        match self.kind {
            OperandKind::Immediate(value) => Some(value as i64),
            OperandKind::Wide([low, high]) => Some((high as i64) << 32 | low as i64),
            _ => None,
        }
    }

    /// The register, if it is a physical one.
    #[inline]
    pub const fn as_physical(&self) -> Option<PhysReg> {
        match self.kind {
            OperandKind::Physical(register) => Some(register),
            _ => None,
        }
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

const _: () = assert!(size_of::<Operand>() == 16);
