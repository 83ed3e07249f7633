//! `gpu-passes cache`.

mod entries;
mod stores;

use clap::{Subcommand, ValueEnum};
use gpu_passes::files::Error;
use gpu_passes::problem_cache::{Report, ReportKind};

use crate::{Verdict, console};

const NOTES: &str =
    "A FILE that ends in .db or .sqlite is SQLite, a postgres:// URL is a server, and any other is JSON.
A device D is NAME/CUS/WAVE, as in gfx942:sramecc+:xnack-/304/64.

Examples:
  gpu-passes cache put mine.db --device gfx1100/48/32 --name gemm --problem '{\"m\":96}' --solution 7
  gpu-passes cache get mine.db shipped.json --device gfx1100/48/32 --name gemm --problem '{\"m\":96}'
  gpu-passes cache merge node*.db -o shipped.json --on-conflict fastest";

/// Warnings shown for one command. `validate` shows them all.
const MOST_WARNINGS: usize = 20;

/// Read, write and maintain problem caches, MIGraphX's included.
#[derive(clap::Args)]
#[command(after_help = NOTES)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
}

// Deferred, so that no other command pays for building these arguments at its start.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Print the solution of a problem. A miss has status 1.
    Get(entries::Get),
    /// Store the solution of a problem.
    Put(entries::Put),
    /// Print entries, sorted: device, name, problem, solution and notes.
    List(entries::List),
    /// Add several caches to one. A conflict or damage has status 1.
    Merge(stores::Merge),
    /// Write a cache in the format that the output's name calls for.
    Convert(stores::Convert),
    /// List damage, repeated keys and nulls. Any of them has status 1.
    Validate(stores::Validate),
    /// Drop nulls and damaged records, and remove the entries that match every filter given.
    Prune(stores::Prune),
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

pub fn run(arguments: Arguments) -> Result<Verdict, Error> {
    match arguments.command {
        Command::Get(get) => get.run(),
        Command::Put(put) => put.run(),
        Command::List(list) => list.run(),
        Command::Merge(merge) => merge.run(),
        Command::Convert(convert) => convert.run(),
        Command::Validate(validate) => validate.run(),
        Command::Prune(prune) => prune.run(),
    }
}

/// Prints `reports`, but for nulls, which are routine. Any other is a finding.
pub fn warn(reports: &[Report]) -> Verdict {
    let reports: Vec<_> = reports.iter().filter(|report| report.kind != ReportKind::Null).collect();
    let (copies, faults): (Vec<&Report>, Vec<_>) = reports.iter().partition(|report| report.kind == ReportKind::Copied);
    faults.iter().take(MOST_WARNINGS).for_each(console::warning);
    if faults.len() > MOST_WARNINGS {
        console::warning(format_args!("and {} more; `cache validate` lists them", faults.len() - MOST_WARNINGS));
    }
    copies.iter().for_each(console::warning);
    if reports.is_empty() { Verdict::Done } else { Verdict::Finding }
}
