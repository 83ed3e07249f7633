//! `cache merge` and `cache convert`: between caches of any format and PyTorch's TunableOp files.

use std::path::Path;

use gpu_problem_cache::backend::{self, Access, Backend};
use gpu_problem_cache::{Contents, Device, Merged, OnConflict, Record, Report, ReportKind, TunableOpFile};

use crate::files::{Error, Input};

/// Where entries are added, and how. A path that ends in `.csv` is a TunableOp file, here and among the inputs.
#[derive(Clone, Copy, Debug)]
pub struct CacheMerge<'a> {
    /// The cache or the TunableOp file. Its own entries stay, and count as the earliest.
    pub output: &'a Path,
    /// The device to file entries under that do not name a whole one. A TunableOp output takes only its entries.
    pub device: Option<&'a Device>,
    /// The current version: the inputs' entries that record another are left out.
    pub version: Option<&'a str>,
    /// What to do about conflicts.
    pub policy: OnConflict,
}

/// What a [`CacheMerge`] did.
#[derive(Clone, Debug)]
pub struct Received {
    /// The output's name in messages.
    pub location: String,
    /// The entries, the duplicates and the conflicts.
    pub merged: Merged,
    /// How many entries are stale, or of a kind that the output cannot hold.
    pub left_out: usize,
    /// What is wrong with the inputs and the output.
    pub reports: Vec<Report>,
}

impl CacheMerge<'_> {
    /// Adds the entries of `inputs`.
    pub fn merge(&self, inputs: &[impl AsRef<Path>]) -> Result<Received, Error> {
        self.add(inputs, |inputs, output| gpu_problem_cache::merge(inputs, output, self.policy))
    }

    /// Adds the entries of `input`. Unlike a merge, it may change a flat JSON output to the device-keyed layout.
    pub fn convert(&self, input: &Path) -> Result<Received, Error> {
        self.add(&[input], |mut inputs, output| gpu_problem_cache::convert(inputs.remove(0), output, self.policy))
    }

    fn add(
        &self,
        inputs: &[impl AsRef<Path>],
        add_to_cache: impl FnOnce(Vec<Contents>, &mut dyn Backend) -> gpu_problem_cache::Result<Merged>,
    ) -> Result<Received, Error> {
        let Self { output: path, device, version, policy } = *self;
        if path == "-" {
            return Err(Error::Usage("-o names a cache or a TunableOp file; `cache list` prints entries".to_owned()));
        }
        let mut inputs = inputs.iter().map(|path| self.read(path.as_ref())).collect::<Result<Vec<_>, _>>()?;
        let mut reports: Vec<_> = inputs.iter().flat_map(|input| input.reports.clone()).collect();
        if is_csv(path) {
            let exported = TunableOpFile { path, device, version }.merge(inputs, policy)?;
            reports.extend(exported.reports);
            let location = path.display().to_string();
            return Ok(Received { location, merged: exported.merged, left_out: exported.left_out, reports });
        }
        let is_stale = |record: &mut Record| record.entry.is_stale(version);
        let left_out = inputs.iter_mut().map(|input| input.records.extract_if(.., is_stale).count()).sum();
        let mut output = backend::open(path, Access::Writable)?;
        let merged = add_to_cache(inputs, &mut *output)?;
        reports.extend(output.take_reports());
        Ok(Received { location: output.location().to_owned(), merged, left_out, reports })
    }

    /// An input that has damage and no entry is an error, since it may be no cache at all.
    fn read(&self, path: &Path) -> Result<Contents, Error> {
        let name = path.display().to_string();
        let mut contents = if is_csv(path) {
            let device = self.device.cloned().or(is_csv(self.output).then(Device::any)).ok_or_else(|| {
                Error::Usage(format!("{name}: TunableOp files lack CU count and wavefront size; give --device"))
            })?;
            Contents::from_tunable_op(&name, &Input::read(path)?.bytes, &device)?
        } else {
            Contents::read(&mut *backend::open_existing(path, Access::ReadOnly)?)?
        };
        self.device.into_iter().for_each(|device| contents.narrow_to(device));
        match contents.reports.iter().find(|report| report.kind != ReportKind::Null) {
            Some(report) if contents.records.is_empty() => Err(Error::Usage(report.message.clone())),
            _ => Ok(contents),
        }
    }
}

fn is_csv(path: &Path) -> bool {
    backend::url_scheme(path).is_none()
        && path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("csv"))
}
