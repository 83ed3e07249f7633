//! Dominators, loops, and the blocks of divergent loops.
//!
//! A lane that has left such a loop waits while the others go round again. Its own vector registers keep what it last
//! wrote, but the scalar ones move on, so a value computed from them cannot be computed again afterwards.

use gpu_flow::{Block, Dominators, EntityRef, Graph, Loops};

use crate::program::Program;

/// What rematerialisation knows of the control flow, which no phase changes.
pub struct Flow {
    pub dominators: Dominators,
    pub loops: Loops,
    /// For each block, whether it may run again while lanes that have been through it wait.
    pub runs_while_lanes_wait: Vec<bool>,
}

impl Flow {
    pub fn of(program: &Program, graph: &Graph) -> Self {
        let (dominators, loops) = (Dominators::of(graph), Loops::of(graph));
        let runs_while_lanes_wait = blocks_that_run_again(&program.parks, graph, &dominators, &loops);
        Self { dominators, loops, runs_while_lanes_wait }
    }
}

/// For each block, whether the wavefront may come back to it while lanes that have been through it are waiting.
fn blocks_that_run_again(parks: &[Option<Block>], graph: &Graph, dominators: &Dominators, loops: &Loops) -> Vec<bool> {
    let (mut runs_again, mut seen_from) = (vec![false; parks.len()], vec![None; parks.len()]);
    let mut stack = Vec::new();
    for (from, park) in (0..).map(Block::from_u32).zip(parks) {
        let (Some(park), Some(outermost)) = (*park, loops.outermost(from)) else { continue };
        stack.push(from);
        while let Some(block) = stack.pop() {
            for &next in graph.successors(block) {
                let goes_on = next != park && loops.outermost(next) == Some(outermost);
                if goes_on && seen_from[next.index()].replace(from) != Some(from) {
                    runs_again[next.index()] |= dominators.dominates(next, from);
                    stack.push(next);
                }
            }
        }
    }
    runs_again
}
