//! Turns the three text cells of a database row into a record.

use crate::{Device, Entry, Error, Key, Notes, Record, Report, Result, Solution};

/// Bytes of a key that a report shows.
const SHOWN: usize = 160;

/// Reads rows. Neighbours mostly share their device, which is then parsed once.
#[derive(Default)]
pub(super) struct RowReader {
    last: Option<(Vec<u8>, Device)>,
}

impl RowReader {
    /// The record of `[device, key, solution]`, without notes, or why it is skipped.
    pub fn read(&mut self, location: &str, [device, key, solution]: [&[u8]; 3]) -> Result<Record, Report> {
        let mut read = || {
            let device = match &self.last {
                Some((text, parsed)) if text == device => parsed.clone(),
                _ => self.last.insert((device.to_vec(), Device::parse(device)?)).1.clone(),
            };
            Ok(Record { device, key: Key::parse(key)?, entry: Solution::parse(solution)?.into() })
        };
        read().map_err(|error| skipped(location, key, &error))
    }
}

/// A row has no line, so reports name it by its key.
pub(super) fn place(location: &str, key: &[u8]) -> String {
    let more = if key.len() > SHOWN { "..." } else { "" };
    format!("{location}: row {}{more}", String::from_utf8_lossy(&key[..key.len().min(SHOWN)]))
}

pub(super) fn skipped(location: &str, key: &[u8], error: &Error) -> Report {
    match error {
        Error::NullSolution => Report::null(place(location, key)),
        _ => Report::damaged_record(place(location, key), error),
    }
}

/// The id of `entry`'s notes, as a database holds it.
pub(super) fn notes_id(device: &Device, key: &Key, entry: &Entry) -> String {
    Notes::id(device.as_json(), key.as_json(), entry.solution.as_json()).to_string()
}

/// The notes in a cell; none, and a report, if they are damaged.
pub(super) fn notes(location: &str, key: &Key, cell: &[u8], reports: &mut Vec<Report>) -> Notes {
    Notes::parse(cell).unwrap_or_else(|error| {
        reports.push(skipped(location, key.as_json().as_bytes(), &error));
        Notes::default()
    })
}
