//! `gpu-passes cache get`, `put` and `list`.

use std::ffi::OsString;
use std::fmt::Write;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum};
use gpu_passes::files::Error;
use gpu_passes::problem_cache::backend::{self, Access};
use gpu_passes::problem_cache::{
    self, Cache, Contents, Device, Entry, Key, Lookup, Provenance, Record, ReportKind, Solution, Time,
};
use serde_json::Value;

use super::warn;
use crate::arguments::printing;
use crate::{Verdict, console};

const QUOTES: &str = r#"a string needs its double quotes, as in '"text"'"#;

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

#[derive(Args)]
struct Problem {
    /// The GPU, as NAME/CUS/WAVE.
    #[arg(long, value_name = "D")]
    device: Device,
    /// The operator's name.
    #[arg(long, value_name = "N")]
    name: String,
    /// The problem.
    #[arg(long, value_name = "JSON", allow_hyphen_values = true)]
    problem: String,
}

impl Problem {
    fn key(&self) -> Result<Key, Error> {
        Key::with_json(&self.name, &self.problem).map_err(|error| bad_json("--problem", &self.problem, error))
    }
}

fn bad_json(option: &str, text: &str, error: problem_cache::Error) -> Error {
    let is_bare = matches!(error, problem_cache::Error::Value(_)) && !text.trim_start().starts_with(['{', '[', '"']);
    Error::Usage(if is_bare { format!("{option}: {error}; {QUOTES}") } else { format!("{option}: {error}") })
}

#[derive(Args)]
pub struct Get {
    /// The layers; the first hit wins. None is changed.
    #[arg(required = true, value_name = "FILE")]
    files: Vec<OsString>,
    #[command(flatten)]
    problem: Problem,
    /// Take entries that record another version for stale.
    #[arg(long, value_name = "V")]
    version: Option<String>,
    /// After a miss, show the nearest device's solution as a hint. It is still a miss.
    #[arg(long)]
    nearest: bool,
    /// `json` prints the outcome, the solution and its notes as one object.
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Get {
    pub fn run(self) -> Result<Verdict, Error> {
        printing(&self.files, "the cache")?;
        let (device, key) = (&self.problem.device, self.problem.key()?);
        // Nothing is written. The claims that tell "in progress" are the first writable layer's.
        let layers = self.files.iter().fold(Cache::builder(), |layers, file| layers.writable(file));
        let cache = self.version.into_iter().fold(layers, |layers, version| layers.version(version)).open()?;
        let lookup = cache.get(device, &key);
        let outcome = if lookup == Lookup::InProgress { "in progress" } else { "miss" };
        let hit = lookup.hit();
        let hint = (self.nearest && hit.is_none()).then(|| cache.nearest(device, &key)).flatten();

        let mut reports = cache.take_reports();
        // A layer that could not be consulted may hold the answer, so this is not known to be a miss.
        let unavailable = reports.iter().position(|report| hit.is_none() && report.kind == ReportKind::Unavailable);
        let failure = unavailable.map(|index| Error::Usage(reports.remove(index).message));
        warn(&reports);
        failure.map_or(Ok(()), Err)?;

        match (&hit, self.format) {
            (Some(entry), Format::Text) => console::print(format_args!("{}\n", entry.solution))?,
            (Some(entry), Format::Json) => {
                console::print(format_args!("{{\"outcome\":\"hit\",{}}}\n", members(entry)))?
            }
            (None, Format::Text) => {
                let hint = hint.map(|hint| format!("hint: {} has {}\n", hint.device, hint.entry.solution));
                console::note(format_args!("{outcome}\n{}", hint.unwrap_or_default()));
            }
            (None, Format::Json) => {
                let hint =
                    hint.map(|it| format!(r#","hint":{{"device":{},{}}}"#, it.device.as_json(), members(&it.entry)));
                console::print(format_args!("{{\"outcome\":\"{outcome}\"{}}}\n", hint.unwrap_or_default()))?;
            }
        }
        Ok(if hit.is_some() { Verdict::Done } else { Verdict::Finding })
    }
}

/// An entry as members of a JSON object. Its texts are JSON already.
fn members(entry: &Entry) -> String {
    format!(r#""solution":{},"notes":{}"#, entry.solution, entry.notes.to_json().as_deref().unwrap_or("{}"))
}

#[derive(Args)]
pub struct Put {
    /// The cache. It is created if need be.
    #[arg(value_name = "FILE")]
    file: OsString,
    #[command(flatten)]
    problem: Problem,
    /// The solution; anything but null.
    #[arg(long, value_name = "JSON", allow_hyphen_values = true)]
    solution: String,
    /// The solution's measured time, in milliseconds.
    #[arg(long, value_name = "MS", value_parser = milliseconds)]
    measured: Option<Duration>,
    /// Its estimated time.
    #[arg(long, value_name = "MS", value_parser = milliseconds, conflicts_with = "measured")]
    estimated: Option<Duration>,
    /// Replace a measurement even with an estimate or with no time. Otherwise that has status 1.
    #[arg(long)]
    force: bool,
    /// The version of what produced it.
    #[arg(long, value_name = "V")]
    version: Option<String>,
    /// The board: any of graphics_clock_mhz, memory_clock_mhz, memory_bus_bits, vram_bytes, regs_per_block and
    /// max_threads_per_cu, as one object.
    #[arg(long, value_name = "JSON", value_parser = provenance)]
    provenance: Option<Provenance>,
}

fn milliseconds(text: &str) -> Result<Duration, String> {
    let ms = text.parse().map_err(|_| "expected a number of milliseconds")?;
    Time::duration_of_ms(ms).map_err(|error| error.to_string())
}

fn provenance(text: &str) -> Result<Provenance, String> {
    let given: serde_json::Map<String, Value> = serde_json::from_str(text).map_err(|error| error.to_string())?;
    let provenance: Provenance = serde_json::from_str(text).map_err(|error| error.to_string())?;
    let known = serde_json::json!(provenance);
    given
        .keys()
        .find(|name| known.get(name).is_none())
        .map_or(Ok(provenance), |name| Err(format!("unknown member `{name}`")))
}

impl Put {
    pub fn run(self) -> Result<Verdict, Error> {
        let key = self.problem.key()?;
        let solution = Solution::parse(self.solution.as_bytes());
        let mut entry = Entry::from(solution.map_err(|error| bad_json("--solution", &self.solution, error))?);
        entry.notes.time = self.measured.map(Time::Measured).or(self.estimated.map(Time::Estimated));
        entry.notes.version = self.version;
        entry.notes.provenance = self.provenance.unwrap_or_default();
        if self.file.is_empty() {
            console::warning("the path is empty, so nothing is saved");
        }
        let cache = Cache::open(&self.file)?;
        let outcome = match self.force {
            true => cache.overwrite(&self.problem.device, &key, entry.clone()).map(|()| problem_cache::Put::Stored),
            false => cache.put(&self.problem.device, &key, entry.clone()),
        }?;
        warn(&cache.take_reports());
        let problem_cache::Put::KeptMeasurement(kept) = outcome else { return Ok(Verdict::Done) };
        if kept.solution == entry.solution && entry.notes == Default::default() {
            return Ok(Verdict::Done);
        }
        let new = if entry.is_estimated() { "an estimate" } else { "a solution with no time" };
        console::warning(format_args!("{new} does not replace a measurement without --force; {} stays", kept.solution));
        Ok(Verdict::Finding)
    }
}

#[derive(Args)]
pub struct List {
    /// The caches. With several, each line starts with its file.
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Only the entries that serve this GPU.
    #[arg(long, value_name = "D")]
    device: Option<Device>,
    /// Only this operator's.
    #[arg(long, value_name = "N")]
    name: Option<String>,
    /// `text` has tabs between the columns; `json` is an array with an entry on each line.
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl List {
    pub fn run(self) -> Result<Verdict, Error> {
        printing(&self.files, "the cache")?;
        let devices = self.device.as_ref().map(Device::served_by);
        let (mut text, mut reports) = (String::new(), Vec::new());
        for file in &self.files {
            let contents = Contents::read(&mut *backend::open_existing(file, Access::ReadOnly)?)?;
            let file = (self.files.len() > 1).then_some(contents.location.as_str());
            for record in &contents.records {
                let name = record.key.name();
                if devices.as_ref().is_none_or(|devices| devices.contains(&record.device))
                    && self.name.as_ref().is_none_or(|wanted| *wanted == name)
                {
                    self.add_line(&mut text, file, &name, record);
                }
            }
            reports.extend(contents.reports);
        }
        if self.format == Format::Json {
            text += if text.is_empty() { "[]\n" } else { "\n]\n" };
        }
        console::print(text)?;
        Ok(warn(&reports))
    }

    fn add_line(&self, text: &mut String, file: Option<&str>, name: &str, Record { device, key, entry }: &Record) {
        let problem = key.problem_json();
        let _ = match self.format {
            Format::Text => {
                let file = file.map(|file| format!("{file}\t")).unwrap_or_default();
                let notes = entry.notes.to_json().map(|notes| format!("\t{notes}")).unwrap_or_default();
                let [device, name] = [&device.to_string(), name].map(|text| text.escape_debug().to_string());
                writeln!(text, "{file}{device}\t{name}\t{problem}\t{}{notes}", entry.solution)
            }
            Format::Json => {
                *text += if text.is_empty() { "[\n" } else { ",\n" };
                let file = file.map(|file| format!(r#""file":{},"#, Value::from(file))).unwrap_or_default();
                let (device, name) = (device.as_json(), Value::from(name));
                write!(text, r#"{{{file}"device":{device},"name":{name},"problem":{problem},{}}}"#, members(entry))
            }
        };
    }
}
