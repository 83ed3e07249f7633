//! `gpu-passes wait-states`.

use std::path::PathBuf;

use gpu_passes::files::{self, Error, Options};

use crate::Verdict;
use crate::arguments::{Machine, OutputFormat, Work};

const EXAMPLES: &str = "Example:
  llc-22 -mcpu=gfx1201 -stop-before=post-RA-hazard-rec kernel.ll -o before.mir
  gpu-passes wait-states before.mir -o after.mir --verify
  llc-22 -mcpu=gfx1201 -start-after=amdgpu-insert-delay-alu after.mir -o kernel.s";

/// Insert wait states, switches of VGPR banks, clauses and delays into MIR.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// MIR from before LLVM's hazard recognizer (.mir); `-` is standard input. For assembly, use `waitcnt`.
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The result; `-` is standard output.
    #[arg(long, short, value_name = "OUT")]
    output: PathBuf,
    #[command(flatten)]
    machine: Machine,
    /// Check the result before writing it.
    #[arg(long)]
    verify: bool,
    /// Say in a comment which hazard each inserted instruction cures.
    #[arg(long)]
    explain: bool,
    #[command(flatten)]
    work: Work,
}

pub fn run(Arguments { input, output, machine, verify, explain, work }: Arguments) -> Result<Verdict, Error> {
    let options = Options { verify, explain, ..machine.options() };
    work.run_pass((&input, &output), OutputFormat::Same, options, files::insert_wait_states)
}
