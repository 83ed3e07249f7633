//! A program together with its liveness and ranges.

use super::layout::Layout;
use super::liveness::Liveness;
use super::program::{Mobility, Program, Var};
use super::ranges::Ranges;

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

    /// Whether `var` can be nowhere but at its home.
    #[inline]
    pub fn is_anchored(&self, var: Var) -> bool {
        self.program.vars[var].mobility == Mobility::Stationary || self.ranges.of(var).in_zone
    }

    /// Whether `var` can be live between blocks.
    #[inline]
    pub fn is_global(&self, var: Var) -> bool {
        self.liveness.first_bit(var).is_some()
    }
}
