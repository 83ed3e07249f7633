//! A MIR file: a series of YAML documents, the first of which may be LLVM IR.

use std::fmt;
use std::sync::Arc;

use memchr::memmem;

use super::body_reader::FunctionReader;
use super::text::next_line;
use super::{Function, Ir, ParseError, Span};

/// A MIR file. Display it to get its text.
#[derive(Clone, Debug)]
pub struct Module<'a> {
    text: &'a str,
    ir: Arc<Ir<'a>>,
    functions: Vec<Function<'a>>,
}

impl<'a> Module<'a> {
    /// Reads MIR as `llc` prints it, or as people write it for tests. Opcodes are not looked up, so those
    /// of any LLVM version are read.
    pub fn parse(text: &'a str) -> Result<Self, ParseError> {
        Self::read(text, true)
    }

    /// The same, for a pass that does not look at the blocks' `liveins:`. After allocation those can be half of the
    /// text. They are written back as they are, and [`Function::live_ins`] gives none.
    pub fn parse_without_live_ins(text: &'a str) -> Result<Self, ParseError> {
        Self::read(text, false)
    }

    fn read(text: &'a str, reads_live_ins: bool) -> Result<Self, ParseError> {
        if u32::try_from(text.len()).is_err() {
            return Err(ParseError::at(text, 0, "a MIR file must be smaller than 4 GiB"));
        }
        if !text.contains('\n') && text.contains('\r') {
            return Err(ParseError::at(text, 0, "the lines end in CR alone; save the file with LF or CRLF"));
        }
        let mut documents = documents(text).into_iter().peekable();
        let ir = documents.next_if(|document| content(&text[document.range()]).starts_with('|'));
        let ir = Arc::new(Ir::new(ir.map_or("", |document| &text[document.range()])));
        let documents: Vec<_> = documents.collect();
        refuse_cut_off(text, &ir, &documents)?;
        let mut reader = FunctionReader::new(text, Arc::clone(&ir), reads_live_ins);
        let functions = documents.into_iter().map(|document| reader.read(document)).collect::<Result<Vec<_>, _>>()?;
        if functions.is_empty() && ir.text().is_empty() {
            return Err(ParseError::at(text, 0, "no machine function here; MIR has `name:` and `body:` fields"));
        }
        Ok(Self { text, ir, functions })
    }

    /// The text that was read.
    pub fn source(&self) -> &'a str {
        self.text
    }

    /// The embedded LLVM IR.
    pub fn ir(&self) -> &Ir<'a> {
        &self.ir
    }

    /// The functions, in the order of the file.
    pub fn functions(&self) -> &[Function<'a>] {
        &self.functions
    }

    /// The functions, for editing. Each is independent of the others, so threads can share them out.
    pub fn functions_mut(&mut self) -> &mut [Function<'a>] {
        &mut self.functions
    }
}

/// `llc` ends every document with `...`, and what comes before a cut may well be good MIR. People leave the marker out,
/// but they do not write the fields by which `llc`'s own text is known here.
fn refuse_cut_off(text: &str, ir: &Ir<'_>, functions: &[Span]) -> Result<(), ParseError> {
    let is_printed = |document: &Span| {
        let mut fields = text[document.range()].lines().take(12);
        fields.any(|line| line.starts_with("exposesReturnsTwice:"))
            && fields.any(|line| line.starts_with("failedISel:"))
    };
    let is_cut = match functions.last() {
        Some(last) => last.range().end == text.len() && is_printed(last),
        None => !ir.text().is_empty() && !text.trim_ascii_end().ends_with("\n..."),
    };
    let advice = "the file looks cut off; if it is whole, end it with a line `...`";
    if is_cut { Err(ParseError::at(text, text.len() - 1, advice)) } else { Ok(()) }
}

/// What is left of a document after its leading blank lines and comments.
fn content(mut document: &str) -> &str {
    loop {
        document = document.trim_ascii_start();
        if !document.starts_with('#') {
            return document;
        }
        document = &document[next_line(document, 0)..];
    }
}

/// The documents that hold anything: the text between the markers `---` and `...`.
fn documents(text: &str) -> Vec<Span> {
    let bytes = text.as_bytes();
    let first = if text.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
    let is_marker =
        |&at: &usize| (at == first || bytes[at - 1] == b'\n') && bytes.get(at + 3).is_none_or(u8::is_ascii_whitespace);
    let mut markers: Vec<_> =
        memmem::find_iter(bytes, "---").chain(memmem::find_iter(bytes, "...")).filter(is_marker).collect();
    markers.sort_unstable();
    let starts = [first].into_iter().chain(markers.iter().map(|marker| marker + 3));
    let ends = markers.iter().copied().chain([text.len()]);
    let spans = starts.zip(ends).map(|(start, end)| Span::new(start, end));
    spans.filter(|span| !content(&text[span.range()]).is_empty()).collect()
}

impl fmt::Display for Module<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut copied = 0;
        for function in &self.functions {
            f.write_str(&self.text[copied..function.span.range().start])?;
            function.fmt(f)?;
            copied = function.span.range().end;
        }
        f.write_str(&self.text[copied..])
    }
}
