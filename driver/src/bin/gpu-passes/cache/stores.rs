//! `gpu-passes cache merge`, `convert`, `validate` and `prune`.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use gpu_passes::files::{Error, Input};
use gpu_passes::problem_cache::backend::{self, Access};
use gpu_passes::problem_cache::{self, Contents, Device, OnConflict, Record, ReportKind, TunableOpFile};

use super::warn;
use crate::arguments::printing;
use crate::{Verdict, console};

#[derive(Clone, Copy, Default, ValueEnum)]
enum Policy {
    /// List the conflicts and write nothing.
    #[default]
    Error,
    /// Keep the earliest.
    First,
    /// Keep the latest; but an estimate does not replace a measurement.
    Last,
    /// Keep the shortest measured time, else the shortest estimate, else the earliest.
    Fastest,
}

#[derive(Args)]
struct Destination {
    /// The cache to add to, or a TunableOp file (.csv) for PyTorch. Entries that it has already stay, and count as the earliest.
    #[arg(long, short, value_name = "OUT")]
    output: PathBuf,
    /// What to do when a problem has different solutions on one device.
    #[arg(long, visible_alias = "conflict", value_name = "POLICY", value_enum, default_value_t)]
    on_conflict: Policy,
    /// File entries that do not name a whole device under this one, where MIGraphX finds them too.
    ///
    /// A TunableOp file needs it to become part of a cache. A TunableOp file that is written gets this device's entries.
    #[arg(long, value_name = "D")]
    device: Option<Device>,
    /// Leave out the inputs' entries that record another version. Without it, those of every version are kept.
    #[arg(long, value_name = "V")]
    version: Option<String>,
}

/// Only `convert` may change the layout of its output.
enum Command {
    Merge,
    Convert,
}

impl Destination {
    fn read(&self, path: &Path) -> Result<Contents, Error> {
        let name = path.display().to_string();
        let mut contents = match (is_csv(path), &self.device) {
            (false, _) => Contents::read(&mut *backend::open_existing(path, Access::ReadOnly)?)?,
            (true, Some(device)) => Contents::from_tunable_op(&name, &Input::read(path)?.bytes, device)?,
            (true, None) if is_csv(&self.output) => {
                Contents::from_tunable_op(&name, &Input::read(path)?.bytes, &Device::any())?
            }
            (true, None) => {
                return Err(Error::Usage(format!(
                    "{name}: TunableOp files lack CU count and wavefront size; give --device"
                )));
            }
        };
        self.device.iter().for_each(|device| contents.narrow_to(device));
        match contents.reports.iter().find(|report| report.kind != ReportKind::Null) {
            Some(report) if contents.records.is_empty() => Err(Error::Usage(report.message.clone())),
            _ => Ok(contents),
        }
    }

    fn receive(&self, inputs: &[PathBuf], command: Command) -> Result<Verdict, Error> {
        if self.output == Path::new("-") {
            return Err(Error::Usage("-o names a cache or a TunableOp file; `cache list` prints entries".to_owned()));
        }
        if backend::url_scheme(&self.output).is_none() {
            // The output is only added to, so it may be one of the inputs.
            printing(inputs, "the input")?.rewrite(&self.output, "the output")?;
        }
        let mut inputs = inputs.iter().map(|path| self.read(path)).collect::<Result<Vec<_>, _>>()?;
        let mut reports: Vec<_> = inputs.iter().flat_map(|input| input.reports.clone()).collect();
        let policy = match self.on_conflict {
            Policy::Error => OnConflict::Error,
            Policy::First => OnConflict::First,
            Policy::Last => OnConflict::Last,
            Policy::Fastest => OnConflict::Fastest,
        };
        let (device, version) = (self.device.as_ref(), self.version.as_deref());
        let (merged, left_out, location) = if is_csv(&self.output) {
            let exported = TunableOpFile { path: &self.output, device, version }.merge(inputs, policy)?;
            reports.extend(exported.reports);
            (exported.merged, exported.left_out, self.output.display().to_string())
        } else {
            let is_stale = |record: &mut Record| record.entry.is_stale(version);
            let stale = inputs.iter_mut().map(|input| input.records.extract_if(.., is_stale).count()).sum();
            let mut output = backend::open(&self.output, Access::Writable)?;
            let merged = match command {
                Command::Merge => problem_cache::merge(inputs, &mut *output, policy)?,
                Command::Convert => problem_cache::convert(inputs.remove(0), &mut *output, policy)?,
            };
            reports.extend(output.take_reports());
            (merged, stale, output.location().to_owned())
        };
        let verdict = warn(&reports);
        let conflicts = counted(merged.conflicts.len(), "conflict", "conflicts");
        if !merged.written {
            console::print(
                merged.conflicts.iter().map(|conflict| format!("conflict: {conflict}\n")).collect::<String>(),
            )?;
            console::error(format_args!("{conflicts}, so {location} was not written; choose --on-conflict"));
            return Ok(Verdict::Finding);
        }
        let duplicates = counted(merged.duplicates, "duplicate", "duplicates");
        let left_out = if left_out == 0 { String::new() } else { format!("; left out {}", entries(left_out)) };
        let merged = entries(merged.entries);
        console::print(format_args!("{location}: merged {merged}, {duplicates}, {conflicts}{left_out}\n"))?;
        Ok(verdict)
    }
}

fn is_csv(path: &Path) -> bool {
    backend::url_scheme(path).is_none()
        && path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("csv"))
}

fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

fn entries(count: usize) -> String {
    counted(count, "entry", "entries")
}

#[derive(Args)]
pub struct Merge {
    /// Caches of any format, or PyTorch TunableOp files (.csv).
    #[arg(required = true, value_name = "IN")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    destination: Destination,
}

impl Merge {
    pub fn run(self) -> Result<Verdict, Error> {
        self.destination.receive(&self.inputs, Command::Merge)
    }
}

#[derive(Args)]
pub struct Convert {
    /// A cache of any format, or a PyTorch TunableOp file (.csv).
    #[arg(value_name = "IN")]
    input: PathBuf,
    #[command(flatten)]
    destination: Destination,
}

impl Convert {
    pub fn run(self) -> Result<Verdict, Error> {
        self.destination.receive(&[self.input], Command::Convert)
    }
}

#[derive(Args)]
pub struct Validate {
    /// The caches. None is changed.
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

impl Validate {
    pub fn run(self) -> Result<Verdict, Error> {
        printing(&self.files, "the cache")?;
        let mut verdict = Verdict::Done;
        for file in &self.files {
            let mut store = backend::open_existing(file, Access::ReadOnly)?;
            let found = problem_cache::validate(&mut *store)?;
            let lines: String = found.reports.iter().map(|report| format!("{report}\n")).collect();
            let faults = counted(found.reports.len(), "fault", "faults");
            console::print(format_args!("{lines}{}: {}, {faults}\n", store.location(), entries(found.entries)))?;
            if !found.reports.is_empty() {
                verdict = Verdict::Finding;
            }
        }
        Ok(verdict)
    }
}

#[derive(Args)]
pub struct Prune {
    /// The cache. A copy is kept if it is damaged.
    #[arg(value_name = "FILE")]
    file: PathBuf,
    /// Entries stored under exactly this device; `*` is those that have none.
    #[arg(long, value_name = "D")]
    device: Option<Device>,
    /// This operator's entries.
    #[arg(long, value_name = "N")]
    name: Option<String>,
    /// Entries whose time is an estimate.
    #[arg(long)]
    estimated: bool,
    /// Entries that record a version other than this.
    #[arg(long, value_name = "V")]
    stale: Option<String>,
    /// Only count them.
    #[arg(long)]
    dry_run: bool,
}

impl Prune {
    fn picks(&self, Record { device, key, entry }: &Record) -> bool {
        let filters = [
            self.device.as_ref().map(|wanted| wanted == device),
            self.name.as_ref().map(|wanted| *wanted == key.name()),
            self.estimated.then(|| entry.is_estimated()),
            self.stale.as_deref().map(|current| entry.is_stale(Some(current))),
        ];
        filters.contains(&Some(true)) && !filters.contains(&Some(false))
    }

    pub fn run(self) -> Result<Verdict, Error> {
        printing([&self.file], "the cache")?;
        let mut store = backend::open_existing(&self.file, Access::Writable)?;
        let (verb, removed, reports) = if self.dry_run {
            let contents = Contents::read(&mut *store)?;
            ("would remove", contents.records.iter().filter(|record| self.picks(record)).count(), contents.reports)
        } else {
            ("removed", problem_cache::prune(&mut *store, |record| self.picks(record))?, store.take_reports())
        };
        warn(&reports);
        let nulls = counted(reports.iter().filter(|report| report.kind == ReportKind::Null).count(), "null", "nulls");
        console::print(format_args!("{}: {verb} {} and {nulls}\n", store.location(), entries(removed)))?;
        Ok(Verdict::Done)
    }
}
