//! The order of the nodes within a block.

mod graph;
mod latency;
mod spills;
mod sweep;

use gpu_flow::{Block, EntityRef};

use self::graph::{BlockGraph, Builder};
use self::sweep::Choice::{DepthFirst, InOrder};
use self::sweep::Direction::{Down, Up};
use self::sweep::{Choice, Direction, sweep};
use crate::liveness::Liveness;
use crate::program::{Program, Size};

/// Which order an attempt starts from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Start {
    Given,
    /// What the attempt before it made.
    Previous,
}

/// The ways to lower the demand, from the one that changes least.
const ATTEMPTS: [(Start, &[(Direction, Choice)]); 6] = [
    (Start::Given, &[(Up, InOrder)]),
    (Start::Previous, &[(Down, InOrder), (Up, InOrder)]),
    (Start::Previous, &[(Up, DepthFirst)]),
    (Start::Previous, &[(Down, InOrder), (Up, DepthFirst)]),
    (Start::Given, &[(Down, DepthFirst), (Up, InOrder)]),
    (Start::Previous, &[(Up, DepthFirst)]),
];

/// Reorders blocks, and keeps their [demand](Liveness::demand) up to date. What is live between blocks does not change.
#[derive(Default)]
pub struct Orderer {
    builder: Builder,
}

impl Orderer {
    /// Gives `block` the first order whose demand for vector registers is within `limit`, or else the one that spills least.
    pub fn lower_demand(&mut self, program: &mut Program, liveness: &mut Liveness, block: Block, limit: i32) {
        let graph = self.builder.build(program, liveness, block);
        let cost = |order: &[u32]| {
            let peak = graph.demand(order).iter().map(|size| size.vector).fold(limit, i32::max);
            (if peak - graph.untouched.vector > limit { spills::traffic(graph, order, limit) } else { 0 }, peak)
        };
        let mut order: Vec<_> = (0..graph.len() as u32).collect();
        let mut best = (cost(&order), order.clone());
        // No order needs less than what is live at the block's ends.
        let demand = &liveness.demand[block.index()];
        let least = (0, limit.max(demand[0].vector).max(demand[demand.len() - 1].vector));
        for (start, sweeps) in ATTEMPTS {
            if best.0 <= least {
                break;
            }
            if start == Start::Given {
                order.sort_unstable();
            }
            order = sweeps.iter().fold(order, |order, &(direction, choice)| sweep(graph, &order, direction, choice));
            let cost = cost(&order);
            if cost < best.0 {
                best = (cost, order.clone());
            }
        }
        adopt(program, liveness, block, graph, &best.1);
    }

    /// Gives `block` an order that takes fewer cycles, if there is one within `limit`.
    pub fn hide_latency(&mut self, program: &mut Program, liveness: &mut Liveness, block: Block, limit: Size) {
        let can_move = |node| !program.role(node).is_boundary();
        if !program.blocks[block.index()].array_windows().any(|&[a, b]| can_move(a) && can_move(b)) {
            return;
        }
        let graph = self.builder.build(program, liveness, block);
        let given: Vec<_> = (0..graph.len() as u32).collect();
        let cycles = latency::cycles(graph, &given);
        if cycles == graph.infos.iter().map(|info| i64::from(info.timing.issue)).sum() {
            return;
        }
        let order = latency::hide(graph, &given, limit);
        if latency::cycles(graph, &order) < cycles {
            adopt(program, liveness, block, graph, &order);
        }
    }
}

fn adopt(program: &mut Program, liveness: &mut Liveness, block: Block, graph: &BlockGraph, order: &[u32]) {
    if !order.is_sorted() {
        let nodes = &mut program.blocks[block.index()];
        *nodes = order.iter().map(|&at| nodes[at as usize]).collect();
        program.is_changed[block.index()] = true;
        liveness.demand[block.index()] = graph.demand(order);
    }
}
