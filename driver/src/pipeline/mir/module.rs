//! A MIR module as the passes meet it: its origin, its functions' targets, and work on each function.

use std::io::Write;

use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_formats::mir::{Function, IrFunction, Module, VirtReg};
use gpu_regalloc::Reg;
use gpu_regalloc::error::Spelling;
use gpu_regalloc::function::Value;
use gpu_targets::{Target, Vendor};
use rayon::prelude::*;

use crate::files::{Error, FunctionStatistics, Input, Options, Stage, Statistics};

/// Below this many instructions, starting threads costs more than they save.
const PARALLEL_INSTRUCTIONS: usize = 10_000;

/// Where some MIR came from, for messages.
#[derive(Clone, Copy)]
pub(crate) struct Origin<'a> {
    pub input: &'a Input,
    /// The stage that made the MIR, if it is not the input itself.
    pub stage: Option<Stage>,
}

impl<'a> Origin<'a> {
    pub fn file(input: &'a Input) -> Self {
        Self { input, stage: None }
    }

    pub fn after(input: &'a Input, stage: Stage) -> Self {
        Self { input, stage: Some(stage) }
    }

    pub fn error(self, line: Option<usize>, message: impl std::fmt::Display) -> Error {
        match (self.stage, line) {
            (Some(stage), Some(line)) => {
                self.input.error(format!("{message} (line {line} of what `--dump-after {}` writes)", stage.name()))
            }
            _ => self.input.error_at(line, message),
        }
    }

    /// An error about `function`, which shows `inst` if there is one.
    pub fn error_in(self, function: &Function<'_>, inst: Option<Inst>, message: impl std::fmt::Display) -> Error {
        let inst = inst.filter(|inst| (inst.as_u32() as usize) < function.num_insts());
        let line = inst.and_then(|inst| function.line(inst)).unwrap_or(function.first_line());
        let shown = inst.map(|inst| format!(", at `{}`", function.display(inst))).unwrap_or_default();
        self.error(Some(line), format_args!("in `{}`{shown}: {message}", function.name()))
    }

    pub fn parse(self, text: &str) -> Result<Module<'_>, Error> {
        Module::parse(text).map_err(|error| self.error(Some(error.line), error.message))
    }

    /// For waits, which do not depend on what is live.
    pub fn parse_without_live_ins(self, text: &str) -> Result<Module<'_>, Error> {
        Module::parse_without_live_ins(text).map_err(|error| self.error(Some(error.line), error.message))
    }

    /// The target of each function of `module`.
    pub fn targets(self, module: &Module<'_>, options: &Options) -> Result<Vec<&'static Target>, Error> {
        let target = |function: &Function<'_>| {
            let ir = function.ir_function();
            function_target(self.input, options, function.processor().as_deref(), ir)
        };
        module.functions().iter().map(target).collect()
    }
}

/// The target of a function whose attributes are those of `ir`, under any `-mattr` among the arguments for `llc`.
pub(crate) fn function_target(
    input: &Input,
    options: &Options,
    processor: Option<&str>,
    ir: Option<IrFunction<'_>>,
) -> Result<&'static Target, Error> {
    let lists = options.llc_arguments.iter().filter_map(|flag| flag.trim_start_matches('-').strip_prefix("mattr="));
    let features = lists.flat_map(|list| list.split(','));
    let mut asked_size = features.clone().filter_map(|feature| feature.strip_prefix("+wavefrontsize")?.parse().ok());
    let wave_size = ir.and_then(|ir| ir.wave_size()).or(asked_size.next_back());
    let target = amd_target(input, options, processor, wave_size)?;
    let target = ir.map_or(target, |ir| ir.subtarget(target));
    let mut settings = target.amd().map(|amd| amd.settings).unwrap_or_default();
    for (sign, name) in features.filter_map(|feature| feature.split_at_checked(1)) {
        settings.set(name, sign == "+");
    }
    Ok(target.with_settings(settings))
}

/// The names by which the reader of `function` knows what a pass knows by number.
pub(crate) struct MirNames<'a> {
    pub function: &'a Function<'a>,
    pub target: &'a Target,
    /// The instruction that the message shows.
    pub at: Option<Inst>,
}

impl Spelling for MirNames<'_> {
    fn inst(&self, inst: Inst) -> String {
        match (inst.index() < self.function.num_insts()).then(|| self.function.line(inst)).flatten() {
            Some(line) if Some(inst) != self.at => format!("line {line}"),
            _ => "this instruction".to_owned(),
        }
    }

    fn value(&self, value: Value) -> String {
        self.function.virtual_register_name(VirtReg::new(value.index()))
    }

    fn register(&self, reg: Reg) -> String {
        reg.name(self.target).to_string()
    }
}

pub(crate) fn amd_target(
    input: &Input,
    options: &Options,
    processor: Option<&str>,
    wave_size: Option<u32>,
) -> Result<&'static Target, Error> {
    let target = options.target.resolve(processor, wave_size).map_err(|message| input.error(message))?;
    if target.vendor != Vendor::Amd {
        return Err(input.error(format!("{} takes G4 IR, and this is {}", target.name, input.format().description())));
    }
    Ok(target)
}

/// Runs `work` on each function and its index, with a `state` for each thread. If several fail, the error
/// is the first one's.
pub(crate) fn for_each_function<'m, 'a, S, T: Send>(
    module: &'m mut Module<'a>,
    state: impl Fn() -> S + Send + Sync,
    work: impl Fn(&mut S, usize, &'m mut Function<'a>) -> Result<T, Error> + Send + Sync,
) -> Result<Vec<T>, Error> {
    let work = |state: &mut S, (index, function): (usize, &'m mut Function<'a>)| {
        let _span = tracing::info_span!("function", name = function.name()).entered();
        tracing::debug!(instructions = function.num_insts(), "starting");
        work(state, index, function)
    };
    let functions = module.functions_mut();
    let size: usize = functions.iter().map(Function::num_insts).sum();
    if functions.len() < 2 || size < PARALLEL_INSTRUCTIONS || rayon::current_num_threads() == 1 {
        let mut state = state();
        return functions.iter_mut().enumerate().map(|function| work(&mut state, function)).collect();
    }
    let results: Vec<_> = functions.par_iter_mut().enumerate().map_init(state, work).collect();
    results.into_iter().collect()
}

/// Statistics with a blank entry for each function of `module`.
pub(crate) fn blank_statistics(input: &Input, module: &Module<'_>) -> Statistics {
    let entry = |function: &Function<'_>| FunctionStatistics {
        name: function.name().to_owned(),
        input: input.name.clone(),
        ..FunctionStatistics::default()
    };
    Statistics { functions: module.functions().iter().map(entry).collect(), ..Statistics::default() }
}

/// Fails if a checker found anything in `what` one of our passes made.
pub(crate) fn rejected(what: &str, findings: impl Iterator<Item = Error>) -> Result<(), Error> {
    const MOST_SHOWN: usize = 10;
    let findings: Vec<_> = findings.take(MOST_SHOWN).map(|finding| format!("\n  {finding}")).collect();
    if findings.is_empty() {
        return Ok(());
    }
    Err(Error::Rejected(format!("the check of {what} failed, so nothing was written:{}", findings.concat())))
}

pub(crate) fn write(code: impl std::fmt::Display, output: &mut impl Write) -> Result<(), Error> {
    write!(output, "{code}").map_err(Error::io("the output".as_ref()))
}
