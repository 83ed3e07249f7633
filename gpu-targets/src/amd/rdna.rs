//! AMD's Radeon GPUs: RDNA2 to RDNA4. Each has either a large file of VGPRs or a small one.

use super::family::{
    Family, STEPS_OF_1024, UNCHARGED_SGPRS, WaveMode, files, scalar_group, spilling_through_a_descriptor, vector_group,
};
use crate::registers::{RegisterFile, RegisterGroup, Registers, Step};
use crate::subtarget::{DualIssue, Features, InstructionSet};
use crate::waits::{self, WaitModel};

const FILES: &[RegisterFile] = &files(106, 256, 0);

/// The groups of registers in wave32 and in wave64. Wave64 has half the file and half the granule.
type Groups = [[RegisterGroup; 2]; 2];

const fn groups(wave32: RegisterGroup, wave64: RegisterGroup) -> Groups {
    [[scalar_group(32, UNCHARGED_SGPRS), wave32], [scalar_group(64, UNCHARGED_SGPRS), wave64]]
}

/// 1,536 VGPRs in wave32, allotted by 24.
const LARGE: &Groups = &groups(
    vector_group(&Step::list([(96, 16), (120, 12), (144, 10), (168, 9), (192, 8), (216, 7), (240, 6), (256, 5)])),
    vector_group(&Step::list([
        (48, 16),
        (60, 12),
        (72, 10),
        (84, 9),
        (96, 8),
        (108, 7),
        (120, 6),
        (144, 5),
        (192, 4),
        (252, 3),
        (256, 2),
    ])),
);

/// 1,024 VGPRs in wave32, allotted by 16.
const SMALL: &Groups = &groups(
    vector_group(STEPS_OF_1024.split_at(9).0),
    vector_group(&Step::list([
        (32, 16),
        (40, 12),
        (48, 10),
        (56, 9),
        (64, 8),
        (72, 7),
        (80, 6),
        (96, 5),
        (128, 4),
        (168, 3),
        (256, 2),
    ])),
);

const RDNA2_GROUPS: &Groups =
    &groups(spilling_through_a_descriptor(SMALL[0][1]), spilling_through_a_descriptor(SMALL[1][1]));

/// Wave32 and wave64. `scratch_bytes` is what a lane can address in wave32.
const fn modes(groups: &'static Groups, scratch_bytes: u32, waits: [&'static WaitModel; 2]) -> [WaveMode; 2] {
    let wave32 = Registers { files: FILES, groups: &groups[0], scratch_bytes };
    let wave64 = Registers { files: FILES, groups: &groups[1], scratch_bytes: scratch_bytes / 2 };
    [
        WaveMode { lanes: &[32], registers: wave32, waits: waits[0] },
        WaveMode { lanes: &[64], registers: wave64, waits: waits[1] },
    ]
}

/// gfx1030 to gfx1036: Radeon RX 6000 and the APUs of its time.
pub const RDNA2: Family = Family {
    instructions: InstructionSet::Gfx1030,
    features: Features { workgroup_processors: true, ..Features::NONE },
    modes: &modes(RDNA2_GROUPS, 262_112, [&waits::GFX1030_WAITS; 2]),
    lds_bytes: 131_072,
    lds_granule: 1024,
    scalar_charges: None,
};

/// gfx1100 and gfx1101: Radeon RX 7700 to 7900.
pub const RDNA3_LARGE: Family = Family {
    instructions: InstructionSet::Gfx1100,
    features: Features {
        architected_scratch: true,
        true16: true,
        dual_issue: Some(DualIssue { sources_differ_in_parity: true }),
        ..RDNA2.features
    },
    modes: &modes(LARGE, 262_136, [&waits::GFX1100_WAITS, &waits::GFX1100_WAVE64_WAITS]),
    ..RDNA2
};

/// gfx1102 and gfx1103: Radeon RX 7600 and 780M.
pub const RDNA3_SMALL: Family =
    Family { modes: &modes(SMALL, 262_136, [&waits::GFX1102_WAITS, &waits::GFX1102_WAVE64_WAITS]), ..RDNA3_LARGE };

/// gfx1151: Radeon 8060S.
pub const RDNA3_5_LARGE: Family = Family {
    instructions: InstructionSet::Gfx1150,
    features: Features { needs_export_priority: true, ..RDNA3_LARGE.features },
    modes: &modes(LARGE, 262_136, [&waits::GFX1151_WAITS, &waits::GFX1151_WAVE64_WAITS]),
    ..RDNA3_LARGE
};

/// gfx1150, gfx1152 and gfx1153: Radeon 890M and its smaller kin.
pub const RDNA3_5_SMALL: Family =
    Family { modes: &modes(SMALL, 262_136, [&waits::GFX1150_WAITS, &waits::GFX1150_WAVE64_WAITS]), ..RDNA3_5_LARGE };

/// Code that runs on all of RDNA3 and RDNA3.5: the instructions of the first, with the waits of the second.
pub const RDNA3_GENERIC: Family = Family { instructions: InstructionSet::Gfx1100, ..RDNA3_5_SMALL };

/// gfx1200 and gfx1201: Radeon RX 9000.
pub const RDNA4: Family = Family {
    instructions: InstructionSet::Gfx1200,
    features: Features {
        true16: false,
        truncated_pc: true,
        marks_sgpr_pairs: true,
        dual_issue: Some(DualIssue { sources_differ_in_parity: false }),
        ..RDNA3_LARGE.features
    },
    modes: &modes(LARGE, 2_097_144, [&waits::GFX1201_WAITS, &waits::GFX1201_WAVE64_WAITS]),
    ..RDNA2
};
