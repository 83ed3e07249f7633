//! The list of AMD's processors.

use super::cdna::{CDNA2, CDNA3, CDNA3_GENERIC, CDNA4, CDNA5};
use super::family::Processor;
use super::rdna::{RDNA2, RDNA3_5_LARGE, RDNA3_5_SMALL, RDNA3_GENERIC, RDNA3_LARGE, RDNA3_SMALL, RDNA4};
use crate::subtarget::Settings;
use crate::target::Target;

/// Every processor that is shipped. A `-generic` one stands for code that runs on all of a generation.
pub const PROCESSORS: &[Processor] = &[
    Processor::new("gfx90a", 0x3f, &CDNA2),
    Processor::new("gfx942", 0x4c, &CDNA3),
    Processor::new("gfx950", 0x4f, &CDNA4),
    Processor::new("gfx9-4-generic", 0x5f, &CDNA3_GENERIC).generic(1),
    Processor::new("gfx1030", 0x36, &RDNA2),
    Processor::new("gfx1031", 0x37, &RDNA2),
    Processor::new("gfx1032", 0x38, &RDNA2),
    Processor::new("gfx1033", 0x39, &RDNA2),
    Processor::new("gfx1034", 0x3e, &RDNA2),
    Processor::new("gfx1035", 0x3d, &RDNA2),
    Processor::new("gfx1036", 0x45, &RDNA2),
    Processor::new("gfx10-3-generic", 0x53, &RDNA2).generic(1),
    Processor::new("gfx1100", 0x41, &RDNA3_LARGE).initialising_16_sgprs(),
    Processor::new("gfx1101", 0x46, &RDNA3_LARGE),
    Processor::new("gfx1102", 0x47, &RDNA3_SMALL).initialising_16_sgprs(),
    Processor::new("gfx1103", 0x44, &RDNA3_SMALL),
    Processor::new("gfx1150", 0x43, &RDNA3_5_SMALL),
    Processor::new("gfx1151", 0x4a, &RDNA3_5_LARGE),
    Processor::new("gfx1152", 0x55, &RDNA3_5_SMALL),
    Processor::new("gfx1153", 0x58, &RDNA3_5_SMALL),
    Processor::new("gfx11-generic", 0x54, &RDNA3_GENERIC).generic(1).initialising_16_sgprs(),
    Processor::new("gfx1200", 0x48, &RDNA4),
    Processor::new("gfx1201", 0x4e, &RDNA4),
    Processor::new("gfx12-generic", 0x59, &RDNA4).generic(1),
    Processor::new("gfx1250", 0x49, &CDNA5),
];

/// The shipped processors that run the code of each generic one.
const GENERICS: &[(&str, &[&str])] = &[
    ("gfx9-4-generic", &["gfx942", "gfx950"]),
    ("gfx10-3-generic", &["gfx1030", "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036"]),
    ("gfx11-generic", &["gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151", "gfx1152", "gfx1153"]),
    ("gfx12-generic", &["gfx1200", "gfx1201"]),
];

/// The generic processor whose code the shipped processor `name` runs besides its own, if there is one.
pub fn generic_processor_of(name: &str) -> Option<&'static str> {
    GENERICS.iter().find(|(_, members)| members.contains(&name)).map(|&(generic, _)| generic)
}

/// The ELF numbers of processors that are not shipped, so that a message can name them.
const OTHERS: &[(u8, &str)] = &[
    (0x20, "gfx600"),
    (0x21, "gfx601"),
    (0x22, "gfx700"),
    (0x23, "gfx701"),
    (0x24, "gfx702"),
    (0x25, "gfx703"),
    (0x26, "gfx704"),
    (0x28, "gfx801"),
    (0x29, "gfx802"),
    (0x2a, "gfx803"),
    (0x2b, "gfx810"),
    (0x2c, "gfx900"),
    (0x2d, "gfx902"),
    (0x2e, "gfx904"),
    (0x2f, "gfx906"),
    (0x30, "gfx908"),
    (0x31, "gfx909"),
    (0x32, "gfx90c"),
    (0x33, "gfx1010"),
    (0x34, "gfx1011"),
    (0x35, "gfx1012"),
    (0x3a, "gfx602"),
    (0x3b, "gfx705"),
    (0x3c, "gfx805"),
    (0x40, "gfx940"),
    (0x42, "gfx1013"),
    (0x4b, "gfx941"),
    (0x51, "gfx9-generic"),
    (0x52, "gfx10-1-generic"),
    (0x5a, "gfx1251"),
];

/// The name of the processor whose code objects have `elf_number` in the low byte of `e_flags`, shipped or not.
pub fn processor_name(elf_number: u8) -> Option<&'static str> {
    let shipped = PROCESSORS.iter().map(|processor| (processor.elf_number, processor.name));
    shipped.chain(OTHERS.iter().copied()).find(|&(number, _)| number == elf_number).map(|(_, name)| name)
}

/// The row `name` with default settings.
const fn shipped(name: &str, wave_size: u32) -> Target {
    let mut index = 0;
    while !PROCESSORS[index].name.as_bytes().eq_ignore_ascii_case(name.as_bytes()) {
        index += 1;
    }
    PROCESSORS[index].target(wave_size, Settings::DEFAULT).expect("the processor runs that wavefront size")
}

/// AMD CDNA2.
pub static GFX90A: Target = shipped("gfx90a", 64);

/// AMD CDNA3.
pub static GFX942: Target = shipped("gfx942", 64);

/// AMD CDNA4.
pub static GFX950: Target = shipped("gfx950", 64);

/// AMD RDNA2 in wave32, its default.
pub static GFX1030: Target = shipped("gfx1030", 32);

/// AMD RDNA3 in wave32, its default.
pub static GFX1100: Target = shipped("gfx1100", 32);

/// AMD RDNA3.5 in wave32, its default.
pub static GFX1151: Target = shipped("gfx1151", 32);

/// AMD RDNA4 in wave32, its default.
pub static GFX1201: Target = shipped("gfx1201", 32);

/// AMD RDNA4 in wave64.
pub static GFX1201_WAVE64: Target = shipped("gfx1201", 64);

/// AMD CDNA5.
pub static GFX1250: Target = shipped("gfx1250", 32);
