//! An instruction: an opcode, and where its operands and its text are kept.

use std::ops::Range;

use cranelift_entity::entity_impl;
use cranelift_entity::packed_option::PackedOption;

use super::Span;

/// An opcode, numbered densely within one function so that a table can classify each once.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Opcode(u32);
entity_impl!(Opcode, "opcode");

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct SourceId(u32);
entity_impl!(SourceId, "source");

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct CommentId(u32);
entity_impl!(CommentId, "comment");

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(super) struct State: u8 {
        const OPENS_BUNDLE = 1;
        const IN_BUNDLE = 1 << 1;
        /// Its source line no longer says what it is.
        const EDITED = 1 << 2;
        /// It has no line of its own in the source.
        const NEW = 1 << 3;
    }
}

/// One instruction. It means something only to the [`Function`](super::Function) that made it.
#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    pub(super) opcode: Opcode,
    pub(super) first_operand: u32,
    pub(super) first_memory: u32,
    pub(super) source: PackedOption<SourceId>,
    pub(super) comment: PackedOption<CommentId>,
    pub(super) num_operands: u16,
    pub(super) num_memory: u8,
    pub(super) state: State,
}

impl Instruction {
    /// What it does.
    #[inline]
    pub fn opcode(&self) -> Opcode {
        self.opcode
    }

    /// Whether its line ends with `{`, as a `BUNDLE` does. The members follow as instructions of their own.
    #[inline]
    pub fn opens_bundle(&self) -> bool {
        self.state.contains(State::OPENS_BUNDLE)
    }

    /// Whether it stands between a bundle's braces.
    #[inline]
    pub fn in_bundle(&self) -> bool {
        self.state.contains(State::IN_BUNDLE)
    }

    /// Whether an edit added it.
    #[inline]
    pub fn is_new(&self) -> bool {
        self.state.contains(State::NEW)
    }

    #[inline]
    pub(super) fn operand_range(&self) -> Range<usize> {
        self.first_operand as usize..self.first_operand as usize + usize::from(self.num_operands)
    }

    #[inline]
    pub(super) fn memory_range(&self) -> Range<usize> {
        self.first_memory as usize..self.first_memory as usize + usize::from(self.num_memory)
    }
}

/// Where an instruction was read.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Source {
    pub line: u32,
    /// The instruction, without indentation, `{` or comment.
    pub text: Span,
    /// The words before the opcode, such as `nsw`, with the space after them.
    pub modifiers: Span,
    /// `debug-location` and its like, after the operands.
    pub annotations: Span,
}
