//! The text of the source lines that a report cites.
//!
//! A file is quoted only if it has the checksum that the compiler recorded. So a line is never from a later edit, and
//! an input cannot have the page show a file whose contents its author did not know.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use gpu_formats::source_lines::DebugMetadata;

use crate::report::{Line, Section};

const MAX_FILE_BYTES: u64 = 16 << 20;
const MAX_CHARACTERS: usize = 200;

pub(super) fn read(metadata: &DebugMetadata<'_>, sections: &[Section]) -> HashMap<Line, String> {
    let mut by_file: BTreeMap<&str, Vec<u32>> = BTreeMap::new();
    for section in sections {
        let live = section.pressures.iter().flat_map(|pressure| &pressure.peak).flat_map(|peak| &peak.live);
        let written = live.filter_map(|value| value.written.as_ref()?.line.as_ref());
        for line in section.code.rows.iter().filter_map(|row| row.line.as_ref()).chain(written) {
            by_file.entry(&line.file).or_default().push(line.number);
        }
    }
    let (checksums, mut quotations) = (metadata.checksums(), HashMap::new());
    for (file, mut numbers) in by_file {
        let Some(checksum) = checksums.get(file) else { continue };
        let Some(contents) = contents_of(file.as_ref()).filter(|contents| checksum.matches(contents)) else { continue };
        let contents = String::from_utf8_lossy(&contents);
        let lines: Vec<_> = contents.lines().collect();
        numbers.sort_unstable();
        numbers.dedup();
        quotations.extend(numbers.into_iter().filter_map(|number| {
            let text = lines.get(number as usize - 1)?.trim().chars().take(MAX_CHARACTERS).collect();
            Some((Line { file: file.to_owned(), number }, text))
        }));
    }
    quotations
}

/// Nothing for a device or a pipe. The kernel's own files claim to be empty, and some of them never end.
fn contents_of(path: &Path) -> Option<Vec<u8>> {
    let metadata = std::fs::metadata(path).ok()?;
    (metadata.is_file() && (1..=MAX_FILE_BYTES).contains(&metadata.len())).then(|| std::fs::read(path).ok())?
}
