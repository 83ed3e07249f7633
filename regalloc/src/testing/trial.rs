//! The property that the seeded test and the fuzzer share.

use super::{generate, interpret, mutate, seeded_bytes, shrink};
use crate::check::Fault;
use crate::testing::Mismatch;
use crate::text::Program;
use crate::{Allocation, Allocator, CheckError, Error, Options, check};
use std::mem::discriminant;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// How many paths the interpreter takes through one allocation.
const PATHS: u64 = 3;
/// How many mutants of one allocation are tried.
const MUTANTS: u64 = 8;

/// Why a program or its allocation failed a trial.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// The allocator panicked.
    #[error("the allocator panics: {0}")]
    Panicked(String),
    /// The allocator gave up.
    #[error("the allocator gives up: {0}")]
    Refused(#[from] Error),
    /// The checker objects to the allocation.
    #[error("the checker objects: {0}")]
    Rejected(#[from] CheckError),
    /// A second run of the same allocator gives another result.
    #[error("a second run gives another allocation")]
    Unrepeatable,
    /// The statistics claim fewer registers than are in use.
    #[error("the statistics leave out a register that is in use")]
    Undercounted,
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

impl Failure {
    /// What a smaller program must keep for its failure to count as the same.
    fn kind(&self) -> impl PartialEq + use<> {
        let (error, fault): (_, Option<Fault>) = match self {
            Self::Refused(error) => (Some(discriminant(error)), None),
            Self::Rejected(error) => (None, Some(error.fault)),
            _ => (None, None),
        };
        (discriminant(self), error, fault)
    }
}

/// Holds `allocation` against the checker and the interpreter, and those two against each other.
pub fn judge(program: &Program, allocation: &Allocation) -> Result<(), Failure> {
    let files = &program.files;
    let run = |allocation: &Allocation| (0..PATHS).try_for_each(|path| interpret(program, files, allocation, path));
    check(program, files, allocation)?;
    run(allocation)?;
    for index in 0..MUTANTS {
        let mutant = mutate(program, allocation, MUTANTS * program.insts.len() as u64 + index);
        if check(program, files, &mutant).is_ok() {
            let text = || format!("{:#}", program.allocated(&mutant));
            run(&mutant).map_err(|mismatch| Failure::Missed { mismatch, mutant: text() })?;
        }
    }
    Ok(())
}

/// Allocates `program` and [judges](judge) the result.
pub fn allocate_and_judge(program: &Program, options: &Options) -> Result<(), Failure> {
    let allocation = allocate(program, options)?;
    judge(program, &allocation)?;
    // Occupancy is worked out from these counts, so the allocation must also pass with them as its budget.
    let files = crate::Files { budget: allocation.statistics.used, ..program.files.clone() };
    check(program, &files, &allocation).map_err(|_| Failure::Undercounted)
}

fn allocate(program: &Program, options: &Options) -> Result<Allocation, Failure> {
    let run = AssertUnwindSafe(|| {
        let mut allocator = Allocator::new();
        [(); 2].map(|()| allocator.run(program, &program.files, options))
    });
    let result = catch_unwind(run).map_err(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Failure::Panicked(message.unwrap_or_default().into())
    });
    let [first, second] = result?;
    if first == second { Ok(first?) } else { Err(Failure::Unrepeatable) }
}

/// The program and the options that `bytes` stand for.
pub fn case(bytes: &[u8]) -> (Program<'static>, Options) {
    let (&settings, rest) = bytes.split_first().unwrap_or((&0, &[]));
    let default = Options::default();
    let max_iterations = [default.max_iterations, default.max_iterations, 2, 1][usize::from(settings % 4)];
    // A fuzzer's inputs start short, and would give programs too small to spill or to diverge.
    let seed = rest.iter().take(8).fold(0, |seed, &byte| seed << 8 | u64::from(byte));
    let mut program = generate(&[rest, &seeded_bytes(seed)].concat()).0;
    // Saving a caller's inactive lanes takes scratch memory but no register, so the program still fits.
    program.files.callable |= program.allows_whole_wave_edits && seed % 4 == 0 && !program.insts[0].info.glued;
    // The budget is known to be enough, so it is fair to ask for the waves that it allows.
    let waves = (settings % 32 >= 24).then(|| program.files.target.registers.waves(program.files.budget).max(1));
    (program, Options { max_iterations, waves, track_values: settings >= 192 })
}

/// Makes `program` as small as possible while it fails like this, and returns it in the text form.
/// Comments give the options, the failure and the allocation, if there is one.
pub fn reproducer(program: &Program, options: &Options, failure: &Failure) -> String {
    let outcome = |program: &Program| allocate_and_judge(program, options).err();
    let small = shrink(program, |program| outcome(program).is_some_and(|other| other.kind() == failure.kind()));
    let allocated = allocate(&small, options).map(|allocation| format!("{:#}", small.allocated(&allocation)));
    let notes = format!("{}\n{options:?}", outcome(&small).as_ref().unwrap_or(failure));
    let commented = |text: &str| text.lines().map(|line| format!("# {line}\n")).collect::<String>();
    format!("{}{small:#}\n{}", commented(&notes), commented(&allocated.unwrap_or_default()))
}

/// Allocates the program that `bytes` stand for, and judges the result. Every generated program
/// fits its registers, so any refusal is a failure too.
///
/// # Panics
///
/// With a [`reproducer`], on a failure.
pub fn trial(bytes: &[u8]) {
    let (program, options) = case(bytes);
    if let Err(failure) = allocate_and_judge(&program, &options) {
        panic!("\n{}", reproducer(&program, &options, &failure));
    }
}

#[cfg(test)]
mod tests {
    use super::{case, judge, seeded_bytes};
    use crate::{Allocator, Options};

    /// With the thresholds of the unit tests, this also runs every wait as a long one.
    #[test]
    fn values_in_memory_from_the_start_compute_the_same_in_every_lane() {
        let mut spilling_needlessly = 0;
        for seed in 0..std::env::var("REGALLOC_SEEDS").map_or(40, |count| count.parse().unwrap()) {
            let (program, _) = case(&seeded_bytes(seed));
            let allocation = Allocator::new().run(&program, &program.files, &Options::default());
            let allocation = allocation.unwrap_or_else(|error| panic!("seed {seed}: {error}"));
            assert_eq!(judge(&program, &allocation), Ok(()), "seed {seed}");
            let (figures, budget) = (&allocation.statistics, program.files.budget);
            let has_room = |file: usize| 2 * figures.demand[file] < budget[file];
            spilling_needlessly +=
                (0..budget.len()).filter(|&file| has_room(file) && figures.spilled[file] > 0).count();
        }
        assert!(spilling_needlessly > 5, "only {spilling_needlessly} groups have values in memory from the start");
    }
}
