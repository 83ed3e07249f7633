//! Intel's Xe-HPG. Its registers follow IGC 1.0.17537.

use crate::registers::{FileId, Lanes, RegisterFile, RegisterGroup, Registers, SpillHome, Step, Widths};
use crate::target::{Target, Vendor};
use crate::waits::{DG2_SCOREBOARD, Dependencies};

/// Intel Xe-HPG.
pub static DG2: Target = Target {
    name: "dg2",
    vendor: Vendor::Intel,
    wave_size: 32,
    simd_sizes: &[8, 16, 32],
    dependencies: Dependencies::Scoreboard(&DG2_SCOREBOARD),
    registers: REGISTERS,
    workgroups: None,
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

const REGISTERS: Registers = Registers {
    files: &[
        RegisterFile::new("flag", "f", 4),
        RegisterFile::new("address", "a", 16),
        RegisterFile { banks: [0, 0, 1, 1], ..RegisterFile::new("GRF", "r", 256) },
    ],
    groups: &[
        dg2_words("flag", FileId::FLAG, &Step::list([(4, 8)]), Widths::EVEN_PAIRS),
        dg2_words("address", FileId::ADDRESS, &Step::list([(16, 8)]), Widths { lengths: &[1, 2, 4, 8, 16], align: 1 }),
        RegisterGroup {
            name: "general",
            register_bytes: 32,
            spill_home: SpillHome::Scratch,
            transfers: Widths { lengths: &[1, 2, 4], align: 1 },
            ..dg2_words("", FileId::GRF, &Step::list([(128, 8), (256, 4)]), Widths { lengths: &[1, 2], align: 1 })
        },
    ],
    // The scratch block message has a 12-bit offset, in registers.
    scratch_bytes: 4096 * 32,
};
