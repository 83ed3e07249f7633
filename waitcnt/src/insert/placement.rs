//! Finds waits that cost less somewhere earlier.
//!
//! Waiting earlier is always safe, so this only makes requests; the solver then works out each count afresh,
//! and the waits that have become needless disappear.

use gpu_flow::{Block, ControlFlow, Dominators, EntityRef, Inst, Loops};
use gpu_targets::waits::{Class, ClassSet};

use super::Options;
use super::order::Sequence;
use super::solve::{Problem, Solver};
use super::walk::{Awaited, Decision, EarlyWait};

/// Moving one wait can uncover another that is worth moving. This many rounds look for them.
const ROUNDS: usize = 3;

/// The search may take this many steps up the dominator tree for each block, and some for a small function. That keeps
/// its time linear in a deep nest. Once they are spent, waits stay where they are.
const STEPS_PER_BLOCK: usize = 32;
const SPARE_STEPS: usize = 1 << 16;

/// A wait for something that was issued in another block.
#[derive(Clone, Copy, Debug)]
struct Site {
    /// Sites with the same value here are all served by one wait.
    group: (Class, Sequence),
    block: Block,
    user: Inst,
    awaited: Awaited,
    producer: Block,
    /// The instruction that holds it waits for something else as well, and would stay.
    rides_along: bool,
}

impl Site {
    fn moved_to(&self, block: Block) -> EarlyWait {
        EarlyWait { block, subject: self.awaited.subject, class: self.awaited.class, user: self.user }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Placement {
    sites: Vec<Site>,
    requests: Vec<EarlyWait>,
    dominators: Dominators,
    /// By loop: the classes that it raises.
    raises: Vec<ClassSet>,
    /// Whether those two are this function's.
    is_prepared: bool,
}

impl Placement {
    /// Moves the waits of a solved function where `options` allow, and solves it again.
    pub fn improve(&mut self, problem: &Problem, loops: &Loops, options: &Options, solver: &mut Solver) {
        self.is_prepared = false;
        let in_loop =
            |site: &Site| loops.innermost(site.block).is_some_and(|id| !problem.order.holds(id, site.producer));
        let mut steps = STEPS_PER_BLOCK * problem.order.blocks().len() + SPARE_STEPS;
        for _ in 0..ROUNDS {
            if solver.is_merging() {
                return;
            }
            self.find_sites(problem, solver);
            if !self.sites.chunk_by(|a, b| a.group == b.group).any(|group| group.len() > 1 || in_loop(&group[0])) {
                break;
            }
            if !self.is_prepared {
                self.prepare(problem, loops);
            }
            let (dominators, raises, requests) = (&self.dominators, &self.raises[..], &mut self.requests);
            let mut search =
                Search { problem, loops, options, solver, dominators, raises, requests, steps: &mut steps };
            for group in self.sites.chunk_by(|a, b| a.group == b.group) {
                if !(options.share_between_branches && group.len() > 1 && search.hoist(group)) {
                    group.chunks(1).for_each(|site| _ = search.hoist(site));
                }
            }
            if !self.submit(problem, loops, solver) {
                break;
            }
        }
        if options.split_at_joins && !solver.is_merging() {
            self.find_sites(problem, solver);
            self.sites.iter().for_each(|site| split(problem, loops, solver, site, &mut self.requests));
            self.submit(problem, loops, solver);
        }
    }

    /// Solves the function again with the requests made. Returns whether any was new.
    fn submit(&mut self, problem: &Problem, loops: &Loops, solver: &mut Solver) -> bool {
        let outermost = |block| loops.outermost(block).map_or(block, |id| loops.header(id));
        let any = solver.request(problem.order, self.requests.drain(..).map(|wait| (wait, outermost(wait.block))));
        if any {
            solver.solve(problem);
        }
        any
    }

    fn prepare(&mut self, problem: &Problem, loops: &Loops) {
        self.is_prepared = true;
        self.dominators.compute(problem.graph);
        self.raises.clear();
        self.raises.resize(loops.iter().len(), ClassSet::EMPTY);
        for &block in problem.graph.reverse_postorder() {
            if let Some(id) = loops.innermost(block) {
                self.raises[id.index()] |= problem.survey.raises(block);
            }
        }
        for (id, parent) in loops.iter().filter_map(|id| Some((id, loops.parent(id)?))) {
            self.raises[parent.index()] = self.raises[parent.index()] | self.raises[id.index()];
        }
    }

    fn find_sites(&mut self, problem: &Problem, solver: &Solver) {
        let &Problem { function, plan, order, .. } = problem;
        self.sites.clear();
        for &block in order.reachable() {
            let first = order.first_sequence(block);
            let own = first..first + function.block_insts(block).len() as Sequence;
            for (decision, together) in solver
                .decisions(order, block)
                .chunk_by(|a, b| a.before == b.before)
                .flat_map(|together| together.iter().map(move |decision| (decision, together)))
            {
                let Some(awaited) = decision.awaited.filter(|awaited| !own.contains(&awaited.origin)) else { continue };
                let producer = order.block_at(awaited.origin);
                // A wait for one member of an unordered class is a wait for all.
                let ordered = plan.queue(awaited.class).ordered;
                let group = (awaited.class, if ordered { awaited.origin } else { order.first_sequence(producer) });
                let user = decision.reason.early_for.unwrap_or(decision.before);
                let length = |decisions: &mut dyn Iterator<Item = &Decision>| {
                    let wait = decisions.map(|decision| (decision.reason.counter, decision.reason.count)).collect();
                    plan.rules.model().encode(wait).count()
                };
                let staying =
                    together.iter().filter(|other| other.awaited.is_none_or(|awaited| own.contains(&awaited.origin)));
                let rides_along =
                    together.len() > 1 && length(&mut staying.clone()) == length(&mut staying.chain([decision]));
                self.sites.push(Site { group, block, user, awaited, producer, rides_along });
            }
        }
        self.sites.sort_by_key(|site| site.group);
    }
}

struct Search<'a> {
    problem: &'a Problem<'a>,
    loops: &'a Loops,
    options: &'a Options,
    solver: &'a Solver,
    dominators: &'a Dominators,
    raises: &'a [ClassSet],
    requests: &'a mut Vec<EarlyWait>,
    /// What is left of the budget.
    steps: &'a mut usize,
}

impl Search<'_> {
    /// Replaces `sites` by one wait at the end of a block that dominates them all, outside every loop that
    /// does not issue what they wait for, if that runs less often than they do.
    fn hoist(&mut self, sites: &[Site]) -> bool {
        let Some(mut place) = self.common_dominator(sites) else { return false };
        while self.options.hoist_from_loops
            && let Some(id) = self.loops.innermost(place).filter(|&id| !self.problem.order.holds(id, sites[0].producer))
            && let Some(above) = self.step_up(self.loops.header(id))
        {
            place = above;
        }
        let cost = |block| u64::from(self.loops.frequency(block));
        let costly = sites.iter().filter(|site| !site.rides_along || self.stalls_each_trip(site));
        // Frequencies stop growing with depth, and a wait still gains by leaving a deep loop.
        let gains = costly.clone().map(|site| cost(site.block)).sum::<u64>() > cost(place)
            || costly.into_iter().any(|site| self.loops.depth(site.block) > self.loops.depth(place));
        let is_in_flight = |site: &Site| {
            let flight = self.solver.awaited_at_exit(self.problem.order, place, site.awaited);
            flight.is_some_and(|flight| flight.origin == site.awaited.origin)
        };
        let hoists = gains && sites.iter().all(is_in_flight);
        if hoists {
            self.requests.extend(sites.iter().map(|site| site.moved_to(place)));
        }
        hoists
    }

    /// Whether the loop around `site` raises the counter that it waits on.
    fn stalls_each_trip(&self, site: &Site) -> bool {
        let plan = self.problem.plan;
        let classes = plan.rules.classes_of(plan.queue(site.awaited.class).counter);
        self.loops.innermost(site.block).is_some_and(|id| self.raises[id.index()].intersects(classes))
    }

    fn common_dominator(&mut self, sites: &[Site]) -> Option<Block> {
        let mut common = sites[0].block;
        for site in &sites[1..] {
            while !self.dominators.dominates(common, site.block) {
                common = self.step_up(common)?;
            }
        }
        Some(common)
    }

    fn step_up(&mut self, block: Block) -> Option<Block> {
        *self.steps = self.steps.checked_sub(1)?;
        self.dominators.immediate(block)
    }
}

/// Where paths bring different ages to a join, requests a wait at the end of those that bring the least.
fn split(problem: &Problem, loops: &Loops, solver: &Solver, site: &Site, requests: &mut Vec<EarlyWait>) {
    let &Problem { graph, order, .. } = problem;
    let age_at_exit =
        |&block: &Block| solver.awaited_at_exit(order, block, site.awaited).map(|flight| (block, flight.age));
    let ages = graph.predecessors(site.block).iter().filter_map(age_at_exit);
    let least = ages.clone().map(|(_, age)| age).min();
    let short = ages.clone().filter(|&(_, age)| Some(age) == least).map(|(block, _)| block);
    let only_leads_here = |block| graph.successors(block).len() == 1 && loops.depth(block) <= loops.depth(site.block);
    if short.clone().count() < ages.count() && short.clone().all(only_leads_here) {
        requests.extend(short.map(|block| site.moved_to(block)));
    }
}
