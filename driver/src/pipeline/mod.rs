//! The passes in order: the [`Pipeline`](crate::Pipeline) over any IR, our passes as its steps, and how they run on
//! MIR and on G4 IR.

pub(crate) mod amd_passes;
#[cfg(feature = "files")]
pub(crate) mod g4;
#[cfg(feature = "files")]
pub(crate) mod mir;
pub(crate) mod passes;
pub(crate) mod runner;
pub(crate) mod schedule_pass;
pub(crate) mod scoreboard_pass;
pub(crate) mod wait_states_pass;
