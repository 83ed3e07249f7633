//! The YAML between `.amdgpu_metadata` and `.end_amdgpu_metadata`.

use std::borrow::Cow;

use gpu_amdgpu::object::{Map, Value};
use saphyr_parser::{Event, Parser, ScalarStyle, StrInput};

use crate::asm::lines::integer;

/// What is wrong, and on which line of the YAML, counted from 1.
type Fault = (usize, String);

pub(super) fn parse(text: &str) -> Result<Map, Fault> {
    let text = without_comments(text);
    let mut reader = Reader { parser: Parser::new_from_str(&text), line: 1 };
    let mut root = None;
    loop {
        match reader.event()? {
            Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd => {}
            Event::MappingStart(..) if root.is_none() => root = Some(reader.map(0)?),
            Event::StreamEnd if let Some(root) = root => return Ok(root),
            _ => return Err(reader.fault("the metadata must be one map")),
        }
    }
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

struct Reader<'y> {
    parser: Parser<'y, StrInput<'y>>,
    line: usize,
}

impl<'y> Reader<'y> {
    fn fault(&self, message: impl Into<String>) -> Fault {
        (self.line, message.into())
    }

    fn event(&mut self) -> Result<Event<'y>, Fault> {
        let Some(result) = self.parser.next_event() else { return Ok(Event::StreamEnd) };
        let (event, span) =
            result.map_err(|error| (error.marker().line(), format!("this is not YAML: {}", error.info())))?;
        self.line = span.start.line();
        Ok(event)
    }

    fn map(&mut self, depth: usize) -> Result<Map, Fault> {
        let mut map = Map::new();
        loop {
            let key = match self.event()? {
                Event::MappingEnd => return Ok(map),
                Event::Scalar(key, ..) if map.contains_key(&*key) => {
                    return Err(self.fault(format!("`{key}` is given twice")));
                }
                Event::Scalar(key, ..) => key.into_owned(),
                _ => return Err(self.fault("a key must be text")),
            };
            let event = self.event()?;
            map.insert(key.into(), self.value(event, depth + 1)?);
        }
    }

    /// The value that starts with `event`.
    fn value(&mut self, event: Event<'y>, depth: usize) -> Result<Value, Fault> {
        match event {
            _ if depth >= Value::MOST_DEPTH => Err(self.fault(format!("the metadata may nest {depth} deep at most"))),
            Event::MappingStart(..) => self.map(depth).map(Value::Map),
            Event::SequenceStart(..) => {
                let mut items = Vec::new();
                loop {
                    match self.event()? {
                        Event::SequenceEnd => return Ok(Value::Array(items)),
                        event => items.push(self.value(event, depth + 1)?),
                    }
                }
            }
            Event::Scalar(text, style, _, tag) => Ok(match tag.as_ref().map(|tag| tag.suffix.as_str()) {
                Some("nil") => Value::Nil,
                Some("str") => text.into_owned().into(),
                None if style != ScalarStyle::Plain => text.into_owned().into(),
                _ => plain(text),
            }),
            _ => Err(self.fault("aliases are not supported in the metadata")),
        }
    }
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
