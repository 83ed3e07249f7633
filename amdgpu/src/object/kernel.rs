//! What a runtime must know of a kernel, worked out from what its code uses.

use gpu_targets::Target;

use super::{Arguments, Descriptor, KernelMetadata, Map};

/// What a kernel's code uses, with all the functions that it calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// One more than the highest VGPR.
    pub vgprs: u16,
    /// One more than the highest AGPR.
    pub agprs: u16,
    /// One more than the highest numbered SGPR.
    pub sgprs: u16,
    /// It uses VCC.
    pub vcc: bool,
    /// It uses `flat_scratch`.
    pub flat_scratch: bool,
    /// The bytes of LDS for each workgroup.
    pub lds_bytes: u32,
    /// The bytes of scratch memory for each lane.
    pub scratch_bytes: u32,
    /// The size of the kernel's own code.
    pub code_bytes: usize,
    /// How many SGPRs it stores in spill slots.
    pub sgpr_spills: u32,
    /// How many VGPRs it stores in spill slots.
    pub vgpr_spills: u32,
}

/// What makes a function a kernel.
#[derive(Clone, Debug, PartialEq)]
pub struct KernelHeader {
    /// What the hardware reads.
    pub descriptor: Descriptor,
    /// What the runtime reads.
    pub metadata: KernelMetadata,
}

impl KernelHeader {
    /// Fills in a descriptor and metadata that agree with each other, as `llc` does. `descriptor` brings the inputs and
    /// the modes, and `workgroup_size` is the most work-items in a workgroup.
    pub fn new(
        target: &Target,
        name: &str,
        mut descriptor: Descriptor,
        arguments: &Arguments,
        workgroup_size: u32,
        usage: &Usage,
    ) -> Self {
        descriptor.group_segment_fixed_size = usage.lds_bytes;
        descriptor.private_segment_fixed_size = usage.scratch_bytes;
        descriptor.kernarg_size = arguments.bytes();
        descriptor.enable_private_segment |= usage.scratch_bytes > 0 || descriptor.uses_dynamic_stack;
        descriptor.prefetch(target, usage.code_bytes);
        let mut metadata = KernelMetadata {
            name: name.to_owned(),
            symbol: descriptor_symbol(name),
            args: arguments.to_vec(),
            kernarg_segment_size: arguments.bytes(),
            kernarg_segment_align: arguments.align(),
            group_segment_fixed_size: usage.lds_bytes,
            private_segment_fixed_size: usage.scratch_bytes,
            wavefront_size: target.wave_size,
            max_flat_workgroup_size: workgroup_size,
            sgpr_spill_count: Some(usage.sgpr_spills),
            vgpr_spill_count: Some(usage.vgpr_spills),
            other: Map::from([(".uses_dynamic_stack".into(), descriptor.uses_dynamic_stack.into())]),
            ..KernelMetadata::default()
        };
        if let Some(amd) = target.amd() {
            // The hardware writes the inputs whether or not the code reads them.
            let (input_sgprs, input_vgprs) = descriptor.initialised_registers(target);
            let vgprs = usage.vgprs.max(input_vgprs);
            descriptor.next_free_vgpr = Descriptor::total_vgprs(amd, vgprs, usage.agprs);
            descriptor.next_free_sgpr = usage.sgprs.max(input_sgprs);
            descriptor.reserve_vcc = usage.vcc;
            descriptor.reserve_flat_scratch = usage.flat_scratch && !amd.features.architected_scratch;
            metadata.vgpr_count = descriptor.next_free_vgpr.into();
            metadata.sgpr_count = descriptor.total_sgprs(amd).into();
            if amd.dispatch().accum_offset {
                descriptor.accum_offset = vgprs.div_ceil(4).saturating_mul(4);
                metadata.agpr_count = Some(usage.agprs.into());
            }
            if amd.features.workgroup_processors {
                let mode = u32::from(descriptor.workgroup_processor_mode);
                metadata.other.insert(".workgroup_processor_mode".into(), mode.into());
            }
        }
        Self { descriptor, metadata }
    }
}

/// What follows a kernel's name in the symbol of its descriptor. A runtime knows kernels by it.
pub const DESCRIPTOR_SUFFIX: &str = ".kd";

pub(super) fn descriptor_symbol(kernel: &str) -> String {
    [kernel, DESCRIPTOR_SUFFIX].concat()
}
