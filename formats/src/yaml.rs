//! Reads YAML into the tree that AMD's metadata has. Intel's `.ze_info` is read in the same way.
//!
//! Aliases and deep nesting would let a small text take any amount of memory or stack, so they are refused.

use std::borrow::Cow;
use std::collections::btree_map::Entry;

use gpu_amdgpu::object::{Map, Value};
use saphyr_parser::{Event, Parser, ScalarStyle, StrInput};

/// What is wrong, and on which line of the YAML, counted from 1.
pub(crate) type Fault = (usize, String);

/// The value of a scalar that has neither quotes nor a tag to say what it is.
type Plain = fn(Cow<'_, str>) -> Value;

/// The map that `text` is.
pub(crate) fn parse(text: &str, plain: Plain) -> Result<Map, Fault> {
    let mut reader = Reader { parser: Parser::new_from_str(text), plain, line: 1 };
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

struct Reader<'y> {
    parser: Parser<'y, StrInput<'y>>,
    plain: Plain,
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
            let entry = match self.event()? {
                Event::MappingEnd => return Ok(map),
                Event::Scalar(key, ..) => map.entry(key.into_owned().into()),
                _ => return Err(self.fault("a key must be text")),
            };
            let Entry::Vacant(entry) = entry else {
                return Err(self.fault(format!("`{}` is given twice", entry.key())));
            };
            let event = self.event()?;
            entry.insert(self.value(event, depth + 1)?);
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
                _ => (self.plain)(text),
            }),
            _ => Err(self.fault("aliases are not supported in the metadata")),
        }
    }
}
