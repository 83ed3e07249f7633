//! What finished code uses of each resource.

use gpu_flow::{EntityRef, Inst};
use gpu_isa::{Bank, Description, Isa, Operand, Role, op};
use gpu_targets::{FileCounts, FileId, Launch, Target};

use super::cursor::describe;
use super::error::Error;
use super::frame::FrameLayout;
use crate::code::Code;
use crate::convention::{STACK_POINTER, VECTOR_PARAMETERS};
use crate::object::Usage;
use crate::routine::Routine;
use crate::waits::PREFETCH_ADDRESS;

/// The registers and the scratch memory that finished `code` uses, with its `frame` and with the most that any of its
/// `callees` uses. The other fields are left at 0.
pub fn usage<C: Code>(code: &C, target: &Target, frame: &FrameLayout, callees: Option<&Usage>) -> Usage {
    let mut usage = callees.copied().unwrap_or_default();
    usage.scratch_bytes = usage.scratch_bytes.saturating_add(frame.bytes);
    let (insts, isa) = ((0..code.num_insts()).map(Inst::new), Isa::of(target));
    let hides_vcc =
        |found: Description| [found.hidden_reads(), found.hidden_writes()].iter().any(|it| it.contains(Bank::Vcc));
    usage.vcc |=
        !C::LISTS_HIDDEN_OPERANDS && insts.clone().filter_map(|inst| describe(code, isa?, inst)).any(hides_vcc);
    let operands = insts.flat_map(|inst| code.operands(inst));
    for register in operands.filter_map(|operand| operand.as_physical()) {
        let count = match register.bank {
            Bank::Vgpr => &mut usage.vgprs,
            Bank::Agpr => &mut usage.agprs,
            Bank::Sgpr => &mut usage.sgprs,
            bank => {
                usage.vcc |= bank == Bank::Vcc;
                // A flat access names the whole pair, but reads it only where a prologue has written its halves.
                usage.flat_scratch |= bank == Bank::FlatScratch && register.count == 1;
                continue;
            }
        };
        *count = (*count).max(register.first + u16::from(register.count));
    }
    // VGPRs are given out in eights. A shift by the last of them needs the next eight to be the wavefront's too.
    for amount in fragile_shift_amounts(code, target).filter_map(|amount| amount.as_physical()) {
        if amount.bank == Bank::Vgpr && amount.first % 8 == 7 {
            usage.vgprs = usage.vgprs.max(amount.first + 2);
        }
    }
    usage
}

/// The amounts of the 64-bit shifts, on a target where they must not lie in a wavefront's last VGPR.
pub(super) fn fragile_shift_amounts<C: Code>(code: &C, target: &Target) -> impl Iterator<Item = Operand> {
    let isa = Isa::of(target).filter(|_| target.amd().is_some_and(|amd| amd.features.shift_reads_next_vgpr));
    (0..isa.map_or(0, |_| code.num_insts())).map(Inst::new).filter_map(move |inst| {
        let description = describe(code, isa?, inst)?;
        let is_shift =
            matches!(description.opcode(), op::V_LSHLREV_B64_e64 | op::V_LSHRREV_B64_e64 | op::V_ASHRREV_I64_e64);
        code.operands(inst).get(description.position(Role::Src0).filter(|_| is_shift)?).copied()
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
pub(super) fn check_limits(usage: &Usage, mut budget: FileCounts, routine: &Routine) -> Result<(), Error> {
    let target = &routine.target;
    if routine.is_callable() || routine.callees.is_some() {
        // The calling convention has fixed registers, which a function gets even if it asks for fewer.
        for (file, count) in [(FileId::SGPR, STACK_POINTER.index + 1), (FileId::VGPR, VECTOR_PARAMETERS.end)] {
            budget[file.index()] = budget[file.index()].max(count);
        }
    }
    if let Some(callees) = &routine.callees {
        // As in LLVM, a request for few registers binds only the function's own values. Its callees may take as many as
        // a workgroup can be launched with.
        let most =
            target.budget(&Launch { agprs: Some((0, u16::MAX)), ..Launch::workgroup(routine.launch.workgroup_size) });
        for ((budget, used), most) in budget.iter_mut().zip(by_file(callees)).zip(most) {
            *budget = used.min(most).max(*budget);
        }
    }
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
