//! The order of the nodes within a block.

mod graph;
mod groups;
mod latency;
mod spills;
mod sweep;

use gpu_flow::{Block, EntityRef};

use self::graph::{BlockGraph, Builder};
use self::sweep::Choice::{DepthFirst, InOrder, ScalarsFirst};
use self::sweep::Direction::{Down, Up};
use self::sweep::{Choice, Direction, breadth_first, sweep};
use crate::function::{Function, Group};
use crate::liveness::Liveness;
use crate::program::{Program, Size};

/// Which order an attempt starts from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Start {
    Given,
    /// What the attempt before it made.
    Previous,
    BreadthFirst,
}

/// The ways to lower the demand, from the one that changes least.
const ATTEMPTS: [(Start, &[(Direction, Choice)]); 6] = [
    (Start::Given, &[(Up, InOrder)]),
    (Start::Previous, &[(Down, InOrder), (Up, InOrder)]),
    (Start::Previous, &[(Up, DepthFirst)]),
    (Start::Given, &[(Down, DepthFirst), (Up, InOrder)]),
    (Start::Previous, &[(Up, DepthFirst)]),
    (Start::BreadthFirst, &[(Up, InOrder)]),
];

/// How many of the [`ATTEMPTS`] a block is given.
#[derive(Clone, Copy)]
pub enum Effort {
    Full,
    /// Those that keep to its present order. Once a block has had them all, the others hardly ever gain.
    InOrder,
}

/// Reorders blocks, and keeps their [demand](Liveness::demand) up to date. What is live between blocks does not change.
#[derive(Default)]
pub struct Orderer {
    builder: Builder,
    walk: latency::Walk,
}

impl Orderer {
    /// Gives the blocks of `function`, which are still in their given order, the one that its groups ask for.
    pub fn arrange_groups(&mut self, function: &impl Function, program: &mut Program, liveness: &mut Liveness) {
        let mut rest = function.groups();
        for block in function.blocks() {
            let own;
            (own, rest) = rest.split_at(rest.partition_point(|group| group.inst < function.block_insts(block).end));
            if own.is_empty() {
                continue;
            }
            let insts = program.blocks[block.index()].iter().map(|&node| program.nodes[node].inst);
            let insts: Vec<_> = insts.collect();
            let kinds: Vec<_> = insts.iter().map(|inst| inst.map_or(0, |inst| function.kinds(inst))).collect();
            let node_of = |group: &Group| insts[1..insts.len() - 1].partition_point(|&inst| inst <= Some(group.inst));
            let graph = self.builder.build(program, liveness, block);
            let (order, members) = groups::arrange(graph, own.iter().map(|it| (node_of(it) as u32, *it)), &kinds);
            for member in members {
                program.nodes[program.blocks[block.index()][member as usize]].is_grouped = true;
            }
            adopt(program, liveness, block, graph, &order);
        }
    }

    /// Gives `block` the first order whose demand for vector registers is within `limit`, or else the one that spills least.
    /// The demand for scalar registers hardly grows past its limit.
    pub fn lower_demand(
        &mut self,
        program: &mut Program,
        liveness: &mut Liveness,
        block: Block,
        limit: Size,
        effort: Effort,
    ) {
        // No order needs less than what is live at the block's ends.
        let (demand, peak) = (&liveness.demand[block.index()], liveness.peak(block));
        let least = (0, limit.vector.max(demand[0].vector).max(demand[demand.len() - 1].vector));
        if !has_movable_neighbours(program, block) {
            return;
        }
        let graph = self.builder.build_for_sweeps(program, liveness, block);
        // The cost of an order with this `peak`, unless its traffic is above `most`.
        let judge = |order: &[u32], peak: Size, most: u64| {
            let spills = peak.vector - graph.untouched.vector > limit.vector;
            let traffic = if spills { spills::traffic(graph, order, limit.vector, most) } else { 0 };
            (traffic, peak.vector.max(limit.vector))
        };
        let mut order: Vec<_> = (0..graph.len() as u32).collect();
        let (cost, given_room) = (judge(&order, peak, u64::MAX), limit.scalar - peak.scalar);
        let (mut best, mut room) = ((cost, order.clone()), given_room);
        let attempts = match effort {
            Effort::Full => &ATTEMPTS[..],
            Effort::InOrder => &ATTEMPTS[..2],
        };
        for &(start, sweeps) in attempts {
            if best.0 <= least {
                break;
            }
            match start {
                Start::Given => (order, room) = ((0..graph.len() as u32).collect(), given_room),
                Start::BreadthFirst => (order, room) = (breadth_first(graph), 0),
                Start::Previous => {}
            }
            let share = room / sweeps.len() as i32;
            order = sweeps.iter().fold(order, |order, &how| sweep(graph, &order, how, share));
            let peak = graph.demand(&order).fold(Size::default(), Size::max);
            let cost = judge(&order, peak, best.0.0);
            room = limit.scalar - peak.scalar;
            if cost < best.0 && (start != Start::BreadthFirst || room >= given_room.min(0)) {
                best = (cost, order.clone());
            }
        }
        adopt(program, liveness, block, graph, &best.1);
    }

    /// Lowers the demand of `block` for scalar registers towards `limit`, as far as that takes no vector registers past it.
    pub fn lower_scalar_demand(&mut self, program: &mut Program, liveness: &mut Liveness, block: Block, limit: Size) {
        let mut peak = liveness.peak(block);
        let (graph, most) = (self.builder.build_for_sweeps(program, liveness, block), limit.vector.max(peak.vector));
        let mut order: Vec<_> = (0..graph.len() as u32).collect();
        for how in [(Up, InOrder), (Down, ScalarsFirst), (Up, ScalarsFirst)] {
            if peak.scalar <= limit.scalar {
                break;
            }
            let new = sweep(graph, &order, how, 0);
            let new_peak = graph.demand(&new).fold(Size::default(), Size::max);
            if new_peak.scalar < peak.scalar && new_peak.vector <= most {
                (order, peak) = (new, new_peak);
            }
        }
        adopt(program, liveness, block, graph, &order);
    }

    /// Gives `block` an order that takes fewer cycles, if there is one within `limit` and its overdraft for loads.
    pub fn hide_latency(&mut self, program: &mut Program, liveness: &mut Liveness, block: Block, limit: (Size, i32)) {
        if !has_movable_neighbours(program, block) {
            return;
        }
        let graph = self.builder.build(program, liveness, block);
        if let Some((order, demand)) = self.walk.hide(graph, &liveness.demand[block.index()], limit) {
            liveness.demand[block.index()].copy_from_slice(demand);
            reorder(program, block, order);
        }
    }
}

/// Whether `block` has any other order.
fn has_movable_neighbours(program: &Program, block: Block) -> bool {
    let can_move = |node| !program.role(node).is_boundary();
    program.blocks[block.index()].array_windows().any(|&[a, b]| can_move(a) && can_move(b))
}

fn adopt(program: &mut Program, liveness: &mut Liveness, block: Block, graph: &BlockGraph, order: &[u32]) {
    if !order.is_sorted() {
        liveness.demand[block.index()] = graph.demand(order).collect();
        reorder(program, block, order);
    }
}

fn reorder(program: &mut Program, block: Block, order: &[u32]) {
    let nodes = &mut program.blocks[block.index()];
    *nodes = order.iter().map(|&at| nodes[at as usize]).collect();
    program.is_changed[block.index()] = true;
}
