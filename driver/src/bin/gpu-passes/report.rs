//! `gpu-passes report`.

use std::path::PathBuf;

use gpu_passes::files::{self, Against, Error, Input, Options};

use crate::Verdict;
use crate::arguments::{Allocation, Machine, OutputFormat, Work, reading};
use crate::waiting::Waiting;

const EXAMPLES: &str = "Examples:
  gpu-passes report kernel.ll --target gfx950 -o kernel.html
  gpu-passes report kernel.ll --target gfx950 --against-llvm -o both.html
  gpu-passes report new.hsaco --against old.hsaco -o change.html
  gpu-passes report before.mir --waves 4 -o kernel.html
  gpu-passes report blur.simd16.g4 -o blur.html";

/// Picture register demand, occupancy, spills and waits in one HTML page.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// LLVM IR (.ll, .bc), MIR from before allocation or before waits (.mir), a code object, AMD assembly (.s), or
    /// G4 IR (.g4); `-` is standard input.
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The page; `-` is standard output.
    #[arg(long, short, value_name = "OUT.html")]
    output: PathBuf,
    /// Show each function beside the one of its name in this other input.
    #[arg(long, value_name = "OTHER")]
    against: Option<PathBuf>,
    /// Show each function beside what plain llc makes of it.
    #[arg(long, conflicts_with = "against")]
    against_llvm: bool,
    #[command(flatten)]
    machine: Machine,
    /// llc's optimisation level [default: 2].
    #[arg(short = 'O', value_name = "1|2|3", value_parser = clap::value_parser!(u8).range(1..=3))]
    optimization: Option<u8>,
    /// Pass an argument to every run of llc. May be repeated.
    #[arg(long, value_name = "ARGUMENT", allow_hyphen_values = true)]
    llc_arg: Vec<String>,
    #[command(flatten)]
    work: Work,
    #[command(flatten)]
    allocation: Allocation,
    #[command(flatten)]
    waiting: Waiting,
}

pub fn run(arguments: Arguments) -> Result<Verdict, Error> {
    let Arguments { input, output, against, against_llvm, machine, optimization, llc_arg, work, allocation, waiting } =
        arguments;
    let (allocation, waits) = (allocation.into(), waiting.into());
    let options = Options { allocation, waits, optimization, llc_arguments: llc_arg, ..machine.options() };
    let mut uses = reading(&against, "the other input");
    let other = against.as_deref().map(Input::read).transpose()?;
    other.iter().try_for_each(|other| uses.read_included(other, &options))?;
    work.record(&mut uses)?;
    uses.write(&output, "the output")?;
    let against = other.as_ref().map(Against::Input).or(against_llvm.then_some(Against::Llvm));
    work.run_pass((&input, &output), OutputFormat::Other, options, |input, options, output| match against {
        Some(against) => files::report_against(input, against, options, output),
        None => files::report(input, options, output),
    })
}
