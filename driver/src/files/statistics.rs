//! What a command did and what it cost. `--stats` writes this as JSON.

use std::collections::BTreeMap;
use std::time::Instant;

use serde::Serialize;

use super::{Event, Options, Work};

/// The figures of one command.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Statistics {
    /// The time in our passes.
    pub pass_ns: PassTimes,
    /// The time in everything else that is worth telling: each run of an outside tool, and checking.
    pub stage_ns: BTreeMap<&'static str, u64>,
    /// Every function, in the order of the inputs.
    pub functions: Vec<FunctionStatistics>,
    /// What the user should know.
    pub warnings: Vec<String>,
}

/// Nanoseconds in each pass, summed over functions and threads. They cover the analyses and applying the
/// edits, and leave out reading and writing text, checking, and outside tools.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct PassTimes {
    /// Register allocation.
    pub regalloc: u64,
    /// Wait insertion.
    pub waitcnt: u64,
}

/// The figures of one function. A figure is missing if the command did not reach the stage that gives it.
#[derive(Clone, Debug, Default, Serialize)]
pub struct FunctionStatistics {
    /// Its name.
    pub name: String,
    /// The file that it came from.
    pub input: String,
    /// Whether our allocator could not take it, so that its registers are LLVM's to allocate.
    pub left_to_llvm: bool,
    /// Whether it came with its registers allocated.
    pub already_allocated: bool,
    /// Whether it could be allocated only on LLVM's terms: an instruction that reads other lanes finds nothing
    /// certain in those that are switched off.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub forgoes_inactive_lanes: bool,
    /// Its share of the time in our passes.
    pub pass_ns: PassTimes,
    /// The allocator's figures by name, such as `vgpr_demand` and `vgpr_spills`.
    #[serde(flatten)]
    pub allocation: BTreeMap<String, u32>,
    /// Whether allocation needed the last round of its iteration budget.
    pub budget_ran_out: bool,
    /// On dg2, what was tried before the allocation that was kept, and why each failed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failed_attempts: Vec<String>,
    /// How many wait instructions it has after wait insertion.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waits: Option<usize>,
    /// What the finished kernel needs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kernel: Option<Resources>,
    /// What one wave of the finished code does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub work: Option<Work>,
}

/// What a finished AMD kernel needs, the functions that it calls included, as its metadata says.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Resources {
    /// Vector registers, with the accumulation registers.
    pub vgprs: u32,
    /// Accumulation registers.
    pub agprs: u32,
    /// Scalar registers.
    pub sgprs: u32,
    /// Waves on a SIMD.
    pub occupancy: u32,
    /// Scratch memory for each lane.
    pub scratch_bytes: u32,
    /// Static local memory for each workgroup.
    pub lds_bytes: u32,
    /// Vector registers that spill code stores.
    pub vgpr_spills: u32,
    /// Scalar registers that spill code stores.
    pub sgpr_spills: u32,
}

impl FunctionStatistics {
    /// Records what the allocator reported, under the names of `target`'s register files.
    pub(crate) fn record_allocation(&mut self, target: &gpu_targets::Target, cost: &gpu_regalloc::output::Statistics) {
        for (index, file) in target.registers.files.iter().enumerate().filter(|(_, file)| file.count > 0) {
            let (used, demand) = (cost.used[index].into(), cost.demand[index].into());
            let figures = [
                ("used", used),
                ("demand", demand),
                ("spills", cost.spilled[index]),
                ("reloads", cost.reloaded[index]),
            ];
            let name = file.name.to_ascii_lowercase();
            self.allocation.extend(figures.map(|(figure, value)| (format!("{name}_{figure}"), value)));
        }
        let figures = [
            ("waves", cost.waves),
            ("moves", cost.moves),
            ("recomputed", cost.recomputed),
            ("iterations", cost.iterations),
        ];
        self.allocation.extend(figures.map(|(figure, value)| (figure.to_owned(), value)));
        self.budget_ran_out = cost.budget_ran_out;
    }
}

impl Statistics {
    /// Adds the figures of another input.
    pub fn merge(&mut self, other: Self) {
        self.pass_ns.regalloc += other.pass_ns.regalloc;
        self.pass_ns.waitcnt += other.pass_ns.waitcnt;
        other.stage_ns.into_iter().for_each(|(stage, time)| *self.stage_ns.entry(stage).or_default() += time);
        self.functions.extend(other.functions);
        self.warnings.extend(other.warnings);
    }

    pub(crate) fn warn(&mut self, options: &Options, warning: String) {
        options.tell(Event::Warning(&warning));
        self.warnings.push(warning);
    }

    /// Adds a warning for each function whose occupancy is below the one that was asked for.
    pub(crate) fn warn_of_missed_waves(mut self, options: &Options) -> Self {
        let missed = |function: &FunctionStatistics| {
            let asked = options.allocation.for_allocator(&function.name).waves?;
            let allocated = function.allocation.get("waves").copied();
            let reached = function.kernel.map(|kernel| kernel.occupancy).or(allocated).filter(|&it| it < asked)?;
            let FunctionStatistics { input, name, .. } = function;
            Some(format!("{input}: `{name}`: --waves {asked} cannot be met; its occupancy is {reached}"))
        };
        for warning in self.functions.iter().filter_map(missed).collect::<Vec<_>>() {
            self.warn(options, warning);
        }
        self
    }

    /// Runs `work`, and adds its time to that of `stage`.
    pub(crate) fn time<T>(&mut self, stage: &'static str, work: impl FnOnce() -> T) -> T {
        let _span = tracing::info_span!("stage", stage).entered();
        let (result, time) = timed(work);
        *self.stage_ns.entry(stage).or_default() += time;
        result
    }
}

/// The result of `work`, and the nanoseconds that it took.
pub(crate) fn timed<T>(work: impl FnOnce() -> T) -> (T, u64) {
    let start = Instant::now();
    (work(), start.elapsed().as_nanos() as u64)
}
