//! The phases in order.

use gpu_flow::{Block, EntityRef, Graph};

use crate::emit;
use crate::function::{Error, Function, Role};
use crate::liveness::Liveness;
use crate::order::{Effort, Orderer};
use crate::output::{Goal, Means, Registers, Schedule};
use crate::program::{Program, Size};
use crate::remat::{self, Flow, Repeated};

/// Before any block is reordered, a register may be freed for less than one instruction. That sinks what a loop does
/// not use to where it is used.
const SINKING_PRICE: f32 = 1.0;

/// Afterwards it may cost this many instructions, which is about what a spill and a reload that is waited for cost.
const SPILL_PRICE: f32 = 48.0;

/// The same under [`Means::Cheap`], and under [`Means::KeepingOrder`].
const CHEAP_PRICE: f32 = 4.0;
const KEEPING_ORDER_PRICE: f32 = 2.0;

/// Last of all, freeing a register may cost this many loads that are repeated.
const LOAD_PRICE: f32 = 4.0;

/// A second round of that finishes the work if the first has done most of it.
const LOAD_ROUNDS: usize = 2;

/// The most rounds of rematerialisation at that price.
const ROUNDS: usize = 4;

/// A round that removes less than this share of the excess is the last.
const SMALL_GAIN: f64 = 0.03;

/// A demand that such a round leaves above a bound by one part in so many will not meet it.
const HOPELESS: u32 = 8;

/// One function, read once, from which schedules for any number of goals are made.
pub struct Scheduler {
    graph: Graph,
    /// A function that is too large to follow has none.
    input: Option<State>,
}

#[derive(Clone)]
struct State {
    program: Program,
    liveness: Liveness,
}

impl Scheduler {
    /// Reads `function`.
    pub fn new(function: &impl Function) -> Result<Self, Error> {
        let graph = Graph::of(function)?;
        let mut input = State::of(Program::import(function)?, &graph);
        if let Some(State { program, liveness }) = input.as_mut().filter(|_| !function.groups().is_empty()) {
            Orderer::default().arrange_groups(function, program, liveness);
        }
        Ok(Self { graph, input })
    }

    /// The most registers that are live at once in the function as it was read. A function whose blocks, times the
    /// registers that are live between them, come to more than 2<sup>28</sup> has no figure, and is never changed.
    pub fn demand(&self) -> Option<Registers> {
        self.input.as_ref().map(State::demand)
    }

    /// A schedule that meets `goal`, or comes as near to it as the scheduler can.
    pub fn run(&self, goal: &Goal) -> Schedule {
        self.run_within(goal, u32::MAX).unwrap_or_default()
    }

    /// The same, if it needs at `most` so many vector registers. It takes less time to find that it would need more.
    pub fn run_within(&self, goal: &Goal, most: u32) -> Option<Schedule> {
        let mut state = self.input.clone()?;
        let count = |registers: u32| registers.min(1 << 20) as i32;
        let limit = Size { vector: 2 * count(goal.registers.vector), scalar: count(goal.registers.scalar) };
        let mut orderer = Orderer::default();
        let mut demand = state.demand();
        if goal.reorders_all_blocks && demand.scalar > goal.registers.scalar {
            state.reorder_for_scalars(&mut orderer, limit);
            demand = state.demand();
        }
        if demand.vector > goal.registers.vector {
            self.lower_demand(&mut state, &mut orderer, limit, goal, most);
            if state.demand().vector > most {
                return None;
            }
        }
        let State { program, liveness } = &mut state;
        let may_spill = goal.overdraft > 0 && demand.vector > goal.registers.vector;
        let roomy = Size { vector: limit.vector - 2 * count(goal.headroom), ..limit };
        for block in (0..program.blocks.len()).map(Block::new) {
            if goal.reorders_all_blocks || program.is_changed[block.index()] {
                let spills = may_spill && liveness.peak(block).vector > limit.vector;
                let overdraft = if spills { 2 * count(goal.overdraft) } else { 0 };
                orderer.hide_latency(program, liveness, block, (roomy, overdraft));
            }
        }
        Some(Schedule { demand: state.demand(), ..emit::schedule(&state.program) })
    }

    fn lower_demand(&self, state: &mut State, orderer: &mut Orderer, limit: Size, goal: &Goal, most: u32) {
        let (price, reorders) = match goal.means {
            Means::All => (SPILL_PRICE, true),
            Means::Cheap => (CHEAP_PRICE, true),
            Means::KeepingOrder => (KEEPING_ORDER_PRICE, false),
            Means::Reordering => (SINKING_PRICE, true),
        };
        let flow = Flow::of(&state.program, &self.graph);
        let round = |state: &mut State, what, price| self.rematerialise(state, &flow, limit.vector, what, price);
        self.drop_markers(state, limit.vector);
        round(state, Repeated::Computations, SINKING_PRICE);
        if reorders {
            state.reorder(orderer, limit, Effort::Full);
        }
        let mut has_copies = false;
        for _ in 0..ROUNDS {
            let Some(gain) = round(state, Repeated::Computations, price) else { break };
            has_copies = true;
            // The first round frees nearly all that can be freed, and each one less than the one before.
            if state.demand().vector > most.saturating_add(most / HOPELESS) {
                return;
            } else if gain < SMALL_GAIN {
                break;
            }
        }
        for _ in 0..if goal.repeats_loads { LOAD_ROUNDS } else { 0 } {
            let Some(gain) = round(state, Repeated::Loads, LOAD_PRICE) else { break };
            has_copies = true;
            if gain < 0.5 {
                break;
            }
        }
        if has_copies && reorders {
            state.reorder(orderer, limit, Effort::InOrder);
        }
    }

    /// Removes the instructions that only keep values alive from the blocks that do not fit.
    fn drop_markers(&self, state: &mut State, limit: i32) {
        let is_marker = |node: &_| state.program.role(*node) == Role::KeepAlive;
        let blocks = state.blocks_over(limit).into_iter().map(Block::index);
        let blocks: Vec<_> = blocks.filter(|&block| state.program.blocks[block].iter().any(is_marker)).collect();
        if blocks.is_empty() {
            return;
        }
        let mut program = state.program.clone();
        for block in blocks {
            program.blocks[block].retain(|node| !is_marker(node));
            program.is_changed[block] = true;
        }
        State::of(program, &self.graph).into_iter().for_each(|next| *state = next);
    }

    /// Runs one round of rematerialisation, and keeps its result if that is better. Returns the share of the excess that
    /// is then gone.
    fn rematerialise(&self, state: &mut State, flow: &Flow, limit: i32, what: Repeated, price: f32) -> Option<f64> {
        let excess = state.excess(flow, limit);
        let program = (excess > 0).then(|| remat::round(&state.program, &state.liveness, flow, limit, what, price));
        let next = State::of(program.flatten()?, &self.graph)?;
        let gain = excess.checked_sub(next.excess(flow, limit)).filter(|&gain| gain > 0)?;
        *state = next;
        Some(gain as f64 / excess as f64)
    }
}

impl State {
    fn of(program: Program, graph: &Graph) -> Option<Self> {
        Some(Self { liveness: Liveness::of(&program, graph)?, program })
    }

    fn demand(&self) -> Registers {
        let peak = self.liveness.demand.iter().flatten().copied().fold(Size::default(), Size::max);
        Registers { vector: (peak.vector as u32).div_ceil(2), scalar: peak.scalar as u32 }
    }

    fn blocks_over(&self, limit: i32) -> Vec<Block> {
        (0..self.program.blocks.len()).map(Block::new).filter(|&it| self.liveness.peak(it).vector > limit).collect()
    }

    fn reorder(&mut self, orderer: &mut Orderer, limit: Size, effort: Effort) {
        for block in self.blocks_over(limit.vector) {
            orderer.lower_demand(&mut self.program, &mut self.liveness, block, limit, effort);
        }
    }

    fn reorder_for_scalars(&mut self, orderer: &mut Orderer, limit: Size) {
        for block in (0..self.program.blocks.len()).map(Block::new) {
            if self.liveness.peak(block).scalar > limit.scalar {
                orderer.lower_scalar_demand(&mut self.program, &mut self.liveness, block, limit);
            }
        }
    }

    /// By how much the demand exceeds `limit`, summed over the input's instructions by their frequencies. Copies count with
    /// the instruction after them, so that their number alone adds nothing.
    fn excess(&self, flow: &Flow, limit: i32) -> u64 {
        let in_block = |block: Block| {
            let (mut sum, mut peak) = (0, limit);
            for (&node, size) in self.program.blocks[block.index()].iter().zip(&self.liveness.demand[block.index()]) {
                peak = peak.max(size.vector);
                if peak > limit && !self.program.nodes[node].is_copy {
                    sum += (std::mem::replace(&mut peak, limit) - limit) as u64;
                }
            }
            sum * u64::from(flow.loops.frequency(block))
        };
        (0..self.program.blocks.len()).map(Block::new).map(in_block).sum()
    }
}
