//! Preferences about register numbers that let two instructions be paired into one VOPD after allocation.
//!
//! A pair's first sources must lie in different banks, and so must its second sources. Its results must
//! differ in parity, except in gfx1250's longer encoding.

use gpu_flow::{EntityRef, Inst};
use gpu_isa::{Flags, OperandKind, Role};
use gpu_regalloc::function::{Apart, Preference, Unit, Value};

use super::facts::Facts;
use crate::code::Code;

const FIRST_HALF: Flags = Flags::VOPD_X.union(Flags::VOPD3_X);
const EITHER_HALF: Flags = FIRST_HALF.union(Flags::VOPD_Y).union(Flags::VOPD3_Y);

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
    if facts.files().target.amd().is_none_or(|amd| amd.features.dual_issue.is_none()) {
        return;
    }
    for block in code.blocks() {
        let mut previous: Option<Candidate> = None;
        for own in code.block_insts(block).iter().filter_map(|inst| candidate(code, facts, inst)) {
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
fn candidate(code: &impl Code, facts: &Facts, inst: Inst) -> Option<Candidate> {
    let description = Some(facts.description(inst)).filter(|description| description.has(EITHER_HALF))?;
    let mut units = [None; 3];
    for (row, operand) in description.operands().iter().zip(code.operands(inst)) {
        let slot = match row.role {
            Role::Vdst => 0,
            Role::Src0 => 1,
            Role::Src1 => 2,
            // The register after the constant of `v_fmamk` is a third source.
            Role::Imm => break,
            _ => continue,
        };
        if let OperandKind::Virtual(register, part) = operand.kind {
            let offset = part.map_or(0, |part| part.first_half / 2);
            units[slot] = Some(Unit { value: Value::from_u32(register.as_u32()), offset });
        }
    }
    Some(Candidate { inst, can_be_first: description.has(FIRST_HALF), units })
}
