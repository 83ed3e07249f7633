//! `gpu-passes check`.

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use gpu_passes::files::{
    self, Baseline, CheckOptions, Entry, Error, FindingClass, Gate, Input, Options, Output, Search,
};

use crate::analysis::Symbols;
use crate::arguments::{Machines, Threads, grf_counts, printing};
use crate::gate::{Json, Printer, Sarif, Text};
use crate::waiting::Hardware;
use crate::words::counted;
use crate::{Verdict, console};

const EXAMPLES: &str = "Examples:
  gpu-passes check kernel.hsaco
  gpu-passes check kernels/*.s --target gfx950 --format json
  gpu-passes check libkernels.so dist/kernels.whl ~/.triton/cache --target gfx942,gfx950
  gpu-passes check build/ --write-baseline known.json
  gpu-passes check build/ --baseline known.json --deny warnings --format sarif >check.sarif
  gpu-passes check after.mir --allocation-of before.mir";

/// Look for missing waits and other hazards in finished code, or check a register allocation.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Code objects, libraries, offload bundles, wheels, folders, zebins, assembly, llvm-objdump's output or MIR; `-` is standard input.
    #[arg(required = true, value_name = "PATH")]
    inputs: Vec<PathBuf>,
    /// Check that PATH is a right register allocation of this MIR or G4 IR.
    #[arg(long, value_name = "BEFORE", conflicts_with_all = ["baseline", "write_baseline"])]
    allocation_of: Option<PathBuf>,
    /// On dg2, the number of general registers [default: what PATH states, or where its last message lies].
    #[arg(long, value_parser = grf_counts(), requires = "allocation_of")]
    grf: Option<u16>,
    /// How to print the findings.
    #[arg(long, value_enum, default_value_t)]
    format: Style,
    /// As text, show every finding by itself, and a line for each code object.
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    machines: Machines,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    symbols: Symbols,
    /// Also list the waits and the padding that are stronger than any rule needs.
    #[arg(long)]
    needless: bool,
    /// Accept the findings of these kinds.
    #[arg(long, value_name = "KIND", value_delimiter = ',', value_parser = classes(), help_heading = "Gate")]
    #[arg(ignore_case = true)]
    allow: Vec<FindingClass>,
    /// Fail on the findings of these kinds, even where they are no errors. It takes the same names as --allow.
    #[arg(long, value_name = "KIND", value_delimiter = ',', value_parser = classes(), help_heading = "Gate")]
    #[arg(ignore_case = true, hide_possible_values = true)]
    deny: Vec<FindingClass>,
    /// Accept the findings that this file lists.
    #[arg(long, value_name = "FILE", help_heading = "Gate")]
    baseline: Option<PathBuf>,
    /// List all findings in this file, for --baseline, and do not fail on them.
    #[arg(long, value_name = "FILE", help_heading = "Gate")]
    write_baseline: Option<PathBuf>,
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
    /// SARIF 2.1.0, for code scanning.
    Sarif,
}

fn classes() -> impl TypedValueParser<Value = FindingClass> {
    let values = FindingClass::all().map(|class| PossibleValue::new(class.name()).help(class.description()));
    PossibleValuesParser::new(values).try_map(|name| name.parse::<FindingClass>())
}

pub fn run(arguments: Arguments) -> Result<Verdict, Error> {
    let Arguments { inputs, allocation_of, format, allow, deny, baseline, write_baseline, .. } = arguments;
    let mut uses = printing(inputs.iter().chain(&allocation_of), "the input")?;
    printing(&baseline, "the baseline")?;
    arguments.threads.start()?;
    let (search, mut options) = arguments.machines.search(inputs);
    options.waits = arguments.hardware.into();
    options.check = CheckOptions { needless: arguments.needless, ..arguments.symbols.into() };
    options.allocation.grf = arguments.grf;
    match (&allocation_of, &search.paths[..]) {
        (Some(before), [after]) if search.targets.len() <= 1 => return allocation(before, after, &options, format),
        (Some(_), _) => return Err(Error::Usage("--allocation-of takes one allocated file and one target".to_owned())),
        (None, _) => {}
    }
    let baseline = baseline.map(|path| Baseline::read(&Input::read(&path)?)).transpose()?;
    if let Some(path) = &write_baseline {
        uses.write(path, "the baseline")?;
        refuse_to_replace_other_file(path)?;
    }
    let printer: Box<dyn Printer> = match format {
        Style::Text => Box::new(Text::new(&search, arguments.all)),
        Style::Json => Box::new(Json::new()),
        Style::Sarif => Box::new(Sarif::new()),
    };
    hazards(&search, &Gate { allow, deny, baseline }, &options, printer, write_baseline.as_deref())
}

/// A file in a folder that is checked is an input too, and `--write-baseline *.hsaco` is an easy slip.
fn refuse_to_replace_other_file(path: &Path) -> Result<(), Error> {
    if !path.is_file() {
        return Ok(());
    }
    let earlier = Input::read(path)?;
    if earlier.bytes.is_empty() || Baseline::is_one(&earlier) {
        return Ok(());
    }
    Err(earlier.error("this is no baseline, so --write-baseline does not replace it"))
}

/// A file that cannot be checked does not hide the findings in the others.
fn hazards(
    search: &Search,
    gate: &Gate,
    options: &Options,
    mut printer: Box<dyn Printer>,
    baseline_path: Option<&Path>,
) -> Result<Verdict, Error> {
    let output = baseline_path.map(Output::create).transpose()?;
    let mut written = Baseline::default();
    let summary = files::check_paths(search, gate, options, |entry| {
        match &entry {
            Entry::Done(code) if baseline_path.is_some() => written.add(code),
            Entry::Failed(error) => console::error(error),
            _ => {}
        }
        printer.add(entry)
    })?;
    let mut verdict = match (summary.unreadable, summary.failing) {
        (0, 0) => Verdict::Done,
        (0, _) => Verdict::Finding,
        _ => Verdict::Incomplete,
    };
    if let Some((mut output, path)) = output.zip(baseline_path) {
        if verdict == Verdict::Incomplete {
            console::error(format_args!("{}: not written, since it would be incomplete", path.display()));
        } else {
            std::io::Write::write_all(&mut output, written.to_json().as_bytes()).map_err(Error::io(path))?;
            output.finish()?;
            printer.remark(format!("wrote {} to {}", counted(written.len(), "finding"), path.display()));
            verdict = Verdict::Done;
        }
    }
    printer.finish(&summary, verdict).map(|()| verdict)
}

fn allocation(before: &Path, after: &Path, options: &Options, style: Style) -> Result<Verdict, Error> {
    let (before, after) = (Input::read(before)?, Input::read(after)?);
    let findings = files::check_allocation(&before, &after, options)?;
    console::print(match style {
        Style::Json => {
            let costs = files::allocation_costs(&after, options)?;
            format!("{:#}\n", serde_json::json!({ "file": after.name, "findings": findings, "costs": costs }))
        }
        Style::Sarif => return Err(Error::Usage("--allocation-of prints text or JSON".to_owned())),
        Style::Text if findings.is_empty() => format!("{}: a right allocation of {}\n", after.name, before.name),
        Style::Text => findings.join("\n") + "\n",
    })?;
    Ok(if findings.is_empty() { Verdict::Done } else { Verdict::Finding })
}
