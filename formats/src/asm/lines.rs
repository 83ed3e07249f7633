//! Splits assembly text into lines, and takes the comments and labels off each.

use std::borrow::Cow;

use memchr::{memchr, memchr2, memchr3, memmem};

/// One line. A `/* */` comment that spans lines joins them, as it does for the assembler.
pub(crate) struct Line<'t> {
    /// Counted from 1.
    pub number: u32,
    /// Where the line starts in the text.
    pub offset: usize,
    /// What stands before the comment, with `/* */` blanked out so that offsets still hold.
    pub code: Cow<'t, str>,
    /// What follows `;` or `//`.
    pub comment: &'t str,
}

pub(crate) struct Lines<'t> {
    text: &'t str,
    offset: usize,
    number: u32,
}

impl<'t> Lines<'t> {
    pub fn new(text: &'t str) -> Self {
        Self { text, offset: text.len() - text.trim_start_matches('\u{feff}').len(), number: 0 }
    }

    /// Passes over every line up to the one that holds `terminator`, and that one too. Returns the text before the
    /// terminator, if there is one.
    pub fn skip_past(&mut self, terminator: &str) -> Option<&'t str> {
        let rest = &self.text[self.offset..];
        let found = memmem::find(rest.as_bytes(), terminator.as_bytes())?;
        self.number += memchr::memchr_iter(b'\n', &rest.as_bytes()[..found]).count() as u32 + 1;
        self.offset = (self.line_end(self.offset + found) + 1).min(self.text.len());
        Some(&rest[..found])
    }

    /// Passes over the next lines for as long as `is_dull` accepts the text from their start on. It stops at
    /// one that could open a comment.
    #[inline]
    pub fn pass_over(&mut self, is_dull: impl Fn(&[u8]) -> bool) {
        let mut rest = &self.text.as_bytes()[self.offset..];
        while is_dull(rest)
            && let Some(length) = memchr2(b'\n', b'*', rest).filter(|&length| rest[length] == b'\n')
        {
            rest = &rest[length + 1..];
            self.number += 1;
        }
        self.offset = self.text.len() - rest.len();
    }

    fn line_end(&self, from: usize) -> usize {
        memchr(b'\n', &self.text.as_bytes()[from..]).map_or(self.text.len(), |length| from + length)
    }
}

/// A `/*` with no `*/`, on this line.
pub(crate) struct OpenComment(pub u32);

impl<'t> Iterator for Lines<'t> {
    type Item = Result<Line<'t>, OpenComment>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let (rest, start) = (&self.text.as_bytes()[self.offset..], self.offset);
        if rest.is_empty() {
            return None;
        }
        self.number += 1;
        // Few lines have more than a comment after `;`, and most need only one search.
        if let [b'\t', b'a'..=b'z' | b'.', ..] | [b'.' | b';', ..] = rest
            && let Some(length) = memchr3(b'\n', b';', b'/', rest)
            && (rest[length] == b'\n' || rest[length] == b';' && !rest[..length].contains(&b'"'))
        {
            let (code_end, has_comment) = (start + length, rest[length] == b';');
            let end = if has_comment { self.line_end(code_end) } else { code_end };
            let comment = if has_comment { self.text[code_end + 1..end].trim_ascii() } else { "" };
            self.offset = (end + 1).min(self.text.len());
            let code = Cow::Borrowed(&self.text[start..code_end]);
            return Some(Ok(Line { number: self.number, offset: start, code, comment }));
        }
        Some(self.take_apart())
    }
}

impl<'t> Lines<'t> {
    /// Takes the next line, which may have comments and strings.
    fn take_apart(&mut self) -> Result<Line<'t>, OpenComment> {
        let (bytes, start, number) = (self.text.as_bytes(), self.offset, self.number);
        let mut end = self.line_end(start);
        let (mut blanked, mut at) = (Vec::new(), start);
        let (code_end, comment_start) = loop {
            if at == start && bytes[start..end].trim_ascii_start().first() == Some(&b'#') {
                break (start, end);
            }
            let Some(found) = memchr3(b';', b'/', b'"', &bytes[at..end]) else { break (end, end) };
            at += found;
            match bytes[at..end] {
                [b';', ..] => break (at, at + 1),
                [b'/', b'/', ..] => break (at, at + 2),
                [b'/', b'*', ..] => {
                    let Some(length) = bytes[at + 2..].windows(2).position(|pair| pair == b"*/") else {
                        self.offset = bytes.len();
                        return Err(OpenComment(number));
                    };
                    let after = at + length + 4;
                    if after > end {
                        self.number += memchr::memchr_iter(b'\n', &bytes[at..after]).count() as u32;
                        end = self.line_end(after);
                    }
                    blanked.extend_from_slice(&bytes[start + blanked.len()..end]);
                    blanked[at - start..after - start].fill(b' ');
                    at = after;
                }
                [b'"', ..] => at += string_length(&bytes[at..end]),
                _ => at += 1,
            }
        };
        self.offset = (end + 1).min(bytes.len());
        let code = if blanked.is_empty() {
            Cow::Borrowed(&self.text[start..code_end])
        } else {
            blanked.truncate(code_end - start);
            Cow::Owned(String::from_utf8(blanked).expect("only whole characters were blanked"))
        };
        Ok(Line { number, offset: start, code, comment: self.text[comment_start..end].trim_ascii() })
    }
}

/// The first line that ends with a carriage return alone. The assembler ends a line there, and would see instructions
/// that we take for operands or a comment.
pub(crate) fn lone_carriage_return(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let at = memchr::memchr_iter(b'\r', bytes).find(|at| !matches!(bytes.get(at + 1), None | Some(b'\n' | b'\r')))?;
    Some(1 + memchr::memchr_iter(b'\n', &bytes[..at]).count())
}

/// To the assembler such a line is a comment, and the names that it defines are not registers.
pub(crate) fn is_for_preprocessor(line: &str) -> bool {
    let directive = line.trim_start_matches([' ', '\t']).strip_prefix('#').map(|rest| split_word(rest).0);
    matches!(directive, Some("define" | "include" | "if" | "ifdef" | "ifndef"))
}

/// Whether `directive`, in lower case, starts a macro, a repetition, a condition or an include.
pub(crate) fn needs_expansion(directive: &str) -> bool {
    matches!(directive, ".macro" | ".rept" | ".rep" | ".irp" | ".irpc" | ".include") || directive.starts_with(".if")
}

/// The length of the quoted string at the start of `bytes`, quotes included.
fn string_length(bytes: &[u8]) -> usize {
    let mut at = 1;
    while at < bytes.len() && bytes[at] != b'"' {
        at += 1 + usize::from(bytes[at] == b'\\');
    }
    (at + 1).min(bytes.len())
}

/// Whether `byte` may stand in a symbol, a mnemonic or a number.
#[inline]
pub(crate) fn is_word_byte(byte: u8) -> bool {
    const WORD: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0);
        while byte < 128u8 {
            table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'@');
            byte += 1;
        }
        table
    };
    WORD[byte as usize]
}

/// The word or quoted name at the start of `code`, and what follows it.
#[inline]
pub(crate) fn split_word(code: &str) -> (&str, &str) {
    if code.starts_with('"') {
        return code.split_at(string_length(code.as_bytes()));
    }
    code.split_at(code.bytes().position(|byte| !is_word_byte(byte)).unwrap_or(code.len()))
}

/// The name in a heading of `llvm-objdump`, such as `0000000000002000 <kernel>:`.
pub(crate) fn disassembly_label(code: &str) -> Option<&str> {
    let heading = code.trim_ascii_end().strip_suffix(">:")?;
    heading.trim_start_matches(|digit: char| digit.is_ascii_hexdigit()).trim_ascii_start().strip_prefix('<')
}

/// An integer as the assembler reads it: decimal, `0x`, `0b` or octal, with an optional sign.
pub fn integer(text: &str) -> Option<i64> {
    let text = text.trim_ascii();
    let digits = text.strip_prefix('-').unwrap_or(text);
    let value = gpu_isa::expression::integer(digits)? as i64;
    Some(if digits.len() < text.len() { value.wrapping_neg() } else { value })
}
