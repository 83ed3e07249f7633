//! `gpu-passes hip`.

use std::ffi::OsString;
use std::path::PathBuf;

use gpu_passes::files::{Error, Options, Tools, run_clang};

use crate::arguments::Threads;
use crate::waiting::Waiting;
use crate::{Verdict, compile, console};

const EXAMPLES: &str = "Examples:
  gpu-passes hip clang++ -x hip --offload-arch=gfx950 -O3 -c kernel.hip -o kernel.o
  cmake -B build -DCMAKE_HIP_COMPILER_LAUNCHER='gpu-passes;hip'
  cmake -B build -DCMAKE_HIP_COMPILER=gpu-passes-clang";

/// Run a command line of clang, with HIP's device code compiled through our passes.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Clang, and its arguments.
    #[arg(required = true, trailing_var_arg = true, value_name = "CLANG")]
    command: Vec<OsString>,
    /// The folder that holds LLVM 22's programs, if they are not on the path.
    #[arg(long, value_name = "DIR", env = "GPU_PASSES_LLVM_BIN")]
    llvm_bin: Option<PathBuf>,
    /// Print each kernel's registers, occupancy, spills and waits, on standard error.
    #[arg(long)]
    summary: bool,
    /// Have LLVM only select the instructions, as `compile --native` does.
    #[arg(long)]
    native: bool,
    /// Aim at this many waves on a SIMD, in place of the best that register demand allows.
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    waves: Option<u32>,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    waiting: Waiting,
}

pub fn run(arguments: Arguments) -> Result<Verdict, Error> {
    arguments.threads.start()?;
    let mut options = Options {
        tools: arguments.llvm_bin.map(Tools::in_folder).unwrap_or_default(),
        native: arguments.native,
        waits: arguments.waiting.into(),
        listener: Some(console::listener()),
        ..Options::default()
    };
    options.allocation.waves = arguments.waves;
    let (clang, words) = arguments.command.split_first().expect("the command is required");
    let run = run_clang(clang.as_ref(), words, &options)?;
    if arguments.summary && run.statistics.functions.iter().any(|function| function.kernel.is_some()) {
        console::note(compile::summary(&run.statistics));
    }
    Ok(if run.succeeded { Verdict::Done } else { Verdict::Finding })
}
