//! Groups of arguments that several subcommands take.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, value_parser};
use gpu_passes::files::{
    AllocationOptions, Error, FileUses, Input, Options, Output, Pin, Search, Statistics, TargetChoice, Tools, ValueName,
};
use gpu_passes::regalloc::dump::Phase;

use crate::{Verdict, console};

#[derive(Args)]
pub struct Machine {
    /// A processor that `gpu-passes targets` lists, or a target id such as gfx950:xnack-. Needed only if the file does not say.
    #[arg(long, short, value_name = "T")]
    target: Option<String>,
    #[command(flatten)]
    details: MachineDetails,
}

/// The same for a command that looks through libraries, which hold code for many processors.
#[derive(Args)]
pub struct Machines {
    /// Take only the code that runs on these processors or target ids, such as gfx942,gfx950:xnack-. A single one is also the target of a text that names none.
    #[arg(long, short, value_name = "T", value_delimiter = ',')]
    target: Vec<String>,
    #[command(flatten)]
    details: MachineDetails,
}

#[derive(Args)]
struct MachineDetails {
    /// The wavefront size, if it is not the target's default.
    #[arg(long, value_parser = PossibleValuesParser::new(["32", "64"]).try_map(|size| size.parse::<u32>()))]
    wave: Option<u32>,
    /// The folder that holds LLVM 22's programs, if they are not on the path.
    #[arg(long, value_name = "DIR", env = "GPU_PASSES_LLVM_BIN")]
    llvm_bin: Option<PathBuf>,
}

impl Machine {
    /// Options for this machine that report to the console.
    pub fn options(self) -> Options {
        self.details.options(self.target)
    }
}

impl Machines {
    /// A search through `paths` for these machines' code, and options that report to the console.
    pub fn search(self, paths: Vec<PathBuf>) -> (Search, Options) {
        let only = self.target.first().filter(|_| self.target.len() == 1).cloned();
        (Search { paths, targets: self.target }, self.details.options(only))
    }
}

impl MachineDetails {
    fn options(self, target: Option<String>) -> Options {
        Options {
            target: TargetChoice { id: target, wave_size: self.wave },
            tools: self.llvm_bin.map(Tools::in_folder).unwrap_or_default(),
            listener: Some(console::listener()),
            ..Options::default()
        }
    }
}

pub fn grf_counts() -> impl TypedValueParser<Value = u16> {
    PossibleValuesParser::new(["128", "256"]).try_map(|count| count.parse::<u16>())
}

#[derive(Args)]
#[command(next_help_heading = "Register allocation")]
pub struct Allocation {
    /// Aim at this many waves on a SIMD, in place of the best that register demand allows.
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    waves: Option<u32>,
    /// On AMD, reorder and recompute instructions first, to spill less or fit more waves. The default of `compile`.
    #[arg(long, overrides_with = "no_schedule")]
    schedule: bool,
    /// Keep the order of the instructions. The default of `regalloc`.
    #[arg(long)]
    no_schedule: bool,
    /// On dg2, the number of general registers [default: 128, then 256 if the kernel cannot be allocated].
    #[arg(long, value_parser = grf_counts())]
    grf: Option<u16>,
    /// On dg2, the sub-group size that the kernels require: no variant of another SIMD width is used.
    #[arg(long, value_parser = PossibleValuesParser::new(["8", "16", "32"]).try_map(|size| size.parse::<u32>()))]
    sub_group_size: Option<u32>,
    /// The most rounds of spilling and assigning; the last is fail-safe.
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    max_iterations: Option<u32>,
    /// Fix a virtual register of MIR to named registers, as in '%12=v[4:7]'. May be repeated.
    #[arg(long, value_name = "[FUNCTION:]%N=REGISTERS")]
    pin: Vec<Pin>,
    /// Keep a virtual register of MIR out of memory. May be repeated.
    #[arg(long, value_name = "[FUNCTION:]%N")]
    no_spill: Vec<ValueName>,
    /// Print the allocator's own program on standard error after these of its phases.
    #[arg(long, value_name = "PHASE", value_delimiter = ',', ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(Phase::ALL.map(Phase::name)).try_map(|name| name.parse::<Phase>()))]
    print_after: Vec<Phase>,
}

impl From<Allocation> for AllocationOptions {
    fn from(arguments: Allocation) -> Self {
        let Allocation { waves, grf, sub_group_size, max_iterations, pin, no_spill, print_after, .. } = arguments;
        let schedule = (arguments.schedule || arguments.no_schedule).then_some(arguments.schedule);
        Self {
            waves,
            schedule,
            grf,
            sub_group_size,
            max_iterations,
            pins: pin,
            no_spill,
            print_after,
            ..Self::default()
        }
    }
}

#[derive(Args)]
pub struct Threads {
    /// How many threads to use [default: one for each processor].
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

impl Threads {
    pub fn start(&self) -> Result<(), Error> {
        let Some(jobs) = self.jobs else { return Ok(()) };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs.get()).use_current_thread();
        pool.build_global().map_err(|error| Error::Usage(format!("cannot start {jobs} threads: {error}")))
    }
}

#[derive(Args)]
pub struct Work {
    #[command(flatten)]
    pub threads: Threads,
    /// Write times and each function's figures to this file, as JSON.
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,
}

/// Whether a pass writes the format that it reads. Only then may its output replace its input.
pub enum OutputFormat {
    Same,
    Other,
}

/// The uses of a command that reads `paths`, each of which is its `role`.
pub fn reading(paths: impl IntoIterator<Item = impl AsRef<Path>>, role: &str) -> FileUses {
    let mut uses = FileUses::default();
    paths.into_iter().for_each(|path| uses.read(path.as_ref(), role));
    uses
}

/// As [`reading`], for a command that prints its result.
pub fn printing(paths: impl IntoIterator<Item = impl AsRef<Path>>, role: &str) -> Result<FileUses, Error> {
    let mut uses = reading(paths, role);
    uses.write("-".as_ref(), "the result").map(|()| uses)
}

impl Work {
    /// Puts the outputs and the statistics in their places: all of them, or none.
    pub fn finish(&self, mut outputs: Vec<Output>, statistics: &Statistics) -> Result<Verdict, Error> {
        if let Some(path) = &self.stats {
            let json = serde_json::to_string_pretty(statistics).map_err(|error| Error::io(path)(error.into()))?;
            outputs.push(Output::with_contents(path, (json + "\n").as_bytes())?);
        }
        Output::finish_all(outputs).map(|()| Verdict::Done)
    }

    /// Adds the file of `--stats` to `uses`.
    pub fn record(&self, uses: &mut FileUses) -> Result<(), Error> {
        self.stats.iter().try_for_each(|path| uses.write(path, "the statistics"))
    }

    /// Whether the statistics go to standard output.
    pub fn prints(&self) -> bool {
        self.stats.as_deref().is_some_and(FileUses::is_standard_output)
    }

    /// Runs a pass that turns one file into another.
    pub fn run_pass(
        &self,
        (input, output): (&Path, &Path),
        format: OutputFormat,
        options: Options,
        pass: impl FnOnce(&Input, &Options, &mut Output) -> Result<Statistics, Error>,
    ) -> Result<Verdict, Error> {
        let mut uses = reading([input], "the input");
        self.record(&mut uses)?;
        match format {
            OutputFormat::Same => uses.rewrite(output, "the output")?,
            OutputFormat::Other => uses.write(output, "the output")?,
        }
        self.threads.start()?;
        let input = Input::read(input)?;
        let mut included = FileUses::default();
        included.read_included(&input, &options)?;
        self.record(&mut included)?;
        included.write(output, "the output")?;
        let mut output = Output::create(output)?;
        let statistics = pass(&input, &options, &mut output)?;
        // This takes the progress bar off the terminal.
        drop(options);
        self.finish(vec![output], &statistics)
    }
}
