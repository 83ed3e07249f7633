//! A tiny IR, a generator of random programs in it, and a simulator with real queues.
//!
//! [`trial`] puts them together, and is all that a fuzz target or a property test needs:
//!
//! ```
//! use gpu_waitcnt::testing::{Coverage, trial};
//!
//! trial(b"any bytes at all", &mut Coverage::default()).unwrap();
//! ```

mod generator;
mod program;
mod simulator;
mod trial;

pub use generator::generate;
pub use program::{Instruction, Program};
pub use simulator::{Simulation, simulate};
pub use trial::{Coverage, trial};
