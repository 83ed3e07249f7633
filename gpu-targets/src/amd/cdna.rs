//! AMD's data-centre GPUs: CDNA2 to CDNA5.

use super::family::{
    Family, STEPS_OF_1024, ScalarCharge, UNCHARGED_SGPRS, WaveMode, aligned_vector_group, files, scalar_group,
    spilling_through_a_descriptor,
};
use crate::registers::{FileId, RegisterGroup, Registers, Step};
use crate::subtarget::{DualIssue, Features, InstructionSet};
use crate::waits;

/// VGPRs and AGPRs share one file of 512.
const VECTOR: RegisterGroup = RegisterGroup {
    extra: Some(FileId::AGPR),
    extra_charged_from: Some(4),
    ..aligned_vector_group(&Step::list([(64, 8), (72, 7), (80, 6), (96, 5), (128, 4), (168, 3), (256, 2), (512, 1)]))
};

/// Above 100 SGPRs, unnumbered ones included, a wave is lost. A request for 7 or 8 waves leaves 96 or 80 of them, since
/// the trap handler has its share.
macro_rules! scalar_charges {
    ($vector:expr) => {
        &[scalar_charges!($vector, 2), scalar_charges!($vector, 4), scalar_charges!($vector, 6)]
    };
    ($vector:expr, $unnumbered:literal) => {
        ScalarCharge {
            groups: &[scalar_group(64, &Step::list([(100 - $unnumbered, 8), (102, 7)])), $vector],
            budgets: &[(7, 96 - $unnumbered), (8, 80 - $unnumbered)],
        }
    };
}

const CHARGES: &[ScalarCharge; 3] = scalar_charges!(VECTOR);
const CDNA2_CHARGES: &[ScalarCharge; 3] = scalar_charges!(spilling_through_a_descriptor(VECTOR));

const fn wave64(charges: &[ScalarCharge; 3], waits: &'static waits::WaitModel) -> WaveMode {
    const FILES: &[crate::registers::RegisterFile] = &files(102, 256, 256);
    let registers = Registers { files: FILES, groups: charges[2].groups, scratch_bytes: 131_056 };
    WaveMode { lanes: &[64], registers, waits }
}

/// gfx90a: MI210 and MI250.
pub const CDNA2: Family = Family {
    instructions: InstructionSet::Gfx90a,
    features: Features {
        architected_scratch: false,
        variable_unnumbered_sgprs: true,
        shift_reads_next_vgpr: true,
        ..CDNA3.features
    },
    modes: &[wave64(CDNA2_CHARGES, &waits::GFX90A_WAITS)],
    scalar_charges: Some(CDNA2_CHARGES),
    ..CDNA3
};

/// gfx942: MI300.
pub const CDNA3: Family = Family {
    instructions: InstructionSet::Gfx942,
    features: Features { xnack: true, sramecc: true, architected_scratch: true, ..Features::NONE },
    modes: &[wave64(CHARGES, &waits::GFX950_WAITS)],
    lds_bytes: 65_536,
    lds_granule: 512,
    scalar_charges: Some(CHARGES),
};

/// Code that runs on both CDNA3 and CDNA4.
pub const CDNA3_GENERIC: Family =
    Family { instructions: InstructionSet::Gfx9_4Generic, features: CDNA4.features, ..CDNA3 };

/// gfx950: MI350.
pub const CDNA4: Family = Family {
    instructions: InstructionSet::Gfx950,
    features: Features { faulty_packed_op_sel: true, ..CDNA3.features },
    lds_bytes: 163_840,
    lds_granule: 1280,
    ..CDNA3
};

/// gfx1250.
pub const CDNA5: Family = Family {
    instructions: InstructionSet::Gfx1250,
    features: Features {
        coexecutes: true,
        dual_issue: Some(DualIssue { sources_differ_in_parity: false }),
        ..CDNA3.features
    },
    modes: &[WaveMode {
        lanes: &[32],
        registers: Registers {
            files: &files(106, 1024, 0),
            groups: &[
                scalar_group(32, UNCHARGED_SGPRS),
                // `s_set_vgpr_msb` selects a block of 256 for each operand.
                RegisterGroup { window: Some(256), ..aligned_vector_group(&STEPS_OF_1024) },
            ],
            scratch_bytes: 2_097_144,
        },
        waits: &waits::GFX1250_WAITS,
    }],
    lds_bytes: 327_680,
    lds_granule: 2048,
    scalar_charges: None,
};
