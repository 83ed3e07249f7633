//! Generated programs, an interpreter that runs them lane by lane, and mutants of schedules: what property tests and
//! fuzzers hold the scheduler and its checker against.

mod generate;
mod interpreter;
mod listing;
mod mutation;

use fastrand::Rng;

pub use self::generate::program;
pub use self::interpreter::run;
pub use self::listing::{Branch, Listing};
pub use self::mutation::mutate;
use crate::{Goal, Means, Registers, Schedule, Scheduled, Scheduler, check};

/// What a [`trial`] came across.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    /// The copies in its schedule.
    pub copies: usize,
    /// The mutants that compute something else. The checker has rejected them all.
    pub wrong_mutants: usize,
    /// The mutants that the checker has accepted. They all compute the same.
    pub accepted_mutants: usize,
}

/// Whether `listing` leaves the same trace with `schedule` as without, for a few choices of its branches.
pub fn computes_the_same(listing: &Listing, schedule: &Schedule) -> bool {
    let nothing = Schedule::default();
    let (before, after) = (Scheduled::new(listing, &nothing), Scheduled::new(listing, schedule));
    (0..3).all(|seed| run(listing, &before, seed) == run(listing, &after, seed))
}

/// Schedules a random program of about `size` instructions for a random goal. The schedule must pass the checker, compute
/// the same, and have the demand that it states. The checker must reject each of its mutants that computes something else.
pub fn trial(rng: &mut Rng, size: usize) -> Result<Tally, String> {
    let listing = program(rng, size);
    let scheduler = Scheduler::new(&listing).map_err(|error| error.to_string())?;
    let demand = scheduler.demand().ok_or("the program is too large")?;
    let registers = Registers { vector: rng.u32(0..demand.vector + 4), scalar: rng.u32(0..20) };
    let schedule = scheduler.run(&Goal {
        registers,
        reorders_all_blocks: rng.bool(),
        repeats_loads: rng.bool(),
        headroom: rng.u32(..3),
        overdraft: rng.u32(..5),
        means: [Means::All, Means::All, Means::Cheap, Means::KeepingOrder, Means::Reordering][rng.usize(..5)],
    });
    let fail = |problem: &str| Err(format!("{problem}\n{listing}\n{schedule:?}"));
    if let Err(rejection) = check(&listing, &schedule) {
        return fail(&rejection.to_string());
    } else if !computes_the_same(&listing, &schedule) {
        return fail("the schedule computes something else");
    }
    let found = Scheduler::new(&Scheduled::new(&listing, &schedule)).ok().and_then(|scheduler| scheduler.demand());
    if found != Some(schedule.demand) {
        return fail(&format!("the demand is {found:?}"));
    } else if demand.vector <= registers.vector && schedule.demand.vector > registers.vector {
        return fail("a function that fitted no longer does");
    }

    let mut tally = Tally { copies: schedule.new_values.len(), ..Tally::default() };
    for _ in 0..8 {
        let mutant = mutate(&listing, &schedule, rng);
        match (check(&listing, &mutant).is_ok(), computes_the_same(&listing, &mutant)) {
            (true, false) => return Err(format!("the checker accepts a wrong mutant\n{listing}\n{mutant:?}")),
            (true, true) => tally.accepted_mutants += 1,
            (false, is_same) => tally.wrong_mutants += usize::from(!is_same),
        }
    }
    Ok(tally)
}
