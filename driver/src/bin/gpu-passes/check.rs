//! `gpu-passes check`.

use std::path::{Path, PathBuf};

use gpu_passes::files::{self, Error, Input, Options};
use rayon::prelude::*;

use crate::arguments::{Machine, grf_counts, printing};
use crate::waiting::Hardware;
use crate::{Verdict, console, findings};

const EXAMPLES: &str = "Examples:
  gpu-passes check kernel.hsaco
  gpu-passes check kernels/*.s --target gfx950 --format json
  gpu-passes check after.mir --allocation-of before.mir";

/// Look for missing waits in finished code, or check a register allocation.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// MIR, assembly, llvm-objdump's output, code objects or zebins; `-` is standard input.
    #[arg(required = true, value_name = "IN")]
    inputs: Vec<PathBuf>,
    /// Check that IN is a right register allocation of this MIR or G4 IR.
    #[arg(long, value_name = "BEFORE")]
    allocation_of: Option<PathBuf>,
    /// On dg2, the number of general registers [default: what IN states, or where its last message lies].
    #[arg(long, value_parser = grf_counts(), requires = "allocation_of")]
    grf: Option<u16>,
    /// How to print the findings.
    #[arg(long, value_enum, default_value_t)]
    format: Style,
    /// Fail on warnings too.
    #[arg(long, value_name = "WHAT", value_parser = ["warnings"])]
    deny: Option<String>,
    #[command(flatten)]
    machine: Machine,
    #[command(flatten)]
    hardware: Hardware,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Style {
    /// For people.
    #[default]
    Text,
    /// For programs.
    Json,
}

pub fn run(arguments: Arguments) -> Result<Verdict, Error> {
    printing(arguments.inputs.iter().chain(&arguments.allocation_of), "the input")?;
    let mut options = Options { waits: arguments.hardware.into(), ..arguments.machine.options() };
    options.allocation.grf = arguments.grf;
    match (&arguments.allocation_of, &arguments.inputs[..]) {
        (Some(before), [after]) => allocation(before, after, &options, arguments.format),
        (Some(_), _) => Err(Error::Usage("--allocation-of takes one allocated file".to_owned())),
        (None, inputs) => hazards(inputs, &options, arguments.format, arguments.deny.is_some()),
    }
}

/// A file that cannot be checked does not hide the findings in the others.
fn hazards(inputs: &[PathBuf], options: &Options, style: Style, denies_warnings: bool) -> Result<Verdict, Error> {
    let check = |path: &PathBuf| files::check_hazards(&Input::read(path)?, options);
    let results: Vec<_> = match inputs {
        [only] => vec![check(only)],
        _ => inputs.par_iter().with_max_len(1).map(check).collect(),
    };
    let (mut reports, mut errors) = (Vec::new(), Vec::new());
    for result in results {
        match result {
            Ok(report) => reports.push(report),
            Err(error) => errors.push(error),
        }
    }
    let clean = errors.is_empty() && reports.iter().all(|report| report.clean);
    console::print(match style {
        Style::Json => {
            let errors: Vec<_> = errors.iter().map(Error::to_string).collect();
            format!("{:#}\n", serde_json::json!({ "clean": clean, "files": reports, "errors": errors }))
        }
        Style::Text => reports.iter().map(findings::render).collect::<String>() + &findings::not_checked(&reports),
    })?;
    let last = errors.pop();
    errors.iter().for_each(console::error);
    let passes = clean || !denies_warnings && !reports.iter().any(files::HazardReport::has_errors);
    last.map_or(Ok(if passes { Verdict::Done } else { Verdict::Finding }), Err)
}

fn allocation(before: &Path, after: &Path, options: &Options, style: Style) -> Result<Verdict, Error> {
    let (before, after) = (Input::read(before)?, Input::read(after)?);
    let findings = files::check_allocation(&before, &after, options)?;
    console::print(match style {
        Style::Json => {
            let costs = files::allocation_costs(&after, options)?;
            format!("{:#}\n", serde_json::json!({ "file": after.name, "findings": findings, "costs": costs }))
        }
        Style::Text if findings.is_empty() => format!("{}: a right allocation of {}\n", after.name, before.name),
        Style::Text => findings.join("\n") + "\n",
    })?;
    Ok(if findings.is_empty() { Verdict::Done } else { Verdict::Finding })
}
