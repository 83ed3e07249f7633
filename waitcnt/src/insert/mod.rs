//! Wait insertion: one forward analysis over ages, run to a fixed point, and then one sweep that emits edits.

mod additions;
mod emit;
mod error;
mod guards;
mod input;
mod options;
mod order;
mod placement;
mod plan;
mod repairs;
mod snapshot;
mod solve;
mod state;
mod survey;
mod vccz;
mod walk;

use gpu_flow::{Block, Graph, Loops, with_room};
use gpu_targets::Target;
use gpu_targets::waits::{Operation, WaitRules};

pub use self::error::WaitError;
use self::input::{Input, InputBuffers};
pub use self::options::Options;
use self::order::Order;
use self::placement::Placement;
use self::plan::Plan;
use self::solve::{Problem, Solver};
use self::survey::Survey;
use crate::{Change, Edit, Properties, WaitFunction, Waits};

/// Computes the waits that functions need. It keeps its buffers, so reuse one for many functions.
#[derive(Clone, Debug)]
pub struct WaitInserter {
    target: Target,
    options: Options,
    /// One for each mode met so far.
    plans: Vec<Plan>,
    graph: Graph,
    input: InputBuffers,
    analysis: Analysis,
}

#[derive(Clone, Debug, Default)]
struct Analysis {
    loops: Loops,
    survey: Survey,
    order: Order,
    solver: Solver,
    placement: Placement,
}

impl WaitInserter {
    /// An inserter for `target`, with the default [`Options`].
    pub fn new(target: &Target) -> Self {
        Self {
            target: *target,
            options: Options::default(),
            plans: Vec::new(),
            graph: Graph::default(),
            input: InputBuffers::default(),
            analysis: Analysis::default(),
        }
    }

    /// The same, with `options`.
    #[must_use]
    pub fn with_options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    /// The inserter in `kept`, with its buffers, if it was made for `target`. Otherwise a new one with `options` takes
    /// its place.
    pub fn kept_for<'k>(kept: &'k mut Option<Self>, target: &Target, options: Options) -> &'k mut Self {
        // A caller's own target may have the name of another.
        let identity = |it: &Target| (it.name, it.wave_size, it.dependencies.counters().map(std::ptr::from_ref));
        kept.take_if(|kept| identity(kept.target()) != identity(target));
        kept.get_or_insert_with(|| Self::new(target).with_options(options))
    }

    /// The target that it inserts waits for.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// The edits that make `function` safe. The same function always gives the same edits.
    pub fn run(&mut self, function: &impl WaitFunction) -> Result<Waits, WaitError> {
        let _span = tracing::debug_span!("waitcnt", target = self.target.name).entered();
        let properties = function.properties();
        let plan = self.plan_for(&properties)?;
        self.graph.compute(function)?;
        let function = self.input.read(function, &self.graph);
        self.analysis.run(&function, properties, &self.plans[plan], &self.target, &self.options)
    }

    /// The index of the plan for a function with these properties.
    fn plan_for(&mut self, properties: &Properties) -> Result<usize, WaitError> {
        let model = self.target.dependencies.counters().ok_or(WaitError::NoCounters(self.target.name))?;
        if properties.expert_scheduling && model.scheduling_mode_register.is_none() {
            return Err(WaitError::NoExpertMode(self.target.name));
        }
        let mode = properties.mode(self.options.assumptions);
        if let Some(index) = self.plans.iter().position(|plan| plan.rules.mode() == mode) {
            return Ok(index);
        }
        self.plans.push(Plan::new(WaitRules::new(model, mode))?);
        Ok(self.plans.len() - 1)
    }
}

impl Analysis {
    fn run(
        &mut self,
        function: &Input,
        properties: Properties,
        plan: &Plan,
        target: &Target,
        options: &Options,
    ) -> Result<Waits, WaitError> {
        let graph = function.graph;
        self.survey.compute(function, properties, plan, target.name)?;
        if !graph.predecessors(Block::ENTRY).is_empty() && !additions::entry_prefetch(plan, &self.survey).is_empty() {
            return Err(WaitError::EntryInLoop);
        }
        self.loops.compute(graph);
        self.order.compute(function, graph, &self.loops);
        let problem = Problem { function, plan, survey: &self.survey, graph, order: &self.order };

        self.solver.reset(&problem);
        self.solver.solve(&problem);
        if !properties.finished && !properties.unoptimized {
            self.placement.improve(&problem, &self.loops, options, &mut self.solver);
        }

        let waits = edits(&problem, &self.solver, target);
        for edit in waits.edits() {
            tracing::trace!(block = %edit.block, inst = %edit.inst, change = ?edit.change, reasons = ?waits.reasons(edit));
        }
        Ok(waits)
    }
}

/// Gathers the edits, kind by kind in the order that they take at one place, and then sorts them by place.
#[inline(never)]
fn edits(problem: &Problem, solver: &Solver, target: &Target) -> Waits {
    let (survey, waited) = (problem.survey, solver.most_decisions());
    let edits = with_room(waited + survey.landmarks.len() + 4);
    let mut waits = Waits { target: Some(*target), edits, reasons: with_room(waited) };
    if !survey.properties.finished {
        repairs::before_waits(problem, &mut waits);
    }
    emit::waits(problem, solver, &mut waits);
    if !survey.properties.finished {
        repairs::after_waits(problem, solver, &mut waits);
    }
    vccz::refresh(problem, &mut waits);
    for &(block, inst) in survey.landmarks.iter().filter(|(_, inst)| survey.operation(*inst) != Operation::Call) {
        waits.push(block, inst, Change::Remove, []);
    }
    let place = |edit: &Edit| (edit.block, edit.inst);
    if !waits.edits.is_sorted_by_key(place) {
        waits.edits.sort_by_key(place);
    }
    waits
}
