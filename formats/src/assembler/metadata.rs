//! The YAML between `.amdgpu_metadata` and `.end_amdgpu_metadata`.

use std::borrow::Cow;

use gpu_amdgpu::object::{Map, Value};

use crate::asm::lines::integer;
use crate::yaml::{self, Fault};

pub(super) fn parse(text: &str) -> Result<Map, Fault> {
    yaml::parse(&without_comments(text), plain)
}

/// `text` without the assembler's comments, which start with `;` or `//` outside quotes.
fn without_comments(text: &str) -> Cow<'_, str> {
    if memchr::memchr2(b';', b'/', text.as_bytes()).is_none() {
        return text.into();
    }
    let code = |line: &str| {
        let (bytes, mut quote, mut at) = (line.as_bytes(), None, 0);
        while at < bytes.len() {
            match (quote, &bytes[at..]) {
                (None, [b';', ..] | [b'/', b'/', ..]) => break,
                (None, &[opening @ (b'\'' | b'"'), ..]) => quote = Some(opening),
                (Some(b'"'), [b'\\', _, ..]) => at += 1,
                (Some(opening), &[byte, ..]) if byte == opening => quote = None,
                _ => {}
            }
            at += 1;
        }
        at
    };
    text.lines().flat_map(|line| [&line[..code(line)], "\n"]).collect()
}

/// A scalar whose spelling decides its type. As in LLVM, nothing at all is an empty list.
fn plain(text: Cow<'_, str>) -> Value {
    let number = || match text.as_bytes() {
        [b'-', ..] => integer(&text).map(Value::from),
        _ => integer(&text).map(|number| Value::Unsigned(number as u64)),
    };
    match text.as_bytes() {
        [] | b"~" => Value::Array(Vec::new()),
        b"true" => true.into(),
        b"false" => false.into(),
        [b'0'..=b'9' | b'-' | b'+' | b'.', ..]
            if let Some(value) = number().or(text.parse().ok().map(Value::Float)) =>
        {
            value
        }
        _ => text.into_owned().into(),
    }
}
