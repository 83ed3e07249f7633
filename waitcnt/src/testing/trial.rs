//! One round of the property test: the inserter and the checker against the simulator.

use std::collections::HashSet;
use std::sync::LazyLock;

use arbitrary::Unstructured;
use gpu_flow::EntityRef;
use gpu_targets::Target;
use gpu_targets::waits::{
    Assumption, Assumptions, Class, ClassSet, Counter, CounterInfo, Dependencies, Operation, WaitModel, WaitRules,
};

use super::{Simulation, generate, simulate};
use crate::text::Program;
use crate::{ApplyWaits, Checker, Conflict, Fault, Finding, Options, WaitInserter};

/// How many states one simulation may visit.
const BUDGET: usize = 600;

/// A shipped target for each wait model, as it is and with counters that a small program can fill.
static TARGETS: LazyLock<Vec<Target>> = LazyLock::new(|| {
    let mut seen = HashSet::new();
    let with_counters = Target::all().iter().filter_map(|&&target| Some((target, target.dependencies.counters()?)));
    let with_counters = with_counters.filter(|(_, model)| seen.insert(model.effects.as_ptr()));
    let shrunk = |(target, model): (Target, &WaitModel)| {
        let counters = model.counters.iter().map(|&info| CounterInfo { limit: 3, ..info }).collect();
        let model = Box::leak(Box::new(WaitModel { counters: Vec::leak(counters), ..*model }));
        [target, Target { dependencies: Dependencies::Counters(model), ..target }]
    };
    with_counters.flat_map(shrunk).collect()
});

/// What a [`trial`] came across, to show that a run of them tests something.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    /// Programs in which the simulator found a fault, as the checker did.
    pub faulty: usize,
    /// Programs that the simulator ran in every way without a fault.
    pub proved_clean: usize,
    /// Findings of the checker that an exhaustive simulation confirmed.
    pub confirmed: usize,
}

/// Makes a program from `entropy`, and tries three versions of it: as it is, with the inserter's waits,
/// and with one of those weakened. The second must be clean, and on each the checker and the simulator must
/// agree. Otherwise the error says what went wrong and lists the program.
pub fn trial(entropy: &[u8], coverage: &mut Coverage) -> Result<(), String> {
    let mut random = Unstructured::new(entropy);
    let Ok((judges, input, victim)) = draw(&mut random) else { return Ok(()) };
    judges.judge(&input, victim, coverage)
}

/// The same for a program that is given, such as one that a [`trial`] has printed. It is tried on the target that it
/// names, with no assumption and with all, and with each of its first waits weakened in turn.
pub fn retrial(input: &Program, coverage: &mut Coverage) -> Result<(), String> {
    let named = input.shipped_target().and_then(|target| target.dependencies.counters());
    let named = named.ok_or("the program names no target that has counters")?;
    for target in TARGETS.iter() {
        let Some(model) = target.dependencies.counters().filter(|model| std::ptr::eq(model.effects, named.effects))
        else {
            continue;
        };
        for assumptions in [Assumptions::default(), Assumptions::default().with(Assumption::ALL)] {
            (0..8).try_for_each(|victim| Judges { target, model, assumptions }.judge(input, victim, coverage))?;
        }
    }
    Ok(())
}

fn draw(random: &mut Unstructured<'_>) -> arbitrary::Result<(Judges, Program, usize)> {
    let target = random.choose(&TARGETS)?;
    let model = target.dependencies.counters().ok_or(arbitrary::Error::IncorrectFormat)?;
    let mut assumptions = Assumptions::default();
    for assumption in Assumption::ALL {
        assumptions = assumptions.with(random.ratio(1, 4)?.then_some(assumption));
    }
    let victim = random.arbitrary::<u8>()?.into();
    Ok((Judges { target, model, assumptions }, generate(model, random)?, victim))
}

#[derive(Clone, Copy)]
struct Judges {
    target: &'static Target,
    model: &'static WaitModel,
    assumptions: Assumptions,
}

impl Judges {
    fn judge(self, input: &Program, victim: usize, coverage: &mut Coverage) -> Result<(), String> {
        self.run(input, victim, coverage).map_err(|problem| {
            let (Self { target, assumptions, .. }, CounterInfo { counter, limit, .. }) = (self, self.model.counters[0]);
            format!("{problem}\n{} with {counter} up to {limit}, {assumptions:?}; the input:\n{input}", target.name)
        })
    }

    fn run(self, input: &Program, victim: usize, coverage: &mut Coverage) -> Result<(), String> {
        let mut checker = Checker::new(self.target).assuming(self.assumptions).strict();
        let mut findings = checker.check(input).map_err(|error| error.to_string())?;
        findings.retain(|finding| finding.fault != Fault::LeftSoft);
        self.agree(input, &findings, coverage)?;

        let options =
            Options { assumptions: self.assumptions, split_at_joins: victim.is_multiple_of(4), ..Options::default() };
        let mut inserter = WaitInserter::new(self.target).with_options(options);
        let waits = inserter.run(input).map_err(|error| error.to_string())?;
        let text = Program::capture(self.target, input).map_err(|error| error.to_string())?.to_string();
        let copy: Program = text.parse().map_err(|error| format!("{error} of\n{text}"))?;
        if copy.to_string() != text || inserter.run(&copy).as_ref() != Ok(&waits) {
            return Err(format!("the text form is another program:\n{text}"));
        }
        let mut output = input.clone();
        output.apply_waits(&waits);
        let findings = checker.check_against(input, &output).map_err(|error| error.to_string())?;
        if !findings.is_empty() {
            return Err(format!("the checker rejects the inserter's output: {findings:?}\n{output}"));
        }
        self.agree(&output, &findings, coverage)?;

        let mut waits: Vec<_> =
            output.instructions_mut().iter_mut().filter(|each| each.operation == Operation::Wait).collect();
        let Some(index) = victim.checked_rem(waits.len()) else { return Ok(()) };
        let wait = &mut waits[index].wait;
        let Some((counter, count)) = wait.iter().nth(victim / 7 % wait.iter().count().max(1)) else { return Ok(()) };
        *wait = wait.without(counter);
        if self.model.counters.iter().any(|info| info.counter == counter && count + 1 < info.limit) {
            *wait = wait.and(counter, count + 1);
        }
        let findings = checker.check_against(input, &output).map_err(|error| error.to_string())?;
        self.agree(&output, &findings, coverage)
    }

    fn agree(self, program: &Program, findings: &[Finding], coverage: &mut Coverage) -> Result<(), String> {
        let seen = simulate(self.model, self.assumptions, program, BUDGET);
        let faulty = !seen.hazards.is_empty() || !seen.broken_fences.is_empty();
        if faulty && findings.is_empty() {
            return Err(format!("the checker accepts what the simulator rejects: {seen:?}\n{program}"));
        }
        coverage.faulty += usize::from(faulty);
        coverage.proved_clean += usize::from(!faulty && seen.exhaustive);
        let cautious = self.cautious_classes(program);
        for finding in findings.iter().filter(|_| seen.exhaustive) {
            match confirms(&seen, finding, cautious) {
                Some(true) => coverage.confirmed += 1,
                Some(false) => {
                    let at = &program.instructions()[finding.inst.index()];
                    return Err(format!("no run shows {finding:?} at `{at}`: {seen:?}\n{program}"));
                }
                None => {}
            }
        }
        Ok(())
    }

    /// The classes on which the checker may demand more than real queues need. Their rules depend on a
    /// second class, and the checker does not know whether both are pending on the same run.
    fn cautious_classes(self, program: &Program) -> ClassSet {
        let rules = WaitRules::new(self.model, program.properties.mode(self.assumptions));
        let effects = program.instructions().iter().filter_map(|each| rules.effect(each.operation));
        let raised = effects.fold(ClassSet::EMPTY, |all, effect| all | effect.raises);
        let is_disturbed = |&class: &Class| rules.class(class).is_some_and(|info| info.disturbed_by.intersects(raised));
        let settled = self.model.implications.iter().map(|implication| implication.settles);
        rules
            .classes()
            .iter()
            .filter(is_disturbed)
            .chain(settled)
            .chain([Class::BarrierScc, Class::BeforeMatrix])
            .collect()
    }
}

/// Whether the simulation shows `finding` too. None if it need not.
fn confirms(seen: &Simulation, finding: &Finding, cautious: ClassSet) -> Option<bool> {
    let is_exact = |conflict: &Conflict| !cautious.contains(conflict.class) && conflict.disturbed_by.is_none();
    match &finding.fault {
        Fault::Hazard(conflicts) if !conflicts.iter().any(is_exact) => None,
        Fault::FenceLost(wait) => {
            let exact = wait.iter().any(|(counter, count)| count == 0 && ![Counter::X, Counter::Km].contains(&counter));
            exact.then_some(!seen.broken_fences.is_empty())
        }
        Fault::HardWaitLost(_) => None,
        _ => Some(seen.hazards.contains(&finding.inst)),
    }
}
