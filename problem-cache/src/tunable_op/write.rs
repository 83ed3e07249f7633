//! Merges entries into a TunableOp file that PyTorch loads.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, Read, Write};
use std::path::Path;

use super::read::{Results, read};
use super::validators::{self, is_field};
use crate::backend::{Access, Memory, StoreFile};
use crate::{Contents, Device, Error, Key, Merged, OnConflict, Record, Report, Result, Time, merge};

/// A TunableOp results file to write. It holds the results of one device and one version.
#[derive(Clone, Copy, Debug)]
pub struct TunableOpFile<'a> {
    /// Where it is. The rows that it has already stay, and count as the earliest input.
    pub path: &'a Path,
    /// The device whose entries to take. It is needed only if the inputs have TunableOp entries of several.
    pub device: Option<&'a Device>,
    /// The version whose entries to take. It is needed only if the file is new and the inputs have several.
    pub version: Option<&'a str>,
}

/// What [`TunableOpFile::merge`] did.
#[derive(Clone, Debug)]
pub struct Exported {
    /// What became of the entries that the file can hold.
    pub merged: Merged,
    /// How many entries are of another device or version, or did not come from TunableOp.
    pub left_out: usize,
    /// The damage that the file had, and where a copy of it is kept.
    pub reports: Vec<Report>,
}

/// An entry as the first three fields of a row, if it came from a TunableOp file.
fn fields(Record { key, entry, .. }: &Record) -> Option<[String; 3]> {
    let fields = [key.name(), serde_json::from_str(key.problem_json()).ok()?, entry.solution.to().ok()?];
    let fits = fields.iter().all(|field| is_field(field)) && !fields[0].eq_ignore_ascii_case("Validator");
    (fits && entry.notes.version.as_deref().and_then(validators::of_version).is_some()).then_some(fields)
}

impl TunableOpFile<'_> {
    /// Adds the TunableOp entries of `inputs` to the file, as [`merge`] does to a cache. It is an error if there is
    /// none, or if the device or the version is in doubt.
    pub fn merge(&self, mut inputs: Vec<Contents>, policy: OnConflict) -> Result<Exported> {
        let file = StoreFile::new(self.path, Access::Writable);
        let _lock = file.lock_for_writing()?;
        let earlier = read_earlier(&file)?;
        let count = |inputs: &[Contents]| inputs.iter().map(|input| input.records.len()).sum::<usize>();
        let given = count(&inputs);
        let version = self.select(&file, &mut inputs, earlier.as_ref())?;
        let left_out = given - count(&inputs);

        let (mut store, mut reports, mut blas_logs) = (Memory::named(&file.location), Vec::new(), HashMap::new());
        if let Some(earlier) = earlier {
            (reports, blas_logs) = (earlier.contents.reports.clone(), earlier.blas_logs);
            merge(vec![earlier.contents], &mut store, policy)?;
        }
        let merged = merge(inputs, &mut store, policy)?;
        if merged.written {
            if !reports.is_empty() {
                reports.push(file.keep_text_copy()?);
            }
            let records = Contents::read(&mut store)?.records;
            file.replace(|out| write(out, &version, &records, &blas_logs)).map_err(file.error("write"))?;
        }
        Ok(Exported { merged, left_out, reports })
    }

    /// Keeps the entries that the file can hold, under [`Device::any`], and returns their version.
    fn select(&self, file: &StoreFile, inputs: &mut [Contents], earlier: Option<&Results>) -> Result<String> {
        let refuse = |message| Err(Error::Backend { location: file.location.clone(), message });
        let own = earlier.map(|earlier| earlier.version.as_str());
        if let Some(own) = own.filter(|&own| self.version.is_some_and(|asked| asked != own)) {
            return refuse(format!("not written, because it holds the results of another version: {own}"));
        }
        let version = self.version.or(own);
        for input in inputs.iter_mut() {
            self.device.into_iter().for_each(|device| input.narrow_to(device));
            input.records.retain(|record| {
                let is_asked = self.device.is_none_or(|device| record.device == *device);
                is_asked && !record.entry.is_stale(version) && fields(record).is_some()
            });
        }
        let records = || inputs.iter().flat_map(|input| &input.records);
        let devices: BTreeSet<_> = records().map(|record| &record.device).filter(|it| **it != Device::any()).collect();
        if devices.len() > 1 {
            let list: String = devices.iter().map(|device| format!("\n  {device}")).collect();
            return refuse(format!("a TunableOp file is for one device; choose one with --device:{list}"));
        }
        let mut versions: BTreeSet<_> = records().filter_map(|record| record.entry.notes.version.clone()).collect();
        if versions.len() > 1 {
            let list: String = versions.iter().map(|version| format!("\n  {version}")).collect();
            return refuse(format!("a TunableOp file is for one version; choose one with --version:{list}"));
        }
        let Some(found) = versions.pop_first() else {
            let device = self.device.map(|device| format!(" for {device}")).unwrap_or_default();
            let version = version.map(|version| format!(" of the version {version}")).unwrap_or_default();
            let what = "one that came from a file whose validators include PT_VERSION";
            return refuse(format!("not written, because no input has a TunableOp entry{device}{version}, {what}"));
        };
        inputs.iter_mut().flat_map(|input| &mut input.records).for_each(|record| record.device = Device::any());
        Ok(found)
    }
}

/// What the file holds, unless it is missing or blank. Any other kind of file is refused.
fn read_earlier(file: &StoreFile) -> Result<Option<Results>> {
    let mut text = Vec::new();
    file.read(|opened, _| {
        text.clear();
        opened.read_to_end(&mut text).map_err(file.error("read"))
    })?;
    if text.trim_ascii().is_empty() {
        return Ok(None);
    }
    let results = read(&file.location, &text, &Device::any())?;
    match &results.contents.reports[..] {
        [damage, ..] if results.contents.records.is_empty() => Err(Error::no_entry(&file.location, damage)),
        _ => Ok(Some(results)),
    }
}

fn write(out: &mut impl Write, version: &str, records: &[Record], blas_logs: &HashMap<Key, String>) -> io::Result<()> {
    for (name, value) in validators::of_version(version).into_iter().flatten() {
        writeln!(out, "Validator,{name},{value}")?;
    }
    for record in records {
        let unfit = || io::Error::other(format!("PyTorch could not read a row for {}", record.key.as_json()));
        // An estimate would come back as a measurement, so it is written as PyTorch writes "no time".
        let ms = record.entry.notes.time.filter(|_| record.entry.is_measured()).map_or(0.0, Time::ms);
        let log = blas_logs.get(&record.key).map(|log| format!(",{log}")).unwrap_or_default();
        writeln!(out, "{},{ms}{log}", fields(record).ok_or_else(unfit)?.join(","))?;
    }
    Ok(())
}
