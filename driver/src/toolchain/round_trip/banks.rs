//! A fault of `llc` 22 in placing `s_set_vgpr_msb`, which chooses the blocks of 256 VGPRs that operands name.

use gpu_targets::{FileId, Target};
use memchr::memmem;

use super::patches::{Patch, line};

/// Whether `target` has more VGPRs than an operand can name.
pub(crate) fn are_switched(target: &Target) -> bool {
    target.registers.counts()[FileId::VGPR.index()] > 256
}

/// `llc` moves a switch in front of a barrier, and then one instruction further, which so gets the wrong registers.
/// These patches of `mir` put an instruction there that emits nothing.
pub(crate) fn pin_switches(mir: &str) -> impl Iterator<Item = Patch> {
    let barriers = memmem::find_iter(mir.as_bytes(), " S_BARRIER").map(|at| (line(mir, at).start, at + 1));
    let opcodes = barriers.filter(|&(start, at)| mir[start..at].bytes().all(|byte| byte == b' '));
    opcodes.map(|(start, at)| (start..start, format!("{}SCHED_BARRIER 0\n", &mir[start..at])))
}
