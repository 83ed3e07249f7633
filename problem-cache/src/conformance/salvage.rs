//! What must hold of a store whatever another program, or an accident, has left in it.

use super::fixture::{Handles, device, key, put};
use crate::{Contents, Entry, Error, Record, ReportKind, Result};

/// Reads a store that may hold anything, and writes to it. Panics unless lookups agree with a scan, and the write
/// either keeps every entry that could be read and leaves no damage, or is refused: as the read was, or because the
/// store has damage and no entry.
pub fn salvage(open: Handles<'_>) -> Result<()> {
    let entry = Entry::new("written later")?;
    let mut backend = open();
    let mut expected = match Contents::read(&mut *backend) {
        Ok(contents) => contents,
        Err(refusal @ (Error::NewerFormat { .. } | Error::Backend { .. })) => {
            assert!(put(&mut *backend, 0, Some(entry)).is_err(), "a write went through after: {refusal}");
            return Ok(());
        }
        Err(error) => return Err(error),
    };
    for Record { device, key, entry } in &expected.records {
        let found = open().get(device, key)?;
        assert!(found.is_some_and(|found| found.versions().any(|it| it == *entry)), "a lookup finds what a scan does");
    }
    let was_damaged = expected.reports.iter().any(|report| report.kind != ReportKind::Null);

    backend.allow_new_layout();
    match put(&mut *backend, 0, Some(entry.clone())) {
        Err(Error::NotACache { .. }) if was_damaged && expected.records.is_empty() => return Ok(()),
        written => written?,
    }
    let copied = backend.take_reports().iter().any(|report| report.kind == ReportKind::Copied);
    assert!(was_damaged || !copied, "a sound store is not copied");
    expected.records.retain(|record| record.device != device() || record.key != key(0));
    expected.records.push(Record { device: device(), key: key(0), entry });
    expected.sort();
    let after = Contents::read(&mut *open())?;
    assert_eq!(after.records, expected.records, "a write keeps every other entry");
    // Notes that cannot be read are passed on as they are.
    let left = after.reports.iter().find(|report| !report.message.contains("unreadable notes"));
    assert_eq!(left, None, "a write leaves no null and no damage");
    Ok(())
}
