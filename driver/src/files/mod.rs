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
mod amd;
mod cache_merge;
mod commands;
mod compiled;
mod destination;
mod error;
mod file_uses;
mod hazard_report;
mod input;
mod intel;
mod options;
mod output;
mod processes;
mod report;
mod statistics;
mod target_choice;
mod tools;
mod tuning;

pub use allocation_figures::{AllocationFigures, AmdFigures, CodeRange, Dg2Figures, FileFigures, Totals};
pub use cache_merge::{CacheMerge, Received};
pub use commands::{allocate, check_allocation, check_hazards, compile, compile_each, insert_waits};
pub use compiled::Compiled;
pub use destination::Destination;
pub use error::Error;
pub use file_uses::FileUses;
pub use hazard_report::{FindingCause, FindingKind, HazardFinding, HazardReport, Severity, Site};
pub use input::{Format, Input};
pub use intel::{Dg2Kernel, allocation_costs};
pub use options::{
    AllocationOptions, Dumps, Emit, Event, Listener, Options, Pin, SearchOptions, Stage, ValueName, WaitOptions,
};
pub use output::Output;
pub use processes::clean_up_on_signals;
pub use report::report;
pub use statistics::{Activity, FunctionStatistics, PassTimes, Resources, Statistics};
pub use target_choice::TargetChoice;
pub use tools::{Tool, Tools};
pub use tuning::{Choice, Outcome, TunedKernel, Tuning, Work, tune};
