//! Numbers, lists and other people's names in text for people.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use gpu_passes::files::Skipped;

/// Whether `c` would steer a terminal, or reorder the line that it is in.
pub fn steers(c: char) -> bool {
    let reorders = matches!(c, '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    reorders || (c.is_control() && c != '\t')
}

/// `text` with an escape, such as `\u{1b}`, for each character that [`steers`].
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(steers) {
        return text.into();
    }
    text.chars().map(|c| if steers(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// `1,234`.
pub fn number(count: usize) -> String {
    match count {
        0..1000 => count.to_string(),
        _ => format!("{},{:03}", number(count / 1000), count % 1000),
    }
}

/// `1 hazard`, `2 hazards`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", number(count), if count == 1 { "" } else { "s" })
}

/// `path` from the working folder on, if it lies there. Compilers record absolute paths.
pub fn relative(path: &str) -> &str {
    static WORKING_FOLDER: LazyLock<Option<PathBuf>> = LazyLock::new(|| std::env::current_dir().ok());
    let inside = WORKING_FOLDER.as_ref().and_then(|folder| Path::new(path).strip_prefix(folder).ok()?.to_str());
    inside.unwrap_or(path)
}

/// What was skipped: for each reason, how many and for which processors.
#[derive(Default)]
pub struct SkippedTally(BTreeMap<&'static str, (usize, BTreeSet<String>)>);

impl SkippedTally {
    pub fn add(&mut self, skipped: Skipped) {
        let (count, names) = self.0.entry(skipped.reason).or_default();
        *count += 1;
        names.insert(skipped.target_id.unwrap_or_else(|| skipped.place.to_string()));
    }

    /// A line for each reason.
    pub fn lines(&self) -> String {
        const MOST_NAMES: usize = 64;
        let mut text = String::new();
        for (reason, (count, names)) in &self.0 {
            let listed: Vec<_> = names.iter().take(MOST_NAMES).map(|name| printable(name)).collect();
            let more = if names.len() > MOST_NAMES { " and more" } else { "" };
            let _ = writeln!(text, "skipped {}, since {reason}: {}{more}", number(*count), listed.join(", "));
        }
        text
    }
}
