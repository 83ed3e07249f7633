//! A place in the text of one instruction.

use crate::error::{ParseError, ParseErrorKind};
use crate::mode::Mode;
use crate::operand::Span;
use crate::register::is_word_byte;

/// Gives the value of a symbol, if it has one that is known.
pub type Symbols<'a> = &'a dyn Fn(&str) -> Option<i64>;

pub type Parsed<T> = Result<T, ParseError>;

/// A place in the text. It always stands at the start of something, past blanks and comments.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub text: &'a str,
    pub mode: Mode,
    pub symbols: Symbols<'a>,
    /// The offset of what comes next.
    pub at: usize,
    /// The offset after what was last taken.
    pub end: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str, mode: Mode, symbols: Symbols<'a>) -> Self {
        let mut cursor = Self { text, mode, symbols, at: 0, end: 0 };
        cursor.advance(0);
        cursor
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    #[inline]
    pub fn peek(&self) -> Option<u8> {
        self.rest().first().copied()
    }

    /// Takes `length` bytes, and skips what follows them up to the next thing.
    #[inline]
    pub fn advance(&mut self, length: usize) {
        self.at += length;
        self.end = self.at;
        loop {
            match self.rest() {
                [b' ' | b'\t' | b'\r' | b'\n', ..] => self.at += 1,
                [b';', ..] | [b'/', b'/', ..] => {
                    self.at = self.text[self.at..].find('\n').map_or(self.text.len(), |length| self.at + length);
                }
                [b'/', b'*', ..] if let Some(length) = self.text[self.at + 2..].find("*/") => self.at += length + 4,
                _ => return,
            }
        }
    }

    /// Takes `byte` if it comes next.
    #[inline]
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
        &self.text[self.at..][..self.rest().iter().take_while(|&&byte| is_word_byte(byte)).count()]
    }

    #[inline]
    pub fn word(&mut self) -> &'a str {
        let word = self.peek_word();
        self.advance(word.len());
        word
    }

    /// Takes the next word if `find` knows it, and returns its answer.
    pub fn known<T>(&mut self, find: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let found = find(self.peek_word())?;
        self.word();
        Some(found)
    }

    /// Takes the next word if it is one of `names`, and returns its index.
    pub fn one_of(&mut self, names: &[&str]) -> Option<i64> {
        self.known(|word| names.iter().position(|&name| !name.is_empty() && name == word)).map(|index| index as i64)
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
