//! Preferences about register numbers that let two instructions be paired into one VOPD after allocation.
//!
//! A pair's first sources must lie in different banks, and so must its second sources. Its results must
//! differ in parity, except in gfx1250's longer encoding.

use gpu_flow::{EntityRef, Inst};
use gpu_isa::OperandKind;
use gpu_regalloc::function::{Apart, Preference, Unit, Value};

use super::facts::Facts;
use super::roles::FIRST_HALF;
use crate::code::Code;

/// How far apart two instructions may stand for a scheduler to bring them together.
const REACH: usize = 6;

/// An instruction that could be half of a pair.
struct Candidate {
    inst: Inst,
    can_be_first: bool,
    /// Its result, its first source and its second source.
    units: [Option<Unit>; 3],
}

/// Holds each candidate apart from the one before it.
pub(super) fn preferences(code: &impl Code, facts: &Facts, preferences: &mut Vec<Preference>) {
    if facts.features().dual_issue.is_none() {
        return;
    }
    for block in code.blocks() {
        let mut previous: Option<Candidate> = None;
        for own in code
            .block_insts(block)
            .iter()
            .filter(|&inst| facts.inst(inst).may_pair)
            .map(|inst| candidate(code, facts, inst))
        {
            if let Some(earlier) = previous
                && own.inst.index() - earlier.inst.index() <= REACH
                && (own.can_be_first || earlier.can_be_first)
                && !own.units.contains(&earlier.units[0])
            {
                for (slot, apart) in [Apart::Parity, Apart::Bank, Apart::Bank].into_iter().enumerate() {
                    let units = own.units[slot].zip(earlier.units[slot]);
                    preferences.extend(units.map(|units| Preference { inst: own.inst, units: units.into(), apart }));
                }
            }
            previous = Some(own);
        }
    }
}

#[inline]
fn candidate(code: &impl Code, facts: &Facts, inst: Inst) -> Candidate {
    let (description, operands) = (facts.description(inst), code.operands(inst));
    let sets = description.operand_sets();
    let unit = |index: Option<u8>| match operands.get(usize::from(index?))?.kind {
        OperandKind::Virtual(register, part) => {
            Some(Unit { value: Value::from_u32(register.as_u32()), offset: part.map_or(0, |part| part.first_half / 2) })
        }
        _ => None,
    };
    // The register after the constant of `v_fmamk` is a third source.
    let second = sets.sources[1].filter(|&index| sets.imm.is_none_or(|constant| index < constant));
    Candidate {
        inst,
        can_be_first: description.has(FIRST_HALF),
        units: [unit(sets.vdst), unit(sets.sources[0]), unit(second)],
    }
}
