//! `gpu-passes compile`.

use std::borrow::Cow;
use std::ffi::OsString;
use std::fmt::Write;
use std::path::PathBuf;

use gpu_passes::files::{
    Destination, Dumps, Emit, Error, FileUses, Format, FunctionStatistics, Input, Options, Resources, Stage,
    Statistics, Tuning,
};
use gpu_passes::problem_cache::Device;
use rayon::prelude::*;

use crate::arguments::{Allocation, Machine, Work, reading};
use crate::waiting::Waiting;
use crate::{Verdict, cache, console};

const EXAMPLES: &str = "Examples:
  gpu-passes compile kernel.ll --target gfx950 -o kernel.hsaco --summary
  gpu-passes compile kernel.ll --target gfx950 --native -o kernel.hsaco
  gpu-passes compile kernel.s -o kernel.hsaco
  gpu-passes compile kernel.ll --target gfx942,gfx1201 -o kernel.hipfb
  gpu-passes compile kernel.bc --target gfx1201 --wave 64 --emit asm -o -
  gpu-passes compile blur.simd32.g4 blur.simd16.g4 --program blur.zebin -o ours.zebin
  gpu-passes compile kernels/*.ll --target gfx1250 -o out/";

const TARGETS: &str = "A processor that `gpu-passes targets` lists, or a target id such as gfx950:xnack-. Needed only if \
    the file does not say. Several, with commas between them, make a bundle";

/// Compile kernels through our allocator and our wait pass, and check the result.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("target", |arg| arg.help(TARGETS)))]
pub struct Arguments {
    /// LLVM IR (.ll, .bc), MIR from before allocation (.mir), AMD assembly (.s), or G4 IR (.g4); `-` is standard input.
    #[arg(required = true, value_name = "IN")]
    inputs: Vec<PathBuf>,
    /// The result; `-` is standard output. A folder gets a file for each input, and a file gets them all, linked.
    #[arg(long, short, value_name = "OUT")]
    output: PathBuf,
    /// What to make.
    #[arg(long, value_enum, default_value_t)]
    emit: Emit,
    /// Have llc only select the instructions, and our back end do all the rest. It refuses by name what it does not cover.
    #[arg(long)]
    native: bool,
    /// On dg2, ocloc's zebin of the same source. The result is that program with our code in it.
    #[arg(long, value_name = "ZEBIN")]
    program: Option<PathBuf>,
    #[command(flatten)]
    machine: Machine,
    /// Print each kernel's registers, occupancy, spills and waits.
    #[arg(long)]
    summary: bool,
    /// Also have llc verify the code after each of its passes. Our own checks always run.
    #[arg(long)]
    verify: bool,
    /// llc's optimisation level; unoptimised and optnone IR need none of their own [default: 2].
    #[arg(short = 'O', value_name = "1|2|3", value_parser = clap::value_parser!(u8).range(1..=3))]
    optimization: Option<u8>,
    /// Pass an argument to every run of llc. May be repeated.
    #[arg(long, value_name = "ARGUMENT", allow_hyphen_values = true)]
    llc_arg: Vec<String>,
    /// Save the code after these stages, as INPUT.STAGE.mir or INPUT.emit.s.
    #[arg(long, value_name = "STAGE", value_enum, value_delimiter = ',')]
    dump_after: Vec<Stage>,
    /// The folder for those dumps.
    #[arg(long, value_name = "DIR", default_value = ".")]
    dump_dir: PathBuf,
    /// In the dump after `waitcnt`, say what each inserted wait protects.
    #[arg(long)]
    explain: bool,
    /// Allocate each kernel as `tune` chose, from this problem cache. If repeated, the first hit wins.
    #[arg(long, value_name = "FILE", requires = "device")]
    cache: Vec<OsString>,
    /// The GPU whose entries count, as NAME/CUS/WAVE. It also gives the target.
    #[arg(long, value_name = "D", requires = "cache")]
    device: Option<Device>,
    #[command(flatten)]
    work: Work,
    #[command(flatten)]
    allocation: Allocation,
    #[command(flatten)]
    waiting: Waiting,
}

pub fn run(arguments: Arguments) -> Result<Verdict, Error> {
    arguments.work.threads.start()?;
    let mut inputs = arguments.inputs.iter().map(|path| Input::read(path)).collect::<Result<Vec<_>, _>>()?;
    let mut options = Options {
        allocation: arguments.allocation.into(),
        verify: arguments.verify,
        explain: arguments.explain,
        waits: arguments.waiting.into(),
        emit: arguments.emit,
        native: arguments.native,
        program: arguments.program.as_deref().map(Input::read).transpose()?.map(Into::into),
        optimization: arguments.optimization,
        llc_arguments: arguments.llc_arg,
        dumps: Dumps { after: arguments.dump_after, folder: arguments.dump_dir },
        ..arguments.machine.options()
    };
    // Several steps need bitcode as text, and each would otherwise run `llvm-dis`.
    let bitcode: Vec<_> = inputs.iter_mut().filter(|input| input.format() == Format::Bitcode).collect();
    let disassemble =
        |input: &mut Input| input.disassembled(&options.tools).map(Cow::into_owned).map(|text| *input = text);
    bitcode.into_par_iter().map(disassemble).collect::<Vec<_>>().into_iter().collect::<Result<(), _>>()?;
    let destination = Destination::new(&arguments.output);
    // The summary gives way to any other use of standard output.
    let prints_summary =
        arguments.summary && !FileUses::is_standard_output(&arguments.output) && !arguments.work.prints();
    let mut uses = reading(&arguments.inputs, "the input");
    inputs.iter().try_for_each(|input| uses.read_included(input, &options))?;
    arguments.cache.iter().for_each(|cache| uses.read(cache.as_ref(), "the cache"));
    arguments.program.iter().for_each(|program| uses.read(program, "the program"));
    destination.record(&inputs, &options, &mut uses)?;
    arguments.work.record(&mut uses)?;
    if prints_summary {
        uses.write("-".as_ref(), "the summary")?;
    }

    let mut statistics = Statistics { warnings: Tuning::missing(&arguments.cache), ..Statistics::default() };
    statistics.warnings.iter().for_each(console::warning);
    if let Some(device) = arguments.device {
        let tuning = Tuning::open(&arguments.cache, device)?;
        cache::warn(&tuning.cache.take_reports());
        (options.target, options.tuning) = (tuning.target(options.target)?, Some(tuning.into()));
    }
    let (outputs, figures) = destination.compile(&inputs, &options)?;
    statistics.merge(figures);
    let reports = options.tuning.as_ref().map(|tuning| tuning.cache.take_reports());
    drop(options);
    cache::warn(&reports.unwrap_or_default());
    let verdict = arguments.work.finish(outputs, &statistics)?;
    match arguments.summary {
        true if prints_summary => console::print(summary(&statistics))?,
        true => console::note(summary(&statistics)),
        false => {}
    }
    Ok(verdict)
}

pub fn summary(statistics: &Statistics) -> String {
    if statistics.functions.iter().any(|function| function.allocation.dg2.is_some()) {
        const COLUMNS: [&str; 8] =
            ["SIMD", "GRFs", "instructions", "spills", "fills", "scratch bytes", "bank conflicts", "syncs"];
        let kernels = statistics.functions.iter().filter_map(|function| Some((function, function.allocation.dg2?)));
        let rows = kernels.map(|(function, it)| {
            let (conflicts, syncs) = (it.bank_conflicts, function.waits.unwrap_or(0) as u32);
            (function, [it.simd, it.grfs, it.instructions, it.spills, it.fills, it.scratch_bytes, conflicts, syncs])
        });
        return table(COLUMNS, rows);
    }
    const COLUMNS: [&str; 8] =
        ["VGPRs", "AGPRs", "SGPRs", "occupancy", "VGPR spills", "SGPR spills", "scratch", "waits"];
    let kernels = statistics.functions.iter().filter_map(|function| Some((function, function.kernel?)));
    let rows = kernels.map(|(function, needs)| {
        let (vgprs, waits) = (needs.vgprs - needs.agprs.min(needs.vgprs), function.waits.unwrap_or(0) as u32);
        let Resources { agprs, sgprs, occupancy, vgpr_spills, sgpr_spills, scratch_bytes, .. } = needs;
        (function, [vgprs, agprs, sgprs, occupancy, vgpr_spills, sgpr_spills, scratch_bytes, waits])
    });
    table(COLUMNS, rows)
}

fn table<'s, const N: usize>(
    columns: [&str; N],
    rows: impl Iterator<Item = (&'s FunctionStatistics, [u32; N])> + Clone,
) -> String {
    let name = |function: &FunctionStatistics| match &function.bundle_target {
        Some(target) => format!("{} ({target})", function.name),
        None => function.name.clone(),
    };
    let width = rows.clone().map(|(function, _)| name(function).len()).max().unwrap_or(0).max("kernel".len());
    let mut table = format!("{:width$}  {}", "kernel", columns.join("  "));
    for (function, figures) in rows {
        let _ = write!(table, "\n{:width$}", name(function));
        table.extend(figures.iter().zip(columns).map(|(figure, column)| format!("  {figure:>0$}", column.len())));
    }
    table + "\n"
}
