//! `gpu-passes cache merge`, `convert`, `validate` and `prune`.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use gpu_passes::files::{CacheMerge, Error, Received};
use gpu_passes::problem_cache::backend::{self, Access};
use gpu_passes::problem_cache::{self, Contents, Device, Filter, OnConflict, ReportKind};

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

impl Destination {
    /// Has `add` merge or convert `inputs`, and prints what came of it.
    fn receive(
        &self,
        inputs: &[PathBuf],
        add: impl FnOnce(CacheMerge<'_>) -> Result<Received, Error>,
    ) -> Result<Verdict, Error> {
        if backend::url_scheme(&self.output).is_none() && self.output != Path::new("-") {
            // The output is only added to, so it may be one of the inputs.
            printing(inputs, "the input")?.rewrite(&self.output, "the output")?;
        }
        let policy = match self.on_conflict {
            Policy::Error => OnConflict::Error,
            Policy::First => OnConflict::First,
            Policy::Last => OnConflict::Last,
            Policy::Fastest => OnConflict::Fastest,
        };
        let (device, version) = (self.device.as_ref(), self.version.as_deref());
        let Received { location, merged, left_out, reports } =
            add(CacheMerge { output: &self.output, device, version, policy })?;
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
        self.destination.receive(&self.inputs, |to| to.merge(&self.inputs))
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
        self.destination.receive(std::slice::from_ref(&self.input), |to| to.convert(&self.input))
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
    pub fn run(self) -> Result<Verdict, Error> {
        printing([&self.file], "the cache")?;
        let mut store = backend::open_existing(&self.file, Access::Writable)?;
        let filter = Filter { device: self.device, name: self.name, estimated: self.estimated, stale: self.stale };
        let (verb, removed, reports) = if self.dry_run {
            let contents = Contents::read(&mut *store)?;
            ("would remove", contents.records.iter().filter(|record| filter.picks(record)).count(), contents.reports)
        } else {
            ("removed", problem_cache::prune(&mut *store, |record| filter.picks(record))?, store.take_reports())
        };
        warn(&reports);
        let nulls = counted(reports.iter().filter(|report| report.kind == ReportKind::Null).count(), "null", "nulls");
        console::print(format_args!("{}: {verb} {} and {nulls}\n", store.location(), entries(removed)))?;
        Ok(Verdict::Done)
    }
}
