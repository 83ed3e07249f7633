//! The `gpu-passes` command. It reads arguments and prints; the library does the work.

mod analysis;
mod arguments;
mod cache;
mod check;
mod compile;
mod console;
mod findings;
mod gate;
mod hip;
mod inspect;
mod json_listing;
mod regalloc;
mod report;
mod targets;
mod tune;
mod verdict;
mod wait_states;
mod waitcnt;
mod waiting;
mod words;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use gpu_passes::files::Error;
use verdict::Verdict;

/// Most runs last milliseconds, and the system's allocator would spend a third of that on page faults.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Compile, check, inspect and tune kernels for AMD and Intel GPUs.
#[derive(Parser)]
#[command(name = "gpu-passes", version, after_help = "Exit status: 0 done or clean, 1 a finding, 2 an error.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Trace the work on standard error: `info` shows stages and tools, `debug` and `trace` each decision.
    #[arg(long, global = true, value_name = "LEVEL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "debug", env = "GPU_PASSES_TRACE", display_order = 100)]
    trace: Option<tracing::Level>,
}

#[derive(Subcommand)]
enum Command {
    Compile(compile::Arguments),
    Hip(hip::Arguments),
    Regalloc(regalloc::Arguments),
    Waitcnt(waitcnt::Arguments),
    WaitStates(wait_states::Arguments),
    Check(check::Arguments),
    Inspect(inspect::Arguments),
    Report(report::Arguments),
    /// Find each kernel's best allocation options, and store them for `compile --cache`.
    Tune(tune::Arguments),
    Cache(cache::Arguments),
    Targets(targets::Arguments),
    /// Print a script that completes these commands in a shell.
    #[command(after_help = "Example:\n  source <(gpu-passes completions bash)")]
    Completions {
        /// The shell.
        shell: clap_complete::Shell,
    },
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    if let Some(level) = cli.trace {
        tracing_subscriber::fmt().with_max_level(level).with_writer(std::io::stderr).without_time().init();
    }
    exit(match run(cli.command) {
        Ok(Verdict::Done) => 0,
        Ok(Verdict::Finding) => 1,
        Ok(Verdict::Incomplete) => 2,
        Err(Error::Io { cause, .. }) if cause.kind() == std::io::ErrorKind::BrokenPipe => 0,
        Err(error) => {
            console::error(&error);
            if matches!(error, Error::Rejected(_)) { 1 } else { 2 }
        }
    })
}

/// Ends the process at once. In an orderly exit the allocator would split its huge pages to give them back one by one.
#[cfg(target_os = "linux")]
fn exit(status: u8) -> ExitCode {
    let _ = std::io::Write::flush(&mut std::io::stdout());
    signal_hook::low_level::exit(status.into())
}

#[cfg(not(target_os = "linux"))]
fn exit(status: u8) -> ExitCode {
    status.into()
}

fn run(command: Command) -> Result<Verdict, Error> {
    gpu_passes::files::clean_up_on_signals()?;
    match command {
        Command::Compile(arguments) => compile::run(arguments),
        Command::Hip(arguments) => hip::run(arguments),
        Command::Regalloc(arguments) => regalloc::run(arguments),
        Command::Waitcnt(arguments) => waitcnt::run(arguments),
        Command::WaitStates(arguments) => wait_states::run(arguments),
        Command::Check(arguments) => check::run(arguments),
        Command::Inspect(arguments) => inspect::run(arguments),
        Command::Tune(arguments) => tune::run(arguments),
        Command::Report(arguments) => report::run(arguments),
        Command::Cache(arguments) => cache::run(arguments),
        Command::Targets(arguments) => targets::run(arguments),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "gpu-passes", &mut script);
            console::print(String::from_utf8_lossy(&script)).map(|()| Verdict::Done)
        }
    }
}
