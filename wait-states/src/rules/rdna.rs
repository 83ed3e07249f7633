//! The rules of gfx11 and gfx120x, some of which gfx1250 has too. The manuals give those for WMMA and for the state
//! registers, and the others are LLVM's.

use super::rule::{Condition, Cure, Rule, Side, Tolerated};
use super::sides::*;
use super::vocabulary::{Class, Clock, Uses, alu_field, any};

/// An instruction that starts only when all earlier VALU instructions have written their VGPRs.
pub const WAITS_FOR_VALU: Class = any!(Class: VMEM | LDS | EXPORT | WAITS_VA_VDST);
const PARAMETER_LOAD: Side = result_of(Class::PARAMETER_LOAD);
const UNWAITED_LOAD: Side = PARAMETER_LOAD.but(Class::WAITED_PARAMETER_LOAD);

const fn until_valu_is_done(rule: Rule, slots: u8) -> Rule {
    rule.needs(slots).counted(Clock::VectorSlots, Cure::AluWait(alu_field::VA_VDST)).ended_by(WAITS_FOR_VALU)
}

const fn before_parameter_load(name: &'static str, producer: Side, consumer: Side) -> Rule {
    let text = "a parameter load overwrites a VGPR that a VALU instruction is using";
    until_valu_is_done(Rule::new(name, text, producer.with(READ_OR_WRITE), consumer), 15).within_function()
}

#[rustfmt::skip]
pub static FROM_GFX11: &[Rule] = &[
    // The manuals accept a `v_nop` here, but LLVM says that the hardware discards it.
    Rule::new("cmpx-permlane", "v_permlane follows v_cmpx", Side::of(Class::CMPX), Side::of(Class::PERMLANE))
        .counted(Clock::Never, Cure::VectorFiller).ended_by(Class::REAL_VALU).tolerated(Tolerated::BehindVectorNop),
    Rule::new("wmma-factor", "a WMMA multiplies the result of the one before it",
        result_of(Class::MATRIX), MATRIX.with(Uses::FACTOR)).in_vector_slots(),
];

#[rustfmt::skip]
pub static GRAPHICS: &[Rule] = &[
    before_parameter_load("valu-parameter", VALU, PARAMETER_LOAD).when(Condition::FieldAboveDistance),
    // A transcendental instruction ends out of order, so the load's own count is then only good if it is 0.
    before_parameter_load("trans-parameter", Side::of(Class::TRANS), UNWAITED_LOAD),
    before_parameter_load("valu-trans-parameter", VALU, UNWAITED_LOAD).via(Class::TRANS),
    Rule::new("memory-parameter", "a parameter load overwrites a VGPR that a memory instruction is using",
        MEMORY.with(READ_OR_WRITE), PARAMETER_LOAD.but(Class::WAITS_VM_VSRC))
        .counted(Clock::Never, Cure::AluWait(alu_field::VM_VSRC))
        .ended_by(any!(Class: VALU | EXPORT | WAITS_VM_VSRC)).within_function(),
];

#[rustfmt::skip]
pub static GFX1100: &[Rule] = &[Rule {
    ended_after: Some((Clock::Transcendentals, 2)),
    ..until_valu_is_done(Rule::new("trans-use", "a VALU instruction reads the result of a transcendental one",
        result_of(Class::TRANS), VALU.with(READ)), 6)
}];

#[rustfmt::skip]
pub static FROM_GFX12: &[Rule] = &[
    Rule::new("state-getreg", "s_getreg reads what s_setprio or s_sethalt just wrote",
        Side::of(Class::SETS_STATE).with(Uses::HARDWARE_WRITE), Side::of(Class::SALU).with(Uses::HARDWARE_READ)),
];
