//! The passes on files: whole compilations, and single passes on text.
//!
//! Each function here is one subcommand of the `gpu-passes` binary. Work is shared among the threads of the
//! current `rayon` pool, and the result does not depend on their number.
//!
//! ```no_run
//! use gpu_passes::files::{Input, Options, TargetChoice, compile};
//!
//! let options = Options { target: TargetChoice::named("gfx950"), ..Options::default() };
//! let compiled = compile(&[Input::read("kernel.ll".as_ref())?], &options)?;
//! std::fs::write("kernel.hsaco", &compiled.bytes)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod allocation_figures;
mod checked_code;
mod compiled;
mod error;
mod file_uses;
mod hazard_report;
mod includes;
mod input;
mod kernel_report;
pub(crate) mod names;
mod options;
mod output;
pub(crate) mod search;
pub(crate) mod statistics;
mod target_choice;

pub use crate::commands::cache_merge::{CacheMerge, Received};
pub use crate::commands::destination::Destination;
pub use crate::commands::dispatch::{allocate, check_allocation, check_hazards, compile, compile_each, insert_waits};
pub use crate::commands::gate::{Baseline, FindingClass, Gate, check_paths};
pub use crate::commands::hip::{ClangRun, run_clang};
pub use crate::commands::inspect::{compare_kernels, inspect, inspect_paths};
pub use crate::commands::intel::allocation_check::allocation_costs;
pub use crate::pipeline::g4::kernel::Dg2Kernel;
pub use crate::pipeline::mir::wait_states::insert_wait_states;
pub use crate::report::{Against, report, report_against};
pub use crate::toolchain::processes::clean_up_on_signals;
pub use crate::toolchain::tools::{Tool, Tools};
pub use crate::tune::Choice;
pub use crate::tune::Tuning;
pub use crate::tune::Work;
pub use crate::tune::{Outcome, TunedKernel, tune};
pub use allocation_figures::{AllocationFigures, AmdFigures, CodeRange, Dg2Figures, FileFigures, Totals};
pub use checked_code::{CheckSummary, CheckedCode, FindingVerdict, JudgedFinding};
pub use compiled::Compiled;
pub use error::Error;
pub use file_uses::FileUses;
pub use hazard_report::{
    FindingCause, FindingKind, HazardFinding, HazardReport, Severity, Site, SourceLine, WaitStateDetails,
};
pub use input::{Format, Input};
pub use kernel_report::{Comparison, InspectedCode, KernelChange, KernelReport, OccupancyLimit, PlacedKernel};
pub use options::{
    AllocationOptions, CheckOptions, Dumps, Emit, Event, Listener, Options, Pin, SearchOptions, Stage, ValueName,
    WaitOptions,
};
pub use output::Output;
pub use search::{Entry, Place, Search, Skipped};
pub use statistics::{Activity, FunctionStatistics, PassTimes, Resources, Statistics, WaveLimits};
pub use target_choice::TargetChoice;
