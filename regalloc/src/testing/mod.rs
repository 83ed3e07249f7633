//! Random programs, and an interpreter to hold the allocator and the checker against.
//!
//! [`generate`] makes a program from bytes, with a naive allocation that proves it can be allocated.
//! [`judge`] accepts an allocation of it only if the checker and [`interpret`] both do, and if the
//! checker objects to every [mutant](mutate) that computes something else. [`interpret`] takes any
//! [`Function`](crate::Function), so it serves to test your own IR's view as well.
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
mod mutation;
mod planting;
mod shrinking;
mod wavefront;

pub use interpreter::{Mismatch, interpret};
pub use mutation::mutate;
pub use shrinking::shrink;

use crate::text::Program;
use crate::{Allocation, CheckError, check};
use gpu_targets::{DG2, GFX950, GFX1201, GFX1250};

/// How many paths the interpreter takes through one allocation.
const PATHS: u64 = 3;
/// How many mutants of one allocation are tried.
const MUTANTS: u64 = 8;

/// Why a trial failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// The checker objects to the allocation.
    #[error("the checker objects: {0}")]
    Rejected(#[from] CheckError),
    /// The checker accepts the allocation, but it computes something else.
    #[error("the checker accepts it, but at {0}")]
    Wrong(#[from] Mismatch),
    /// The checker accepts a mutant that computes something else.
    #[error("the checker accepts this mutant, but at {mismatch}\n{mutant}")]
    Missed {
        /// What the interpreter saw.
        mismatch: Mismatch,
        /// The mutant, in the text form.
        mutant: String,
    },
}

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
        if let Some(allocation) = planting::plant(&mut program, &mut choices) {
            return (program, allocation);
        }
    }
}

/// Holds `allocation` against the checker and the interpreter, and those two against each other.
pub fn judge(program: &Program, allocation: &Allocation) -> Result<(), Failure> {
    let run =
        |allocation: &Allocation| (0..PATHS).try_for_each(|seed| interpret(program, &program.files, allocation, seed));
    check(program, &program.files, allocation)?;
    run(allocation)?;
    for mutant in (0..MUTANTS).map(|seed| mutate(program, allocation, seed + MUTANTS * program.insts.len() as u64)) {
        if check(program, &program.files, &mutant).is_ok() {
            run(&mutant).map_err(|mismatch| Failure::Missed {
                mismatch,
                mutant: format!("{:#}", program.allocated(&mutant)),
            })?;
        }
    }
    Ok(())
}
