//! A descriptor's defaults, its counts of registers, and its 64 bytes.

use gpu_targets::amd::{Settings, Subtarget};
use gpu_targets::{FileId, Target};

use super::directives::{Bits, FIELDS};
use super::fields::{Descriptor, DescriptorError, may_replay, subtarget, within};

/// The fields that are computed from several directives.
const VGPR_BLOCKS: Bits = Bits::rsrc1(0, 6);
const SGPR_BLOCKS: Bits = Bits::rsrc1(6, 4);
const ACCUM_OFFSET: Bits = Bits::rsrc3(0, 6);
const SGPRS_IN_A_BLOCK: u16 = 8;

impl Descriptor {
    /// The size of a descriptor, and its alignment.
    pub const BYTES: usize = 64;

    /// Where the descriptor holds the distance from itself to the kernel's code, as 64 signed bits.
    pub const ENTRY_OFFSET: usize = 16;

    /// The alignment of a kernel's code.
    pub const ENTRY_ALIGN: u64 = 256;

    /// What `llc` gives a kernel that uses nothing: denormals are kept, and only the ids in X are enabled.
    pub fn new(target: &Target) -> Self {
        let Some(amd) = target.amd() else { return Self::default() };
        let dispatch = amd.dispatch();
        Self {
            wavefront_size32: target.wave_size == 32,
            system_sgpr_workgroup_id_x: true,
            next_free_vgpr: 1,
            accum_offset: if dispatch.accum_offset { 4 } else { 0 },
            float_denorm_mode_32: 3,
            float_denorm_mode_16_64: 3,
            dx10_clamp: dispatch.ieee_mode,
            ieee_mode: dispatch.ieee_mode,
            workgroup_processor_mode: amd.features.workgroup_processors && !amd.settings.cumode,
            memory_ordered: dispatch.wave_modes,
            forward_progress: dispatch.wave_modes,
            ..Self::default()
        }
    }

    /// `processor` with this kernel's wavefront size and CU mode.
    pub fn target(&self, processor: &'static Target) -> &'static Target {
        let Some(amd) = processor.amd() else { return processor };
        let target =
            Target::find(processor.name, Some(if self.wavefront_size32 { 32 } else { 64 })).unwrap_or(processor);
        target.with_settings(Settings { cumode: !self.workgroup_processor_mode, ..amd.settings })
    }

    /// The SGPRs without a number that the kernel is charged: VCC, `xnack_mask` and `flat_scratch`, which lie above
    /// each other in that order. This is the assembler's function `extrasgprs`.
    pub fn extra_sgprs(amd: &Subtarget, vcc: bool, flat_scratch: bool, xnack: bool) -> u16 {
        match amd.dispatch().counts_sgprs {
            true if flat_scratch || amd.features.architected_scratch => 6,
            true if xnack => 4,
            _ => 2 * u16::from(vcc),
        }
    }

    /// The size of the file that holds so many VGPRs and AGPRs. This is the assembler's function `totalnumvgprs`.
    pub fn total_vgprs(amd: &Subtarget, vgprs: u16, agprs: u16) -> u16 {
        if amd.dispatch().accum_offset && agprs > 0 {
            vgprs.div_ceil(4).saturating_mul(4).saturating_add(agprs)
        } else {
            vgprs.max(agprs)
        }
    }

    /// The SGPRs in use, with and without a number.
    pub fn total_sgprs(&self, amd: &Subtarget) -> u16 {
        let extra = Self::extra_sgprs(amd, self.reserve_vcc, self.reserve_flat_scratch, may_replay(amd));
        self.next_free_sgpr.saturating_add(extra)
    }

    /// The 64 bytes, with 0 at [`ENTRY_OFFSET`](Self::ENTRY_OFFSET).
    pub fn to_bytes(&self, target: &Target) -> Result<[u8; Self::BYTES], DescriptorError> {
        let amd = subtarget(target)?;
        self.check(target, amd)?;
        let mut bytes = [0; Self::BYTES];
        for field in FIELDS.iter().filter(|field| (field.exists)(amd)) {
            let Some(bits) = field.bits(amd) else { continue };
            let value = (field.get)(self);
            within(field.name, value.into(), 0, bits.most())?;
            bits.write(&mut bytes, value);
        }
        let blocks = |count: u16, size| u32::from(count.max(1).div_ceil(size) - 1);
        VGPR_BLOCKS.write(&mut bytes, blocks(self.next_free_vgpr, self.vgpr_block(amd)));
        user_sgpr_bits(amd).write(&mut bytes, self.user_sgprs(target).into());
        if amd.dispatch().counts_sgprs {
            SGPR_BLOCKS.write(&mut bytes, blocks(self.total_sgprs(amd), SGPRS_IN_A_BLOCK));
        }
        if amd.dispatch().accum_offset {
            ACCUM_OFFSET.write(&mut bytes, blocks(self.accum_offset, 4));
        }
        Ok(bytes)
    }

    /// Reads 64 bytes. They count registers in blocks, so `next_free_vgpr` and `next_free_sgpr` become the most that
    /// the kernel may use. Reserved bits are ignored.
    pub fn from_bytes(target: &Target, bytes: &[u8; Self::BYTES]) -> Result<Self, DescriptorError> {
        let amd = subtarget(target)?;
        let mut descriptor = Self::default();
        for field in FIELDS.iter().filter(|field| (field.exists)(amd)) {
            if let Some(bits) = field.bits(amd) {
                (field.set)(&mut descriptor, bits.read(bytes));
            }
        }
        let count = |bits: Bits, size| (bits.read(bytes) as u16 + 1) * size;
        descriptor.user_sgpr_count = Some(user_sgpr_bits(amd).read(bytes) as u8);
        descriptor.next_free_vgpr = count(VGPR_BLOCKS, descriptor.vgpr_block(amd));
        if amd.dispatch().accum_offset {
            descriptor.accum_offset = count(ACCUM_OFFSET, 4);
        }
        let numbered = target.registers.counts()[FileId::SGPR.index()];
        let unreserved = count(SGPR_BLOCKS, SGPRS_IN_A_BLOCK) - descriptor.total_sgprs(amd);
        if amd.dispatch().counts_sgprs && unreserved <= numbered {
            descriptor.next_free_sgpr = unreserved;
        } else {
            descriptor.next_free_sgpr = numbered;
            descriptor.reserve_vcc = true;
            descriptor.reserve_flat_scratch = !amd.features.architected_scratch;
        }
        Ok(descriptor)
    }

    fn vgpr_block(&self, amd: &Subtarget) -> u16 {
        amd.dispatch().vgpr_blocks[usize::from(!self.wavefront_size32)]
    }

    /// Checks the counts of registers against the target and against each other.
    pub(super) fn check(&self, target: &Target, amd: &Subtarget) -> Result<(), DescriptorError> {
        let (dispatch, files) = (amd.dispatch(), target.registers.counts());
        let require = |holds: bool, message| if holds { Ok(()) } else { Err(DescriptorError::Conflict(message)) };
        let vgprs = u32::from(self.next_free_vgpr);
        within(
            ".amdhsa_next_free_vgpr",
            vgprs.into(),
            0,
            (files[FileId::VGPR.index()] + files[FileId::AGPR.index()]).into(),
        )?;
        if dispatch.counts_sgprs {
            within(".amdhsa_next_free_sgpr", self.next_free_sgpr.into(), 0, files[FileId::SGPR.index()].into())?;
        }
        let (least, most) = (self.enabled_user_sgprs(), dispatch.user_sgprs);
        require(least <= most.into(), "the enabled inputs need more user SGPRs than the hardware initialises")?;
        within(".amdhsa_user_sgpr_count", self.user_sgprs(target).into(), least, most.into())?;
        within(".amdhsa_system_vgpr_workitem_id", self.system_vgpr_workitem_id.into(), 0, 2)?;
        if dispatch.accum_offset {
            within(".amdhsa_accum_offset", self.accum_offset.into(), 4, vgprs.max(1).next_multiple_of(4).min(256))?;
            require(self.accum_offset.is_multiple_of(4), "`.amdhsa_accum_offset` must be a multiple of 4")?;
        }
        let preloaded = u32::from(self.user_sgpr_kernarg_preload_length);
        if preloaded > 0 && self.kernarg_size > 0 {
            let end = 4 * (u32::from(self.user_sgpr_kernarg_preload_offset) + preloaded);
            require(end <= self.kernarg_size, "the preloaded arguments end after `.amdhsa_kernarg_size`")?;
        }
        if self.shared_vgpr_count > 0 {
            require(!self.wavefront_size32, "only wave64 has shared VGPRs")?;
            let total = 8 * u32::from(self.shared_vgpr_count) + vgprs;
            require(total <= 256, "the shared and the private VGPRs are more than 256")?;
        }
        Ok(())
    }
}

fn user_sgpr_bits(amd: &Subtarget) -> Bits {
    Bits::rsrc2(1, amd.dispatch().user_sgprs.ilog2() as u8 + 1)
}
