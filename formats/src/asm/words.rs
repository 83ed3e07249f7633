//! Instructions that a text has as numbers, as in `.long 0xbf8c0f70`.

use std::ops::Range;

use super::decode;
use super::lines::integer;
use super::listing::{Listing, StatementFlags};

/// Where one number stands.
#[derive(Clone, Debug)]
pub(super) struct Word {
    /// The first number of a directive starts with the directive.
    pub span: Range<usize>,
    pub line: u32,
    pub flags: StatementFlags,
    /// Its address, in a disassembly.
    pub address: u64,
}

/// A run of numbers that has yet to be decoded. Their bytes are the last of the listing's code.
#[derive(Default)]
pub(super) struct Words {
    words: Vec<Word>,
}

impl Words {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    pub fn push(&mut self, listing: &mut Listing<'_>, value: u32, word: Word) {
        listing.code.to_mut().extend(value.to_le_bytes());
        self.words.push(word);
    }

    /// Ends the run, and makes statements of it. Those of a disassembly get their `extents`.
    pub fn decode(&mut self, listing: &mut Listing<'_>, extents: &mut Vec<Range<u64>>) {
        let Listing { isa, code, statements, operands, is_disassembly, .. } = listing;
        let start = code.len() - 4 * self.words.len();
        decode::sweep(*isa, code, start..code.len(), (statements, operands), |statement| {
            let [first, last] = [statement.encoding.start, statement.encoding.end - 4]
                .map(|offset| &self.words[(offset as usize - start) / 4]);
            (statement.span, statement.line) = (first.span.start as u32..last.span.end as u32, first.line);
            statement.flags |= first.flags;
            extents.extend(is_disassembly.then(|| first.address..last.address + 4));
        });
        self.words.clear();
    }
}

/// The operands of a `.long`, each with its text, if all are plain numbers.
pub(super) fn numbers(operands: &str) -> Option<Vec<(u32, &str)>> {
    let word = |text| {
        let value = integer(text).filter(|value| (i32::MIN.into()..=u32::MAX.into()).contains(value))?;
        Some((value as u32, str::trim_ascii(text)))
    };
    operands.split(',').map(word).collect()
}

/// The address and the words in a comment of `llvm-objdump`, such as `000000002008: C0060200 00000000`.
pub(super) fn in_comment(comment: &str) -> Option<(u64, impl Iterator<Item = u32> + Clone)> {
    let (address, words) = comment.split_once(':')?;
    let words = words.split_ascii_whitespace().map_while(|word| u32::from_str_radix(word, 16).ok());
    Some((u64::from_str_radix(address, 16).ok()?, words))
}
