//! Which rules each target has.

use gpu_isa::Isa;
use gpu_targets::Target;
use gpu_targets::amd::{Features, InstructionSet};

use super::index::Index;
use super::rule::Rule;
use super::stateful::{GFX11_WAVE64_MARKING, GFX12_MARKING, Marking};
use super::vocabulary::{Class, alu_field};
use super::{gfx9, gfx1250, mfma, rdna};
use crate::function::Error;

/// Everything that one target leaves to software.
#[derive(Clone, Debug)]
pub(crate) struct Rules {
    pub isa: Isa,
    pub features: Features,
    pub distances: Vec<&'static Rule>,
    pub index: Index,
    pub marking: Option<&'static Marking>,
    /// Whether it has the hazard of [partial forwarding](super::stateful::PARTIAL_FORWARDING).
    pub forwards_partly: bool,
    /// The kinds of memory instruction that form soft clauses.
    pub replayed: Class,
    /// The bits of its operand that `s_nop` reads.
    pub nop_mask: u8,
    /// The most wait states that we ask of one `s_nop`. One table of the CDNA2 manual stops at 8.
    pub longest_nop: u8,
    /// The most instructions in a hard clause, or 0 without `s_clause`.
    pub longest_clause: u8,
    pub clauses_hold_stores: bool,
    /// Whether an MFMA with f32 inputs runs outside the matrix core.
    pub has_sgemm: bool,
    pub has_delays: bool,
    /// Whether AMD's libraries keep even an aligned scalar load [off its own address](super::errata::LOAD_OVER_BASE).
    pub replays_aligned_loads: bool,
    /// The fields of `s_wait_alu` that only these rules ask for. Expert scheduling mode has uses for the others.
    pub own_alu_fields: u16,
}

impl Rules {
    pub fn of(target: &Target) -> Result<Self, Error> {
        use InstructionSet::*;
        let (isa, amd) = Isa::of(target).zip(target.amd()).ok_or(Error::Target(target.name))?;
        let (set, is_wave64) = (isa.set(), isa.wave_size() == 64);
        let may_replay = amd.features.xnack && amd.settings.xnack != Some(false);
        let is_gfx11 = matches!(set, Gfx1100 | Gfx1150);
        let distances: Vec<_> = tables(set).iter().copied().flatten().collect();
        Ok(Self {
            isa,
            features: amd.features,
            index: Index::new(&distances),
            distances,
            marking: match (amd.features.marks_sgpr_pairs, is_gfx11 && is_wave64) {
                (true, _) => Some(&GFX12_MARKING),
                (false, true) => Some(&GFX11_WAVE64_MARKING),
                (false, false) => None,
            },
            forwards_partly: is_gfx11 && is_wave64,
            replayed: match set {
                _ if !may_replay => Class::empty(),
                Gfx1250 => Class::SMEM,
                _ => Class::SMEM | Class::VMEM,
            },
            nop_mask: if set == Gfx1250 { 0x7f } else { 0xf },
            longest_nop: if set == Gfx90a { 8 } else { 16 },
            longest_clause: match set {
                Gfx90a | Gfx942 | Gfx950 | Gfx9_4Generic => 0,
                Gfx1100 | Gfx1150 | Gfx1200 => 32,
                Gfx1030 | Gfx1250 => 63,
            },
            clauses_hold_stores: set != Gfx1030,
            has_sgemm: set != Gfx90a,
            has_delays: has_delays(set),
            replays_aligned_loads: set == Gfx1250,
            own_alu_fields: alu_field::SCALAR_WRITES
                | if is_gfx11 { alu_field::VA_VDST | alu_field::VM_VSRC } else { 0 },
        })
    }
}

pub(crate) fn has_delays(set: InstructionSet) -> bool {
    use InstructionSet::*;
    matches!(set, Gfx1100 | Gfx1150 | Gfx1200 | Gfx1250)
}

pub(crate) fn tables(set: InstructionSet) -> Vec<&'static [Rule]> {
    use InstructionSet::*;
    let gfx9 = [gfx9::COMMON, mfma::COMMON];
    let from_gfx942 = [gfx9::FROM_GFX942, mfma::FROM_GFX942, mfma::SGEMM_USED];
    let slow_matrices = [mfma::XDL_FROM_GFX950, mfma::DGEMM_FROM_GFX950, mfma::GFX950];
    let fast_matrices = [mfma::XDL_BEFORE_GFX950, mfma::DGEMM_BEFORE_GFX950];
    match set {
        Gfx90a => [&gfx9[..], &fast_matrices, &[gfx9::GFX90A, mfma::GFX90A]].concat(),
        Gfx942 => [&gfx9[..], &from_gfx942, &fast_matrices, &[mfma::GFX942, mfma::SGEMM_INTO_XDL]].concat(),
        Gfx950 => [&gfx9[..], &from_gfx942, &slow_matrices, &[gfx9::GFX950]].concat(),
        // Generic code runs on both, so it needs the larger distance of the two.
        Gfx9_4Generic => [&gfx9[..], &from_gfx942, &slow_matrices, &[mfma::SGEMM_INTO_XDL]].concat(),
        Gfx1030 => Vec::new(),
        Gfx1100 => vec![rdna::FROM_GFX11, rdna::GRAPHICS, rdna::GFX1100],
        Gfx1150 => vec![rdna::FROM_GFX11, rdna::GRAPHICS],
        Gfx1200 => vec![rdna::FROM_GFX11, rdna::GRAPHICS, rdna::FROM_GFX12],
        Gfx1250 => vec![rdna::FROM_GFX11, rdna::FROM_GFX12, gfx1250::RULES],
    }
}
