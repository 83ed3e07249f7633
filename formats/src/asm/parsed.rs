//! Instructions that have been parsed once, for whoever reads the same text again.

use std::ops::Range;
use std::sync::Arc;

use gpu_isa::{Description, Operand};

/// The instructions of a text, by the offsets at which they start. The [assembler](crate::assembler) makes it, so the
/// symbols that stand for numbers are resolved. A clone shares the data.
#[derive(Clone, Debug, Default)]
pub struct Parsed {
    /// In the order of the text.
    entries: Arc<Vec<Entry>>,
    operands: Arc<Vec<Operand>>,
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    offset: u32,
    first_operand: u32,
    description: Description,
    operand_count: u8,
}

impl Parsed {
    pub(crate) fn recall(&self) -> Recall<'_> {
        Recall { entries: &self.entries, operands: &self.operands }
    }

    /// The same instructions after `changes`, each of which replaces a range of the text by so many bytes. They are in
    /// the order of the text. An instruction that starts in a replaced range is forgotten.
    pub(super) fn after(&self, changes: &[(Range<usize>, usize)]) -> Self {
        let (mut changes, mut growth) = (changes.iter().peekable(), 0u32);
        let moved = |entry: &Entry| {
            let offset = entry.offset as usize;
            while let Some((range, length)) = changes.next_if(|(range, _)| range.end <= offset) {
                growth = growth.wrapping_add(length.wrapping_sub(range.len()) as u32);
            }
            let is_kept = changes.peek().is_none_or(|(range, _)| offset < range.start);
            is_kept.then_some(Entry { offset: entry.offset.wrapping_add(growth), ..*entry })
        };
        let mut entries = Vec::with_capacity(self.entries.len());
        entries.extend(self.entries.iter().filter_map(moved));
        Self { entries: entries.into(), operands: Arc::clone(&self.operands) }
    }
}

/// Looks instructions up in the order of the text.
#[derive(Clone, Copy, Default)]
pub(crate) struct Recall<'a> {
    entries: &'a [Entry],
    operands: &'a [Operand],
}

impl<'a> Recall<'a> {
    /// The instruction that starts at `offset`, if it is known. The spans of its operands count from there.
    #[inline]
    pub fn at(&mut self, offset: usize) -> Option<(Description, &'a [Operand])> {
        while let [entry, rest @ ..] = self.entries
            && entry.offset as usize <= offset
        {
            self.entries = rest;
            if entry.offset as usize == offset {
                let operands = &self.operands[entry.first_operand as usize..][..entry.operand_count.into()];
                return Some((entry.description, operands));
            }
        }
        None
    }
}

/// Collects a [`Parsed`].
#[derive(Default)]
pub(crate) struct Recorder {
    entries: Vec<Entry>,
    operands: Vec<Operand>,
}

impl Recorder {
    /// A recorder that need not grow for a usual text of this length.
    pub fn for_text(length: usize) -> Self {
        Self { entries: Vec::with_capacity(length / 24), operands: Vec::with_capacity(length / 6) }
    }

    #[inline]
    pub fn push(&mut self, offset: usize, description: Description, operands: &[Operand]) {
        let (first_operand, operand_count) = (self.operands.len() as u32, operands.len() as u8);
        self.entries.push(Entry { offset: offset as u32, first_operand, description, operand_count });
        self.operands.extend_from_slice(operands);
    }

    pub fn finish(self) -> Parsed {
        Parsed { entries: self.entries.into(), operands: self.operands.into() }
    }
}
