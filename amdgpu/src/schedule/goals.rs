//! The registers that an occupancy step leaves, and the choice of a step for code that nobody has scheduled.

use gpu_regalloc::Files;
use gpu_schedule::{Error, Function, Goal, Registers, Schedule, Scheduled, Scheduler, model};
use gpu_targets::{FileId, RegisterGroup};

/// A demand this far below a step fits it, whatever the allocator adds.
pub(super) const CLEARANCE: u32 = 8;

/// The occupancy steps that a function may take.
#[derive(Clone, Copy)]
pub(super) struct Steps<'a> {
    files: &'a Files<'a>,
    vector: &'a RegisterGroup,
    /// The fewest waves that are allowed, and the most that are aimed at.
    pub least: u32,
    most: u32,
}

impl<'a> Steps<'a> {
    /// With `waves`, that is the only step. A function that others call, or that calls others, has only the last, since
    /// its occupancy is not its own to decide.
    pub fn new(files: &'a Files<'a>, waves: Option<u32>, makes_calls: bool) -> Option<Self> {
        let vector = files.target.registers.group_of(FileId::VGPR)?;
        let budget = vector.charged(files.budget[FileId::VGPR.index()], files.budget[FileId::AGPR.index()]);
        let least = vector.waves(budget).max(waves.unwrap_or(0).min(files.max_waves));
        let most = if waves.is_some() || files.callable || makes_calls { least } else { files.max_waves };
        Some(Self { files, vector, least, most })
    }

    /// The registers that values may take with `waves`.
    pub fn registers(self, waves: u32) -> Registers {
        let usable = |file: FileId| {
            let budget = self.files.budget[file.index()];
            u32::from(budget) - self.files.reserved.count_below(file, budget)
        };
        let scalar = self.files.target.registers.group_of(FileId::SGPR).map_or(0, |group| group.limit(waves));
        Registers {
            vector: self.vector.files().map(usable).sum::<u32>().min(self.vector.limit(waves).into()),
            scalar: usable(FileId::SGPR).min(scalar.into()),
        }
    }

    /// The waves that `vector` registers allow.
    pub fn waves(self, vector: u32) -> u32 {
        self.vector.waves(vector.try_into().unwrap_or(u16::MAX)).min(self.most).max(self.least)
    }

    /// The next step up from `waves`.
    pub fn above(self, waves: u32) -> Option<u32> {
        let higher = self.vector.steps.iter().map(|step| step.waves.min(self.most));
        higher.filter(|&higher| higher > waves).min()
    }
}

/// Whether going from `old` cycles to `new` is worth a higher step. A smaller gain is within the model's error.
pub(super) fn gains(old: u64, new: u64) -> bool {
    100 * new <= 97 * old
}

/// A schedule for a function that nobody has scheduled, which hides latency in all its blocks.
///
/// It keeps the occupancy that the given order has, or reaches `waves`, and spills as little as it can. Without `waves`
/// it takes each higher step that it can reach, as long as the [cycle model](model) says that it gains.
pub fn plan(
    function: &impl Function,
    files: &Files<'_>,
    waves: Option<u32>,
    makes_calls: bool,
) -> Result<Schedule, Error> {
    let scheduler = Scheduler::new(function)?;
    let (Some(demand), Some(steps)) = (scheduler.demand(), Steps::new(files, waves, makes_calls)) else {
        return Ok(Schedule::default());
    };
    // A step is not filled to the brim, since no trial allocation would notice that it has been lost.
    let roomy = |waves: u32| {
        let all = steps.registers(waves).vector;
        all - (all / 12).min(CLEARANCE)
    };
    let run = |waves: u32| {
        let all = steps.registers(waves);
        let given = Some(demand.vector).filter(|&given| given <= all.vector).unwrap_or(0);
        let mut registers = Registers { vector: roomy(waves).max(given), ..all };
        // Whatever a called function takes, its callers lose.
        if files.callable {
            registers =
                Registers { vector: registers.vector.min(demand.vector), scalar: registers.scalar.min(demand.scalar) };
        }
        scheduler.run(&Goal { registers, reorders_all_blocks: true, repeats_loads: waves == steps.least })
    };
    let cycles =
        |schedule: &Schedule, waves| model::cycles(&Scheduled::new(function, schedule)).map(|it| it.shared_by(waves));
    let mut waves = steps.waves(demand.vector);
    let mut best = run(waves);
    while let Some(higher) = steps.above(waves).filter(|_| best.demand.vector <= steps.registers(waves).vector) {
        let schedule = run(higher);
        let fits = schedule.demand.vector <= roomy(higher);
        if !fits || !gains(cycles(&best, waves)?, cycles(&schedule, higher)?) {
            break;
        }
        (waves, best) = (higher, schedule);
    }
    Ok(best)
}
