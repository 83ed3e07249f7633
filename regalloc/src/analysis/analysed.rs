//! A program together with its liveness and ranges.

use super::layout::Layout;
use super::liveness::Liveness;
use super::ranges::{Ranges, Segment};
use crate::collections::bits::count;
use crate::ir::program::{Mobility, Program, Var};
use gpu_flow::EntityRef;

#[derive(Debug, Default)]
pub struct Analysed {
    pub program: Program,
    pub liveness: Liveness,
    pub ranges: Ranges,
}

impl Analysed {
    /// Brings the analyses up to date with the program.
    pub fn refresh(&mut self, layout: &Layout) {
        self.liveness.compute(&mut self.program, layout);
        self.ranges.compute(&mut self.program, layout, &self.liveness);
    }

    /// As [`refresh`](Self::refresh), with only an [outline](Ranges::outline) of the ranges.
    pub fn refresh_outline(&mut self, layout: &Layout) {
        self.liveness.compute(&mut self.program, layout);
        self.ranges.outline(&mut self.program, layout, &self.liveness);
    }

    /// For each position, how many units take a register.
    pub fn levels(&self) -> Vec<i32> {
        self.levels_of(self.ranges.all_segments().iter())
    }

    /// For each position, how many units of `segments` take a register.
    pub fn levels_of<'a>(&self, segments: impl Iterator<Item = &'a Segment>) -> Vec<i32> {
        let mut levels = vec![0; self.program.ops.len() + 1];
        for segment in segments {
            levels[segment.start.index()] += count(segment.units) as i32;
            levels[segment.end.index()] -= count(segment.units) as i32;
        }
        (1..levels.len()).for_each(|position| levels[position] += levels[position - 1]);
        levels
    }

    /// For each variable, its references, weighted by how often their blocks run.
    pub fn weights(&self, layout: &Layout) -> Vec<u32> {
        let mut weights = vec![0_u32; self.program.vars.len()];
        for block in layout.blocks() {
            let frequency = layout.loops.frequency(block);
            for r in self.program.refs_in(self.program.positions(block)) {
                weights[r.var.index()] = weights[r.var.index()].saturating_add(frequency);
            }
        }
        weights
    }

    /// Whether `var` can be nowhere but at its home.
    #[inline]
    pub fn is_unsplittable(&self, var: Var) -> bool {
        self.program.vars[var].mobility == Mobility::Stationary || self.ranges.of(var).in_zone
    }

    #[inline]
    pub fn is_spillable(&self, var: Var) -> bool {
        self.program.vars[var].mobility == Mobility::Free
    }

    /// Whether any op names `var`. One that none names needs no home.
    #[inline]
    pub fn is_named(&self, var: Var) -> bool {
        self.ranges.of(var).align != 0
    }

    /// The alignment that the home of `var` needs. The address of a stationary value may be taken, so all of its own
    /// alignment counts, and not only what its operands need.
    #[inline]
    pub fn alignment(&self, var: Var) -> u8 {
        let data = &self.program.vars[var];
        if data.mobility == Mobility::Stationary { data.align } else { self.ranges.of(var).align }
    }

    /// Whether `var` can be live between blocks.
    #[inline]
    pub fn is_global(&self, var: Var) -> bool {
        self.liveness.first_unit(var).is_some()
    }
}
