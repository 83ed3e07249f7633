//! A kernel descriptor's fields, and what can be wrong with them.

use gpu_targets::Target;
use gpu_targets::amd::Subtarget;

/// A kernel descriptor. Each field has the name and the meaning of an `.amdhsa_` directive in LLVM's AMDGPU guide.
/// A field that the target lacks is not written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Descriptor {
    /// The bytes of LDS for each workgroup, without those that are added at launch.
    pub group_segment_fixed_size: u32,
    /// The bytes of scratch memory for each lane.
    pub private_segment_fixed_size: u32,
    /// The bytes of the arguments, hidden ones included.
    pub kernarg_size: u32,

    /// The number of user SGPRs. With `None` it is what the enabled inputs need: see [`user_sgprs`](Self::user_sgprs).
    pub user_sgpr_count: Option<u8>,
    /// Enables [`Input::PrivateSegmentBuffer`](super::Input::PrivateSegmentBuffer).
    pub user_sgpr_private_segment_buffer: bool,
    /// Enables [`Input::DispatchPtr`](super::Input::DispatchPtr).
    pub user_sgpr_dispatch_ptr: bool,
    /// Enables [`Input::QueuePtr`](super::Input::QueuePtr).
    pub user_sgpr_queue_ptr: bool,
    /// Enables [`Input::KernargSegmentPtr`](super::Input::KernargSegmentPtr).
    pub user_sgpr_kernarg_segment_ptr: bool,
    /// Enables [`Input::DispatchId`](super::Input::DispatchId).
    pub user_sgpr_dispatch_id: bool,
    /// Enables [`Input::FlatScratchInit`](super::Input::FlatScratchInit).
    pub user_sgpr_flat_scratch_init: bool,
    /// Enables [`Input::PrivateSegmentSize`](super::Input::PrivateSegmentSize).
    pub user_sgpr_private_segment_size: bool,
    /// How many dwords of the arguments arrive as [`Input::PreloadedArguments`](super::Input::PreloadedArguments).
    pub user_sgpr_kernarg_preload_length: u8,
    /// The first of those dwords.
    pub user_sgpr_kernarg_preload_offset: u16,

    /// The kernel runs in wave32.
    pub wavefront_size32: bool,
    /// The kernel's stack has no known bound, because of recursion or an indirect call.
    pub uses_dynamic_stack: bool,
    /// The kernel has scratch memory. Without architected scratch, this enables
    /// [`Input::PrivateSegmentWaveOffset`](super::Input::PrivateSegmentWaveOffset).
    pub enable_private_segment: bool,
    /// Enables [`Input::WorkgroupIdX`](super::Input::WorkgroupIdX).
    pub system_sgpr_workgroup_id_x: bool,
    /// Enables [`Input::WorkgroupIdY`](super::Input::WorkgroupIdY).
    pub system_sgpr_workgroup_id_y: bool,
    /// Enables [`Input::WorkgroupIdZ`](super::Input::WorkgroupIdZ).
    pub system_sgpr_workgroup_id_z: bool,
    /// Enables [`Input::WorkgroupInfo`](super::Input::WorkgroupInfo).
    pub system_sgpr_workgroup_info: bool,
    /// The last dimension whose work-item id is set: 0 for X, 1 for Y and 2 for Z.
    pub system_vgpr_workitem_id: u8,

    /// One more than the highest VGPR in use. Where AGPRs follow the VGPRs, they are counted too.
    pub next_free_vgpr: u16,
    /// One more than the highest numbered SGPR in use.
    pub next_free_sgpr: u16,
    /// Where the AGPRs start in the file that they share with the VGPRs. It is a multiple of 4.
    pub accum_offset: u16,
    /// The named barriers, in blocks of four.
    pub named_barrier_count: u8,
    /// The kernel uses VCC.
    pub reserve_vcc: bool,
    /// The kernel uses `flat_scratch`.
    pub reserve_flat_scratch: bool,

    /// The rounding of 32-bit floats: 0 to nearest even, 1 up, 2 down and 3 towards zero.
    pub float_round_mode_32: u8,
    /// The same for 16-bit and 64-bit floats.
    pub float_round_mode_16_64: u8,
    /// Which 32-bit denormals are kept: 0 none, 1 those of sources, 2 those of results and 3 all.
    pub float_denorm_mode_32: u8,
    /// The same for 16-bit and 64-bit floats.
    pub float_denorm_mode_16_64: u8,
    /// Clamping turns a NaN into zero.
    pub dx10_clamp: bool,
    /// Signalling NaNs are quieted and propagated as IEEE 754-2008 says.
    pub ieee_mode: bool,
    /// A 16-bit result that overflows is clamped, and does not become infinite.
    pub fp16_overflow: bool,
    /// The waves of a workgroup may run on different compute units.
    pub tg_split: bool,
    /// A workgroup is spread over both compute units of a workgroup processor.
    pub workgroup_processor_mode: bool,
    /// Loads, and atomics that return a value, complete in order with samples.
    pub memory_ordered: bool,
    /// Every wave is sure to make progress.
    pub forward_progress: bool,
    /// The blocks of eight VGPRs that the halves of a wave64 share.
    pub shared_vgpr_count: u8,
    /// How much code is fetched before the wave starts, in units of 128 bytes.
    pub inst_pref_size: u8,
    /// The workgroups on a SIMD take turns.
    pub round_robin_scheduling: bool,

    /// Traps on an invalid floating-point operation.
    pub exception_fp_ieee_invalid_op: bool,
    /// Traps on a denormal source.
    pub exception_fp_denorm_src: bool,
    /// Traps on a floating-point division by zero.
    pub exception_fp_ieee_div_zero: bool,
    /// Traps on a floating-point overflow.
    pub exception_fp_ieee_overflow: bool,
    /// Traps on a floating-point underflow.
    pub exception_fp_ieee_underflow: bool,
    /// Traps on an inexact result.
    pub exception_fp_ieee_inexact: bool,
    /// Traps on an integer division by zero.
    pub exception_int_div_zero: bool,
}

/// Why a descriptor cannot be made. A field is named by its directive.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DescriptorError {
    /// The target is not one of AMD's.
    #[error("{0} has no kernel descriptors")]
    Target(&'static str),
    /// No target has such a directive.
    #[error("`{0}` is not a directive of a kernel descriptor")]
    Unknown(String),
    /// This target does not have the directive.
    #[error("{target} does not have `{name}`")]
    Unsupported {
        /// The directive.
        name: &'static str,
        /// The processor.
        target: &'static str,
    },
    /// The directive was given twice.
    #[error("`{0}` is given twice")]
    Repeated(&'static str),
    /// A directive without a default was not given.
    #[error("the kernel needs `{0}`")]
    Missing(&'static str),
    /// A value does not fit.
    #[error("`{name}` is {value}, but must be from {least} to {most}")]
    Range {
        /// The directive.
        name: &'static str,
        /// Its value.
        value: i64,
        /// The least that it may be.
        least: u32,
        /// The most that it may be.
        most: u32,
    },
    /// Values contradict each other, or the target.
    #[error("{0}")]
    Conflict(&'static str),
}

pub(super) fn subtarget(target: &Target) -> Result<&Subtarget, DescriptorError> {
    target.amd().ok_or(DescriptorError::Target(target.name))
}

/// Whether the code must allow for replay after a page fault.
pub(super) fn may_replay(amd: &Subtarget) -> bool {
    amd.features.xnack && amd.settings.xnack != Some(false)
}

pub(super) fn within(name: &'static str, value: i64, least: u32, most: u32) -> Result<(), DescriptorError> {
    let fits = (least.into()..=most.into()).contains(&value);
    if fits { Ok(()) } else { Err(DescriptorError::Range { name, value, least, most }) }
}
