//! `gpu-passes waitcnt`.

use std::path::PathBuf;

use gpu_passes::files::{self, Error, Options};

use crate::Verdict;
use crate::arguments::{Machine, OutputFormat, Work};
use crate::waiting::Waiting;

const EXAMPLES: &str = "Examples:
  llc-22 -mcpu=gfx1201 -stop-before=si-insert-waitcnts kernel.ll -o before.mir
  gpu-passes waitcnt before.mir -o after.mir --verify
  gpu-passes waitcnt kernel.s --target gfx950 --explain -o -";

/// Insert the waits that MIR or AMD assembly needs.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// MIR from before wait insertion (.mir), or assembly (.s); `-` is standard input.
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The result; `-` is standard output.
    #[arg(long, short, value_name = "OUT")]
    output: PathBuf,
    #[command(flatten)]
    machine: Machine,
    /// Check the result against the input before writing it.
    #[arg(long)]
    verify: bool,
    /// Say in a comment what each inserted wait protects.
    #[arg(long)]
    explain: bool,
    #[command(flatten)]
    work: Work,
    #[command(flatten)]
    waiting: Waiting,
}

pub fn run(Arguments { input, output, machine, verify, explain, work, waiting }: Arguments) -> Result<Verdict, Error> {
    let options = Options { verify, explain, waits: waiting.into(), ..machine.options() };
    work.run_pass((&input, &output), OutputFormat::Same, options, files::insert_waits)
}
