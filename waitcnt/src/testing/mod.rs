//! A generator of random [`Program`](crate::text::Program)s, and a simulator with real queues.
//!
//! [`trial`] puts them together, and is all that a fuzz target or a property test needs:
//!
//! ```
//! use gpu_waitcnt::testing::{Coverage, retrial, trial};
//!
//! trial(b"any bytes at all", &mut Coverage::default()).unwrap();
//! ```

mod generator;
mod simulator;
mod trial;

pub use generator::generate;
pub use simulator::{Simulation, simulate};
pub use trial::{Coverage, retrial, trial};
