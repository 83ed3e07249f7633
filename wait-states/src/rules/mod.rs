//! The rules of each target, as data. The pass and the checker share this, and no analysis.

mod gfx1250;
mod gfx9;
mod mfma;
mod rdna;
mod rule;
mod sides;
pub(crate) mod stateful;
mod vocabulary;

use gpu_isa::Isa;
use gpu_targets::Target;
use gpu_targets::amd::InstructionSet;

pub(crate) use rdna::WAITS_FOR_VALU;
pub(crate) use rule::{Condition, FORWARDED_AGE, FORWARDED_GAP, Tolerated};
pub use rule::{Cure, Rule};
pub use vocabulary::Clock;
pub(crate) use vocabulary::{Class, TENSOR_LIMIT, Ticks, Uses, alu_field};

use crate::function::Error;
use stateful::{GFX11_WAVE64_MARKING, GFX12_MARKING, Marking};

/// A set of a target's rules, by their places in [`Rules::distances`].
pub(crate) type RuleSet = u64;

/// The places of the members of `set`.
#[inline]
pub(crate) fn members(mut set: RuleSet) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let index = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(index)
    })
}

/// Everything that one target leaves to software.
#[derive(Clone, Debug)]
pub(crate) struct Rules {
    pub isa: Isa,
    pub distances: Vec<&'static Rule>,
    pub marking: Option<&'static Marking>,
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
    /// Whether matrix and f64 instructions run beside others, which changes how `s_delay_alu` counts them.
    pub coexecutes: bool,
}

impl Rules {
    pub fn of(target: &Target) -> Result<Self, Error> {
        use InstructionSet::*;
        let (isa, amd) = Isa::of(target).zip(target.amd()).ok_or(Error::Target(target.name))?;
        let (set, is_wave64) = (isa.set(), isa.wave_size() == 64);
        let may_replay = amd.features.xnack && amd.settings.xnack != Some(false);
        Ok(Self {
            isa,
            distances: tables(set, is_wave64).into_iter().flatten().collect(),
            marking: match set {
                Gfx1100 | Gfx1150 if is_wave64 => Some(&GFX11_WAVE64_MARKING),
                Gfx1200 => Some(&GFX12_MARKING),
                _ => None,
            },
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
            coexecutes: set == Gfx1250,
        })
    }

    /// The rules of which `test` holds.
    pub fn select(&self, test: impl Fn(&Rule) -> bool) -> RuleSet {
        self.distances.iter().enumerate().fold(0, |set, (index, rule)| set | RuleSet::from(test(rule)) << index)
    }
}

fn tables(set: InstructionSet, is_wave64: bool) -> Vec<&'static [Rule]> {
    use InstructionSet::*;
    let gfx9 = [gfx9::COMMON, mfma::COMMON];
    let from_gfx942 = [gfx9::FROM_GFX942, mfma::FROM_GFX942, mfma::SGEMM_USED];
    let slow_matrices = [mfma::XDL_FROM_GFX950, mfma::DGEMM_FROM_GFX950, mfma::GFX950];
    let fast_matrices = [mfma::XDL_BEFORE_GFX950, mfma::DGEMM_BEFORE_GFX950];
    let gfx11 = [rdna::FROM_GFX11, rdna::GRAPHICS, if is_wave64 { rdna::GFX11_WAVE64 } else { &[] }];
    match set {
        Gfx90a => [&gfx9[..], &fast_matrices, &[gfx9::GFX90A, mfma::GFX90A]].concat(),
        Gfx942 => [&gfx9[..], &from_gfx942, &fast_matrices, &[mfma::GFX942, mfma::SGEMM_INTO_XDL]].concat(),
        Gfx950 => [&gfx9[..], &from_gfx942, &slow_matrices, &[gfx9::GFX950]].concat(),
        // Generic code runs on both, so it needs the larger distance of the two.
        Gfx9_4Generic => [&gfx9[..], &from_gfx942, &slow_matrices, &[mfma::SGEMM_INTO_XDL]].concat(),
        Gfx1030 => Vec::new(),
        Gfx1100 => [&gfx11[..], &[rdna::GFX1100]].concat(),
        Gfx1150 => gfx11.to_vec(),
        Gfx1200 => vec![rdna::FROM_GFX11, rdna::GRAPHICS, rdna::FROM_GFX12],
        Gfx1250 => vec![rdna::FROM_GFX11, rdna::FROM_GFX12, gfx1250::RULES],
    }
}
