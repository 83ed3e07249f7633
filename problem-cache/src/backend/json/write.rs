//! Writes JSON with an entry on each line and in a stable order, so that files diff well.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use super::snapshot::{EXTENSION, Snapshot};
use crate::{Device, Entry, FORMAT_VERSION, Key, Notes};

/// An open transaction: `None` removes.
pub(super) type Changes = BTreeMap<Device, BTreeMap<Key, Option<Entry>>>;

struct Line<'a> {
    key: &'a [u8],
    solution: &'a [u8],
    /// Where it starts in the snapshot, unless it is new.
    start: Option<usize>,
    notes: Option<Cow<'a, [u8]>>,
}

fn devices<'a>(snapshot: &'a Snapshot, changes: &'a Changes) -> BTreeSet<&'a Device> {
    snapshot.buckets.keys().chain(changes.keys()).collect()
}

/// The key under which a flat file says all that `line` does, if there is one.
fn flat_key<'a>(device: &Device, line: &Line<'a>, snapshot: &'a Snapshot) -> Option<&'a [u8]> {
    match line.start.and_then(|start| snapshot.whole_keys.get(&start)) {
        Some(whole) if device.name().ends_with('*') => Some(whole),
        _ => (*device == Device::any() && line.notes.is_none()).then_some(line.key),
    }
}

/// Whether the flat layout can hold `snapshot` as `changes` leave it.
pub(super) fn fits_flat(snapshot: &Snapshot, changes: &Changes) -> bool {
    let fits = |device| lines(device, snapshot, changes).iter().all(|line| flat_key(device, line, snapshot).is_some());
    devices(snapshot, changes).into_iter().all(fits)
}

/// Writes `snapshot` as `changes` leave it, which must fit the flat layout. The entries keep their order, because
/// a reader that ignores the board in a key takes the first of a problem's entries.
pub(super) fn flat(out: &mut impl Write, snapshot: &Snapshot, changes: &Changes) -> io::Result<()> {
    let of_device = |device| lines(device, snapshot, changes).into_iter().map(move |line| (device, line));
    let mut lines: Vec<_> = devices(snapshot, changes).into_iter().flat_map(of_device).collect();
    lines.sort_by_key(|(_, line)| line.start.unwrap_or(usize::MAX));
    out.write_all(b"[")?;
    for (index, (device, line)) in lines.iter().enumerate() {
        let key = flat_key(device, line, snapshot).expect("the entries fit the flat layout");
        let comma: &[u8] = if index == 0 { b"" } else { b"," };
        [comma, b"\n    [", key, b", ", line.solution, b"]"].into_iter().try_for_each(|part| out.write_all(part))?;
    }
    out.write_all(if lines.is_empty() { b"]\n" } else { b"\n]\n" })
}

/// Writes `snapshot` as `changes` leave it, with devices and keys sorted.
pub(super) fn device_keyed(out: &mut impl Write, snapshot: &Snapshot, changes: &Changes) -> io::Result<()> {
    let mut separator = "";
    out.write_all(b"[")?;
    for device in devices(snapshot, changes) {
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
        start: Some(slot.start),
        notes: snapshot.notes(device, slot).map(Cow::Borrowed),
    });
    let new = changed.iter().filter_map(|(key, entry)| {
        let entry = entry.as_ref()?;
        let notes = entry.notes.to_json().map(|notes| Cow::Owned(notes.into_bytes()));
        Some(Line { key, solution: entry.solution.as_json().as_bytes(), start: None, notes })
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
