//! The hazard checker. It shares the target's tables with the inserter, and no analysis.
//!
//! A forward analysis finds what may be in flight at the end of each block: the claims of `flight`, each
//! with its owner's age. At a join claims unite and ages take the minimum. The transfer function of
//! `machine` credits only the waits that are there, so it is monotone; ages are bounded, so the fixed point
//! is reached on any graph.
//!
//! Only if that met a fault does one more sweep follow. It goes on after each fault as if it had been
//! cured, so that a missing wait is reported once and not at every later use.

mod baseline;
mod compare;
mod conflicts;
mod findings;
mod flight;
mod lds;
mod machine;
mod needless;
mod roles;

use std::collections::HashSet;

use gpu_flow::{Block, Direction, EntityRef, Graph, Inst, Worklist};
use gpu_targets::Target;
use gpu_targets::waits::{Assumption, Assumptions, Mode, WaitRules};

pub use self::baseline::Baseline;
use self::compare::{Fence, compare};
pub use self::findings::{CheckError, Conflict, Danger, Fault, Finding};
use self::flight::{Flight, Snapshot};
pub use self::lds::{LdsRace, LdsRaceKind};
use self::machine::{Excuse, Machine};
pub use self::needless::Needless;
use self::needless::Weakened;
pub use self::roles::MemoryRole;
use crate::WaitFunction;

/// Every hazard in `function`, in layout order. Blocks that nothing reaches have none.
///
/// The function may be anybody's, so it is allowed [what LLVM assumes](Assumption::MADE_BY_LLVM), and also
/// [`Assumption::FullCounter`], on which AMD's hand-written kernels rely. [`Checker::strict`] allows neither.
pub fn check(target: &Target, function: &impl WaitFunction) -> Result<Vec<Finding>, CheckError> {
    Checker::new(target).check(function)
}

/// Every hazard in `output`, and every way in which it fails to honour `input`: each hard wait must survive,
/// each soft wait must be enforced or needless on every path, and no other instruction may change.
/// This judges the inserter, so it is as [strict](Checker::strict) as the inserter is.
pub fn check_against(
    target: &Target,
    input: &impl WaitFunction,
    output: &impl WaitFunction,
) -> Result<Vec<Finding>, CheckError> {
    Checker::new(target).check_against(input, output)
}

/// The checker, for callers that check many functions or that make [`Assumptions`]. It keeps its buffers.
pub struct Checker<'t> {
    target: &'t Target,
    assumptions: Assumptions,
    is_strict: bool,
    graph: Graph,
    flight: Flight,
}

impl<'t> Checker<'t> {
    /// A checker with no assumptions but those that [`check`] describes.
    pub fn new(target: &'t Target) -> Self {
        Self {
            target,
            assumptions: Assumptions::default(),
            is_strict: false,
            graph: Graph::default(),
            flight: Flight::default(),
        }
    }

    /// The same, taking `assumptions` for granted.
    #[must_use]
    pub fn assuming(self, assumptions: Assumptions) -> Self {
        Self { assumptions, ..self }
    }

    /// The same, allowing a function only what the inserter would rely on in it.
    #[must_use]
    pub fn strict(self) -> Self {
        Self { is_strict: true, ..self }
    }

    /// See [`check`].
    pub fn check(&mut self, function: &impl WaitFunction) -> Result<Vec<Finding>, CheckError> {
        self.check_excusing(function, &|_, _| false)
    }

    /// The same, passing over each conflict of an instruction that `excuse` accepts. What is in flight stays so.
    pub fn check_excusing(
        &mut self,
        function: &impl WaitFunction,
        excuse: &dyn Fn(Inst, &Conflict) -> bool,
    ) -> Result<Vec<Finding>, CheckError> {
        self.graph.compute(function)?;
        let customary = Assumption::MADE_BY_LLVM.into_iter().chain([Assumption::FullCounter]);
        let assumptions = self.assumptions.with(customary.filter(|_| !self.is_strict));
        self.analyse(function, assumptions, &[], excuse, Vec::new())
    }

    /// The copies into LDS and the LDS stores of finished code that no wait seems to cover where it should, in layout
    /// order. `role` tells what each instruction does.
    pub fn lds_races(
        &mut self,
        function: &impl WaitFunction,
        role: impl Fn(Inst) -> MemoryRole,
    ) -> Result<Vec<LdsRace>, CheckError> {
        self.graph.compute(function)?;
        Ok(lds::find(function, &self.graph, &self.rules(function.properties().mode(self.assumptions))?, role))
    }

    /// The waits of finished code that are stronger than any rule needs, in layout order. All of them can be weakened
    /// together, and that relies on no assumption but this checker's own.
    ///
    /// A wait that may be a fence is left as it is. `role` tells which instructions other waves can observe.
    pub fn needless(
        &mut self,
        function: &impl WaitFunction,
        role: impl Fn(Inst) -> MemoryRole,
    ) -> Result<Vec<Needless>, CheckError> {
        let known = self.check(function)?;
        let rules =
            self.rules(Mode { assumptions: self.assumptions, ..function.properties().mode(self.assumptions) })?;
        let mut waits = needless::find(function, &self.graph, &rules, role);
        // The search knows the usual rules, and the checker knows all. Where the checker objects, the waits on that
        // counter stay, and if that is not enough, all do.
        for is_last_try in [false, true] {
            let mut new = self.check(&Weakened { function, waits: &waits })?;
            new.retain(|new| known.binary_search_by_key(&new.inst, |known| known.inst).is_err());
            let Some(cure) = new.iter().filter_map(|new| new.fault.cure()).reduce(|all, one| all.combined(one)) else {
                break;
            };
            waits.retain(|wait| {
                !is_last_try && cure.iter().all(|(counter, _)| function.wait(wait.inst).get(counter).is_none())
            });
        }
        Ok(waits)
    }

    fn rules(&self, mode: Mode) -> Result<WaitRules, CheckError> {
        let model = self.target.dependencies.counters().ok_or(CheckError::NoCounters(self.target.name))?;
        Ok(WaitRules::new(model, mode))
    }

    /// See [`check_against`].
    pub fn check_against(
        &mut self,
        input: &impl WaitFunction,
        output: &impl WaitFunction,
    ) -> Result<Vec<Finding>, CheckError> {
        self.graph.compute(input)?;
        self.graph.compute(output)?;
        let mut findings = Vec::new();
        let fences = compare(input, output, &mut findings)?;
        self.analyse(output, self.assumptions, &fences, &|_, _| false, findings)
    }

    fn analyse(
        &mut self,
        function: &impl WaitFunction,
        assumptions: Assumptions,
        fences: &[Fence],
        excuse: Excuse<'_>,
        mut findings: Vec<Finding>,
    ) -> Result<Vec<Finding>, CheckError> {
        let rules = self.rules(function.properties().mode(assumptions))?;
        let mut machine = Machine::new(function, &rules, fences, excuse, &mut self.flight);
        machine.unknowns_may_wait = !self.is_strict && function.properties().finished;
        machine.enter();
        let entry = machine.flight.snapshot();
        let mut analysis =
            Analysis { graph: &self.graph, machine, entry, exits: vec![None; function.num_blocks()], last: None };
        if analysis.reach_fixed_point() {
            findings.extend(analysis.explain());
        }
        findings.extend(analysis.machine.overflow.map(|inst| Finding { inst, fault: Fault::TooManyInFlight }));
        findings.sort_by_key(|finding| finding.inst);
        Ok(findings)
    }
}

struct Analysis<'a, F> {
    graph: &'a Graph,
    machine: Machine<'a, F>,
    entry: Snapshot,
    exits: Vec<Option<Snapshot>>,
    /// The block at whose end the machine stands.
    last: Option<Block>,
}

impl<F: WaitFunction> Analysis<'_, F> {
    /// Sweeps over the blocks whose input changed, until none does. Returns whether any block has a fault.
    fn reach_fixed_point(&mut self) -> bool {
        let mut faulty = false;
        Worklist::default().solve(self.graph, Direction::Forward, |block| {
            self.run(block, |_| true);
            // The state only grows, so a fault that shows on the way is still there at the fixed point.
            faulty |= !self.machine.findings.is_empty();
            self.machine.findings.clear();
            let exit = &mut self.exits[block.index()];
            let changed = !exit.as_ref().is_some_and(|exit| self.machine.flight.matches(exit));
            if changed {
                *exit = Some(self.machine.flight.snapshot());
            }
            changed
        });
        faulty
    }

    /// The faults. What comes round a loop has not been cured, so owners that are already blamed are left out.
    fn explain(&mut self) -> Vec<Finding> {
        (self.machine.curing, self.last) = (true, None);
        let (mut findings, mut blamed) = (Vec::new(), HashSet::new());
        for &block in self.graph.reverse_postorder() {
            self.run(block, |owner| !blamed.contains(&owner));
            self.exits[block.index()] = Some(self.machine.flight.snapshot());
            for finding in &self.machine.findings {
                if let Fault::Hazard(conflicts) = &finding.fault {
                    blamed.extend(conflicts.iter().map(|conflict| conflict.in_flight));
                }
            }
            findings.append(&mut self.machine.findings);
        }
        findings
    }

    fn run(&mut self, block: Block, comes_round: impl Fn(Option<Inst>) -> bool) {
        // The machine is already in the right state if the only way here is from the block that it has just run.
        if self
            .last
            .replace(block)
            .is_some_and(|last| block != Block::ENTRY && self.graph.predecessors(block) == [last])
        {
            return self.machine.run(block);
        }
        self.machine.flight.clear();
        if block == Block::ENTRY {
            self.machine.flight.join(&self.entry, |_| true);
        }
        for &from in self.graph.predecessors(block) {
            if let Some(exit) = &self.exits[from.index()] {
                let forward = self.graph.rank(from) < self.graph.rank(block);
                self.machine.flight.join(exit, |owner| forward || comes_round(owner));
            }
        }
        self.machine.run(block);
    }
}
