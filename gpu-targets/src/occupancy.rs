//! How many waves fit on a SIMD, and how many registers a function may therefore take.

use crate::registers::{FileCounts, FileId};
use crate::target::Target;

/// What a function asks of its launch. The fields mirror LLVM's function attributes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Launch {
    /// The most work-items in a workgroup: the maximum of `amdgpu-flat-work-group-size`.
    pub workgroup_size: u32,
    /// Local memory for each workgroup.
    pub lds_bytes: u32,
    /// The minimum of `amdgpu-waves-per-eu`.
    pub min_waves: Option<u32>,
    /// The maximum of `amdgpu-waves-per-eu`.
    pub max_waves: Option<u32>,
    /// `amdgpu-num-vgpr`.
    pub vgprs: Option<u16>,
    /// `amdgpu-num-sgpr`.
    pub sgprs: Option<u16>,
    /// `amdgpu-agpr-alloc`: the least and the most AGPRs.
    pub agprs: Option<(u16, u16)>,
}

impl Default for Launch {
    fn default() -> Self {
        Self {
            workgroup_size: 1024,
            lds_bytes: 0,
            min_waves: None,
            max_waves: None,
            vgprs: None,
            sgprs: None,
            agprs: None,
        }
    }
}

impl Launch {
    /// A launch in workgroups of at most `size` work-items, with no other request.
    pub fn workgroup(size: u32) -> Self {
        Self { workgroup_size: size, ..Self::default() }
    }
}

impl Target {
    /// The most local memory that one workgroup can have. On RDNA that is the share of one compute unit.
    pub fn lds_for_a_workgroup(&self) -> u32 {
        let spans_two_units = self.amd().is_some_and(|amd| amd.features.workgroup_processors && !amd.settings.cumode);
        self.workgroups.map_or(0, |workgroups| workgroups.lds_bytes >> u32::from(spans_two_units))
    }

    /// The most waves that a SIMD holds.
    pub fn max_waves(&self) -> u32 {
        self.registers.waves(FileCounts::default())
    }

    /// The waves that fit as far as workgroup size and local memory decide.
    pub fn launch_waves(&self, launch: &Launch) -> u32 {
        let max_waves = self.max_waves();
        let Some(workgroups) = &self.workgroups else { return max_waves };
        let waves = self.workgroup_waves(launch);
        let by_count = if waves > 1 { workgroups.most } else { u32::MAX };
        let allotted = launch.lds_bytes.checked_next_multiple_of(workgroups.lds_granule).unwrap_or(launch.lds_bytes);
        let by_lds = workgroups.lds_bytes.checked_div(allotted).unwrap_or(u32::MAX);
        let groups = (workgroups.simds * max_waves / waves).min(by_count).min(by_lds);
        (groups * waves).div_ceil(workgroups.simds).clamp(1, max_waves)
    }

    /// The waves that fit on a SIMD. `used` is, for each file, the highest register in use plus one.
    pub fn occupancy(&self, launch: &Launch, used: FileCounts) -> u32 {
        self.registers.waves(used).min(self.launch_waves(launch))
    }

    /// The fewest and the most waves that a function runs with: what it asks for, unless that is impossible.
    pub fn granted_waves(&self, launch: &Launch) -> (u32, u32) {
        let floor = self.workgroups.map_or(1, |workgroups| self.workgroup_waves(launch).div_ceil(workgroups.simds));
        let asked = launch.min_waves.map(|min| (min, launch.max_waves.unwrap_or(self.max_waves())));
        asked
            .filter(|&(min, max)| floor <= min && min <= max && max <= self.max_waves())
            .unwrap_or((floor, self.max_waves()))
    }

    /// For each file, how many registers a function may use and still be launched as it asks.
    /// Registers with a fixed job, such as the stack pointer, are among them.
    pub fn budget(&self, launch: &Launch) -> FileCounts {
        let mut budget = self.registers.counts();
        let (Some(workgroups), Some(vector)) = (&self.workgroups, self.registers.group_of(FileId::VGPR)) else {
            return budget;
        };
        let (waves, most_waves) = self.granted_waves(launch);

        // A request that would need more registers than the waves leave is ignored.
        let files = if vector.extra.is_some() { 2 } else { 1 };
        let total = vector.limit(waves);
        let above =
            (most_waves + 1..=self.max_waves()).map(|waves| vector.limit(waves)).find(|&limit| limit < vector.limit(1));
        let least = above.map_or(1, |limit| total.min(limit + 1));
        let total = launch.vgprs.map_or(total, |count| count.saturating_mul(files).clamp(least, total));
        let [vgprs, agprs] = [FileId::VGPR, FileId::AGPR].map(|file| budget[file.index()]);
        (budget[FileId::VGPR.index()], budget[FileId::AGPR.index()]) = match (vector.extra_charged_from, launch.agprs) {
            (None, _) => (total, 0),
            (Some(_), None) => (total - total / 2, total / 2),
            (Some(multiple), Some((least, most))) => {
                let least = least.min(agprs).next_multiple_of(multiple);
                let most = most.max(least).min(total);
                let main = (total - least.min(most)).min(vgprs);
                (main, (total - main).min(most).min(agprs))
            }
        };

        let unnumbered = workgroups.unnumbered_sgprs;
        let sgprs = &mut budget[FileId::SGPR.index()];
        if let Some(&(_, count)) = workgroups.scalar_budgets.iter().rev().find(|(from, _)| waves >= *from) {
            *sgprs = count;
        }
        // Likewise a request so small that it would allow more waves than the maximum.
        let allows_more_waves = |asked: u16| {
            let next_step = |max| workgroups.scalar_budgets.iter().find(|&&(from, _)| from == max + 1);
            let least = |max| next_step(max).map_or(*sgprs, |&(_, count)| count + unnumbered + 1);
            !workgroups.scalar_budgets.is_empty() && most_waves < self.max_waves() && asked < least(most_waves)
        };
        if let Some(asked) = launch.sgprs.filter(|&asked| !allows_more_waves(asked)) {
            // The request includes the registers that are charged but have no number.
            *sgprs = asked.checked_sub(unnumbered).filter(|&count| count > 0).map_or(*sgprs, |count| count.min(*sgprs));
        }
        budget
    }

    /// How many vector registers of both files together a function may use and still be launched as it asks.
    pub fn vector_budget(&self, launch: &Launch) -> u16 {
        let budget = self.budget(launch);
        budget[FileId::VGPR.index()] + budget[FileId::AGPR.index()]
    }

    /// The largest bound on the workgroup's size that allows `wanted` vector registers, or else the most, with the
    /// registers that it allows. There is none unless it is the bound of `launch` that limits them.
    pub fn smaller_workgroup(&self, launch: &Launch, wanted: u32) -> Option<(u32, u16)> {
        let budget = |workgroup_size| self.vector_budget(&Launch { workgroup_size, ..*launch });
        let most = budget(self.wave_size);
        let sizes = (self.wave_size.ilog2()..u32::BITS).rev().map(|power| 1 << power);
        let mut smaller = sizes.filter(|&size| size < launch.workgroup_size).map(|size| (size, budget(size)));
        let present = self.vector_budget(launch);
        smaller.find(|&(_, allowed)| allowed > present && u32::from(allowed) >= wanted.min(most.into()))
    }

    fn workgroup_waves(&self, launch: &Launch) -> u32 {
        launch.workgroup_size.div_ceil(self.wave_size).max(1)
    }
}
