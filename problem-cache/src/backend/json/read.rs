//! Reads MIGraphX's three generations of JSON in one pass.
//!
//! Each is an array of pairs. A pair that starts with a key is a flat entry, which may carry its board
//! beside `name` and `problem`; any other is a device and its entries. A record of the wrong shape is
//! skipped. Broken syntax ends the reading, and what came before it is kept.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::Read;

use serde::Deserialize;
use serde_json::Value;

use super::snapshot::{Bucket, EXTENSION, Snapshot};
use crate::error::{MAX_DAMAGED_RECORDS, TOO_MUCH_DAMAGE};
use crate::value::input::Input;
use crate::value::scanner::{Fault, Scanner, Zero};
use crate::{Device, Digest, Error, FORMAT_VERSION, Key, Notes, Provenance, Report, ReportKind, Result};

/// The entries of `file`, which has about `size` bytes, and what was skipped.
pub(super) fn read(location: &str, file: &mut dyn Read, size: u64) -> Result<(Snapshot, Vec<Report>)> {
    let unreadable = |cause| Error::Io { location: location.into(), action: "read", cause };
    let mut start = Vec::new();
    file.take(16).read_to_end(&mut start).map_err(unreadable)?;
    let refuse = |message: &str| Err(Error::Backend { location: location.into(), message: message.into() });
    if start.starts_with(b"SQLite format 3\0") {
        return refuse("this is an SQLite database, so its name must end in .db or .sqlite");
    }
    if start.starts_with(b"\xff\xfe") || start.starts_with(b"\xfe\xff") {
        return refuse("this is UTF-16 text; save it as UTF-8");
    }
    if start.starts_with(b"Validator,") {
        return refuse("this is a PyTorch TunableOp file; `gpu-passes cache convert` makes a cache of it");
    }
    let mut reader = Reader {
        location,
        scanner: Scanner::new(Input::new(&start, Some(file))),
        snapshot: Snapshot::default(),
        reports: Vec::new(),
        seen: BTreeSet::new(),
        newer: None,
        damaged: 0,
    };
    // Pages that stay untouched cost nothing, and a refusal only means growing by steps.
    let _ = reader.snapshot.text.try_reserve(usize::try_from(size).unwrap_or(0));
    if let Err(fault) = reader.root() {
        let place = reader.place(fault.at);
        let detail = format_args!("damaged: {}; nothing after this point was read", fault.what);
        reader.reports.push(Report::new(ReportKind::DamagedFile, place, detail));
    }
    reader.scanner.input.failure.map_or(Ok(()), Err).map_err(unreadable)?;
    reader.snapshot.text.shrink_to_fit();
    match reader.newer {
        Some(found) => Err(Error::NewerFormat { location: location.into(), found }),
        None => Ok((reader.snapshot, reader.reports)),
    }
}

struct Reader<'a> {
    location: &'a str,
    scanner: Scanner<'a>,
    snapshot: Snapshot,
    reports: Vec<Report>,
    /// Devices that have had a pair of their own.
    seen: BTreeSet<Device>,
    newer: Option<String>,
    /// How many records were skipped as damaged.
    damaged: usize,
}

/// An entry at the end of the snapshot's text, not yet filed.
struct Pending {
    /// Where it starts in the input.
    at: usize,
    start: usize,
    middle: usize,
    /// The members that were taken out of its key.
    extras: Option<Box<Extras>>,
}

#[derive(Deserialize)]
struct Extras {
    gpu_arch: Option<String>,
    cu_count: Option<u64>,
    wavefront_size: Option<u64>,
    #[serde(flatten)]
    provenance: Provenance,
    /// The key with all its members.
    #[serde(skip)]
    whole_key: Vec<u8>,
}

impl Extras {
    fn device(&self) -> Option<Device> {
        let arch = self.gpu_arch.as_deref().filter(|arch| !arch.is_empty())?;
        Some(Device::new(arch, self.cu_count?, self.wavefront_size?).any_features())
    }
}

impl Reader<'_> {
    fn root(&mut self) -> Result<(), Fault> {
        if !self.scanner.eat(b'[') {
            self.snapshot.is_blank = self.scanner.peek().is_none();
            let what = if self.snapshot.is_blank { "the file is empty" } else { "a cache is a JSON array" };
            return Err(Fault { at: self.scanner.position(), what });
        }
        let mut first = true;
        while self.newer.is_none() && self.scanner.more(b']', std::mem::take(&mut first))? {
            if self.starts_with_device() {
                self.device_pair()?;
                continue;
            }
            let reported = self.reports.len();
            let entry = self.entry()?;
            let is_null = self.reports.get(reported).is_some_and(|report| report.kind == ReportKind::Null);
            self.snapshot.has_flat_entries |= entry.is_some() || is_null;
            if let Some(entry) = entry {
                let device = entry.extras.as_ref().and_then(|extras| extras.device()).unwrap_or_else(Device::any);
                let mut bucket = self.snapshot.buckets.remove(&device).unwrap_or_default();
                self.file(&device, &mut bucket, entry);
                self.snapshot.buckets.insert(device, bucket);
            }
        }
        self.scanner.end()
    }

    /// Whether the next pair starts with an object that has neither `name` nor `problem`.
    fn starts_with_device(&mut self) -> bool {
        let (start, ahead) = (self.scanner.position(), &mut self.scanner);
        let mut text = Vec::new();
        let mut look = || {
            if !(ahead.eat(b'[') && ahead.eat(b'{')) {
                return Ok(false);
            }
            while ahead.more(b'}', text.is_empty())? {
                text.clear();
                ahead.name(&mut text)?;
                match &text[..] {
                    b"\"name\"" | b"\"problem\"" => return Ok(false),
                    name if name == EXTENSION.as_bytes() => break,
                    _ => ahead.value(&mut text, Zero::Signed)?,
                }
            }
            Ok::<_, Fault>(true)
        };
        let is_device = look().unwrap_or(true);
        (self.scanner.input.at, self.scanner.flaw) = (start, None);
        is_device
    }

    fn device_pair(&mut self) -> Result<(), Fault> {
        let at = self.scanner.position();
        let place = self.place(at);
        self.scanner.eat(b'[');
        let device = self.device()?;
        if self.newer.is_some() {
            return Ok(());
        }
        let no_entries = "a device has no array of entries";
        match (self.scanner.more(b']', false)?, device) {
            (false, _) => self.damaged_at(place, no_entries),
            (true, Ok(device)) if self.seen.contains(&device) => {
                self.skip_rest(true)?;
                let detail = format_args!("skipped the entries of {device}, which came before");
                self.count_damage(Report::new(ReportKind::Repeated, place, detail))
            }
            (true, Ok(device)) if self.scanner.eat(b'[') => {
                let mut bucket = self.snapshot.buckets.remove(&device).unwrap_or_default();
                let read = self.entries(&device, &mut bucket);
                self.snapshot.buckets.insert(device.clone(), bucket);
                self.seen.insert(device);
                read?;
                if self.skip_rest(false)? {
                    self.damaged_at(place, "something follows a device's entries")
                } else {
                    Ok(())
                }
            }
            (true, device) => {
                self.skip_rest(true)?;
                self.damaged_at(place, device.err().as_deref().unwrap_or(no_entries))
            }
        }
    }

    fn entries(&mut self, device: &Device, bucket: &mut Bucket) -> Result<(), Fault> {
        let mut first = true;
        while self.scanner.more(b']', std::mem::take(&mut first))? {
            if let Some(entry) = self.entry()? {
                self.file(device, bucket, entry);
            }
        }
        Ok(())
    }

    /// Calls `member` with each quoted name of the object that comes next, to read its value. Any other
    /// value is passed over and reported.
    fn members(&mut self, mut member: impl FnMut(&mut Self, &[u8]) -> Result<(), Fault>) -> Result<(), Fault> {
        let at = self.scanner.position();
        if !self.scanner.eat(b'{') {
            self.skip_value()?;
            return self.damaged(at, "expected an object");
        }
        let mut name = Vec::new();
        while self.newer.is_none() && self.scanner.more(b'}', name.is_empty())? {
            name.clear();
            self.scanner.input.forget();
            self.scanner.name(&mut name)?;
            member(self, &name)?;
        }
        Ok(())
    }

    fn device(&mut self) -> Result<Result<Device, String>, Fault> {
        let mut text = b"{".to_vec();
        let mut flaw = None;
        self.members(|reader, name| {
            if name == EXTENSION.as_bytes() {
                return reader.members(Self::extension_member);
            }
            if text.len() > 1 {
                text.push(b',');
            }
            text.extend_from_slice(name);
            text.push(b':');
            reader.scanner.value(&mut text, Zero::Signed)?;
            flaw = flaw.or(reader.scanner.flaw.take());
            Ok(())
        })?;
        text.push(b'}');
        Ok(flaw.map_or_else(|| Device::parse(&text).map_err(|error| error.to_string()), |flaw| Err(flaw.what.into())))
    }

    fn extension_member(&mut self, name: &[u8]) -> Result<(), Fault> {
        match name {
            b"\"format\"" => {
                let mut version = Vec::new();
                self.scanner.value(&mut version, Zero::Signed)?;
                let version = String::from_utf8_lossy(&version);
                if !version.parse().is_ok_and(|version: f64| version <= FORMAT_VERSION.into()) {
                    self.newer = Some(version.into_owned());
                }
                Ok(())
            }
            b"\"notes\"" => self.members(|reader, name| {
                let (at, start) = (reader.scanner.position(), reader.snapshot.text.len());
                reader.scanner.value(&mut reader.snapshot.text, Zero::Signed)?;
                let id = str::from_utf8(&name[1..name.len() - 1]).ok().and_then(Digest::from_hex);
                match (id, reader.scanner.flaw.take()) {
                    (Some(id), None) => drop(reader.snapshot.notes.insert(id, start..reader.snapshot.text.len())),
                    _ => reader.damaged(at, "unreadable notes")?,
                }
                Ok(())
            }),
            _ => self.skip_value(),
        }
    }

    /// Reads `[key, solution]`. It is `None`, and reported, if it is anything else or the solution is null.
    fn entry(&mut self) -> Result<Option<Pending>, Fault> {
        self.scanner.input.forget();
        let (at, start) = (self.scanner.position(), self.snapshot.text.len());
        match self.pair(at, start)? {
            Ok(entry) if &self.snapshot.text[entry.middle..] != b"null" => return Ok(Some(entry)),
            Ok(_) => {
                let place = self.place(at);
                self.reports.push(Report::null(place));
            }
            Err(reason) => self.damaged(at, reason)?,
        }
        self.snapshot.text.truncate(start);
        Ok(None)
    }

    fn pair(&mut self, at: usize, start: usize) -> Result<Result<Pending, String>, Fault> {
        let not_a_pair = || Ok(Err("an entry is a pair of a key and a solution".into()));
        self.scanner.flaw = None;
        if !self.scanner.eat(b'[') {
            self.skip_value()?;
            return not_a_pair();
        }
        if !self.scanner.more(b']', true)? {
            return not_a_pair();
        }
        let text = &mut self.snapshot.text;
        self.scanner.value(text, Zero::Unsigned)?;
        let is_plain = text[start] == b'{' && self.scanner.closed_a_key;
        let extras = if is_plain { Ok(None) } else { take_extras(text, start).map(Some) };
        let middle = text.len();
        if !self.scanner.more(b']', false)? {
            return not_a_pair();
        }
        self.scanner.value(text, Zero::Signed)?;
        let flaw = self.scanner.flaw.take();
        if self.skip_rest(false)? {
            return not_a_pair();
        }
        Ok(match flaw {
            Some(flaw) => Err(flaw.what.into()),
            None => extras.map(|extras| Pending { at, start, middle, extras }),
        })
    }

    fn file(&mut self, device: &Device, bucket: &mut Bucket, entry: Pending) {
        if let Some(agrees) = self.snapshot.add(bucket, entry.start, entry.middle) {
            self.snapshot.text.truncate(entry.start);
            if !agrees {
                let place = self.place(entry.at);
                self.reports.push(Report::repeated(place));
            }
        } else if let Some(extras) = entry.extras {
            self.snapshot.whole_keys.insert(entry.start, extras.whole_key);
            let mut notes = Notes::default();
            notes.provenance = extras.provenance;
            let Some(notes) = notes.to_json() else { return };
            let text = &mut self.snapshot.text;
            let id = Notes::id(device.as_json().as_bytes(), &text[entry.start..entry.middle], &text[entry.middle..]);
            self.snapshot.notes.insert(id, text.len()..text.len() + notes.len());
            text.extend_from_slice(notes.as_bytes());
        }
    }

    fn skip_value(&mut self) -> Result<(), Fault> {
        self.scanner.value(&mut Vec::new(), Zero::Signed)?;
        self.scanner.flaw = None;
        Ok(())
    }

    /// Passes over what is left of an array, and tells whether anything was.
    fn skip_rest(&mut self, mut at_item: bool) -> Result<bool, Fault> {
        let mut skipped = false;
        while self.scanner.more(b']', std::mem::take(&mut at_item))? {
            self.skip_value()?;
            skipped = true;
        }
        Ok(skipped)
    }

    fn damaged(&mut self, at: usize, reason: impl Display) -> Result<(), Fault> {
        let place = self.place(at);
        self.damaged_at(place, reason)
    }

    fn damaged_at(&mut self, place: String, reason: impl Display) -> Result<(), Fault> {
        self.count_damage(Report::damaged_record(place, reason))
    }

    fn count_damage(&mut self, report: Report) -> Result<(), Fault> {
        self.damaged += 1;
        if self.damaged > MAX_DAMAGED_RECORDS {
            return Err(Fault { at: self.scanner.position(), what: TOO_MUCH_DAMAGE });
        }
        self.reports.push(report);
        Ok(())
    }

    /// `FILE:LINE` for an offset.
    fn place(&mut self, at: usize) -> String {
        format!("{}:{}", self.location, self.scanner.input.line(at))
    }
}

/// Cuts the key that ends `text` down to `name` and `problem`, and returns its other members.
fn take_extras(text: &mut Vec<u8>, start: usize) -> Result<Box<Extras>, String> {
    let key = Key::parse(&text[start..]).map_err(|error| error.to_string())?;
    let extras = serde_json::from_slice::<Value>(&text[start..]).and_then(Box::<Extras>::deserialize);
    let whole_key = text.split_off(start);
    let extras = extras.map(|extras| Box::new(Extras { whole_key, ..*extras }));
    text.extend_from_slice(key.as_json().as_bytes());
    extras.map_err(|error| format!("a key's hardware members: {error}"))
}
