//! Drops the branch that skips a few instructions when no lane is on, since it costs more than they do.

use gpu_flow::{Block, EntityRef, Inst};
use gpu_isa::{Bank, Flags, Isa, Kind, OperandKind, Unit};

use super::cursor::describe;
use crate::code::{Code, EditCode};
use crate::forms::is_lanes_access_of_lds;

/// The most instructions that are cheaper to run with no lane on than to jump over. LLVM's cost model comes to about
/// the same for a branch that is taken half of the time.
const SHORT: usize = 12;

/// Drops each `s_cbranch_execz` over one short block of ALU instructions and accesses of LDS. The edge stays among the block's successors.
/// Run it before waits and wait states are inserted, since a branch counts towards both.
pub fn drop_short_skips(code: &mut impl EditCode, isa: Isa) {
    for block in code.blocks().take(code.num_blocks().saturating_sub(2)) {
        let Some(branch) = code.block_insts(block).iter().next_back() else { continue };
        let [skipped, join] = [1, 2].map(|n| Block::new(block.index() + n));
        let is_skip = describe(code, isa, branch).is_some_and(|found| found.kind() == Kind::BranchIfNoLane)
            && code.operands(branch).first().is_some_and(|target| target.kind == OperandKind::Block(join));
        let insts = code.block_insts(skipped);
        if is_skip && insts.len() <= SHORT && insts.iter().all(|inst| is_harmless_without_lanes(code, isa, inst)) {
            code.remove(branch);
        }
    }
    code.commit();
}

/// Whether `inst` has no effect but on its results, and reads no lane that is off.
fn is_harmless_without_lanes(code: &impl Code, isa: Isa, inst: Inst) -> bool {
    let unsafe_flags =
        Flags::SIDE_EFFECTS | Flags::CONVERGENT | Flags::READS_INACTIVE_LANES | Flags::WRITES_INACTIVE_LANES;
    let is_special = |bank| matches!(bank, Bank::Exec | Bank::Mode);
    let mut results =
        code.operands(inst).iter().filter(|operand| operand.is_def()).filter_map(|operand| operand.as_physical());
    describe(code, isa, inst).is_some_and(|found| {
        (matches!(found.unit(), Unit::Salu | Unit::Valu | Unit::Transcendental)
            || is_lanes_access_of_lds(found, code.operands(inst)))
            && !found.has(unsafe_flags)
            && !found.hidden_writes().iter().any(is_special)
    }) && !results.any(|register| is_special(register.bank))
}
