//! Hints that let the allocator avoid the wait states which only the choice of a register would call for.

use gpu_flow::Inst;
use gpu_isa::{Kind, Unit as Pipeline};
use gpu_regalloc::function::{Apart, MarkRole, Marking, Preference, Unit};
use gpu_targets::FileId;
use smallvec::SmallVec;

use super::facts::Facts;
use super::operands::Shown;

/// A WMMA reads its sources during the next four issue slots. Two vector instructions may come to share a slot,
/// so distances are counted in halves of a slot, and a WMMA takes two.
const WMMA_REACH: u32 = 8;

/// The SGPRs, if a vector instruction marks those that it reads (RDNA4 manual, section 5.7).
pub(super) fn marking(facts: &Facts) -> Option<Marking> {
    facts.features().marks_sgpr_pairs.then_some(Marking { file: FileId::SGPR, marks_pairs: true })
}

#[inline]
pub(super) fn mark_role(facts: &Facts, inst: Inst) -> MarkRole {
    match pipeline(facts, inst) {
        Pipeline::Valu | Pipeline::Transcendental | Pipeline::Matrix => MarkRole::Marks,
        Pipeline::Salu => MarkRole::Waits,
        _ => MarkRole::Exempt,
    }
}

/// Where `inst` will run. A copy becomes a vector or a scalar move, as its result is.
#[inline]
fn pipeline(facts: &Facts, inst: Inst) -> Pipeline {
    let own = facts.inst(inst);
    if own.kind != Kind::Copy {
        return own.unit;
    }
    if facts.operands(inst).first().is_some_and(Shown::is_vector) { Pipeline::Valu } else { Pipeline::Salu }
}

/// Keeps the results of vector instructions out of the sources of a WMMA or a transcendental instruction that is still
/// running (CDNA5 manual, sections 5.7.2 and 7.12.1).
pub(super) fn preferences(facts: &Facts, preferences: &mut Vec<Preference>) {
    if !facts.features().coexecutes {
        return;
    }
    let unit = |shown: &Shown| Some(Unit { value: shown.value().filter(|_| shown.is_vector())?, offset: shown.first });
    // The sources that are being read, each with the half of a slot until which that goes on.
    let (mut held, mut slot): (SmallVec<[(Unit, u32); 16]>, _) = (SmallVec::new(), 0);
    for inst in (0..facts.num_insts() as u32).map(Inst::from_u32) {
        let pipeline = pipeline(facts, inst);
        let reach = match pipeline {
            Pipeline::Valu if !held.is_empty() => 0,
            Pipeline::Transcendental => 1,
            Pipeline::Matrix => WMMA_REACH,
            _ => continue,
        };
        let operands = facts.operands(inst).iter();
        // A WMMA may overwrite the sources of the one before.
        if pipeline != Pipeline::Matrix {
            for result in operands.clone().filter(|operand| operand.access.writes()).filter_map(unit) {
                let apart = |&(source, _)| Preference { inst, units: [result, source], apart: Apart::Disjoint };
                preferences.extend(held.iter().map(apart));
            }
        }
        slot += if pipeline == Pipeline::Matrix { 2 } else { 1 };
        held.retain(|&mut (_, until)| slot < until);
        if reach > 0 {
            held.extend(
                operands.filter(|operand| operand.access.reads()).filter_map(unit).map(|it| (it, slot + reach)),
            );
        }
    }
}

/// Keeps the results of adjacent loads out of their addresses. Where a page fault may make such a run start again, a load
/// that overwrites one needs an `s_nop` to end the run.
pub(super) fn replay_preferences(facts: &Facts, preferences: &mut Vec<Preference>) {
    /// How many of a run's latest addresses a result is kept out of.
    const REACH: usize = 8;
    if !facts.files().target.amd().is_some_and(|amd| amd.features.xnack && amd.settings.xnack != Some(false)) {
        return;
    }
    let unit = |shown: &Shown| Some(Unit { value: shown.value()?, offset: shown.first });
    let load_unit = |inst: Inst| {
        let own = facts.inst(inst);
        let is_load = own.info.writes_late && own.unit != Pipeline::Lds;
        (is_load && facts.operands(inst).first()?.access.writes()).then_some(own.unit)
    };
    let (count, mut addresses) = (facts.num_insts() as u32, SmallVec::<[Unit; 16]>::new());
    for inst in (0..count).map(Inst::from_u32) {
        let Some(own) = load_unit(inst) else { continue };
        let goes_on = inst.as_u32() + 1 < count && load_unit(Inst::from_u32(inst.as_u32() + 1)) == Some(own);
        if let ([result, sources @ ..], true) = (facts.operands(inst), goes_on || !addresses.is_empty()) {
            for address in sources.iter().filter(|source| source.file == result.file).filter_map(unit) {
                addresses.retain(|known| known.value != address.value);
                addresses.push(address);
            }
            let apart = |&address| Some(Preference { inst, units: [unit(result)?, address], apart: Apart::Disjoint });
            preferences.extend(addresses.iter().rev().take(REACH).filter_map(apart));
        }
        if !goes_on {
            addresses.clear();
        }
    }
}
