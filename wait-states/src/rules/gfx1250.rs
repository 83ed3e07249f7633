//! The rules of gfx1250, which does not interlock instructions that run beside a transcendental one or a WMMA.
//!
//! They are sections 5.7.2 and 7.12.1 of the CDNA5 manual, joined with the rules of LLVM's main branch. The distances
//! after a WMMA go by its cycles: 4, 8 or 16.

use super::rule::{Cure, Rule, Side, Tolerated};
use super::sides::*;
use super::vocabulary::{Class, Clock, Uses, alu_field, any};

const DENSE: Side = Side::of(Class::XDL).but(Class::SWMMAC);
const SPARSE: Side = Side::of(Class::SWMMAC);
const TRANS: Side = Side::of(Class::TRANS);
const WORK: Side = Side::of(Class::WORK);
const ARRIVE: Side = Side::of(Class::ASYNC_BARRIER_ARRIVE);
const SOURCE: Uses = READ.union(any!(Uses: SCALAR_DATA | MASK | CARRY));
const DENSE_SLOTS: [u8; 4] = [0, 1, 4, 8];
const SPARSE_SLOTS: [u8; 4] = [0, 2, 2, 4];

const fn multiplied(producer: Side, [_, fast, usual, slow]: [u8; 4]) -> Rule {
    let (producer, consumer) = (producer.with(Uses::VECTOR_WRITE), Side::of(Class::XDL).with(Uses::FACTOR));
    let rule = Rule::new("wmma-wmma", "a WMMA multiplies the result of one that is still running", producer, consumer);
    rule.by_passes([0, fast + 1, usual + 1, slow + 1]).in_vector_slots()
}

const fn result_used(producer: Side, slots: [u8; 4]) -> Rule {
    let text = "a VALU instruction uses the result of a WMMA that is still running";
    let rule = Rule::new("wmma-result", text, producer.with(Uses::VECTOR_WRITE), PLAIN_VALU.with(READ_OR_WRITE));
    rule.by_passes(slots).in_vector_slots()
}

const fn source_overwritten(producer: Side, slots: [u8; 4]) -> Rule {
    let text = "a VALU instruction overwrites a source of a WMMA that is still running";
    let producer = producer.with(any!(Uses: FACTOR | ACCUMULATOR));
    Rule::new("wmma-source", text, producer, PLAIN_VALU.with(Uses::VECTOR_WRITE)).by_passes(slots).in_vector_slots()
}

/// No work may come between a wait for `fields` and the consumer.
const fn directly_after_wait(rule: Rule, fields: u16, wait: Class) -> Rule {
    rule.counted(Clock::Work, Cure::AluWait(fields)).ended_by(wait).within_function()
}

const fn before_mode_write(name: &'static str, consumer: Side) -> Rule {
    let rule =
        Rule::new(name, "MODE is written while a VALU instruction is running", Side::of(Class::REAL_VALU), consumer);
    rule.needs(2).in_vector_slots().within_function()
}

#[rustfmt::skip]
pub static RULES: &[Rule] = &[
    multiplied(DENSE, DENSE_SLOTS),
    multiplied(SPARSE, SPARSE_SLOTS),
    result_used(DENSE, DENSE_SLOTS),
    result_used(SPARSE, SPARSE_SLOTS),
    source_overwritten(DENSE, DENSE_SLOTS),
    source_overwritten(SPARSE, SPARSE_SLOTS),
    Rule::new("trans-result", "a VALU instruction reads the result of the transcendental one before it",
        TRANS.with(Uses::RESULT), VALU.but(Class::TRANS).with(SOURCE)).in_vector_slots(),
    Rule::new("trans-source", "a VALU instruction overwrites a source of the transcendental one before it",
        TRANS.with(SOURCE), VALU.but(Class::TRANS).with(Uses::RESULT)).in_vector_slots(),
    // LLVM exempts a second transcendental instruction, and the manual does not.
    Rule::new("trans-trans-result", "a transcendental instruction reads the result of the one before it",
        TRANS.with(Uses::RESULT), TRANS.with(SOURCE)).in_vector_slots().tolerated(Tolerated::Always),
    Rule::new("trans-trans-source", "a transcendental instruction overwrites a source of the one before it",
        TRANS.with(SOURCE), TRANS.with(Uses::RESULT)).in_vector_slots().tolerated(Tolerated::Always),
    directly_after_wait(Rule::new("getreg-idle", "s_getreg reads state that earlier instructions may still change",
        WORK, Side::of(Class::GETS_STATUS)), alu_field::ALL, Class::WAITS_ALL),
    before_mode_write("valu-mode", Side::of(Class::SETS_MODE_BIT_0)),
    before_mode_write("valu-mode-field", Side::of(Class::SETS_MODE).but(Class::SETS_MODE_BIT_0))
        .tolerated(Tolerated::Always),
    Rule::new("mode-banks", "s_set_vgpr_msb may be lost directly after a write of MODE",
        Side::of(Class::SETS_MODE), Side::of(Class::SWITCHES_BANKS)),
    Rule::new("scratch-base", "the base of scratch is read after a write of s102 or s103",
        Side::of(any!(Class: SALU | VALU)).with(Uses::SCALAR_WRITE), WORK.with(Uses::SCRATCH_BASE)).needs(10)
        .counted(Clock::ScalarWrites, Cure::AluWait(alu_field::SA_SDST | alu_field::VA_SDST))
        .ended_by(Class::WAITS_SCALAR_WRITES).within_function(),
    directly_after_wait(Rule::new("before-async-arrive", "ds_atomic_async_barrier_arrive_b64 needs a wait before it",
        WORK, ARRIVE), alu_field::VM_VSRC, Class::WAITS_VM_VSRC),
    directly_after_wait(Rule::new("after-async-arrive", "ds_atomic_async_barrier_arrive_b64 needs a wait after it",
        ARRIVE, WORK), alu_field::VM_VSRC, Class::WAITS_VM_VSRC),
    Rule::new("perm-pk16", "v_perm_pk16 is not followed by a simple VALU instruction",
        Side::of(Class::PERM_PK16), Side::of(Class::ANY).but(Class::FOLLOWS_PERM_PK16))
        .counted(Clock::WaitStates, Cure::VectorNop).within_function(),
    // Only some steppings need this, and LLVM 22 leaves it out.
    Rule::new("tensor-tensor", "a tensor instruction follows another with no bound on how many are in flight",
        Side::of(Class::TENSOR), Side::of(Class::TENSOR)).counted(Clock::Never, Cure::TensorWait)
        .ended_by(any!(Class: WAITS_TENSORS | TENSOR)).tolerated(Tolerated::Always),
];
