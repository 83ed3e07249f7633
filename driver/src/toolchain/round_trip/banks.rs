//! Two faults of `llc` 22 in placing `s_set_vgpr_msb`, which chooses the blocks of 256 VGPRs that operands name.

use gpu_targets::{FileId, Target};
use memchr::memmem;

use super::patches::{Patch, line, range_of};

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

/// A switch right after a write of MODE may be lost, since the two can run together (CDNA5, 5.7.2). These patches of
/// `assembly` put an `s_nop` between them. Passes after ours make both instructions, so MIR is too early for that.
pub(crate) fn separate_from_mode_writes(assembly: &str) -> impl Iterator<Item = Patch> {
    memmem::find_iter(assembly.as_bytes(), "hwreg(HW_REG_WAVE_MODE").filter_map(|at| {
        let write = line(assembly, at);
        let is_instruction =
            |line: &&str| line.strip_prefix('\t').is_some_and(|code| code.starts_with(char::is_alphabetic));
        let next = assembly[write.end..].lines().find(is_instruction)?;
        let start = range_of(next, assembly).start;
        (assembly[write].starts_with("\ts_setreg") && next.starts_with("\ts_set_vgpr_msb"))
            .then(|| (start..start, "\ts_nop 0\n".to_owned()))
    })
}
