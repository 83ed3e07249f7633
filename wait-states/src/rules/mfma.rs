//! The rules for the results and accumulators of MFMA and SMFMAC.
//!
//! They are the table "Dependency Resolution: Required Independent Instructions" of the CDNA manuals, joined with
//! LLVM's. An f64 MFMA has 4 passes in the shape 4x4. In the shape 16x16 it has 8, or 16 on gfx950.

use super::rule::{Condition, Rule, Side, Tolerated};
use super::sides::*;
use super::vocabulary::{Class, Uses, any};

const XDL: Class = Class::XDL;
const SGEMM: Class = Class::SGEMM;
const DGEMM: Class = Class::DGEMM;
const NOT_XDL: Class = SGEMM.union(DGEMM);
const OVERWRITES: Side = Side::of(any!(Class: VALU | VMEM | LDS)).but(Class::MATRIX).with(Uses::VECTOR_WRITE);

const fn chained(producer: Class) -> Rule {
    let text = "an MFMA accumulates onto the result of one with the same opcode";
    Rule::new("mfma-chain", text, result_of(producer), MATRIX.with(Uses::ACCUMULATOR)).when(Condition::Chained)
}

const fn accumulated(producer: Class, consumer: Class) -> Rule {
    let text = "the accumulator of an MFMA overlaps the result of another";
    let consumer = Side::of(consumer).with(Uses::ACCUMULATOR);
    Rule::new("mfma-accumulator", text, result_of(producer), consumer).when(Condition::NotChained)
}

const fn read(name: &'static str, producer: Class, consumer: Side) -> Rule {
    Rule::new(name, "the result of an MFMA is read", result_of(producer), consumer).tolerated(Tolerated::BehindMatrix)
}

const fn multiplied(producer: Class) -> Rule {
    read("mfma-factor", producer, MATRIX.with(Uses::FACTOR))
}

const fn computed_with(producer: Class) -> Rule {
    read("mfma-valu", producer, PLAIN_VALU.with(READ))
}

const fn stored(producer: Class) -> Rule {
    read("mfma-memory", producer, MEMORY.with(READ))
}

const fn overwritten(producer: Class) -> Rule {
    Rule::new("mfma-overwrite", "the result of an MFMA is overwritten", result_of(producer), OVERWRITES)
}

/// The rules for any use of a result but as an accumulator, where they have the same distances.
const fn used(producer: Class, distances: [u8; 4]) -> [Rule; 4] {
    [
        multiplied(producer).by_passes(distances),
        computed_with(producer).by_passes(distances),
        stored(producer).by_passes(distances),
        overwritten(producer).by_passes(distances),
    ]
}

/// The rules for an f64 MFMA, where `slow` and `slow_accumulator` are the distances after the shape 16x16. For an
/// overwrite on gfx950 LLVM has 11, and the manual 19.
const fn dgemm(slow: u8, slow_accumulator: u8) -> [Rule; 6] {
    let used = [0, 6, slow, slow];
    [
        chained(DGEMM).by_passes([0, 4, 0, 0]),
        accumulated(DGEMM, NOT_XDL).by_passes([0, 4, slow_accumulator, slow_accumulator]),
        multiplied(DGEMM).by_passes(used),
        computed_with(DGEMM).by_passes(used),
        overwritten(DGEMM).by_passes(used),
        stored(DGEMM).by_passes([0, 9, 18, 18]),
    ]
}

pub static COMMON: &[Rule] = &[Rule::new(
    "mfma-accumulator-overwrite",
    "the accumulator that an MFMA is still reading is overwritten",
    Side::of(XDL).with(Uses::ACCUMULATOR),
    OVERWRITES,
)
.passes_plus(-1)];

pub static XDL_BEFORE_GFX950: &[Rule] = &used(XDL, [5, 7, 11, 19]);
pub static XDL_FROM_GFX950: &[Rule] = &used(XDL, [5, 8, 12, 20]);
pub static DGEMM_BEFORE_GFX950: &[Rule] = &dgemm(11, 9);
pub static DGEMM_FROM_GFX950: &[Rule] = &dgemm(19, 17);
pub static SGEMM_USED: &[Rule] = &used(SGEMM, [4, 6, 10, 18]);

pub static GFX90A: &[Rule] =
    &[accumulated(XDL, XDL).passes_plus(0).when(Condition::NotChainedByPasses), accumulated(XDL, DGEMM).passes_plus(1)];

pub static FROM_GFX942: &[Rule] =
    &[chained(XDL.union(SGEMM)).by_passes([2, 0, 0, 0]), accumulated(SGEMM, NOT_XDL).passes_plus(0)];

pub static GFX942: &[Rule] = &[accumulated(XDL, Class::MATRIX).passes_plus(1)];

/// Only the CDNA3 manual has this one.
pub static SGEMM_INTO_XDL: &[Rule] = &[accumulated(SGEMM, XDL).passes_plus(0)];

pub static GFX950: &[Rule] =
    &[accumulated(XDL, XDL).passes_plus(2), accumulated(XDL, NOT_XDL).by_passes([3, 6, 10, 18])];
