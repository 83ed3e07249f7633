//! Live-range splitting: finishes an assignment in which some variables have no home, or one that not all their
//! operands allow.
//!
//! The splitter [walks](walk) each block and tracks where every unit is. Before an instruction it moves other units
//! aside until the operands [fit](placement), and before the block's last zone it moves units to where the successors
//! expect them. All moves stand at open gaps, so they run under the right mask. This is the repairing of Colombet et
//! al. (CASES 2011), on single registers of tuples.
//!
//! A unit for which no register can be found goes to an emergency slot. Nothing is ever assigned again, so the walk
//! ends after one pass, and fails only if the operands of one instruction cannot be placed at all.

mod boundaries;
mod emergency_slots;
mod occupants;
mod parallel_moves;
mod placement;
mod state;
mod walk;

pub use walk::{Stuck, run};
