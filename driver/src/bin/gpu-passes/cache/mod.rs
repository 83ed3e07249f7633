//! `gpu-passes cache`.

mod entries;
mod reports;
mod stores;

use clap::Subcommand;
use gpu_passes::files::Error;
pub use reports::warn;

use crate::Verdict;

const NOTES: &str =
    "A FILE that ends in .db or .sqlite is SQLite, a postgres:// URL is a server, and any other is JSON.
A device D is NAME/CUS/WAVE, as in gfx942:sramecc+:xnack-/304/64.

Examples:
  gpu-passes cache put mine.db --device gfx1100/48/32 --name gemm --problem '{\"m\":96}' --solution 7
  gpu-passes cache get mine.db shipped.json --device gfx1100/48/32 --name gemm --problem '{\"m\":96}'
  gpu-passes cache merge node*.db -o shipped.json --on-conflict fastest";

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
