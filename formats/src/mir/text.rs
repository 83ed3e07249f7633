//! Places in a MIR file, and faults found there.

use gpu_isa::OperandFlags;

/// The words that stand for one flag of an operand each, in the order that LLVM prints them.
pub(super) const FLAG_WORDS: [(&str, OperandFlags); 7] = [
    ("internal", OperandFlags::INTERNAL),
    ("dead", OperandFlags::DEAD),
    ("killed", OperandFlags::KILLED),
    ("undef", OperandFlags::UNDEF),
    ("early-clobber", OperandFlags::EARLY_CLOBBER),
    ("renamable", OperandFlags::RENAMABLE),
    ("debug-use", OperandFlags::DEBUG),
];

/// Why text is not MIR.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct ParseError {
    /// The line, counted from 1.
    pub line: usize,
    /// What is wrong there.
    pub message: String,
}

impl ParseError {
    #[cold]
    pub(super) fn at(text: &str, offset: usize, message: impl Into<String>) -> Self {
        Self { line: 1 + count_lines(&text.as_bytes()[..offset.min(text.len())]), message: message.into() }
    }
}

pub(super) fn count_lines(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}

/// Where the line that holds `offset` starts.
pub(super) fn line_start(text: &str, offset: usize) -> usize {
    memchr::memrchr(b'\n', &text.as_bytes()[..offset]).map_or(0, |newline| newline + 1)
}

/// Where the line after the one that holds `offset` starts, or the end of the text.
#[inline]
pub(super) fn next_line(text: &str, offset: usize) -> usize {
    memchr::memchr(b'\n', &text.as_bytes()[offset..]).map_or(text.len(), |newline| offset + newline + 1)
}

/// Whether `bytes` start with `word`. For a word out of a table, this beats a call to `memcmp`.
#[inline(always)]
pub(super) fn starts_with(bytes: &[u8], word: &str) -> bool {
    bytes.len() >= word.len() && bytes.iter().zip(word.bytes()).all(|(&byte, expected)| byte == expected)
}

/// The decimal number at the start of `text`, and what follows it.
#[inline]
pub(super) fn leading_number(text: &str) -> Option<(u32, &str)> {
    let (mut value, mut digits) = (0u32, 0);
    for byte in text.bytes().take_while(u8::is_ascii_digit) {
        value = value.checked_mul(10)?.checked_add(u32::from(byte - b'0'))?;
        digits += 1;
    }
    (digits > 0).then(|| (value, &text[digits..]))
}

/// A table that says of each byte whether it is one of `members`.
pub(super) const fn byte_set(members: &[u8]) -> [bool; 256] {
    let (mut table, mut index) = ([false; 256], 0);
    while index < members.len() {
        table[members[index] as usize] = true;
        index += 1;
    }
    table
}

/// The length of the first item of a comma-separated list. Commas inside brackets, quotes and `/* */`
/// belong to the item. A comment, `::` or an unmatched closing bracket ends it too.
pub(super) fn item_length(text: &str) -> usize {
    static IS_PUNCTUATION: [bool; 256] = byte_set(b"\"`/()[]{},;:");
    let bytes = text.as_bytes();
    let (mut depth, mut at) = (0usize, 0);
    while let Some(&byte) = bytes.get(at) {
        match byte {
            _ if !IS_PUNCTUATION[usize::from(byte)] => {}
            b'"' | b'`' => at += memchr::memchr(byte, &bytes[at + 1..]).map_or(bytes.len(), |close| close + 1),
            b'/' if bytes.get(at + 1) == Some(&b'*') => at += text[at..].find("*/").map_or(bytes.len(), |end| end + 1),
            b'(' | b'[' => depth += 1,
            b'{' if depth > 0 || bytes[..at].ends_with(b"!") => depth += 1,
            b')' | b']' | b'}' if depth > 0 => depth -= 1,
            b')' | b']' | b'}' | b'{' | b',' | b';' if depth == 0 => break,
            b':' if depth == 0 && bytes.get(at + 1) == Some(&b':') => break,
            _ => {}
        }
        at += 1;
    }
    at.min(bytes.len())
}
