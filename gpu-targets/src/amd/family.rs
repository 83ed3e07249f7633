//! What the processors of one family share, and how a row becomes a [`Target`].

use crate::registers::{FileId, Lanes, RegisterFile, RegisterGroup, Registers, SpillHome, Step, Widths};
use crate::subtarget::{Features, InstructionSet, Settings, Subtarget};
use crate::target::{Target, Vendor, Workgroups};
use crate::waits::{Dependencies, WaitModel};

/// Processors that differ in nothing that a compiler must know.
#[derive(Clone, Copy, Debug)]
pub struct Family {
    /// Their instructions.
    pub instructions: InstructionSet,
    /// What they have.
    pub features: Features,
    /// Each wavefront size that they run, the default first.
    pub modes: &'static [WaveMode],
    /// The local memory of a compute unit, or of a workgroup processor where there are such.
    pub lds_bytes: u32,
    /// Local memory is allotted in multiples of this many bytes.
    pub lds_granule: u32,
    /// How a wave is charged for SGPRs, where it is: the entry at `n / 2 - 1` is for `n` unnumbered SGPRs.
    pub(super) scalar_charges: Option<&'static [ScalarCharge; 3]>,
}

/// What depends on the wavefront size.
#[derive(Clone, Copy, Debug)]
pub struct WaveMode {
    /// The lanes of a wavefront, as a list of one for [`Target::simd_sizes`].
    pub lanes: &'static [u32; 1],
    /// The registers.
    pub registers: Registers,
    /// The counters.
    pub waits: &'static WaitModel,
}

/// The registers of a family whose SGPRs limit occupancy, for one number of unnumbered SGPRs.
#[derive(Clone, Copy, Debug)]
pub(super) struct ScalarCharge {
    /// Replaces the groups of [`WaveMode::registers`].
    pub groups: &'static [RegisterGroup],
    /// [`Workgroups::scalar_budgets`].
    pub budgets: &'static [(u32, u16)],
}

/// One row of [`PROCESSORS`](super::PROCESSORS). A processor of a known family needs nothing else:
///
/// ```
/// use gpu_targets::amd::{Processor, RDNA3_5_SMALL, Settings};
///
/// let target = Processor::new("gfx1159", 0x7f, &RDNA3_5_SMALL).target(64, Settings::DEFAULT).unwrap();
/// assert_eq!((target.name, target.max_waves()), ("gfx1159", 16));
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Processor {
    /// Its name, as `-mcpu` spells it.
    pub name: &'static str,
    /// Its number in the `e_flags` of a code object.
    pub elf_number: u8,
    /// [`Subtarget::generic_version`].
    pub generic_version: u8,
    /// [`Subtarget::initialises_16_sgprs`].
    pub initialises_16_sgprs: bool,
    /// All else about it.
    pub family: &'static Family,
}

impl Processor {
    /// A row.
    pub const fn new(name: &'static str, elf_number: u8, family: &'static Family) -> Self {
        Self { name, elf_number, generic_version: 0, initialises_16_sgprs: false, family }
    }

    /// The same row as a generic processor, in `version` of its definition.
    pub const fn generic(self, version: u8) -> Self {
        Self { generic_version: version, ..self }
    }

    /// The same row with the fault that LLVM calls `user-sgpr-init16-bug`.
    pub const fn initialising_16_sgprs(self) -> Self {
        Self { initialises_16_sgprs: true, ..self }
    }

    /// The target for wavefronts of `wave_size` lanes, if the processor runs those.
    pub const fn target(&self, wave_size: u32, settings: Settings) -> Option<Target> {
        let mut index = 0;
        while index < self.family.modes.len() {
            if self.family.modes[index].lanes[0] == wave_size {
                return Some(self.target_in(&self.family.modes[index], settings));
            }
            index += 1;
        }
        None
    }

    pub(crate) const fn target_in(&self, mode: &WaveMode, settings: Settings) -> Target {
        let Family { instructions, features, lds_bytes, lds_granule, .. } = *self.family;
        let settings = settings.limited_to(&features);
        // `flat_scratch` lies above `xnack_mask`, which lies above VCC, and a wave pays up to the highest that it needs.
        let unnumbered_sgprs = match (self.family.scalar_charges, settings.flat_scratch, settings.xnack) {
            (None, ..) | (_, false, Some(false)) => 2,
            (_, false, _) => 4,
            (_, true, _) => 6,
        };
        let (groups, scalar_budgets) = match self.family.scalar_charges {
            Some(charges) => {
                let charge = charges[unnumbered_sgprs as usize / 2 - 1];
                (charge.groups, charge.budgets)
            }
            None => (mode.registers.groups, &[] as &[_]),
        };
        let spans_two_units = features.workgroup_processors && !settings.cumode;
        let share = if settings.cumode { 2 } else { 1 };
        Target {
            name: self.name,
            vendor: Vendor::Amd,
            wave_size: mode.lanes[0],
            simd_sizes: mode.lanes,
            dependencies: Dependencies::Counters(mode.waits),
            registers: Registers { groups, ..mode.registers },
            workgroups: Some(Workgroups {
                simds: 4 / share,
                lds_bytes: lds_bytes / share,
                lds_granule,
                most: if spans_two_units { 32 } else { 16 },
                scalar_budgets,
                unnumbered_sgprs,
                subtarget: Subtarget {
                    instructions,
                    elf_number: self.elf_number,
                    generic_version: self.generic_version,
                    initialises_16_sgprs: self.initialises_16_sgprs,
                    features,
                    settings,
                },
            }),
        }
    }
}

pub(super) const fn files(sgprs: u16, vgprs: u16, agprs: u16) -> [RegisterFile; 4] {
    [
        RegisterFile::new("SGPR", "s", sgprs),
        RegisterFile::new("VCC", "vcc", 2),
        RegisterFile::new("VGPR", "v", vgprs),
        RegisterFile::new("AGPR", "a", agprs),
    ]
}

/// From RDNA on, every wave gets all of its SGPRs.
pub(super) const UNCHARGED_SGPRS: &[Step] = &Step::list([(106, 16)]);

pub(super) const fn scalar_group(wave_size: u16, steps: &'static [Step]) -> RegisterGroup {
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
        moves: Widths::EVEN_PAIRS,
        transfers: Widths::SINGLE,
        swaps: false,
        window: None,
    }
}

/// VGPRs whose tuples may start anywhere, which move one at a time, and which spill four at a time.
pub(super) const fn vector_group(steps: &'static [Step]) -> RegisterGroup {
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
        moves: Widths::SINGLE,
        transfers: Widths { lengths: &[1, 2, 3, 4], align: 1 },
        swaps: true,
        window: None,
    }
}

/// The same where tuples start at even numbers, and one move carries a pair.
pub(super) const fn aligned_vector_group(steps: &'static [Step]) -> RegisterGroup {
    let transfers = Widths { lengths: &[1, 2, 3, 4], align: 2 };
    RegisterGroup { moves: Widths::EVEN_PAIRS, transfers, ..vector_group(steps) }
}

/// `group`, where scratch memory is reached through a buffer descriptor. Such memory is interleaved by dwords, so an
/// instruction spills one register.
pub(super) const fn spilling_through_a_descriptor(group: RegisterGroup) -> RegisterGroup {
    RegisterGroup { transfers: Widths { lengths: &[1], ..group.transfers }, ..group }
}

/// The steps of 1,024 VGPRs that are allotted by 16, for waves that can name 256 of them and then for larger ones.
pub(super) const STEPS_OF_1024: [Step; 12] = Step::list([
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
