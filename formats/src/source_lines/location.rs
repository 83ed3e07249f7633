//! A place in a source file.

/// A place in a source file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// The file, with as much of its folder as the compiler recorded.
    pub file: String,
    /// The line, counted from 1.
    pub line: u32,
    /// The column, counted from 1, if it was recorded.
    pub column: Option<u32>,
}

impl Location {
    /// Nothing for line 0, which marks code that belongs to no line. `parts` lead from the compiler's working folder
    /// to the file, and each may be absolute.
    pub(super) fn new<S: AsRef<str>>(parts: impl IntoIterator<Item = S>, line: u64, column: u64) -> Option<Self> {
        let mut file = String::new();
        for part in parts {
            let part = part.as_ref();
            if part.starts_with('/') {
                file.clear();
            }
            if !matches!(part, "" | ".") {
                file += if file.is_empty() || file.ends_with('/') { "" } else { "/" };
                file += part.strip_prefix("./").unwrap_or(part);
            }
        }
        let counted = |number: u64| u32::try_from(number).ok().filter(|&number| number > 0);
        Some(Self { line: counted(line)?, column: counted(column), file }).filter(|it| !it.file.is_empty())
    }
}
