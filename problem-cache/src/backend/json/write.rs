//! Writes device-keyed JSON: devices and keys sorted, an entry a line, so that files diff well.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use super::snapshot::Snapshot;
use super::{Changes, EXTENSION};
use crate::{Device, FORMAT_VERSION, Notes};

struct Line<'a> {
    key: &'a [u8],
    solution: &'a [u8],
    notes: Option<Cow<'a, [u8]>>,
}

/// Writes `snapshot` as `changes` leave it.
pub(super) fn write(out: &mut impl Write, snapshot: &Snapshot, changes: &Changes) -> io::Result<()> {
    let devices: BTreeSet<_> = snapshot.buckets.keys().chain(changes.keys()).collect();
    let mut separator = "";
    out.write_all(b"[")?;
    for device in devices {
        let lines = lines(device, snapshot, changes);
        if lines.is_empty() {
            continue;
        }
        write!(out, "{separator}\n    [\n        ")?;
        write_device(out, device, &lines)?;
        out.write_all(b",\n        [")?;
        for (index, line) in lines.iter().enumerate() {
            let comma: &[u8] = if index == 0 { b"" } else { b"," };
            for part in [comma, b"\n            [", line.key, b", ", line.solution, b"]"] {
                out.write_all(part)?;
            }
        }
        out.write_all(b"\n        ]\n    ]")?;
        separator = ",";
    }
    out.write_all(if separator.is_empty() { b"]\n" } else { b"\n]\n" })
}

fn lines<'a>(device: &Device, snapshot: &'a Snapshot, changes: &'a Changes) -> Vec<Line<'a>> {
    let changed: BTreeMap<_, _> =
        changes.get(device).into_iter().flatten().map(|(key, entry)| (key.as_json().as_bytes(), entry)).collect();
    let slots = snapshot.buckets.get(device).into_iter().flat_map(|bucket| &bucket.slots);
    let kept = slots.filter(|slot| !changed.contains_key(snapshot.key(slot))).map(|slot| Line {
        key: snapshot.key(slot),
        solution: snapshot.solution(slot),
        notes: snapshot.notes(device, slot).map(Cow::Borrowed),
    });
    let new = changed.iter().filter_map(|(key, entry)| {
        let entry = entry.as_ref()?;
        let notes = entry.notes.to_json().map(|notes| Cow::Owned(notes.into_bytes()));
        Some(Line { key, solution: entry.solution.as_json().as_bytes(), notes })
    });
    let mut lines: Vec<_> = kept.chain(new).collect();
    lines.sort_by_key(|line| line.key);
    lines
}

/// The notes go into the device's object, where MIGraphX ignores members that it does not know.
fn write_device(out: &mut impl Write, device: &Device, lines: &[Line<'_>]) -> io::Result<()> {
    let device = device.as_json();
    let mut noted = lines.iter().filter_map(|line| Some((line, line.notes.as_deref()?))).enumerate().peekable();
    if noted.peek().is_none() {
        return out.write_all(device.as_bytes());
    }
    write!(out, r#"{},{EXTENSION}:{{"format":{FORMAT_VERSION},"notes":{{"#, &device[..device.len() - 1])?;
    for (index, (line, notes)) in noted {
        let id = Notes::id(device.as_bytes(), line.key, line.solution);
        write!(out, "{}\n            \"{id}\": ", if index == 0 { "" } else { "," })?;
        out.write_all(notes)?;
    }
    out.write_all(b"\n        }}}")
}
