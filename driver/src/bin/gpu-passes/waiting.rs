//! The arguments that concern waits.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use gpu_formats::mir::waits::Overrides;
use gpu_passes::files::WaitOptions;
use gpu_targets::waits::{Assumption, Assumptions};

/// What the inserter and the checker both need to know.
#[derive(Args)]
pub struct Hardware {
    /// Rely on behaviour that the manuals suggest and do not promise. Give `check` the same.
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = assumptions(), help_heading = "Waits")]
    assume: Vec<Assumption>,
    /// Treat every function of MIR as being in expert scheduling mode.
    #[arg(long, help_heading = "Waits")]
    expert_scheduling: bool,
}

#[derive(Args)]
pub struct Waiting {
    #[command(flatten)]
    hardware: Hardware,
    /// Which waits to move earlier.
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_value = "loops,branches", help_heading = "Waits")]
    early_waits: Vec<Early>,
    /// Keep every fence's wait and do nothing for speed alone, as `llc -O0` does.
    #[arg(long, help_heading = "Waits")]
    unoptimized_waits: bool,
    /// Wait after every memory instruction, so that a fault points at its cause.
    #[arg(long, help_heading = "Waits")]
    precise_memory: bool,
}

fn assumptions() -> impl TypedValueParser<Value = Assumption> {
    let values = Assumption::ALL.map(|assumption| PossibleValue::new(assumption.name()).help(assumption.claim()));
    let named = |name: String| Assumption::ALL.into_iter().find(|each| each.name() == name).ok_or("no such assumption");
    PossibleValuesParser::new(values).try_map(named)
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Early {
    /// Those that only a loop's first trip needs.
    Loops,
    /// Those that several blocks after a branch each need.
    Branches,
    /// Those that one path to a join makes stronger than the others need.
    Joins,
    /// None.
    None,
}

impl From<Hardware> for WaitOptions {
    fn from(Hardware { assume, expert_scheduling }: Hardware) -> Self {
        let assumptions = Assumptions::default().with(assume);
        Self {
            inserter: gpu_waitcnt::Options { assumptions, ..Default::default() },
            overrides: Overrides { expert_scheduling, ..Overrides::default() },
        }
    }
}

impl From<Waiting> for WaitOptions {
    fn from(Waiting { hardware, early_waits, unoptimized_waits, precise_memory }: Waiting) -> Self {
        let Self { inserter, overrides } = hardware.into();
        Self {
            inserter: gpu_waitcnt::Options {
                hoist_from_loops: early_waits.contains(&Early::Loops),
                share_between_branches: early_waits.contains(&Early::Branches),
                split_at_joins: early_waits.contains(&Early::Joins),
                ..inserter
            },
            overrides: Overrides { unoptimized: unoptimized_waits, precise_memory, ..overrides },
        }
    }
}
