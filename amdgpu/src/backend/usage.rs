//! What finished code uses of each resource.

use gpu_flow::{EntityRef, Inst};
use gpu_isa::{Bank, Operand, Role, op};
use gpu_targets::{FileCounts, FileId, Target};

use super::error::Error;
use crate::code::Code;
use crate::function::Function;
use crate::object::Usage;
use crate::waits::PREFETCH_ADDRESS;

/// The registers that `function` names, or that its callees use.
pub(super) fn registers(function: &Function, callees: Option<&Usage>, target: &Target) -> Usage {
    let mut usage = callees.cloned().unwrap_or_default();
    let operands =
        (0..gpu_flow::ControlFlow::num_insts(function)).flat_map(|index| function.operands(Inst::new(index)));
    for register in operands.filter_map(|operand| operand.as_physical()) {
        let count = match register.bank {
            Bank::Vgpr => &mut usage.vgprs,
            Bank::Agpr => &mut usage.agprs,
            Bank::Sgpr => &mut usage.sgprs,
            bank => {
                usage.vcc |= bank == Bank::Vcc;
                continue;
            }
        };
        *count = (*count).max(register.first + u16::from(register.count));
    }
    // VGPRs are given out in eights. A shift by the last of them needs the next eight to be the wavefront's too.
    for amount in fragile_shift_amounts(function, target).filter_map(|amount| amount.as_physical()) {
        if amount.bank == Bank::Vgpr && amount.first % 8 == 7 {
            usage.vgprs = usage.vgprs.max(amount.first + 2);
        }
    }
    usage
}

/// The amounts of the 64-bit shifts, on a target where they must not lie in a wavefront's last VGPR.
pub(super) fn fragile_shift_amounts<'f>(function: &'f Function, target: &Target) -> impl Iterator<Item = Operand> + 'f {
    let is_fragile = target.amd().is_some_and(|subtarget| subtarget.features.shift_reads_next_vgpr);
    let insts = if is_fragile { gpu_flow::ControlFlow::num_insts(function) } else { 0 };
    (0..insts).map(Inst::new).filter_map(|inst| {
        let description = function.description(inst);
        let is_shift =
            matches!(description.opcode(), op::V_LSHLREV_B64_e64 | op::V_LSHRREV_B64_e64 | op::V_ASHRREV_I64_e64);
        Some(function.operands(inst)[description.position(Role::Src0).filter(|_| is_shift)?])
    })
}

/// `usage` for each of the allocator's files.
pub(super) fn by_file(usage: &Usage) -> FileCounts {
    let mut counts = FileCounts::default();
    for (file, count) in [(FileId::SGPR, usage.sgprs), (FileId::VGPR, usage.vgprs), (FileId::AGPR, usage.agprs)] {
        counts[file.index()] = count;
    }
    counts
}

/// Refuses a function that, with its callees and the registers that it names itself, could not be launched.
pub(super) fn check_limits(usage: &Usage, mut budget: FileCounts, target: &Target) -> Result<(), Error> {
    if target.dependencies.counters().is_some_and(|model| model.replay_mode_register.is_some()) {
        // The prefetch at the entry has fixed registers. On such a target every wavefront gets all SGPRs anyway.
        let sgprs = &mut budget[FileId::SGPR.index()];
        *sgprs = (*sgprs).max(PREFETCH_ADDRESS.first + u16::from(PREFETCH_ADDRESS.count));
    }
    let scratch_bytes = target.registers.scratch_bytes;
    let counts = by_file(usage);
    let registers = [("SGPRs", FileId::SGPR), ("VGPRs", FileId::VGPR), ("AGPRs", FileId::AGPR)];
    let registers = registers.map(|(name, file)| (name, counts[file.index()].into(), budget[file.index()].into()));
    let mut resources = registers.into_iter().chain([("bytes of scratch memory", usage.scratch_bytes, scratch_bytes)]);
    match resources.find(|(_, needed, available)| needed > available) {
        Some((resource, needed, available)) => Err(Error::Exceeds { resource, needed, available }),
        None => Ok(()),
    }
}
