//! `gpu-passes inspect`.

use std::fmt::Write;
use std::path::PathBuf;

use gpu_passes::files::{
    self, Comparison, Entry, Error, InspectedCode, KernelChange, KernelReport, OccupancyLimit, Options, PlacedKernel,
    Search,
};
use serde_json::json;

use crate::analysis::Symbols;
use crate::arguments::{Machines, Threads, printing};
use crate::json_listing::Listing;
use crate::words::{SkippedTally, counted, number, printable};
use crate::{Verdict, console};

const EXAMPLES: &str = "Examples:
  gpu-passes inspect kernel.hsaco
  gpu-passes inspect libkernels.so ~/.triton/cache --target gfx950 --format json
  gpu-passes inspect new/libkernels.so --against old/libkernels.so";

/// Show each kernel's registers, spills, scratch, LDS and occupancy, or how they have changed.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Code objects, libraries, offload bundles, wheels, folders, zebins or AMD assembly; `-` is standard input.
    #[arg(required = true, value_name = "PATH")]
    inputs: Vec<PathBuf>,
    /// Show what has changed since this earlier build, and fail if a kernel lost occupancy or began to spill. May be repeated.
    #[arg(long, value_name = "OLD")]
    against: Vec<PathBuf>,
    /// How to print the kernels.
    #[arg(long, value_enum, default_value_t)]
    format: Style,
    #[command(flatten)]
    symbols: Symbols,
    #[command(flatten)]
    machines: Machines,
    #[command(flatten)]
    threads: Threads,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Style {
    /// A table, for people.
    #[default]
    #[value(alias = "table")]
    Text,
    /// For programs.
    Json,
}

/// Each column's heading, and its text for a kernel.
type Column = (&'static str, fn(&KernelReport) -> String);

const COLUMNS: [Column; 10] = [
    ("VGPRs", |it| (it.vgprs - it.agprs).to_string()),
    ("AGPRs", |it| it.agprs.to_string()),
    ("SGPRs", |it| stated(it.sgprs)),
    ("VGPR spills", |it| stated(it.vgpr_spills)),
    ("SGPR spills", |it| stated(it.sgpr_spills)),
    ("scratch", |it| format!("{}{}", it.scratch_bytes, if it.dynamic_stack { "+" } else { "" })),
    ("    LDS", |it| it.total_lds_bytes().to_string()),
    ("wave", |it| it.wave_size.to_string()),
    ("workgroup", |it| stated(it.workgroup_size)),
    ("occupancy", |it| format!("{}/{}", it.occupancy, it.max_occupancy)),
];

fn stated(figure: Option<u32>) -> String {
    figure.map_or_else(|| "-".to_owned(), |figure| figure.to_string())
}

fn limits(kernel: &KernelReport) -> String {
    let name = |limit: &OccupancyLimit| match limit {
        OccupancyLimit::Vgprs => "VGPRs",
        OccupancyLimit::Sgprs => "SGPRs",
        OccupancyLimit::Lds => "LDS",
        OccupancyLimit::WorkgroupSize => "workgroup",
    };
    if kernel.limited_by.is_empty() {
        "-".to_owned()
    } else {
        kernel.limited_by.iter().map(name).collect::<Vec<_>>().join(",")
    }
}

pub fn run(arguments: Arguments) -> Result<Verdict, Error> {
    let Arguments { inputs, against, format, symbols, machines, threads } = arguments;
    printing(inputs.iter().chain(&against), "the input")?;
    threads.start()?;
    let (search, mut options) = machines.search(inputs);
    options.check = symbols.into();
    let mut printer = Printer { json: (format == Style::Json).then(Listing::new), ..Printer::default() };
    if against.is_empty() {
        files::inspect_paths(&search, &options, |entry| match printer.add(entry)? {
            Some(code) if format == Style::Text => console::print(table(&code)),
            _ => Ok(()),
        })?;
        return printer.finish(None);
    }
    let old = printer.read_old(&Search { paths: against, ..search.clone() }, &options)?;
    let mut new = Vec::new();
    files::inspect_paths(&search, &options, |entry| printer.add(entry).map(|code| new.extend(code)))?;
    printer.finish(Some(files::compare_kernels(old, new)))
}

#[derive(Default)]
struct Printer {
    json: Option<Listing>,
    skipped: SkippedTally,
    errors: usize,
    files: usize,
    kernels: usize,
    spilling: usize,
}

impl Printer {
    /// Counts `entry`, and prints it if that is JSON. Gives back its kernels.
    fn add(&mut self, entry: Entry<InspectedCode>) -> Result<Option<InspectedCode>, Error> {
        self.json.iter_mut().try_for_each(|json| json.add(&entry))?;
        match entry {
            Entry::Done(code) => {
                self.files += 1;
                self.kernels += code.kernels.len();
                self.spilling += code.kernels.iter().filter(|kernel| kernel.spills()).count();
                return Ok(Some(code));
            }
            Entry::Skipped(skipped) => self.skipped.add(skipped),
            Entry::Failed(error) => {
                console::error(error);
                self.errors += 1;
            }
        }
        Ok(None)
    }

    /// Of the old build, only the errors are told.
    fn read_old(&mut self, search: &Search, options: &Options) -> Result<Vec<InspectedCode>, Error> {
        let mut old = Vec::new();
        files::inspect_paths(search, options, |entry| {
            match entry {
                Entry::Done(code) => old.push(code),
                Entry::Skipped(_) => {}
                Entry::Failed(_) => _ = self.add(entry)?,
            }
            Ok(())
        })?;
        Ok(old)
    }

    fn finish(mut self, comparison: Option<Comparison>) -> Result<Verdict, Error> {
        let regressions = comparison.as_ref().map_or(0, Comparison::regressions);
        if self.errors == 0 && comparison.as_ref().is_some_and(|it| it.changed.len() + it.unchanged == 0) {
            console::warning("no kernel has the same name and processor in both builds, so none was compared");
        }
        match (&mut self.json, &comparison) {
            (Some(json), Some(it)) => json.finish(&[("against", json!(it)), ("regressions", regressions.into())])?,
            (Some(json), None) => json.finish(&[])?,
            (None, _) if self.files == 0 => {}
            (None, Some(it)) => console::print(changes(it) + &self.skipped.lines() + &comparison_summary(it))?,
            (None, None) => console::print(format_args!(
                "{}summary: {} in {}, {} with spills\n",
                self.skipped.lines(),
                counted(self.kernels, "kernel"),
                counted(self.files, "file"),
                number(self.spilling)
            ))?,
        }
        Ok(match (self.errors, regressions) {
            (0, 0) => Verdict::Done,
            (0, _) => Verdict::Finding,
            _ => Verdict::Incomplete,
        })
    }
}

/// The name comes last, since it can be of any length.
fn table(code: &InspectedCode) -> String {
    let headings = COLUMNS.map(|(heading, _)| heading).join("  ");
    let mut text = format!("{} ({})\n", printable(&code.place.to_string()), printable(&code.target_id));
    let _ = writeln!(text, "  {headings}  limited by  kernel");
    for kernel in &code.kernels {
        text.extend(COLUMNS.map(|(heading, figure)| format!("  {:>1$}", figure(kernel), heading.len())));
        let _ = writeln!(text, "  {:10}  {}", limits(kernel), printable(kernel.display_name()));
    }
    text + "\n"
}

/// The regressions come last, next to the summary.
fn changes(comparison: &Comparison) -> String {
    let heading = |what: &str, PlacedKernel { place, target_id, kernel, .. }: &PlacedKernel| {
        printable(&format!("{what}: `{}` ({target_id}) in {place}", kernel.display_name())).into_owned() + "\n"
    };
    let mut text: String = comparison.removed.iter().map(|kernel| heading("removed", kernel)).collect();
    text.extend(comparison.added.iter().map(|kernel| heading("added", kernel)));
    let (regressions, others): (Vec<_>, Vec<_>) = comparison.changed.iter().partition(|change| change.is_regression());
    for KernelChange { old, new, lost_occupancy, began_to_spill } in others.into_iter().chain(regressions) {
        let what = match (lost_occupancy, began_to_spill) {
            (true, true) => "lost occupancy and began to spill",
            (true, false) => "lost occupancy",
            (false, true) => "began to spill",
            (false, false) => "changed",
        };
        let differences = COLUMNS.iter().filter_map(|(name, figure)| {
            let (before, after) = (figure(&old.kernel), figure(&new.kernel));
            (before != after).then(|| format!("{} {before} -> {after}", name.trim_start()))
        });
        let limit = if *lost_occupancy { format!(", limited by {}", limits(&new.kernel)) } else { String::new() };
        let _ = writeln!(text, "{}  {}{limit}", heading(what, new), differences.collect::<Vec<_>>().join(", "));
    }
    text
}

fn comparison_summary(comparison: &Comparison) -> String {
    let Comparison { changed, added, removed, unchanged } = comparison;
    let regressions = comparison.regressions();
    let counts = [changed.len(), *unchanged, added.len(), removed.len()].map(number);
    format!(
        "summary: {}: {}; {} changed, {} unchanged, {} added, {} removed\n",
        if regressions > 0 { "failed" } else { "passed" },
        counted(regressions, "regression"),
        counts[0],
        counts[1],
        counts[2],
        counts[3]
    )
}
