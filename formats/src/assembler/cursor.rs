//! Takes the operands of a directive off its line, one after the other.

use super::error::Problem;
use crate::asm::lines::{is_word_byte, split_word};

/// What is left of a line. It never starts with white space.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'l>(&'l str);

impl<'l> Cursor<'l> {
    #[inline]
    pub fn new(text: &'l str) -> Self {
        Self(text.trim_ascii_start())
    }

    pub fn rest(&self) -> &'l str {
        self.0
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn peek(&self) -> Option<u8> {
        self.0.bytes().next()
    }

    /// Takes the next `length` bytes.
    #[inline]
    pub fn take(&mut self, length: usize) -> &'l str {
        let (taken, rest) = self.0.split_at(length);
        *self = Self::new(rest);
        taken
    }

    /// Takes `token` if it comes next.
    #[inline]
    pub fn eat(&mut self, token: &str) -> bool {
        self.0.strip_prefix(token).map(|rest| *self = Self::new(rest)).is_some()
    }

    pub fn expect(&mut self, token: &str) -> Result<(), Problem> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    #[inline]
    pub fn expect_end(&self) -> Result<(), Problem> {
        if self.is_empty() { Ok(()) } else { Err(self.expected("the end of the line")) }
    }

    /// The error that `what` should come next.
    #[cold]
    pub fn expected(&self, what: &str) -> Problem {
        let found: String = self.0.trim_ascii_end().chars().take(30).collect();
        let found = if found.contains(|each: char| each.is_control() && each != '\t') {
            found.escape_debug().to_string()
        } else {
            found
        };
        if found.is_empty() {
            format!("expected {what}, but the line ends").into()
        } else {
            format!("expected {what}, but found `{found}`").into()
        }
    }

    /// Takes the letters, digits and signs that can form a name or a number. There may be none.
    #[inline]
    pub fn word(&mut self) -> &'l str {
        self.take(self.0.bytes().position(|byte| !is_word_byte(byte) || byte == b'@').unwrap_or(self.0.len()))
    }

    /// Takes the name of a symbol, which may be in quotes.
    pub fn name(&mut self) -> Result<std::borrow::Cow<'l, str>, Problem> {
        match self.peek() {
            Some(b'"') => self.text().map(Into::into),
            Some(byte) if is_word_byte(byte) && !byte.is_ascii_digit() && byte != b'@' => Ok(self.word().into()),
            _ => Err(self.expected("a name")),
        }
    }

    /// Takes a string that must be UTF-8 text without a zero byte.
    pub fn text(&mut self) -> Result<String, Problem> {
        let text = String::from_utf8(self.string()?).ok().filter(|text| !text.contains('\0'));
        Ok(text.ok_or("a name must be UTF-8 text without a zero byte")?)
    }

    /// Takes a string in quotes, and returns the bytes that it stands for.
    pub fn string(&mut self) -> Result<Vec<u8>, Problem> {
        if self.peek() != Some(b'"') {
            return Err(self.expected("a string in quotes"));
        }
        let mut rest = &self.take(split_word(self.0).0.len()).as_bytes()[1..];
        let mut bytes = Vec::with_capacity(rest.len());
        loop {
            match rest.split_off_first().ok_or("this string has no closing quote")? {
                b'"' => return Ok(bytes),
                b'\\' => bytes.push(escape(&mut rest)?),
                &byte => bytes.push(byte),
            }
        }
    }
}

/// Takes what follows a backslash.
fn escape(rest: &mut &[u8]) -> Result<u8, Problem> {
    let first = rest.first().copied();
    let mut digits = |skipped: usize, radix: u32, most: usize| {
        let digits = rest[skipped..].iter().take(most).map_while(|&byte| char::from(byte).to_digit(radix));
        let (count, value) =
            digits.fold((0, 0u32), |(count, value), digit| (count + 1, value.wrapping_mul(radix) | digit));
        *rest = &rest[skipped + count..];
        (count > 0).then_some(value)
    };
    let byte = match first {
        Some(b'0'..=b'7') => digits(0, 8, 3).and_then(|value| value.try_into().ok()),
        Some(b'x' | b'X') => digits(1, 16, usize::MAX).map(|value| value as u8),
        _ => rest.split_off_first().and_then(|letter| {
            b"bfnrt\"'\\".iter().position(|known| known == letter).map(|at| b"\x08\x0c\n\r\t\"'\\"[at])
        }),
    };
    Ok(byte.ok_or("a backslash here starts no known escape")?)
}
