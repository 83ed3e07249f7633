//! Checks that a kernel's descriptor, as the hardware reads it, and its metadata provide what the code uses.

use super::claim::Claim;
use crate::object::Descriptor;
use crate::routine::Interface;

/// The error names what is not provided. The registers of the code are known to lie within the claim's usage.
pub(super) fn check(claim: Claim<'_>) -> Result<(), &'static str> {
    let (routine, usage) = (claim.routine, claim.usage);
    let require = |holds: bool, subject| if holds { Ok(()) } else { Err(subject) };
    let callees = routine.callees.unwrap_or_default();
    let has_files = usage.vgprs >= callees.vgprs && usage.agprs >= callees.agprs && usage.sgprs >= callees.sgprs;
    require(has_files && usage.vcc >= callees.vcc, "the registers of the callees")?;
    require(usage.scratch_bytes >= callees.scratch_bytes, "the scratch memory of the callees")?;
    let Interface::Kernel { descriptor: asked, arguments } = &routine.interface else { return Ok(()) };
    let target = &routine.target;
    let ((bytes, metadata), amd) = claim.header.zip(target.amd()).ok_or("its existence")?;
    let read = Descriptor::from_bytes(target, bytes).map_err(|_| "its target")?;

    let (input_sgprs, input_vgprs) = read.initialised_registers(target);
    let vgprs = if amd.dispatch().accum_offset { read.accum_offset } else { read.next_free_vgpr };
    require(usage.vgprs.max(input_vgprs) <= vgprs.min(read.next_free_vgpr), "the VGPRs")?;
    require(usage.agprs <= read.next_free_vgpr.saturating_sub(vgprs), "the AGPRs")?;
    let (next_free_sgpr, reserve_vcc) = (usage.sgprs.max(input_sgprs), usage.vcc);
    let needed = Descriptor { next_free_sgpr, reserve_vcc, reserve_flat_scratch: usage.flat_scratch, ..read };
    require(needed.total_sgprs(amd) <= read.total_sgprs(amd), "the SGPRs")?;

    let has_scratch = usage.scratch_bytes > 0 || asked.uses_dynamic_stack;
    let scratch_bytes = [read.private_segment_fixed_size, metadata.private_segment_fixed_size];
    require(scratch_bytes == [usage.scratch_bytes; 2] && read.enable_private_segment >= has_scratch, "scratch memory")?;
    require(
        [read.group_segment_fixed_size, metadata.group_segment_fixed_size] == [routine.launch.lds_bytes; 2],
        "LDS",
    )?;
    require([read.kernarg_size, metadata.kernarg_segment_size] == [arguments.bytes(); 2], "the arguments")?;
    let wave_size = if read.wavefront_size32 { 32 } else { 64 };
    require([wave_size, metadata.wavefront_size] == [target.wave_size; 2], "the size of a wavefront")?;
    require(metadata.max_flat_workgroup_size == routine.launch.workgroup_size, "the size of a workgroup")?;

    // All that does not follow from the code must be as it was asked for, or the inputs would arrive elsewhere.
    let expected = Descriptor {
        group_segment_fixed_size: read.group_segment_fixed_size,
        private_segment_fixed_size: read.private_segment_fixed_size,
        kernarg_size: read.kernarg_size,
        enable_private_segment: asked.enable_private_segment || has_scratch,
        next_free_vgpr: read.next_free_vgpr,
        next_free_sgpr: read.next_free_sgpr,
        accum_offset: read.accum_offset,
        reserve_vcc: read.reserve_vcc,
        reserve_flat_scratch: read.reserve_flat_scratch,
        inst_pref_size: read.inst_pref_size,
        ..*asked
    };
    let mut fields = expected.directives(target).zip(read.directives(target));
    fields.find(|((_, expected), (_, read))| expected != read).map_or(Ok(()), |((name, _), _)| Err(name))
}
