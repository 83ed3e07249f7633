//! `gpu-passes regalloc`.

use std::path::PathBuf;

use gpu_passes::files::{self, Error, Options};

use crate::Verdict;
use crate::arguments::{Allocation, Machine, OutputFormat, Work};

const EXAMPLES: &str = "Examples:
  llc-22 -mcpu=gfx950 -enable-ipra=false -stop-before=greedy kernel.ll -o before.mir
  gpu-passes regalloc before.mir -o after.mir --verify
  gpu-passes regalloc before.mir -o after.mir --waves 4 --pin '%12=v[4:7]'";

/// Allocate the registers of MIR or G4 IR.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// MIR from before allocation (.mir), or G4 IR (.g4); `-` is standard input.
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The result; `-` is standard output.
    #[arg(long, short, value_name = "OUT")]
    output: PathBuf,
    #[command(flatten)]
    machine: Machine,
    /// Check the result, as read back from its text, before writing it.
    #[arg(long)]
    verify: bool,
    #[command(flatten)]
    work: Work,
    #[command(flatten)]
    allocation: Allocation,
}

pub fn run(Arguments { input, output, machine, verify, work, allocation }: Arguments) -> Result<Verdict, Error> {
    let options = Options { verify, allocation: allocation.into(), ..machine.options() };
    work.run_pass((&input, &output), OutputFormat::Same, options, files::allocate)
}
