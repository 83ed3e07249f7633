//! Random programs, and an interpreter to hold the allocator and the checker against.
//!
//! [`generate`] makes a program from bytes, with a naive allocation that proves it can be allocated.
//! [`judge`] accepts an allocation of it only if the checker and [`interpret`] both do, and if the
//! checker objects to every [mutant](mutate) that computes something else. [`interpret`] takes any
//! [`Function`](crate::Function), so it serves to test your own IR's view as well. [`trial`] puts the
//! allocator through all that; it is the whole of the fuzz target.
//!
//! ```
//! use gpu_regalloc::testing::{generate, judge, seeded_bytes};
//!
//! let (program, naive) = generate(&seeded_bytes(7));
//! assert_eq!(judge(&program, &naive), Ok(()));
//! ```

mod choices;
mod control;
mod instructions;
mod interpreter;
mod layout;
mod mutation;
mod params;
mod planting;
mod shrinking;
mod trial;
mod wavefront;

pub use interpreter::{Mismatch, interpret};
pub use mutation::mutate;
pub use shrinking::shrink;
pub use trial::{Failure, allocate_and_judge, case, judge, reproducer, trial};

use crate::Allocation;
use crate::text::Program;
use gpu_targets::{DG2, GFX950, GFX1201, GFX1250};

/// Bytes for [`generate`] that depend on `seed` alone.
pub fn seeded_bytes(seed: u64) -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..16_384).map(|_| rng.u8(..)).collect()
}

/// The program that `bytes` stand for, and a naive allocation of it that fits its budget.
pub fn generate(bytes: &[u8]) -> (Program<'static>, Allocation) {
    let mut choices = choices::Choices(bytes.iter());
    loop {
        let target = choices.pick(&[&GFX1201, &GFX950, &GFX950, &GFX1250, &DG2, &DG2]);
        let mut builder = instructions::Builder::new(choices, target);
        builder.function();
        let mut program;
        (program, choices) = (builder.program, builder.choices);
        params::add(&mut program, &mut choices);
        if let Some(allocation) = planting::plant(&mut program, &mut choices) {
            return (program, allocation);
        }
    }
}
