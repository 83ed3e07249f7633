//! Memory operands: what follows `::`.

use std::fmt;

use super::text::{item_length, leading_number};
use super::{Span, StackSlot};

/// A metadata node, `!7`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MetadataId(pub u32);

impl MetadataId {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        text.trim_ascii().strip_prefix('!')?.parse().ok().map(Self)
    }
}

bitflags::bitflags! {
    /// The kind of a memory access.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct MemoryFlags: u8 {
        /// It reads.
        const LOAD = 1;
        /// It writes.
        const STORE = 1 << 1;
        /// `volatile`.
        const VOLATILE = 1 << 2;
        /// `invariant`: the memory never changes.
        const INVARIANT = 1 << 3;
        /// `dereferenceable`: the access cannot fault.
        const DEREFERENCEABLE = 1 << 4;
        /// It has an ordering, such as `monotonic`.
        const ATOMIC = 1 << 5;
        /// `non-temporal`: the data will not be needed again soon.
        const NONTEMPORAL = 1 << 6;
        /// `"amdgpu-last-use"`: the data will not be needed again.
        const LAST_USE = 1 << 7;
    }
}

/// What a memory operand says of its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pointer {
    /// Nothing.
    Unknown,
    /// A value of the IR: `%ir.name`, `@global`, or a constant in backquotes.
    Ir(Span),
    /// An object of the `stack:` list.
    Stack(StackSlot),
    /// Something else, such as `%fixed-stack.0` or `got`.
    Other(Span),
}

/// One access to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryOperand {
    /// Its kind.
    pub flags: MemoryFlags,
    /// `addrspace N`, if written. LLVM leaves it out for space 0, and people often leave it out.
    pub address_space: Option<u32>,
    /// The base address.
    pub pointer: Pointer,
    /// Bytes from the base.
    pub offset: i32,
    /// The size in bytes, if known.
    pub bytes: Option<u32>,
    /// `!alias.scope`; see [`Function::alias_scopes`](super::Function::alias_scopes).
    pub alias_scope: Option<MetadataId>,
    /// `!noalias`.
    pub noalias: Option<MetadataId>,
    /// Its text with the parentheses; empty if an edit made it.
    pub text: Span,
}

const PRIVATE_ADDRESS_SPACE: u32 = 5;

impl MemoryOperand {
    /// The operand of a spill (`MemoryFlags::STORE`) or a reload (`MemoryFlags::LOAD`).
    #[inline]
    pub fn spill(flags: MemoryFlags, slot: StackSlot, offset: i32, bytes: u32) -> Self {
        let (address_space, pointer) = (Some(PRIVATE_ADDRESS_SPACE), Pointer::Stack(slot));
        Self { flags, address_space, pointer, offset, bytes: Some(bytes), ..Self::blank(Span::default()) }
    }

    fn blank(text: Span) -> Self {
        let (flags, pointer) = (MemoryFlags::empty(), Pointer::Unknown);
        Self { flags, address_space: None, pointer, offset: 0, bytes: None, alias_scope: None, noalias: None, text }
    }

    /// Reads the operand whose `(` is at `start`. `text` ends with the line.
    pub(super) fn parse(text: &str, start: usize) -> Option<Self> {
        let mut operand = Self::blank(Span::default());
        let mut end = start + 1 + item_length(text[start..].strip_prefix('(')?);
        operand.read_access(&text[..end], start + 1)?;
        while text[end..].starts_with(',') {
            let item = &text[end + 1..][..item_length(&text[end + 1..])];
            end += 1 + item.len();
            let item = item.trim_ascii();
            if let Some(space) = item.strip_prefix("addrspace") {
                operand.address_space = Some(space.trim_ascii().parse().ok()?);
            } else if let Some(list) = item.strip_prefix("!alias.scope") {
                operand.alias_scope = MetadataId::parse(list);
            } else if let Some(list) = item.strip_prefix("!noalias ") {
                operand.noalias = MetadataId::parse(list);
            }
        }
        operand.text = Span::new(start, end + 1);
        text[end..].starts_with(')').then_some(operand)
    }

    /// Reads `volatile load (s32) from %ir.p + 4`, which ends where `text` does.
    fn read_access(&mut self, text: &str, start: usize) -> Option<()> {
        let mut rest = text[start..].trim_ascii_start();
        while !rest.is_empty() {
            let close = if rest.starts_with('(') { b')' } else { b' ' };
            let (word, after) = rest.split_at(rest.bytes().position(|byte| byte == close).unwrap_or(rest.len()));
            rest = after.trim_ascii_start();
            match word {
                "load" => self.flags |= MemoryFlags::LOAD,
                "store" => self.flags |= MemoryFlags::STORE,
                "volatile" => self.flags |= MemoryFlags::VOLATILE,
                "non-temporal" => self.flags |= MemoryFlags::NONTEMPORAL,
                "\"amdgpu-last-use\"" => self.flags |= MemoryFlags::LAST_USE,
                "invariant" => self.flags |= MemoryFlags::INVARIANT,
                "dereferenceable" => self.flags |= MemoryFlags::DEREFERENCEABLE,
                "unordered" | "monotonic" | "acquire" | "release" | "acq_rel" | "seq_cst" => {
                    self.flags |= MemoryFlags::ATOMIC;
                }
                "from" | "into" | "on" => {
                    self.read_pointer(text.len() - rest.len(), rest.trim_ascii_end());
                    break;
                }
                _ => self.bytes = self.bytes.or_else(|| size_in_bytes(word)),
            }
        }
        self.flags.intersects(MemoryFlags::LOAD | MemoryFlags::STORE).then_some(())
    }

    fn read_pointer(&mut self, start: usize, mut pointer: &str) {
        let before_digits = pointer.trim_end_matches(|c: char| c.is_ascii_digit());
        if let Some(base) = before_digits.strip_suffix(" + ").or_else(|| before_digits.strip_suffix(" - ")) {
            let Ok(distance) = pointer[before_digits.len()..].parse::<i32>() else { return };
            self.offset = if before_digits.ends_with("+ ") { distance } else { -distance };
            pointer = base;
        }
        let span = Span::new(start, start + pointer.len());
        self.pointer = match pointer.strip_prefix("%stack.").and_then(leading_number) {
            Some((id, _)) if id < u32::MAX => Pointer::Stack(StackSlot::from_u32(id)),
            _ if pointer.starts_with("%ir.") || pointer.starts_with(['@', '`']) => Pointer::Ir(span),
            _ if pointer == "unknown-address" => Pointer::Unknown,
            _ => Pointer::Other(span),
        };
    }

    /// Writes an operand that [`MemoryOperand::spill`] made.
    pub(super) fn write_new(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (verb, preposition) =
            if self.flags.contains(MemoryFlags::STORE) { ("store", "into") } else { ("load", "from") };
        let bytes = self.bytes.unwrap_or(4);
        write!(f, "({verb} (s{})", bytes * 8)?;
        if let Pointer::Stack(slot) = self.pointer {
            write!(f, " {preposition} {slot}")?;
            if self.offset != 0 {
                write!(f, " + {}", self.offset)?;
            }
        }
        write!(f, ", align {}, addrspace {PRIVATE_ADDRESS_SPACE})", bytes.min(4))
    }
}

/// The size of `(s32` or `(<4 x s32>`, or a bare number of bytes.
fn size_in_bytes(word: &str) -> Option<u32> {
    let Some(kind) = word.strip_prefix('(') else { return word.parse().ok() };
    let (count, element) = match kind.strip_prefix('<') {
        Some(vector) => leading_number(vector).and_then(|(count, rest)| Some((count, rest.strip_prefix(" x ")?)))?,
        None => (1, kind),
    };
    let (bits, _) = leading_number(element.strip_prefix(['s', 'i', 'f'])?)?;
    Some(bits.checked_mul(count)?.div_ceil(8))
}
