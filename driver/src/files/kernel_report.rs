//! What `inspect` tells of each kernel. `--format json` writes this.

use serde::Serialize;

use super::Place;

/// The kernels of one code object or text.
#[derive(Clone, Debug, Serialize)]
pub struct InspectedCode {
    /// Where it is.
    #[serde(flatten)]
    pub place: Place,
    /// Its processor.
    pub target: &'static str,
    /// The same with the settings that the code names, such as `gfx942:xnack-`.
    pub target_id: String,
    /// Its kernels, in the order of their code.
    pub kernels: Vec<KernelReport>,
}

/// What a finished kernel needs, the functions that it calls included. A figure that the file does not state is missing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct KernelReport {
    /// Its symbol.
    pub name: String,
    /// The same as C++ spells it, if it is mangled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub demangled: Option<String>,
    /// The lanes in a wavefront; on dg2, the SIMD width.
    pub wave_size: u32,
    /// The most work-items in a workgroup.
    pub workgroup_size: Option<u32>,
    /// Vector registers, with the accumulation registers; on dg2, the general registers.
    pub vgprs: u32,
    /// Accumulation registers.
    pub agprs: u32,
    /// Scalar registers, with those that have no number.
    pub sgprs: Option<u32>,
    /// Vector registers that spill code stores.
    pub vgpr_spills: Option<u32>,
    /// Scalar registers that spill code stores.
    pub sgpr_spills: Option<u32>,
    /// Scratch memory for each lane; on dg2, that for the spills of a thread.
    pub scratch_bytes: u32,
    /// Whether its stack can grow past that, through recursion or an indirect call.
    pub dynamic_stack: bool,
    /// Static local memory for each workgroup.
    pub lds_bytes: u32,
    /// The local memory that is added at launch, if Triton's launch file says so.
    pub launch_lds_bytes: Option<u32>,
    /// Waves on a SIMD; on dg2, threads on an execution unit.
    pub occupancy: u32,
    /// The most that the processor holds.
    pub max_occupancy: u32,
    /// Each demand that would by itself hold the occupancy where it is. There is none at the maximum.
    pub limited_by: Vec<OccupancyLimit>,
}

impl KernelReport {
    /// The kernel as people know it.
    pub fn display_name(&self) -> &str {
        self.demangled.as_deref().unwrap_or(&self.name)
    }

    /// Whether it spills. Where the counts are not stated, scratch memory is taken for spills.
    pub fn spills(&self) -> bool {
        self.vgpr_spills.map_or(self.scratch_bytes > 0, |count| count > 0) || self.sgpr_spills > Some(0)
    }

    /// All the local memory of a workgroup that is known.
    pub fn total_lds_bytes(&self) -> u32 {
        self.lds_bytes.saturating_add(self.launch_lds_bytes.unwrap_or(0))
    }
}

/// What keeps more waves from running.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum OccupancyLimit {
    /// The vector and accumulation registers that the descriptor asks for.
    Vgprs,
    /// The scalar registers.
    Sgprs,
    /// Local memory.
    Lds,
    /// Only whole workgroups run, and only so many of them.
    WorkgroupSize,
}

/// How the kernels of two builds differ.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Comparison {
    /// The kernels that both have, with other figures.
    pub changed: Vec<KernelChange>,
    /// Those that only the new build has.
    pub added: Vec<PlacedKernel>,
    /// Those that only the old build has.
    pub removed: Vec<PlacedKernel>,
    /// How many both have with the same figures.
    pub unchanged: usize,
}

impl Comparison {
    /// How many kernels lost occupancy or began to spill.
    pub fn regressions(&self) -> usize {
        self.changed.iter().filter(|change| change.is_regression()).count()
    }
}

/// A kernel, and the code object that it is in.
#[derive(Clone, Debug, Serialize)]
pub struct PlacedKernel {
    /// Where the code object is.
    #[serde(flatten)]
    pub place: Place,
    /// Its processor.
    pub target: &'static str,
    /// The same with its settings.
    pub target_id: String,
    /// The kernel.
    #[serde(flatten)]
    pub kernel: KernelReport,
}

/// One kernel in two builds.
#[derive(Clone, Debug, Serialize)]
pub struct KernelChange {
    /// In the old build.
    pub old: PlacedKernel,
    /// In the new one.
    pub new: PlacedKernel,
    /// Whether fewer of its waves run at a time.
    pub lost_occupancy: bool,
    /// Whether it spills and did not, or spills VGPRs and did not. Without counts of spills, scratch memory tells.
    pub began_to_spill: bool,
}

impl KernelChange {
    /// Whether the kernel lost occupancy or began to spill.
    pub fn is_regression(&self) -> bool {
        self.lost_occupancy || self.began_to_spill
    }
}
