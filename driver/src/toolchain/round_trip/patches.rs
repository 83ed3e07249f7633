//! Small changes to a large text, made in one pass over it.

use std::ops::Range;

use gpu_formats::mir::Ir;
use memchr::memmem;

/// A replacement of some text.
pub(crate) type Patch = (Range<usize>, String);

/// `text` with the patches. One that starts inside another is left out: the text that it was meant for is gone.
pub(crate) fn apply(text: &str, mut patches: Vec<Patch>) -> String {
    patches.sort_by_key(|(range, _)| (range.start, range.end));
    let mut patched = String::with_capacity(text.len() + 256);
    let mut copied = 0;
    for (range, replacement) in patches {
        let Some(kept) = text.get(copied..range.start) else { continue };
        patched.push_str(kept);
        patched.push_str(&replacement);
        copied = range.end;
    }
    patched + &text[copied..]
}

/// The line of `text` that holds `at`, without its line break.
pub(crate) fn line(text: &str, at: usize) -> Range<usize> {
    text[..at].rfind('\n').map_or(0, |newline| newline + 1)..text[at..].find('\n').map_or(text.len(), |end| at + end)
}

/// Where `needle` occurs in the machine functions of `mir`.
pub(crate) fn find<'a>(mir: &'a str, needle: &'static str) -> impl Iterator<Item = usize> + 'a {
    let functions = memmem::find(mir.as_bytes(), b"\nname:").unwrap_or(0);
    memmem::find_iter(&mir.as_bytes()[functions..], needle).map(move |at| functions + at)
}

/// Whether `at` lies in a string.
pub(crate) fn is_quoted(mir: &str, at: usize) -> bool {
    mir[line(mir, at).start..at].matches('"').count() % 2 == 1
}

/// Where `part`, which must be a slice of `text`, lies in it.
pub(crate) fn range_of(part: &str, text: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

/// The IR module that opens a MIR file.
pub(crate) struct EmbeddedIr<'a> {
    pub ir: Ir<'a>,
    indentation: &'a str,
    /// Where it ends in the file.
    end: usize,
}

impl<'a> EmbeddedIr<'a> {
    /// The IR of `mir`, if it has any.
    pub fn of(mir: &'a str) -> Option<Self> {
        let is_blank = |line: &&str| line.trim().is_empty();
        let mut lines =
            mir.split_inclusive('\n').skip_while(|line| is_blank(line) || line.trim_start().starts_with('#'));
        lines.next()?.strip_prefix("---")?.trim_start().strip_prefix('|')?;
        let mut lines = lines.take_while(|line| is_blank(line) || line.starts_with(' '));
        let first = lines.find(|line| !is_blank(line))?;
        let (start, end) = (range_of(first, mir).start, range_of(lines.last().unwrap_or(first), mir).end);
        Some(Self { ir: Ir::new(&mir[start..end]), indentation: &first[..first.len() - first.trim_start().len()], end })
    }

    /// The patch of the file that adds `lines` to the IR.
    pub fn append(&self, lines: &str) -> Patch {
        (self.end..self.end, lines.lines().map(|line| format!("{}{line}\n", self.indentation)).collect())
    }
}
