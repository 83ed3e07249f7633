//! A function's name is spelled in two ways, each with escapes of its own: in YAML and in the IR.

use std::borrow::Cow;

/// What a YAML scalar, quoted or not, stands for.
pub fn yaml_string(text: &str) -> Cow<'_, str> {
    let inside = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    if let Some(inside) = inside('\'') {
        return if inside.contains("''") { inside.replace("''", "'").into() } else { inside.into() };
    }
    let Some(mut rest) = inside('"') else { return text.into() };
    let mut string = String::new();
    while let Some((plain, escape)) = rest.split_once('\\') {
        let (character, length) = yaml_escape(escape).unwrap_or(('\\', 0));
        string.push_str(plain);
        string.push(character);
        rest = &escape[length..];
    }
    (string + rest).into()
}

/// The character that the text after a backslash starts with, and the length of its spelling.
fn yaml_escape(escape: &str) -> Option<(char, usize)> {
    let letter = escape.chars().next()?;
    if let Some((_, digits)) = [('x', 2), ('u', 4), ('U', 8)].into_iter().find(|row| row.0 == letter) {
        return Some((char::from_u32(u32::from_str_radix(escape.get(1..=digits)?, 16).ok()?)?, 1 + digits));
    }
    let mut meanings =
        "\"\\0abtnvfreN_LP".chars().zip("\"\\\0\x07\x08\t\n\x0b\x0c\r\x1b\u{85}\u{a0}\u{2028}\u{2029}".chars());
    meanings.find(|row| row.0 == letter).map(|(_, character)| (character, 1))
}

/// What the text between the quotes of `@"..."` stands for.
pub fn ir_string(text: &str) -> Cow<'_, str> {
    if text.contains('\\') { String::from_utf8_lossy(&ir_bytes(text)).into_owned().into() } else { text.into() }
}

/// The same for a string that need not be text.
pub(super) fn ir_bytes(text: &str) -> Vec<u8> {
    let (mut bytes, mut rest) = (Vec::new(), text);
    while let Some((plain, escape)) = rest.split_once('\\') {
        let code = escape.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.extend(plain.bytes().chain([code.unwrap_or(b'\\')]));
        rest = if code.is_some() { &escape[2..] } else { escape.strip_prefix('\\').unwrap_or(escape) };
    }
    bytes.extend(rest.bytes());
    bytes
}
