//! Reads the YAML of a function's document, keeping each field's text so that it can be written back.

use std::borrow::Cow;

use super::Span;
use super::header::{Header, Node, Value};
use super::text::{ParseError, line_start, next_line};

const MAX_DEPTH: usize = 32;

/// A function's document, taken apart.
pub(super) struct Document<'a> {
    pub header: Header<'a>,
    /// Where the first field's line starts.
    pub start: usize,
    /// The lines after `body: |`.
    pub body: Option<Span>,
}

/// Reads the document that starts at `start` and ends where `text` does.
pub(super) fn read(text: &str, start: usize) -> Result<Document<'_>, ParseError> {
    let mut reader = Reader { text, at: start, body: None };
    reader.skip_space();
    let start = line_start(text, reader.at).max(start);
    let value = reader.lines(0)?;
    if reader.at < text.len() {
        return Err(reader.error("this line is not indented like the fields around it"));
    }
    Ok(Document { header: Header { root: Node { value, ..Node::default() } }, start, body: reader.body })
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
    body: Option<Span>,
}

impl<'a> Reader<'a> {
    fn error(&self, message: &str) -> ParseError {
        ParseError::at(self.text, self.at, message)
    }

    fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    fn is_space_at(&self, at: usize) -> bool {
        self.text.as_bytes().get(at).is_none_or(u8::is_ascii_whitespace)
    }

    /// Skips white space and comments, across lines.
    fn skip_space(&mut self) {
        while let Some(byte) = self.peek() {
            match byte {
                b'#' => self.at = next_line(self.text, self.at),
                _ if byte.is_ascii_whitespace() => self.at += 1,
                _ => break,
            }
        }
    }

    fn column(&self) -> usize {
        self.at - line_start(self.text, self.at)
    }

    fn at_item(&self) -> bool {
        self.peek() == Some(b'-') && self.is_space_at(self.at + 1)
    }

    /// Reads a mapping or a list with a child to a line, from its first child.
    fn lines(&mut self, depth: usize) -> Result<Value<'a>, ParseError> {
        let (indent, is_list) = (self.column(), self.at_item());
        let mut children = Vec::new();
        while self.at < self.text.len() && self.column() == indent && self.at_item() == is_list {
            let start = self.at - indent;
            let has_own_line = self.text[start..self.at].trim_ascii().is_empty();
            let key = if is_list {
                self.at += 1;
                ""
            } else {
                self.key().ok_or_else(|| self.error("expected a field, such as `name: kernel`"))?
            };
            if key == "body" && depth == 0 && children.iter().any(|child: &Node<'_>| child.key == key) {
                return Err(self.error("a second `body:`; put `---` between functions"));
            }
            let value = self.child(key, indent, depth + 1)?;
            self.skip_space();
            let end = if self.at == self.text.len() { self.at } else { line_start(self.text, self.at) };
            if end <= start || !self.text[end..self.at].trim_ascii().is_empty() {
                return Err(self.error("unexpected text after a field's value"));
            }
            children.push(Node { key, value, source: has_own_line.then(|| &self.text[start..end]) });
        }
        Ok(Value::Lines { indent, children })
    }

    /// Reads `key:`, if it is there.
    fn key(&mut self) -> Option<&'a str> {
        let rest = &self.text[self.at..];
        let length = rest.bytes().position(|byte| !(byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')))?;
        let colon = self.text.len() - rest[length..].trim_start_matches([' ', '\t']).strip_prefix(':')?.len();
        (length > 0 && self.is_space_at(colon)).then(|| {
            self.at = colon;
            &rest[..length]
        })
    }

    /// Reads what follows a key or a list's dash at column `indent`.
    fn child(&mut self, key: &str, indent: usize, depth: usize) -> Result<Value<'a>, ParseError> {
        if depth > MAX_DEPTH {
            return Err(self.error("fields are nested too deeply"));
        }
        let line_end = next_line(self.text, self.at);
        self.skip_space();
        let on_next_line = self.at >= line_end;
        let is_nested = self.column() > indent || (self.column() == indent && self.at_item() && !key.is_empty());
        if self.at == self.text.len() || (on_next_line && !is_nested) {
            return Ok(Value::default());
        }
        if self.peek() == Some(b'|') {
            let lines = self.literal_block(indent);
            if key == "body" && depth == 1 {
                self.body = Some(lines);
            }
            return Ok(Value::default());
        }
        let start = self.at;
        let opens_collection = (on_next_line || key.is_empty()) && (self.at_item() || self.key().is_some());
        self.at = start;
        if opens_collection { self.lines(depth) } else { self.flow(depth, false) }
    }

    /// Skips the lines after `|` that are blank or indented beyond `indent`.
    fn literal_block(&mut self, indent: usize) -> Span {
        let bytes = self.text.as_bytes();
        let start = next_line(self.text, self.at);
        let ends_block = |&line: &usize| {
            bytes[line..]
                .iter()
                .take(indent + 1)
                .take_while(|&&byte| byte != b'\n')
                .any(|byte| !byte.is_ascii_whitespace())
        };
        let mut lines = memchr::memchr_iter(b'\n', &bytes[start - 1..]).map(|newline| start + newline);
        self.at = lines.find(ends_block).unwrap_or(bytes.len());
        Span::new(start, self.at)
    }

    /// Reads a scalar, or a collection in brackets or braces.
    fn flow(&mut self, depth: usize, in_brackets: bool) -> Result<Value<'a>, ParseError> {
        let close = match self.peek() {
            Some(b'[') => b']',
            Some(b'{') => b'}',
            _ => return self.scalar(in_brackets),
        };
        if depth > MAX_DEPTH {
            return Err(self.error("fields are nested too deeply"));
        }
        let (open, is_list) = (self.at, close == b']');
        let mut children = Vec::new();
        self.at += 1;
        self.skip_space();
        while self.peek() != Some(close) {
            let key = if is_list { Some("") } else { self.key() }.ok_or_else(|| self.error("expected `key: value`"))?;
            self.skip_space();
            children.push(Node { key, value: self.flow(depth + 1, true)?, source: None });
            self.skip_space();
            match self.peek() {
                Some(b',') => self.at += 1,
                Some(byte) if byte == close => {}
                _ => return Err(ParseError::at(self.text, open, format!("expected a closing `{}`", close as char))),
            }
            self.skip_space();
        }
        self.at += 1;
        Ok(Value::Flow { is_list, children })
    }

    fn scalar(&mut self, in_brackets: bool) -> Result<Value<'a>, ParseError> {
        let start = self.at;
        if let Some(quote @ (b'\'' | b'"')) = self.peek() {
            // A doubled quote stands for one, so it reads as two strings in a row.
            while self.peek() == Some(quote) {
                let mut is_escaped = false;
                let length = self.text.as_bytes()[self.at + 1..].iter().position(|&byte| {
                    let closes = byte == quote && !is_escaped;
                    is_escaped = byte == b'\\' && quote == b'"' && !is_escaped;
                    closes
                });
                self.at += length.ok_or_else(|| self.error("this quote is never closed"))? + 2;
            }
        } else {
            while let Some(byte) = self.peek() {
                let is_comment = byte == b'#' && self.is_space_at(self.at - 1);
                if byte == b'\n' || is_comment || (in_brackets && matches!(byte, b',' | b']' | b'}')) {
                    break;
                }
                self.at += 1;
            }
        }
        Ok(Value::Scalar(Cow::Borrowed(self.text[start..self.at].trim_ascii_end())))
    }
}
