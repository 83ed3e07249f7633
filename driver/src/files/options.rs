//! What a command is asked to do.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::io::Write;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use super::{Error, FileUses, Format, Input, Output, TargetChoice, Tools, Tuning};

/// The options of every command. Each reads those that concern it.
#[derive(Clone, Default)]
pub struct Options {
    /// The GPU.
    pub target: TargetChoice,
    /// Where LLVM's programs are.
    pub tools: Tools,
    /// How registers are allocated.
    pub allocation: AllocationOptions,
    /// How waits are inserted and checked.
    pub waits: WaitOptions,
    /// What [`check_hazards`](super::check_hazards) looks for, and how it reads assembly.
    pub check: CheckOptions,
    /// Where the allocation options that [`tune`](super::tune) chose for each kernel are looked up.
    pub tuning: Option<Arc<Tuning>>,
    /// How [`tune`](super::tune) searches.
    pub search: SearchOptions,
    /// Check a single pass's result. [`compile`](super::compile) always checks; with this it also has `llc`
    /// verify the code after each of its own passes.
    pub verify: bool,
    /// Say in a comment what each inserted wait protects.
    pub explain: bool,
    /// What [`compile`](super::compile) makes.
    pub emit: Emit,
    /// On AMD, [`compile`](super::compile) has `llc` only select the instructions of IR, and our back end does the rest.
    pub native: bool,
    /// On dg2, the zebin that `ocloc` has made of the same source. [`compile`](super::compile) then gives that program
    /// with our code in it.
    pub program: Option<Arc<Input>>,
    /// `llc`'s optimisation level, 1 to 3. Its default is 2.
    pub optimization: Option<u8>,
    /// More arguments for every run of `llc`.
    pub llc_arguments: Vec<String>,
    /// Which stages' results are saved.
    pub dumps: Dumps,
    /// Told of progress and warnings as they happen, from any thread.
    pub listener: Option<Listener>,
}

/// Receives [`Event`]s.
pub type Listener = Arc<dyn Fn(Event<'_>) + Send + Sync>;

/// News from a running command.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// This many more steps lie ahead.
    Planned(usize),
    /// A step of the named input or function is done.
    Finished(&'a str),
    /// A line on how long work is going.
    Progress(&'a str),
    /// Something that the user should know. It is in [`Statistics::warnings`](super::Statistics::warnings) too.
    Warning(&'a str),
}

impl Options {
    pub(crate) fn tell(&self, event: Event<'_>) {
        if let Some(listener) = &self.listener {
            listener(event);
        }
    }
}

/// How [`tune`](super::tune) searches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SearchOptions {
    /// Tune the kernels that the cache has, too. Without a benchmark, measured entries still stay.
    pub retune: bool,
    /// Take the benchmark's own running time, in place of the time that it prints.
    pub time_command: bool,
    /// End a run of the benchmark that takes longer, and fail its candidate.
    pub timeout: Option<Duration>,
}

/// How waits are inserted and checked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WaitOptions {
    /// Where waits go, and what the inserter and the checker take for granted.
    pub inserter: gpu_waitcnt::Options,
    /// Modes that MIR does not record.
    pub overrides: gpu_formats::mir::waits::Overrides,
}

/// What [`check_hazards`](super::check_hazards) looks for, and how it reads assembly.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CheckOptions {
    /// Also list the waits and the padding that are stronger than any rule needs.
    pub needless: bool,
    /// Symbols that are defined before the first line of assembly, with their values.
    pub symbols: Vec<(String, i64)>,
    /// The folders in which `.include` looks, after that of the input.
    pub include_folders: Vec<PathBuf>,
}

/// How registers are allocated.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AllocationOptions {
    /// The occupancy to aim at, in place of the best that demand allows.
    pub waves: Option<u32>,
    /// On AMD, the same for single kernels, by name. It comes before `waves`.
    pub kernel_waves: BTreeMap<String, u32>,
    /// On AMD, whether the instructions are scheduled first. By default [`compile`](super::compile) does that, and
    /// [`allocate`](super::allocate) keeps their order.
    pub schedule: Option<bool>,
    /// The functions, by name, that keep their order all the same.
    pub keeps_order: BTreeSet<String>,
    /// On dg2, the number of general registers: 128 or 256.
    pub grf: Option<u16>,
    /// On dg2, the sub-group size that the kernels require, which rules out variants of another width.
    pub sub_group_size: Option<u32>,
    /// The most rounds of spilling and assigning. The last is fail-safe.
    pub max_iterations: Option<u32>,
    /// Values that must lie in given registers.
    pub pins: Vec<Pin>,
    /// Values that must stay in registers.
    pub no_spill: Vec<ValueName>,
    /// The phases after which the allocator's own program is printed on standard error.
    pub print_after: Vec<gpu_regalloc::dump::Phase>,
}

impl AllocationOptions {
    pub(crate) fn for_allocator(&self, function: &str) -> gpu_regalloc::Options {
        let default = gpu_regalloc::Options::default();
        let max_iterations = self.max_iterations.unwrap_or(default.max_iterations);
        let waves = self.kernel_waves.get(function).copied().or(self.waves);
        gpu_regalloc::Options { waves, max_iterations, ..default }
    }
}

/// A virtual register of MIR: `%12`, or `kernel:%12` where the file has several functions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ValueName {
    /// The function.
    pub function: Option<String>,
    /// The register, with its `%`.
    pub register: String,
}

impl FromStr for ValueName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (function, register) = text.rsplit_once(':').map_or((None, text), |(name, rest)| (Some(name), rest));
        if !register.trim().starts_with('%') {
            return Err("expected a virtual register, such as %12 or kernel:%12".to_owned());
        }
        Ok(Self { function: function.map(|name| name.trim().to_owned()), register: register.trim().to_owned() })
    }
}

impl fmt::Display for ValueName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.function.iter().try_for_each(|function| write!(f, "{function}:"))?;
        f.write_str(&self.register)
    }
}

/// A value and its registers: `%12=v[4:7]`, `%3=s20` or `kernel:%8=$agpr0_agpr1`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pin {
    /// The value.
    pub value: ValueName,
    /// Its registers.
    pub registers: gpu_formats::mir::PhysReg,
}

impl FromStr for Pin {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        use gpu_formats::mir::{Bank, PhysReg};

        let assembly_style = |name: &str| {
            let banks = [('v', Bank::Vgpr), ('s', Bank::Sgpr), ('a', Bank::Agpr)];
            let (numbers, bank) =
                banks.into_iter().find_map(|(letter, bank)| Some((name.strip_prefix(letter)?, bank)))?;
            let numbers = numbers.strip_prefix('[').map_or(Some(numbers), |range| range.strip_suffix(']'))?;
            let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
            let (first, last) = (first.trim().parse::<u16>().ok()?, last.trim().parse::<u16>().ok()?);
            Some(PhysReg::new(bank, first, u8::try_from(last.checked_sub(first)?).ok()?.checked_add(1)?))
        };
        let (value, name) = text.split_once('=').ok_or("expected a value and its registers, such as %12=v[4:7]")?;
        let name = name.trim().to_ascii_lowercase();
        let registers = PhysReg::parse(&name).or_else(|| assembly_style(&name));
        Ok(Self { value: value.parse()?, registers: registers.ok_or("expected registers, such as v4 or s[8:11]")? })
    }
}

/// What [`compile`](super::compile) makes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Emit {
    /// A linked code object; on dg2, a zebin if a program is given, and else the encoded instructions.
    #[default]
    Object,
    /// Assembly.
    Asm,
}

/// A point in a compilation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Stage {
    /// LLVM has selected and scheduled the instructions; registers are virtual.
    Select,
    /// Our scheduler has been over them.
    Schedule,
    /// Registers are allocated.
    Regalloc,
    /// Spills, copies and fences are lowered.
    Lower,
    /// Waits are inserted.
    Waitcnt,
    /// The final assembly.
    Emit,
}

impl Stage {
    /// Its name, as on the command line.
    pub fn name(self) -> &'static str {
        ["select", "schedule", "regalloc", "lower", "waitcnt", "emit"][self as usize]
    }
}

/// Which stages' results are saved, and where. They are saved before they are checked, and stay after an error.
#[derive(Clone, Debug, Default)]
pub struct Dumps {
    /// The stages.
    pub after: Vec<Stage>,
    /// The folder. A dump is named `INPUT.STAGE.EXTENSION`.
    pub folder: PathBuf,
}

impl Dumps {
    /// Adds the dumps that compiling `inputs` would write to `uses`.
    pub fn record(&self, inputs: &[Input], uses: &mut FileUses) -> Result<(), Error> {
        let stages = self.after.iter().enumerate().filter(|(index, stage)| !self.after[..*index].contains(stage));
        for (input, (_, &stage)) in inputs.iter().flat_map(|input| stages.clone().map(move |stage| (input, stage))) {
            let extension = match (input.format(), stage) {
                (Format::G4, Stage::Regalloc) => "g4",
                (Format::G4, Stage::Emit) => "asm",
                (Format::G4, _) => continue,
                (_, Stage::Emit) => "s",
                _ => "mir",
            };
            uses.write(&self.path(input, stage, extension), format_args!("{}'s dump", input.name))?;
        }
        Ok(())
    }

    fn path(&self, input: &Input, stage: Stage, extension: &str) -> PathBuf {
        self.folder.join(format!("{}.{}.{extension}", input.stem(), stage.name()))
    }

    /// Saves `code` if `stage` was asked for.
    pub(crate) fn save(
        &self,
        input: &Input,
        stage: Stage,
        extension: &str,
        code: impl fmt::Display,
    ) -> Result<(), Error> {
        if !self.after.contains(&stage) {
            return Ok(());
        }
        let mut uses = FileUses::default();
        uses.read(input.path(), "the input");
        self.record(std::slice::from_ref(input), &mut uses)?;
        std::fs::create_dir_all(&self.folder).map_err(Error::io(&self.folder))?;
        let path = self.path(input, stage, extension);
        let mut output = Output::create(&path)?;
        write!(output, "{code}").map_err(Error::io(&path))?;
        output.finish()
    }
}
