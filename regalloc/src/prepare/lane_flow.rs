//! Finds a group's liveness along the paths of single lanes, and where lanes wait while others run.

use super::inactive_lanes::{self, LanePolicy, Protection};
use super::kept_apart;
use super::long_waits::{LongWait, Reach};
use super::strictness::Waiting;
use crate::analysis::analysed::Analysed;
use crate::analysis::layout::{Layout, check_edge};
use crate::collections::table::Table;
use crate::error::Error;
use crate::function::Function;
use crate::ir::program::Program;
use gpu_flow::{Block, EntityRef};

/// How the lanes of [packed](gpu_targets::Lanes::Packed) registers move, where they do not follow the wavefront.
#[derive(Debug, Default)]
pub struct LaneFlow {
    predecessors: Table<Block>,
    /// For each block, the blocks at which lanes may be waiting while it runs.
    waiting_at: Table<Block>,
    /// The waits that are left out of that table.
    long_waits: Vec<LongWait>,
}

impl LaneFlow {
    pub fn of(function: &impl Function, layout: &Layout) -> Result<Self, Error> {
        let blocks = function.num_blocks();
        let mut pairs = Vec::new();
        for from in function.blocks() {
            for &to in function.lane_successors(from) {
                check_edge(function, from, to)?;
                pairs.push((to.as_u32(), from));
            }
        }
        let predecessors = Table::of(blocks, &pairs);
        let parkers: Vec<_> = layout.parks.iter().map(|&(from, at)| (at.as_u32(), from)).collect();
        let parkers = Table::of(blocks, &parkers);
        let (mut seen, mut region) = (vec![u32::MAX; blocks], Vec::new());
        pairs.clear();
        let (mut reach, mut long_waits) = (Reach::default(), Vec::new());
        for at in function.blocks() {
            if let Some(wait) = reach.long_wait(layout, parkers.row(at.index()), at) {
                long_waits.push(wait);
                continue;
            }
            layout.region(parkers.row(at.index()), at, (&mut seen, at.as_u32()), &mut region);
            pairs.extend(region.iter().map(|block| (block.as_u32(), at)));
        }
        Ok(Self { predecessors, waiting_at: Table::of(blocks, &pairs), long_waits })
    }

    /// Computes the liveness of a packed group. Any write to such a register can reach the lanes that wait.
    pub fn follow_packed(&self, input: &mut Analysed, layout: &Layout) -> Waiting {
        let predecessors = |block: Block| self.predecessors.row(block.index());
        input.liveness.summarise(&mut input.program, layout);
        input.liveness.solve(layout, predecessors);
        Waiting {
            at: (!layout.parks.is_empty()).then(|| self.waiting_at.clone()),
            long: self.long_waits.clone(),
            lanes_follow_wavefront: layout
                .blocks()
                .all(|block| predecessors(block) == layout.graph.predecessors(block)),
        }
    }
}

/// Computes the liveness of a [private](gpu_targets::Lanes::Private) group. `policy` is absent if no instruction of
/// the function reads or writes inactive lanes. `spare` is room to work in.
pub fn follow_private(
    input: &mut Analysed,
    spare: &mut Program,
    layout: &Layout,
    mut policy: Option<LanePolicy>,
) -> (Waiting, Protection) {
    let Analysed { program, liveness, .. } = input;
    if policy == Some(LanePolicy::KeepApart) {
        match kept_apart::candidates(program, layout) {
            Some(vars) => kept_apart::lengthen(program, spare, layout, &vars),
            None => policy = Some(LanePolicy::HoldInPlace),
        }
    }
    liveness.compute(program, layout);
    let protection =
        policy.map(|policy| inactive_lanes::protect(program, layout, liveness, policy)).unwrap_or_default();
    // In a waterfall, the lanes that skip a write come round with what they held before.
    let pairs = layout.waterfall_blocks.iter().chain(&protection.waiting);
    let pairs: Vec<_> = pairs.map(|&(block, at)| (block.as_u32(), at)).collect();
    let at = (!pairs.is_empty()).then(|| Table::of(layout.num_blocks(), &pairs));
    (Waiting { at, long: Vec::new(), lanes_follow_wavefront: true }, protection)
}

/// Computes the liveness of a [uniform](gpu_targets::Lanes::Uniform) group, in which no lane has anything of its own.
pub fn follow_uniform(input: &mut Analysed, layout: &Layout) -> Waiting {
    input.liveness.compute(&mut input.program, layout);
    Waiting { at: None, long: Vec::new(), lanes_follow_wavefront: true }
}
