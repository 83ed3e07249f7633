//! `gpu-passes tune`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use gpu_passes::files::{self, Emit, Error, Input, Options, Outcome, SearchOptions, Tuning};
use gpu_passes::problem_cache::Device;

use crate::arguments::{Machine, Threads, printing};
use crate::{Verdict, cache, console};

const EXAMPLES: &str = "Examples:
  gpu-passes tune kernels/*.ll --device gfx950/256/64 --cache tuned.db --bench './time-kernel {}'
  gpu-passes tune blur.simd16.g4 blur.simd32.g4 --device dg2/32/16 --cache tuned.db
  gpu-passes compile kernels/*.ll --device gfx950/256/64 --cache tuned.db -o out/";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// LLVM IR, bitcode, MIR from before allocation, or G4 IR.
    #[arg(required = true, value_name = "IN")]
    inputs: Vec<PathBuf>,
    /// The GPU, as NAME/CUS/WAVE. It also gives the target.
    #[arg(long, value_name = "D")]
    device: Device,
    /// The problem cache. If repeated, winners go to the first and the others are only read.
    #[arg(long, required = true, value_name = "FILE")]
    cache: Vec<OsString>,
    /// A shell command that times a candidate; without one, a static estimate ranks them.
    ///
    /// The built file takes the place of `{}`, or else follows the command, and GPU_PASSES_KERNEL names the
    /// kernel. The last line printed must be the time: milliseconds, or a number with ns, us, ms or s. Any other
    /// line, or a status other than 0, fails the candidate.
    #[arg(long, value_name = "COMMAND", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    bench: Option<String>,
    /// Take the command's own running time, whatever it prints.
    #[arg(long, requires = "bench")]
    time_command: bool,
    /// A time limit for each run of the command. One that takes longer is ended, and its candidate fails.
    #[arg(long, value_name = "SECONDS", value_parser = seconds, requires = "bench")]
    timeout: Option<Duration>,
    /// Tune again the kernels that the cache has. Without --bench, measured entries stay.
    #[arg(long)]
    retune: bool,
    /// What the command is given.
    #[arg(long, value_enum, default_value_t, requires = "bench")]
    emit: Emit,
    #[command(flatten)]
    machine: Machine,
    #[command(flatten)]
    threads: Threads,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let limit = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    limit.filter(|limit| !limit.is_zero()).ok_or("expected a positive number of seconds")
}

pub fn run(arguments: Arguments) -> Result<Verdict, Error> {
    printing(&arguments.inputs, "the input")?;
    printing(&arguments.cache, "the cache")?;
    arguments.threads.start()?;
    let inputs = arguments.inputs.iter().map(|path| Input::read(path)).collect::<Result<Vec<_>, _>>()?;
    let tuning = Tuning::open(&arguments.cache, arguments.device)?;
    // The first cache gets the results, and is created if need be.
    Tuning::missing(arguments.cache.get(1..).unwrap_or_default()).iter().for_each(console::warning);
    cache::warn(&tuning.cache.take_reports());
    // An estimate needs no assembler.
    let emit = if arguments.bench.is_some() { arguments.emit } else { Emit::Asm };
    let Arguments { retune, time_command, timeout, .. } = arguments;
    let mut options =
        Options { emit, search: SearchOptions { retune, time_command, timeout }, ..arguments.machine.options() };
    options.target = tuning.target(options.target)?;
    let results = files::tune(&inputs, &tuning, arguments.bench.as_deref(), &options);
    drop(options);
    cache::warn(&tuning.cache.take_reports());

    let results = results?;
    let count = |wanted: fn(&Outcome) -> bool| results.iter().filter(|result| wanted(&result.outcome)).count();
    let (tuned, failed) = (count(|it| matches!(it, Outcome::Tuned(..))), count(|it| *it == Outcome::Failed));
    console::print(format_args!(
        "{tuned} tuned, {} from the cache, {failed} failed\n",
        results.len() - tuned - failed
    ))?;
    match results.iter().find(|result| result.outcome == Outcome::Failed) {
        Some(first) => Err(Error::Usage(first.to_string())),
        None => Ok(Verdict::Done),
    }
}
