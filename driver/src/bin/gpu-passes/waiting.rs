//! The arguments that concern waits.

use clap::{Args, ValueEnum};
use gpu_formats::mir::waits::Overrides;
use gpu_passes::files::WaitOptions;
use gpu_targets::waits::Assumptions;

/// What the inserter and the checker both need to know.
#[derive(Args)]
pub struct Hardware {
    /// Rely on behaviour that the manuals suggest and do not promise. Give `check` the same.
    #[arg(long, value_name = "LIST", value_delimiter = ',', help_heading = "Waits")]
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

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Assumption {
    /// In expert mode, each pipeline keeps its order while others are busy.
    ExpertOrder,
    /// A store that has finished is not replayed.
    FinishedStores,
    /// LDS loads write their registers in order.
    LdsOrder,
    /// vccz stays good from one block to the next.
    Vccz,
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
        let assumptions = Assumptions {
            expert_pipelines_keep_order: assume.contains(&Assumption::ExpertOrder),
            finished_stores_cannot_replay: assume.contains(&Assumption::FinishedStores),
            lds_writes_in_order: assume.contains(&Assumption::LdsOrder),
            vccz_survives_branches: assume.contains(&Assumption::Vccz),
        };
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
