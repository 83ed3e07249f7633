//! The registers of the shipped targets.
//!
//! AMD's steps follow LLVM 22's model: `waves = file / round_up(registers, granule)`. Tests hold them
//! against `llc`. Intel's follow IGC 1.0.17537.

use crate::registers::{FileId, Lanes, RegisterFile, RegisterGroup, Registers, SpillHome, Step, Widths};

const fn file(name: &'static str, prefix: &'static str, count: u16) -> RegisterFile {
    RegisterFile { name, prefix, count, banks: [0, 1, 2, 3] }
}

const fn steps<const N: usize>(pairs: [(u16, u32); N]) -> [Step; N] {
    let mut steps = [Step { registers: 0, waves: 0 }; N];
    let mut index = 0;
    while index < N {
        steps[index] = Step { registers: pairs[index].0, waves: pairs[index].1 };
        index += 1;
    }
    steps
}

const SINGLE: Widths = Widths { lengths: &[1], align: 1 };
const EVEN_PAIRS: Widths = Widths { lengths: &[1, 2], align: 2 };

const fn amd_files(sgprs: u16, vgprs: u16, agprs: u16) -> [RegisterFile; 4] {
    [file("SGPR", "s", sgprs), file("VCC", "vcc", 2), file("VGPR", "v", vgprs), file("AGPR", "a", agprs)]
}

const fn amd_scalar(wave_size: u16, steps: &'static [Step]) -> RegisterGroup {
    RegisterGroup {
        name: "scalar",
        main: FileId::SGPR,
        extra: Some(FileId::VCC),
        extra_charged_from: None,
        register_bytes: 4,
        piece_bytes: 4,
        lanes: Lanes::Uniform,
        steps,
        spill_home: SpillHome::Hosted { file: FileId::VGPR, positions: wave_size },
        moves: EVEN_PAIRS,
        transfers: SINGLE,
        swaps: false,
        window: None,
    }
}

/// `align` is where a tuple of VGPRs may start.
const fn amd_vector(align: u16, steps: &'static [Step]) -> RegisterGroup {
    RegisterGroup {
        name: "vector",
        main: FileId::VGPR,
        extra: None,
        extra_charged_from: None,
        register_bytes: 4,
        piece_bytes: 2,
        lanes: Lanes::Private,
        steps,
        spill_home: SpillHome::Scratch,
        // The targets that align their tuples are those with a 64-bit move.
        moves: if align == 2 { EVEN_PAIRS } else { SINGLE },
        transfers: Widths { lengths: &[1, 2, 3, 4], align },
        swaps: true,
        window: None,
    }
}

const GFX12_SCALAR_STEPS: &[Step] = &steps([(106, 16)]);

pub(crate) const GFX950: Registers = Registers {
    files: &amd_files(102, 256, 256),
    groups: &[
        // Six more SGPRs are charged than are named, and above 100 a wave is lost.
        amd_scalar(64, &steps([(94, 8), (102, 7)])),
        RegisterGroup {
            extra: Some(FileId::AGPR),
            extra_charged_from: Some(4),
            ..amd_vector(2, &steps([(64, 8), (72, 7), (80, 6), (96, 5), (128, 4), (168, 3), (256, 2), (512, 1)]))
        },
    ],
    scratch_bytes: 131_056,
};

/// Wave64 has half the file and half the granule, so the same steps would give half the waves.
pub(crate) const GFX1201_WAVE64: Registers = Registers {
    groups: &[
        amd_scalar(64, GFX12_SCALAR_STEPS),
        amd_vector(
            1,
            &steps([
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
            ]),
        ),
    ],
    scratch_bytes: 1_048_572,
    ..GFX1201
};

pub(crate) const GFX1201: Registers = Registers {
    files: &amd_files(106, 256, 0),
    groups: &[
        amd_scalar(32, GFX12_SCALAR_STEPS),
        amd_vector(1, &steps([(96, 16), (120, 12), (144, 10), (168, 9), (192, 8), (216, 7), (240, 6), (256, 5)])),
    ],
    scratch_bytes: 2_097_144,
};

const GFX1250_VECTOR_STEPS: &[Step] = &steps([
    (64, 16),
    (80, 12),
    (96, 10),
    (112, 9),
    (128, 8),
    (144, 7),
    (160, 6),
    (192, 5),
    (256, 4),
    (336, 3),
    (512, 2),
    (1024, 1),
]);

pub(crate) const GFX1250: Registers = Registers {
    files: &amd_files(106, 1024, 0),
    groups: &[
        amd_scalar(32, GFX12_SCALAR_STEPS),
        // `s_set_vgpr_msb` selects a block of 256 for each operand.
        RegisterGroup { window: Some(256), ..amd_vector(2, GFX1250_VECTOR_STEPS) },
    ],
    ..GFX1201
};

/// Flags and address elements are words, which spill into the words of a GRF.
const fn dg2_words(name: &'static str, main: FileId, steps: &'static [Step], widths: Widths) -> RegisterGroup {
    RegisterGroup {
        name,
        main,
        extra: None,
        extra_charged_from: None,
        register_bytes: 2,
        piece_bytes: 2,
        lanes: Lanes::Packed,
        steps,
        spill_home: SpillHome::Hosted { file: FileId::GRF, positions: 16 },
        moves: widths,
        transfers: widths,
        swaps: false,
        window: None,
    }
}

pub(crate) const DG2: Registers = Registers {
    files: &[
        file("flag", "f", 4),
        file("address", "a", 16),
        RegisterFile { banks: [0, 0, 1, 1], ..file("GRF", "r", 256) },
    ],
    groups: &[
        dg2_words("flag", FileId::FLAG, &steps([(4, 8)]), EVEN_PAIRS),
        dg2_words("address", FileId::ADDRESS, &steps([(16, 8)]), Widths { lengths: &[1, 2, 4, 8, 16], align: 1 }),
        RegisterGroup {
            name: "general",
            register_bytes: 32,
            spill_home: SpillHome::Scratch,
            transfers: Widths { lengths: &[1, 2, 4], align: 1 },
            ..dg2_words("", FileId::GRF, &steps([(128, 8), (256, 4)]), Widths { lengths: &[1, 2], align: 1 })
        },
    ],
    // The scratch block message has a 12-bit offset, in registers.
    scratch_bytes: 4096 * 32,
};
