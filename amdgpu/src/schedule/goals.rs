//! The registers that an occupancy step leaves.

use gpu_regalloc::Files;
use gpu_schedule::Registers;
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

    /// The same, aiming as high as a kernel would.
    pub fn up_to_the_highest(self) -> Self {
        Self { most: self.files.max_waves.max(self.least), ..self }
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
