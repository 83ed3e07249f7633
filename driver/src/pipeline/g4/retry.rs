//! What to try when a kernel cannot be allocated: more iterations, then 256 registers, then a narrower
//! variant, as far as the user has not fixed them. The last resort is all that again with arrays spilled.

use std::fmt;

use gpu_formats::g4::Arrays;

use crate::RegAlloc;
use crate::files::AllocationOptions;

/// The most general registers with which `waves` threads fit.
pub(crate) fn grfs_for(waves: u32) -> Option<u16> {
    gpu_targets::DG2.registers.group_of(gpu_targets::FileId::GRF).map(|group| group.limit(waves))
}

/// One way to allocate a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Attempt {
    pub simd: u32,
    pub grfs: u16,
    pub max_iterations: u32,
    pub arrays: Arrays,
}

impl fmt::Display for Attempt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { simd, grfs, max_iterations, arrays } = self;
        let arrays = if *arrays == Arrays::Spillable { ", spillable arrays" } else { "" };
        write!(f, "SIMD{simd} with {grfs} GRFs{arrays} and an iteration budget of {max_iterations}")
    }
}

/// What an attempt ran out of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shortage {
    Iterations,
    Registers,
}

/// The attempts that are open to a kernel.
#[derive(Clone, Debug)]
pub(crate) struct Ladder {
    /// From the widest to the narrowest, each with the registers that it starts from.
    variants: Vec<(u32, u16)>,
    fixed_grfs: Option<u16>,
    fixed_iterations: Option<u32>,
    has_arrays: bool,
}

impl Ladder {
    /// `variants` are SIMD widths, each with the register count that its text states.
    pub fn new(
        variants: impl Iterator<Item = (u32, Option<u16>)>,
        has_arrays: bool,
        options: &AllocationOptions,
    ) -> Self {
        let fixed_grfs = options.grf.or(options.waves.and_then(grfs_for));
        let mut variants: Vec<_> = variants.map(|(simd, grfs)| (simd, fixed_grfs.or(grfs).unwrap_or(128))).collect();
        variants.sort_unstable_by(|a, b| b.cmp(a));
        Self { variants, fixed_grfs, fixed_iterations: options.max_iterations, has_arrays }
    }

    fn budget(&self) -> u32 {
        self.fixed_iterations.unwrap_or(gpu_regalloc::Options::default().max_iterations)
    }

    pub fn first(&self) -> Option<Attempt> {
        self.below(u32::MAX, Arrays::Resident)
    }

    /// The first attempt on the widest variant that is narrower than `simd`.
    fn below(&self, simd: u32, arrays: Arrays) -> Option<Attempt> {
        let &(simd, grfs) = self.variants.iter().find(|&&(narrower, _)| narrower < simd)?;
        Some(Attempt { simd, grfs, max_iterations: self.budget(), arrays })
    }

    /// What to try after `failed`.
    pub fn after(&self, failed: Attempt, shortage: Shortage) -> Option<Attempt> {
        let budget = self.budget();
        if shortage == Shortage::Iterations && self.fixed_iterations.is_none() && failed.max_iterations == budget {
            Some(Attempt { max_iterations: RegAlloc::RETRY_FACTOR * budget, ..failed })
        } else if self.fixed_grfs.is_none() && failed.grfs < 256 {
            Some(Attempt { grfs: 256, max_iterations: budget, ..failed })
        } else {
            let can_spill_arrays = self.has_arrays && failed.arrays == Arrays::Resident;
            let again = self.below(u32::MAX, Arrays::Spillable).filter(|_| can_spill_arrays);
            self.below(failed.simd, failed.arrays).or(again)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn attempts(widths: &[u32], options: &AllocationOptions, shortage: Shortage) -> Vec<(u32, u16, u32)> {
        let ladder = Ladder::new(widths.iter().map(|&simd| (simd, None)), false, options);
        let all = std::iter::successors(ladder.first(), |&failed| ladder.after(failed, shortage));
        all.map(|attempt| (attempt.simd, attempt.grfs, attempt.max_iterations)).collect()
    }

    #[test]
    fn iterations_come_before_registers_and_registers_before_a_narrower_variant() {
        let wide = [(32, 128, 10), (32, 128, 40), (32, 256, 10), (32, 256, 40)];
        let narrow = wide.map(|(_, grfs, budget)| (16, grfs, budget));
        assert_eq!(attempts(&[16, 32], &AllocationOptions::default(), Shortage::Iterations), [wide, narrow].concat());
    }

    #[test]
    fn more_iterations_are_not_tried_for_a_lack_of_registers() {
        assert_eq!(attempts(&[16], &AllocationOptions::default(), Shortage::Registers), [(16, 128, 10), (16, 256, 10)]);
    }

    #[test]
    fn what_the_user_fixed_stays_fixed() {
        let fixed = |grf, waves, max_iterations| {
            let options = AllocationOptions { grf, waves, max_iterations, ..AllocationOptions::default() };
            attempts(&[16], &options, Shortage::Iterations)
        };
        assert_eq!(fixed(None, None, Some(1)), [(16, 128, 1), (16, 256, 1)]);
        assert_eq!(fixed(Some(128), None, None), [(16, 128, 10), (16, 128, 40)]);
        assert_eq!(fixed(None, Some(8), Some(2)), [(16, 128, 2)]);
        assert_eq!(fixed(None, Some(4), Some(2)), [(16, 256, 2)]);
    }
}
