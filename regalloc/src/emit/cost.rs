//! What inserted code costs.

use crate::analysis::layout::Layout;
use crate::output::{Edit, Point};

/// What a spill or a reload of one register costs, in moves.
const TRANSFER: u64 = 4;

/// Counts of edits, each weighted by how often its block runs.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    /// The moves, swaps and recomputations.
    pub moves: u64,
    /// The registers that are spilled or reloaded.
    pub transfers: u64,
}

impl Cost {
    pub fn of(edits: &[(Point, Edit)], layout: &Layout) -> Self {
        let mut cost = Self::default();
        for &(point, edit) in edits {
            let frequency = u64::from(layout.loops.frequency(point.block));
            match edit {
                Edit::Store { from: run, .. } | Edit::Load { to: run, .. } => {
                    cost.transfers += frequency * u64::from(run.len)
                }
                Edit::Move { .. } | Edit::Swap(..) | Edit::Recompute { .. } => cost.moves += frequency,
                Edit::Undefined(_) => {}
            }
        }
        cost
    }

    pub fn in_moves(self) -> u64 {
        self.moves + TRANSFER * self.transfers
    }
}
