//! A place in a line of assembly.

use crate::error::{ParseError, ParseErrorKind};
use crate::operand::Span;

pub(crate) type Parsed<T> = Result<T, ParseError>;

/// Whether `byte` can be part of a name.
#[inline]
pub(crate) fn is_word_byte(byte: u8) -> bool {
    const WORD: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0);
        while byte < 128u8 {
            table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$');
            byte += 1;
        }
        table
    };
    WORD[usize::from(byte)]
}

/// A place in the text. It always stands at the start of something, past blanks and comments.
#[derive(Clone, Copy)]
pub struct Scanner<'a> {
    pub text: &'a str,
    /// The offset of what comes next.
    pub at: usize,
    /// The offset after what was last taken.
    pub end: usize,
}

impl<'a> Scanner<'a> {
    #[inline]
    pub fn new(text: &'a str) -> Self {
        let mut scanner = Self { text, at: 0, end: 0 };
        scanner.advance(0);
        scanner
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    #[inline]
    pub fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    /// Takes `length` bytes, and skips what follows them up to the next thing.
    #[inline(always)]
    pub fn advance(&mut self, length: usize) {
        self.at += length;
        self.end = self.at;
        // Compilers write one blank at most.
        self.at += usize::from(self.peek() == Some(b' '));
        if matches!(self.peek(), Some(..=b' ' | b';' | b'/')) {
            self.at = skip_blanks(self.text, self.at);
        }
    }

    /// Takes `byte` if it comes next.
    #[inline(always)]
    pub fn eat(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        if is_next {
            self.advance(1);
        }
        is_next
    }

    /// Takes `byte`, which the error calls `what`.
    #[inline]
    pub fn expect(&mut self, byte: u8, what: &'static str) -> Parsed<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.expected(what)) }
    }

    /// The name or the number that comes next. It is empty if something else does.
    #[inline]
    pub fn peek_word(&self) -> &'a str {
        let mut end = self.at;
        while self.text.as_bytes().get(end).is_some_and(|&byte| is_word_byte(byte)) {
            end += 1;
        }
        &self.text[self.at..end]
    }

    #[inline]
    pub fn word(&mut self) -> &'a str {
        let word = self.peek_word();
        self.advance(word.len());
        word
    }

    /// Takes the next word if `find` knows it, and returns its answer.
    #[inline]
    pub fn known<T>(&mut self, find: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let word = self.peek_word();
        let found = find(word)?;
        self.advance(word.len());
        Some(found)
    }

    /// Takes the next word if it is one of `names`, and returns its index.
    pub fn one_of(&mut self, names: &[&str]) -> Option<i64> {
        let find = |word: &str| names.iter().position(|name| !name.is_empty() && same(name, word));
        self.known(find).map(|index| index as i64)
    }

    /// Takes text in double quotes, if that comes next, and returns it with the quotes.
    pub fn quoted(&mut self) -> Option<&'a str> {
        let (rest, mut last) = (self.rest().strip_prefix(b"\"")?, 0);
        while *rest.get(last)? != b'"' {
            last += 1 + usize::from(rest[last] == b'\\');
        }
        let quoted = &self.text[self.at..][..last + 2];
        self.advance(quoted.len());
        Some(quoted)
    }

    /// Says that what comes next is not `what`.
    #[cold]
    pub fn expected(&self, what: &'static str) -> ParseError {
        let length = self.peek_word().len().max(self.text[self.at..].chars().next().map_or(0, char::len_utf8));
        ParseError { kind: ParseErrorKind::Expected(what), span: Span::new(self.at, self.at + length) }
    }

    /// Blames what has been taken since `start`.
    #[cold]
    pub fn error_since(&self, start: usize, kind: ParseErrorKind) -> ParseError {
        ParseError { kind, span: Span::new(start, self.end.max(start)) }
    }
}

/// The offset of the first thing from `at` on that is neither a blank nor a comment.
#[inline(never)]
fn skip_blanks(text: &str, mut at: usize) -> usize {
    loop {
        match text.as_bytes()[at..] {
            [b' ' | b'\t' | b'\r' | b'\n', ..] => at += 1,
            [b';', ..] | [b'/', b'/', ..] => at = text[at..].find('\n').map_or(text.len(), |length| at + length),
            [b'/', b'*', ref rest @ ..] if let Some(length) = rest.windows(2).position(|pair| pair == b"*/") => {
                at += length + 4;
            }
            _ => return at,
        }
    }
}

/// Whether two names are equal. They are so short that a call of `memcmp` would cost more than the comparison.
#[inline]
pub(crate) fn same(one: impl AsRef<[u8]>, other: impl AsRef<[u8]>) -> bool {
    let (one, other) = (one.as_ref(), other.as_ref());
    match one.len() {
        length if length != other.len() => false,
        ..4 => one.iter().zip(other).all(|(one, other)| one == other),
        4..8 => one.first_chunk::<4>() == other.first_chunk() && one.last_chunk::<4>() == other.last_chunk(),
        _ => {
            one.last_chunk::<8>() == other.last_chunk()
                && one.as_chunks::<8>().0.iter().zip(other.as_chunks::<8>().0).all(|(one, other)| one == other)
        }
    }
}
