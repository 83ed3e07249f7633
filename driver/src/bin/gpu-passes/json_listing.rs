//! JSON whose one long list is printed as it grows, so that it need not be held.

use gpu_passes::files::{Entry, Error, Skipped};
use serde::Serialize;
use serde_json::Value;

use crate::console;
use crate::words::steers;

/// A list in a document that is being printed.
pub struct OpenList {
    /// The text up to and with the `[`. It is printed with the first item, so that an error before that leaves no
    /// half of a document.
    opening: Option<String>,
    indent: String,
}

impl OpenList {
    /// `depth` is the number of objects and lists around it.
    pub fn after(opening: String, depth: usize) -> Self {
        Self { opening: Some(opening), indent: "  ".repeat(depth) }
    }

    pub fn push(&mut self, item: &impl Serialize) -> Result<(), Error> {
        let (before, indent) = (self.opening.take(), format!("{}  ", self.indent));
        console::print(format_args!("{}\n{indent}{}", before.as_deref().unwrap_or(","), indented(item, &indent)))
    }

    /// Ends the list, prints the other `fields` of the object that it is in, and ends with `closing`.
    pub fn close(&mut self, fields: &[(&str, Value)], closing: &str) -> Result<(), Error> {
        let indent = &self.indent;
        let mut text = self.opening.take().unwrap_or_else(|| format!("\n{indent}")) + "]";
        text.extend(fields.iter().map(|(key, value)| format!(",\n{indent}\"{key}\": {}", indented(value, indent))));
        console::print(text + closing)
    }
}

fn indented(value: &impl Serialize, indent: &str) -> String {
    let text = serde_json::to_string_pretty(value).expect("all keys are text");
    // JSON lets these stand as they are, and a terminal would obey or drop them.
    let is_control = |c: char| c >= '\u{7f}' && steers(c);
    let text = match text.contains(is_control) {
        true => text.chars().map(|c| if is_control(c) { format!("\\u{:04x}", c as u32) } else { c.into() }).collect(),
        false => text,
    };
    text.replace('\n', &format!("\n{indent}"))
}

/// The object that `check` and `inspect` print: `files`, `skipped` and `errors`.
pub struct Listing {
    files: OpenList,
    skipped: Vec<Skipped>,
    errors: Vec<String>,
}

impl Listing {
    pub fn new() -> Self {
        Self { files: OpenList::after("{\n  \"files\": [".to_owned(), 1), skipped: Vec::new(), errors: Vec::new() }
    }

    /// Prints a file, or keeps anything else for the end.
    pub fn add(&mut self, entry: &Entry<impl Serialize>) -> Result<(), Error> {
        match entry {
            Entry::Done(file) => return self.files.push(file),
            Entry::Skipped(skipped) => self.skipped.push(skipped.clone()),
            Entry::Failed(error) => self.errors.push(error.to_string()),
        }
        Ok(())
    }

    /// Prints the rest, with `fields` last.
    pub fn finish(&mut self, fields: &[(&str, Value)]) -> Result<(), Error> {
        self.files.close(&[], ",\n")?;
        let mut skipped = OpenList::after("  \"skipped\": [".to_owned(), 1);
        self.skipped.iter().try_for_each(|each| skipped.push(each))?;
        skipped.close(&[&[("errors", self.errors.clone().into())], fields].concat(), "\n}\n")
    }
}
