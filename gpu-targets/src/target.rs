//! The shipped targets, and how to find one by name.

use crate::{Registers, Workgroups, register_tables};
use core::fmt;

use crate::waits::{self, Dependencies};

/// Who makes a GPU. It decides which formats and outside tools apply, never what a pass does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    /// LLVM's MIR and AMD assembly.
    Amd,
    /// IGC's G4 IR and Xe assembly.
    Intel,
}

/// One GPU at one wavefront size.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// The processor's name, as `-mcpu` spells it.
    pub name: &'static str,
    /// Who makes it.
    pub vendor: Vendor,
    /// Lanes in a wavefront; on Intel, in the widest thread.
    pub wave_size: u32,
    /// The lane counts that one instruction may have.
    pub simd_sizes: &'static [u32],
    /// How a program waits for its memory instructions.
    pub dependencies: Dependencies,
    /// Its register files.
    pub registers: Registers,
    /// How workgroups limit occupancy, where they do.
    pub workgroups: Option<Workgroups>,
}

/// AMD CDNA4.
pub static GFX950: Target = Target {
    name: "gfx950",
    vendor: Vendor::Amd,
    wave_size: 64,
    simd_sizes: &[64],
    dependencies: Dependencies::Counters(&waits::GFX950_WAITS),
    registers: register_tables::GFX950,
    workgroups: Some(Workgroups { simds: 4, lds_bytes: 163_840, most: 16, scalar_budgets: &[(7, 90), (8, 74)] }),
};

/// AMD RDNA4 in wave32, its default.
pub static GFX1201: Target = Target {
    name: "gfx1201",
    vendor: Vendor::Amd,
    wave_size: 32,
    simd_sizes: &[32],
    dependencies: Dependencies::Counters(&waits::GFX1201_WAITS),
    registers: register_tables::GFX1201,
    workgroups: Some(Workgroups { simds: 4, lds_bytes: 131_072, most: 32, scalar_budgets: &[] }),
};

/// AMD RDNA4 in wave64.
pub static GFX1201_WAVE64: Target = Target {
    wave_size: 64,
    simd_sizes: &[64],
    dependencies: Dependencies::Counters(&waits::GFX1201_WAVE64_WAITS),
    registers: register_tables::GFX1201_WAVE64,
    ..GFX1201
};

/// AMD CDNA5.
pub static GFX1250: Target = Target {
    name: "gfx1250",
    vendor: Vendor::Amd,
    wave_size: 32,
    simd_sizes: &[32],
    dependencies: Dependencies::Counters(&waits::GFX1250_WAITS),
    registers: register_tables::GFX1250,
    workgroups: Some(Workgroups { simds: 4, lds_bytes: 327_680, most: 16, scalar_budgets: &[] }),
};

/// Intel Xe-HPG.
pub static DG2: Target = Target {
    name: "dg2",
    vendor: Vendor::Intel,
    wave_size: 32,
    simd_sizes: &[8, 16, 32],
    dependencies: Dependencies::Scoreboard(&waits::DG2_SCOREBOARD),
    registers: register_tables::DG2,
    workgroups: None,
};

static SHIPPED: [&Target; 5] = [&GFX950, &GFX1201, &GFX1201_WAVE64, &GFX1250, &DG2];

impl Target {
    /// Every shipped target. A processor's default wavefront size comes first.
    pub fn all() -> &'static [&'static Target] {
        &SHIPPED
    }

    /// The shipped target for `id`, a processor name in any letter case with optional features after
    /// colons (`gfx950:xnack-`). Without `wave_size` it has the processor's default.
    pub fn find(id: &str, wave_size: Option<u32>) -> Result<&'static Target, TargetError> {
        let name = id.split(':').next().unwrap_or(id);
        let mut named = SHIPPED.into_iter().filter(|target| target.name.eq_ignore_ascii_case(name));
        let default = named.clone().next().ok_or(TargetError::Unknown)?;
        let Some(wave_size) = wave_size else { return Ok(default) };
        named
            .find(|target| target.wave_size == wave_size)
            .ok_or(TargetError::WaveSize { name: default.name, wave_size })
    }
}

/// Why [`Target::find`] found nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TargetError {
    /// No shipped processor has that name.
    Unknown,
    /// The processor does not run wavefronts of that size.
    WaveSize {
        /// The processor.
        name: &'static str,
        /// The size that was asked for.
        wave_size: u32,
    },
}

impl fmt::Display for TargetError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown => f.write_str("unknown target; choose gfx950, gfx1201, gfx1250 or dg2"),
            Self::WaveSize { name, wave_size } => write!(f, "{name} does not run wavefronts of {wave_size} lanes"),
        }
    }
}

impl core::error::Error for TargetError {}
