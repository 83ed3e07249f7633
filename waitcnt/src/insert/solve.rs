//! Runs the walks to a fixed point.
//!
//! The walk is not monotone: more in flight at the top of a block can call for a stronger wait, and so leave
//! less in flight at its end. Merging each result into the last would keep what is no longer there, and wait
//! for it. So a block's exit is *replaced*, and a loop whose input shrank starts afresh, since a stale entry
//! could otherwise circle in it for ever. A block whose exit keeps shrinking merges after all.
//!
//! On a tangle of loops even that takes more than linear time, so the work has a budget. Once it is spent every
//! block merges, and the details that can change without end are forgotten.

use std::ops::Range;

use gpu_flow::{Block, Direction, Graph, Worklist, make_room};

use super::input::Input;
use super::order::Order;
use super::plan::Plan;
use super::snapshot::{Difference, Flight, Snapshot};
use super::state::State;
use super::survey::Survey;
use super::walk::{Decision, Demands, EarlyWait, Walk};

/// How often a block's exit may shrink, and how often a loop may start afresh, in one run.
const PATIENCE: u8 = 6;

/// The budget, in visits: this many for each block, and some for a small function with deep loops.
const VISITS_PER_BLOCK: usize = 16;
const SPARE_VISITS: usize = 4096;
/// A visit costs as much as stepping over this many blocks.
const STEPS_PER_VISIT: usize = 32;

/// This many flights, and as many as are in use, may lie unused.
const SPARE_FLIGHTS: usize = 1 << 14;

/// A function, and what is known of it before any wait is decided.
pub(super) struct Problem<'a> {
    pub function: &'a Input<'a>,
    pub plan: &'a Plan,
    pub survey: &'a Survey,
    pub graph: &'a Graph,
    pub order: &'a Order,
}

#[derive(Clone, Debug, Default)]
struct BlockResult {
    /// Kept only where a cycle starts, to tell when it has settled.
    entry: Snapshot,
    exit: Snapshot,
    decisions: Range<usize>,
    may_release: bool,
    /// It has been walked since its loop last started.
    walked: bool,
    /// Its inputs have not changed since.
    settled: bool,
    shrinks: u8,
    restarts: u8,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Solver {
    /// By position in the order.
    results: Vec<BlockResult>,
    flights: Vec<Flight>,
    /// How long `flights` may get before the room that no snapshot uses is taken back.
    compact_at: usize,
    decisions: Vec<Decision>,
    /// Sorted.
    early: Vec<EarlyWait>,
    state: State,
    /// The position of the block whose exit `state` still is.
    state_follows: Option<usize>,
    demands: Demands,
    /// What is left of the budget, in steps.
    steps: usize,
    is_merging: bool,
}

impl Solver {
    pub fn reset(&mut self, problem: &Problem) {
        self.results.clear();
        make_room(&mut self.results, problem.order.blocks().len());
        self.results.resize(problem.order.blocks().len(), BlockResult::default());
        self.flights.clear();
        self.compact_at = SPARE_FLIGHTS;
        self.decisions.clear();
        make_room(&mut self.decisions, problem.survey.num_active() / 2);
        self.early.clear();
        self.steps = (VISITS_PER_BLOCK * self.results.len() + SPARE_VISITS) * STEPS_PER_VISIT;
        (self.is_merging, self.state_follows) = (false, None);
        self.state.configure(problem.plan, problem.survey.needs_heights);
    }

    /// Walks blocks until each one's waits suit what its predecessors leave in flight.
    pub fn solve(&mut self, problem: &Problem) {
        let cycles = &problem.order.cycles;
        let (mut position, mut next_cycle) = (0, 0);
        while position < self.results.len() {
            if self.steps == 0 {
                return self.merge_all(problem);
            }
            self.spend(1);
            if !self.results[position].settled {
                self.spend(STEPS_PER_VISIT);
                self.visit(problem, position);
            }
            let ending = cycles[next_cycle..].iter().take_while(|&&(last, _)| last as usize == position);
            self.spend(ending.clone().count());
            match ending.clone().find(|&&(_, first)| !self.results[first as usize].settled) {
                Some(&(_, first)) => {
                    (position, next_cycle) = (first as usize, cycles.partition_point(|&(last, _)| last < first));
                }
                None => (position, next_cycle) = (position + 1, next_cycle + ending.count()),
            }
        }
    }

    fn spend(&mut self, steps: usize) {
        self.steps = self.steps.saturating_sub(steps);
    }

    /// Whether the budget ran out. The waits are safe, but what each one waits for is no longer known.
    pub fn is_merging(&self) -> bool {
        self.is_merging
    }

    /// Sweeps over the blocks whose input changed, until none does. Exits only grow, so that ends soon.
    #[cold]
    fn merge_all(&mut self, problem: &Problem) {
        let &Problem { graph, order, .. } = problem;
        self.is_merging = true;
        let mut stale = Worklist::default();
        stale.reset(self.results.len(), Direction::Forward);
        (0..self.results.len()).for_each(|position| stale.push(position));
        while let Some(position) = stale.pop() {
            self.visit(problem, position);
            let successors = graph.successors(order.blocks()[position]).iter().map(|&next| order.position(next));
            successors.filter(|&next| !self.results[next].settled).for_each(|next| stale.push(next));
        }
    }

    fn visit(&mut self, problem: &Problem, position: usize) {
        let &Problem { function, plan, survey, graph, order } = problem;
        let block = order.blocks()[position];
        self.results[position].settled = true;
        if self.flights.len() > self.compact_at {
            self.compact();
        }
        self.enter(problem, block);
        let result = &mut self.results[position];
        if order.cycle_end(position).is_some() {
            let entry = self.state.save(plan, &mut self.flights);
            let is_same = result.walked && entry.since(&result.entry, &self.flights) == Difference::Same;
            result.entry.replace(entry, &mut self.flights);
            if is_same {
                return;
            }
        }

        if result.decisions.end == self.decisions.len() {
            self.decisions.truncate(result.decisions.start);
        }
        let start = self.decisions.len();
        let early = &self.early[self.early.partition_point(|wait| wait.block < block)..];
        let early = &early[..early.partition_point(|wait| wait.block == block)];
        let (state, demands, decisions) = (&mut self.state, &mut self.demands, &mut self.decisions);
        let mut walk = Walk { function, plan, survey, state, demands, decisions };
        result.may_release = walk.block(block, order.first_sequence(block), early);
        let count = self.decisions.len() - start;
        if start > result.decisions.start && count <= result.decisions.len() {
            self.decisions.copy_within(start.., result.decisions.start);
            self.decisions.truncate(start);
            result.decisions.end = result.decisions.start + count;
        } else {
            result.decisions = start..start + count;
        }
        if count == 0 {
            result.decisions = 0..0;
        }
        if position < order.reachable().len() && !graph.successors(block).is_empty() {
            self.propagate(problem, position);
        }
        self.results[position].walked = true;
    }

    /// Makes the state what the predecessors of `block` leave in flight.
    fn enter(&mut self, problem: &Problem, block: Block) {
        let &Problem { graph, order, .. } = problem;
        let (predecessors, follows) = (graph.predecessors(block), self.state_follows.take());
        let has_exit = |from: usize| from < order.reachable().len() && self.results[from].walked;
        if follows.is_some_and(|from| has_exit(from) && *predecessors == [order.blocks()[from]]) {
            return;
        }
        self.state.clear();
        for from in predecessors.iter().map(|&predecessor| order.position(predecessor)).filter(|&from| has_exit(from)) {
            self.state.join(&self.results[from].exit, &self.flights);
        }
        self.state.bound_accesses();
    }

    /// A snapshot that grows moves to the end of the flights. This closes the holes that such moves have left.
    #[cold]
    fn compact(&mut self) {
        let snapshots = self.results.iter_mut().flat_map(|result| [&mut result.entry, &mut result.exit]);
        let mut ranges: Vec<_> = snapshots.map(|snapshot| &mut snapshot.flights).collect();
        ranges.sort_unstable_by_key(|range| range.start);
        let mut end = 0;
        for range in ranges {
            self.flights.copy_within(range.clone(), end);
            *range = end..end + range.len();
            end = range.end;
        }
        self.flights.truncate(end);
        self.compact_at = 2 * end + SPARE_FLIGHTS.max(self.results.len());
    }

    /// Stores the exit of the block just walked, and unsettles its successors if it changed.
    fn propagate(&mut self, problem: &Problem, position: usize) {
        let &Problem { plan, graph, order, .. } = problem;
        let result = &mut self.results[position];
        let mut exit = self.state.save(plan, &mut self.flights);
        if result.shrinks >= PATIENCE || self.is_merging {
            self.state.clear();
            self.state.join(&exit, &self.flights);
            self.state.join(&result.exit, &self.flights);
            self.flights.truncate(exit.flights.start);
            if self.is_merging {
                self.state.generalise_accesses(0);
            }
            exit = self.state.save(plan, &mut self.flights);
            self.flights[exit.flights.clone()].iter_mut().filter(|_| self.is_merging).for_each(|each| each.origin = 0);
        } else {
            self.state_follows = Some(position);
        }
        let difference = exit.since(&result.exit, &self.flights);
        result.exit.replace(exit, &mut self.flights);
        if result.walked && difference == Difference::Same {
            return;
        }
        result.shrinks = result.shrinks.saturating_add((result.walked && difference == Difference::Shrank).into());
        for &successor in graph.successors(order.blocks()[position]) {
            let to = order.position(successor);
            self.results[to].settled = false;
            if difference == Difference::Shrank && to > position && !self.is_merging {
                self.restart(order, to);
            }
        }
    }

    /// Forgets the results of the cycles that start at `first`, if any do.
    fn restart(&mut self, order: &Order, first: usize) {
        let result = &mut self.results[first];
        if let Some(last) = order.cycle_end(first).filter(|_| result.walked && result.restarts < PATIENCE) {
            result.restarts += 1;
            self.results[first..=last].iter_mut().for_each(|result| (result.walked, result.settled) = (false, false));
            self.spend(last - first);
        }
    }

    /// Adds `waits`, each with the header of the outermost loop around it, for the next [`solve`](Self::solve).
    /// Returns whether any is new.
    pub fn request(&mut self, order: &Order, waits: impl Iterator<Item = (EarlyWait, Block)>) -> bool {
        let known = self.early.len();
        for (wait, outermost) in waits {
            if self.early[..known].binary_search(&wait).is_err() {
                self.early.push(wait);
                self.restart(order, order.position(outermost));
                let result = &mut self.results[order.position(wait.block)];
                (result.walked, result.settled) = (false, false);
            }
        }
        self.early.sort_unstable();
        self.early.len() > known
    }

    /// A number that the decisions of all blocks together do not exceed.
    pub fn most_decisions(&self) -> usize {
        self.decisions.len()
    }

    pub fn decisions(&self, order: &Order, block: Block) -> &[Decision] {
        &self.decisions[self.results[order.position(block)].decisions.clone()]
    }

    /// Whether stores are in flight at the end of `block`, and none of them can be to scratch.
    pub fn may_release(&self, order: &Order, block: Block) -> bool {
        self.results[order.position(block)].may_release
    }

    /// What `decision` waits for, as it stands at the end of `block`.
    pub fn awaited_at_exit(&self, order: &Order, block: Block, awaited: super::walk::Awaited) -> Option<&Flight> {
        self.results[order.position(block)].exit.find(awaited.subject, awaited.class, &self.flights)
    }
}
