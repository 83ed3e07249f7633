//! The rules of gfx90a, gfx942 and gfx950, apart from those for the results of matrix instructions.
//!
//! They are the table "Manually Inserted Wait States" of the CDNA2, CDNA3 and CDNA4 manuals, joined with LLVM's
//! `GCNHazardRecognizer`. A comment says where only one of the two has a rule.

use super::rule::{Condition, Rule, Side, Tolerated};
use super::sides::*;
use super::vocabulary::{Class, Uses, any};

const WRITES_M0: Side = Side::of(Class::SALU).with(Uses::M0_WRITE);
const WRITES_SCALAR: Side = VALU.with(any!(Uses: SCALAR_WRITE | EXEC_WRITE));
const VECTOR: Side = Side::of(any!(Class: VALU | VMEM | LDS));
const LANE_ACCESS: Side = Side::of(any!(Class: READ_LANE | WRITE_LANE));
const WIDE_STORE: Side = Side::of(Class::VMEM).but(Class::SGPR_OFFSET).with(Uses::WIDE_DATA);
const AFTER_A_SWAP: Tolerated = Tolerated::UnlessAdjacentAfter(Class::PERMLANE_SWAP);

const STORE_DATA: Rule =
    Rule::new("store-data", "a VALU instruction overwrites the data of a wide store", WIDE_STORE, WRITES_VGPR);

#[rustfmt::skip]
pub static COMMON: &[Rule] = &[
    Rule::new("setreg", "a hardware register is used after s_setreg wrote it",
        Side::of(Class::SETREG).with(Uses::HARDWARE_WRITE),
        Side::of(Class::SALU).with(any!(Uses: HARDWARE_READ | HARDWARE_WRITE))).needs(2),
    Rule::new("trapsts-rfe", "s_rfe follows a write of TRAPSTS", Side::of(Class::SETS_TRAPSTS), Side::of(Class::RFE)),
    // Only the manuals have the two rules for `vskip`.
    Rule::new("setvskip-getreg", "MODE is read after s_setvskip",
        Side::of(Class::SETVSKIP), Side::of(Class::GETS_MODE)).needs(2),
    Rule::new("vskip-vector", "a vector instruction follows a write of MODE.vskip",
        Side::of(Class::SETS_MODE_VSKIP), VECTOR).needs(2),
    Rule::new("m0", "M0 is used after a scalar instruction wrote it", WRITES_M0, Side::of(Class::READS_M0_EARLY)),
    // Only LLVM has this one.
    Rule::new("m0-buffer-lds", "a buffer load into LDS uses M0 after a scalar instruction wrote it",
        WRITES_M0, Side::of(Class::BUFFER_TO_LDS)).tolerated(Tolerated::Always),
    Rule::new("valu-sgpr-vmem", "a vector memory instruction reads an SGPR that a VALU instruction wrote",
        WRITES_SGPR, Side::of(Class::VMEM).with(Uses::SCALAR_READ)).needs(5),
    // Only LLVM has this one.
    Rule::new("valu-exec-vmem", "a vector memory instruction follows a VALU instruction that wrote EXEC",
        WRITES_EXEC, Side::of(Class::VMEM)).needs(5),
    Rule::new("lane-select", "a lane is selected by an SGPR that a VALU instruction wrote",
        WRITES_SGPR, LANE_ACCESS.with(Uses::LANE_SELECT)).needs(4),
    Rule::new("div-fmas", "v_div_fmas reads VCC after a VALU instruction wrote it",
        WRITES_SGPR, Side::of(Class::DIV_FMAS).with(Uses::MASK)).needs(4),
    // Only the manuals have this one.
    Rule::new("zero-flag", "vccz or execz is read as data after a VALU instruction wrote its register",
        WRITES_SCALAR, VALU.with(Uses::ZERO_FLAG)).needs(5),
    Rule::new("valu-exec-dpp", "a DPP instruction follows a VALU instruction that wrote EXEC",
        WRITES_EXEC, Side::of(Class::DPP)).needs(5),
    Rule::new("valu-exec-mfma", "an MFMA follows a VALU instruction that wrote EXEC", WRITES_EXEC, MATRIX).needs(4),
    Rule::new("valu-dpp", "a DPP instruction reads a VGPR that a VALU instruction wrote",
        WRITES_VGPR, Side::of(Class::DPP).with(Uses::VECTOR_READ)).needs(2),
    // Only LLVM has the next two.
    Rule::new("valu-dpp-old", "a DPP instruction overwrites a VGPR that a VALU instruction wrote",
        WRITES_VGPR, Side::of(Class::DPP).with(Uses::OLD)).needs(2).tolerated(Tolerated::Always),
    Rule::new("load-dpp", "a DPP instruction reads a VGPR that a load wrote",
        MEMORY.with(Uses::VECTOR_WRITE), Side::of(Class::DPP).with(READ)).needs(2).tolerated(Tolerated::Always),
    Rule::new("valu-mfma", "an MFMA reads a register that a VALU instruction wrote",
        WRITES_VGPR.but(any!(Class: MATRIX | DOT)), MATRIX.with(READ)).needs(2).tolerated(AFTER_A_SWAP),
    // Only the manuals have this one.
    Rule::new("store-data-load", "a load overwrites the data of a wide store",
        WIDE_STORE, MEMORY.with(Uses::VECTOR_WRITE)).tolerated(Tolerated::Always),
    Rule::new("dot-factor", "a dot product multiplies the result of another",
        result_of(Class::DOT), Side::of(Class::DOT).with(Uses::FACTOR)).needs(3),
    Rule::new("dot-result", "the result of a dot product is used by another opcode",
        result_of(Class::DOT), VECTOR.with(READ_OR_WRITE)).needs(3).when(Condition::OtherOpcode),
    // Only LLVM has this one.
    Rule::new("dgemm-fma", "an f64 FMA follows an f64 MFMA", Side::of(Class::DGEMM), Side::of(Class::FMA_F64)).needs(2),
];

#[rustfmt::skip]
pub static GFX90A: &[Rule] = &[
    STORE_DATA,
    // Only the manual has the next two. From gfx942 on, `valu-sgpr-valu` covers them.
    Rule::new("vcc-as-data", "VCC is read as a number after a VALU instruction wrote it as a mask",
        VALU.with(Uses::HIDDEN_VCC_WRITE), VALU.with(Uses::SCALAR_DATA)),
    // The manual blames the mixing of two names for VCC, yet it lists `v_readlane`, which uses the same as the reader.
    Rule::new("named-vcc-as-data", "VCC is read as a number after a VALU instruction wrote it",
        VALU.with(Uses::VCC_WRITE), VALU.with(Uses::SCALAR_DATA)).tolerated(Tolerated::Always),
    // Only LLVM has this one.
    Rule::new("valu-dgemm-memory", "a memory instruction reads a VGPR that was written just before an f64 MFMA",
        WRITES_VGPR.but(Class::MATRIX), MEMORY.with(READ)).needs(2).via(Class::DGEMM),
];

#[rustfmt::skip]
pub static FROM_GFX942: &[Rule] = &[
    STORE_DATA.needs(2),
    // Only LLVM has this one, after version 22.
    Rule::new("store-data-sgpr-offset", "a VALU instruction overwrites the data of a wide store with an SGPR offset",
        Side::of(Class::SGPR_OFFSET).with(Uses::WIDE_DATA), WRITES_VGPR).tolerated(Tolerated::Always),
    Rule::new("valu-sgpr-valu", "a VALU instruction reads a scalar register that a VALU instruction wrote",
        WRITES_SCALAR, VALU.with(any!(Uses: SCALAR_DATA | EXEC_OPERAND))).needs(2),
    Rule::new("valu-mask", "a VALU instruction selects by a mask that a VALU instruction wrote",
        WRITES_SGPR, VALU.with(Uses::MASK)).needs(2).tolerated(Tolerated::UnlessAdjacent),
    // The manuals say that a carry needs nothing, and LLVM pads it.
    Rule::new("valu-carry", "a VALU instruction takes a carry that a VALU instruction wrote",
        WRITES_SGPR, VALU.with(Uses::CARRY)).needs(2).tolerated(Tolerated::Always),
    Rule::new("valu-exec-lane", "a lane is read or written after a VALU instruction wrote EXEC",
        WRITES_EXEC, LANE_ACCESS).needs(4),
    Rule::new("valu-readlane", "a lane is read from a VGPR that a VALU instruction wrote",
        WRITES_VGPR, Side::of(Class::READ_LANE).with(READ)),
    Rule::new("trans-result", "a VALU instruction reads the result of a transcendental one",
        result_of(Class::TRANS), VALU.but(Class::TRANS).with(READ)),
    Rule::new("shifted-result", "a VALU instruction uses a VGPR of which a part was just written",
        result_of(Class::SHIFTED), VALU.with(READ_OR_WRITE)),
    // Only LLVM has this one, after version 22.
    Rule::new("mix-result", "a VALU instruction uses a VGPR of which v_fma_mix just wrote a half",
        result_of(Class::MIX_HALF), VALU.with(READ_OR_WRITE)).tolerated(Tolerated::Always),
];

#[rustfmt::skip]
pub static GFX950: &[Rule] = &[
    // Only LLVM has this one. Where `op_sel` moves the result, `shifted-result` holds too.
    Rule::new("fp4-result", "a VALU instruction uses a VGPR of which a conversion to FP4 just wrote a byte",
        result_of(Class::TO_FP4), VALU.with(READ_OR_WRITE)).tolerated(Tolerated::Always),
    Rule::new("cmpx-swap", "v_permlane_swap follows v_cmpx",
        Side::of(Class::CMPX), Side::of(Class::PERMLANE_SWAP)).needs(4),
    Rule::new("valu-swap", "v_permlane_swap reads a VGPR that a VALU instruction wrote",
        WRITES_VGPR, Side::of(Class::PERMLANE_SWAP).with(READ)).needs(2).tolerated(AFTER_A_SWAP),
];
