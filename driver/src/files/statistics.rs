//! What a command did and what it cost. `--stats` writes this as JSON.

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::time::Instant;

use gpu_targets::{FileId, Launch, Target};
use serde::Serialize;

use super::{AllocationFigures, Event, Options, Work};

/// The figures of one command.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Statistics {
    /// The time in our passes.
    pub pass_ns: PassTimes,
    /// The time in everything else that is worth telling: each run of an outside tool, and checking.
    pub stage_ns: BTreeMap<Activity, u64>,
    /// Every function, in the order of the inputs.
    pub functions: Vec<FunctionStatistics>,
    /// What the user should know.
    pub warnings: Vec<String>,
}

/// Something other than our passes that takes time. Activities are ordered by their names, and a map of them can be
/// asked by name too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Activity {
    /// `llc` selects instructions.
    Select,
    /// `llc` shows how it lowers the fences whose annotations MIR cannot carry.
    Fences,
    /// `llc` goes from allocation to wait insertion.
    Lower,
    /// `llc` prints the final code.
    Emit,
    /// Our back end goes from selected instructions to an object. Its checks count apart.
    BackEnd,
    /// It is assembled.
    Assemble,
    /// It is linked.
    Link,
    /// `iga64` assembles dg2's code.
    Iga64,
    /// Our checkers run.
    Check,
}

impl Activity {
    /// Its name in the JSON and in messages.
    pub fn name(self) -> &'static str {
        match self {
            Self::Select => "select",
            Self::Fences => "fences",
            Self::Lower => "lower",
            Self::Emit => "emit",
            Self::BackEnd => "back-end",
            Self::Assemble => "assemble",
            Self::Link => "link",
            Self::Iga64 => "iga64",
            Self::Check => "check",
        }
    }
}

impl Ord for Activity {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.name().cmp(other.name())
    }
}

impl PartialOrd for Activity {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl Borrow<str> for Activity {
    fn borrow(&self) -> &str {
        self.name()
    }
}

impl Serialize for Activity {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// Nanoseconds in each pass, summed over functions and threads. They cover the analyses and applying the
/// edits, and leave out reading and writing text, checking, and outside tools.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct PassTimes {
    /// Scheduling, with the allocations by which it compares orders. The one that is used counts for `regalloc`.
    pub schedule: u64,
    /// Register allocation.
    pub regalloc: u64,
    /// Wait insertion.
    pub waitcnt: u64,
    /// Wait states, with the switches of banks, the clauses and the delays.
    pub wait_states: u64,
    /// Setting the scoreboard marks, on dg2.
    pub scoreboard: u64,
}

/// The figures of one function. A figure is missing if the command did not reach the stage that gives it.
#[derive(Clone, Debug, Default, Serialize)]
pub struct FunctionStatistics {
    /// Its name.
    pub name: String,
    /// The file that it came from.
    pub input: String,
    /// The target that it was compiled for, if the result is a bundle of several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bundle_target: Option<String>,
    /// Whether our allocator could not take it, so that its registers are LLVM's to allocate.
    pub left_to_llvm: bool,
    /// Whether it came with its registers allocated.
    pub already_allocated: bool,
    /// Whether the scheduler has changed it.
    pub scheduled: bool,
    /// Its share of the time in our passes.
    pub pass_ns: PassTimes,
    /// What its allocation cost.
    #[serde(flatten)]
    pub allocation: AllocationFigures,
    /// Whether allocation needed the last round of its iteration budget.
    pub budget_ran_out: bool,
    /// On dg2, what was tried before the allocation that was kept, and why each failed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failed_attempts: Vec<String>,
    /// How many wait instructions it has after wait insertion; on dg2, how many `sync`s carry marks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waits: Option<usize>,
    /// What the finished kernel needs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kernel: Option<Resources>,
    /// What one wave of the finished code does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub work: Option<Work>,
    /// What `--waves` cannot change, if it was given.
    #[serde(skip)]
    pub wave_limits: Option<WaveLimits>,
}

/// The bounds on a function's occupancy that its registers have no part in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaveLimits {
    /// The most waves that a SIMD holds.
    pub most: u32,
    /// The bound on its workgroup's size and the vector registers that this leaves, if a smaller bound would leave more.
    pub workgroup: Option<(u32, u16)>,
}

impl WaveLimits {
    pub(crate) fn of(target: &Target, launch: &Launch) -> Self {
        let workgroup =
            target.smaller_workgroup(launch, 0).map(|_| (launch.workgroup_size, target.vector_budget(launch)));
        Self { most: target.max_waves(), workgroup }
    }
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
    /// Records what the allocator reported on `target`.
    pub(crate) fn record_allocation(&mut self, target: &gpu_targets::Target, cost: &gpu_regalloc::output::Statistics) {
        self.allocation = AllocationFigures::of(target, cost);
        self.budget_ran_out = cost.budget_ran_out;
    }
}

impl Statistics {
    /// Adds the figures of another input.
    pub fn merge(&mut self, other: Self) {
        self.pass_ns.schedule += other.pass_ns.schedule;
        self.pass_ns.regalloc += other.pass_ns.regalloc;
        self.pass_ns.waitcnt += other.pass_ns.waitcnt;
        self.pass_ns.wait_states += other.pass_ns.wait_states;
        self.pass_ns.scoreboard += other.pass_ns.scoreboard;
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
            let allocated = function.allocation.waves();
            let reached = function.kernel.map(|kernel| kernel.occupancy).or(allocated)?;
            let spills = function.allocation.file(FileId::VGPR).is_some_and(|vector| vector.spills > 0);
            let cause = match function.wave_limits {
                Some(WaveLimits { most, .. }) if asked > most => format!(", and this processor holds {most} at most"),
                Some(WaveLimits { workgroup: Some((size, registers)), .. }) if reached > asked && spills => format!(
                    ", since workgroups of up to {size} work-items cap it at {registers} registers; \
                     to end its spills, lower the launch bound"
                ),
                _ => (reached < asked).then(String::new)?,
            };
            let FunctionStatistics { input, name, .. } = function;
            Some(format!("{input}: `{name}`: --waves {asked} cannot be met; its occupancy is {reached}{cause}"))
        };
        for warning in self.functions.iter().filter_map(missed).collect::<Vec<_>>() {
            self.warn(options, warning);
        }
        self
    }

    /// Runs `work`, and adds its time to that of `stage`.
    pub(crate) fn time<T>(&mut self, stage: Activity, work: impl FnOnce() -> T) -> T {
        let _span = tracing::info_span!("stage", stage = stage.name()).entered();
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
