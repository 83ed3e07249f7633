//! Runs the checker of waits, and tells errors from warnings.

use std::fmt;

use gpu_flow::{EntityRef, Inst};
use gpu_formats::asm::Function;
use gpu_targets::Target;
use gpu_targets::waits::{Assumption, Assumptions, Class, Operation};
use gpu_waitcnt::{Access, CheckError, Checker, Conflict, Danger, Fault, Finding, WaitFunction};

/// No manual promises these, but AMD's hand-written kernels rely on the first and LLVM's code on the second.
const TOLERATED: [Assumption; 2] = [Assumption::LdsOrder, Assumption::FinishedLoads];

/// Why a hazard is only a warning: nothing promises that the code is right, but AMD's own code does the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Doubt {
    Assumption(Assumption),
    /// Two 16-bit loads write the two halves of one register, as clang 23 has them do.
    OtherHalf,
    /// A kernel that never switches on multi-group replay has no wait for replays.
    NoReplayMode,
    /// A load has overwritten another register that is held for replay, and LLVM takes that for a wait.
    TakenAsWaited,
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Assumption(it) => write!(f, "that is right only if {} (--assume {})", it.claim(), it.name()),
            Self::OtherHalf => f.write_str("that is right only if each 16-bit load leaves the other half alone"),
            Self::TakenAsWaited => f.write_str(
                "LLVM leaves this wait out once a load has overwritten another held register, but nothing promises that it may",
            ),
            Self::NoReplayMode => {
                f.write_str("that may be right, since the kernel does not switch on multi-group replay (MODE bit 25)")
            }
        }
    }
}

pub(super) struct Judge {
    pub checker: Checker<'static>,
    /// It also allows whatever has a [`Doubt`].
    tolerant: Checker<'static>,
}

impl Judge {
    pub fn new(target: &'static Target, assumptions: Assumptions) -> Self {
        let checker = |assumptions| Checker::new(target).assuming(assumptions);
        Self { checker: checker(assumptions), tolerant: checker(assumptions.with(TOLERATED)) }
    }

    /// The findings of a function in MIR, each with its doubt if it is a warning.
    pub fn findings(&mut self, function: &impl WaitFunction) -> Result<Vec<(Finding, Option<Doubt>)>, CheckError> {
        self.judge(function, |_| false, |_, _| None)
    }

    /// The same for finished code.
    pub fn findings_in(&mut self, function: &Function<'_>) -> Result<Vec<(Finding, Option<Doubt>)>, CheckError> {
        let Some(amd) = function.target().amd() else { return self.findings(function) };
        let is_replay = |conflict: &Conflict| {
            matches!(conflict.class, Class::VectorReplay | Class::ScalarReplay)
                && matches!(conflict.danger, Danger::SourceOverwritten(_))
        };
        let lacks_replay_mode = function.lacks_replay_mode();
        // With error correction, a 16-bit load writes its whole register.
        let keeps_halves = !amd.features.sramecc || amd.settings.sramecc == Some(false);
        let half = |inst| function.description(inst)?.loaded_half();
        let doubt = |inst, conflict: &Conflict| match conflict.danger {
            _ if is_replay(conflict) && lacks_replay_mode => Some(Doubt::NoReplayMode),
            _ if is_replay(conflict) => {
                is_taken_as_waited(function, conflict.in_flight?, inst).then_some(Doubt::TakenAsWaited)
            }
            Danger::ResultOverwritten(_) if keeps_halves && conflict.class != Class::Lds => {
                (half(inst)? != half(conflict.in_flight?)?).then_some(Doubt::OtherHalf)
            }
            _ => None,
        };
        self.judge(function, |conflict| is_replay(conflict) && amd.settings.xnack == Some(false), doubt)
    }

    /// The checker goes on after a finding as if it were cured, so a warning could hide an error. The errors are
    /// therefore those of the tolerant checker.
    fn judge(
        &mut self,
        function: &impl WaitFunction,
        cannot_happen: impl Fn(&Conflict) -> bool,
        doubt_in_code: impl Fn(Inst, &Conflict) -> Option<Doubt>,
    ) -> Result<Vec<(Finding, Option<Doubt>)>, CheckError> {
        let doubt = |finding: &Finding| {
            let Fault::Hazard(conflicts) = &finding.fault else { return None };
            conflicts.iter().find_map(|each| doubt_in_code(finding.inst, each).or_else(|| doubt_in_class(each)))
        };
        let strict = self.checker.check_excusing(function, &|_, conflict| cannot_happen(conflict))?;
        let mut findings: Vec<_> = strict
            .into_iter()
            .map(|finding| {
                let doubt = doubt(&finding);
                (finding, doubt)
            })
            .collect();
        if findings.iter().all(|(_, doubt)| doubt.is_none()) {
            return Ok(findings);
        }
        findings.retain(|(_, doubt)| doubt.is_some());
        // The checker knows only the younger of two loads into a register, and a third meets the half of the older.
        let is_second_half = |inst: Inst| {
            let found = findings.binary_search_by_key(&inst, |(finding, _)| finding.inst);
            found.is_ok_and(|index| findings[index].1 == Some(Doubt::OtherHalf))
        };
        let errors = self.tolerant.check_excusing(function, &|inst, conflict| match doubt_in_code(inst, conflict) {
            Some(Doubt::OtherHalf) => !conflict.in_flight.is_some_and(is_second_half),
            doubt => doubt.is_some() || cannot_happen(conflict),
        })?;
        findings.retain(|(warning, _)| errors.binary_search_by_key(&warning.inst, |error| error.inst).is_err());
        findings.extend(errors.into_iter().map(|error| (error, None)));
        findings.sort_by_key(|(finding, _)| finding.inst);
        Ok(findings)
    }
}

/// Whether a vector load between `holder` and `inst` overwrites a source of `holder`. Branches end all replays, so the
/// instructions between the two are those of the text.
fn is_taken_as_waited(function: &Function<'_>, holder: Inst, inst: Inst) -> bool {
    const FARTHEST: usize = 1024;
    let accesses = |inst, access| function.operands(inst).filter(move |it| it.access == access).map(|it| it.registers);
    let is_load = |&load: &Inst| {
        matches!(function.operation(load), Operation::GlobalLoad | Operation::BufferLoad | Operation::FlatLoad)
    };
    let mut loads = (holder.index() + 1..inst.index()).take(FARTHEST).map(Inst::new).filter(is_load);
    loads.any(|load| {
        accesses(load, Access::Write).any(|result| accesses(holder, Access::Read).any(|held| held.overlaps(result)))
    })
}

/// Which of [`TOLERATED`] could make `conflict` go away.
fn doubt_in_class(conflict: &Conflict) -> Option<Doubt> {
    match (conflict.class, conflict.danger) {
        (Class::Lds, Danger::ResultOverwritten(_)) => Some(Doubt::Assumption(Assumption::LdsOrder)),
        (Class::VectorReplay, Danger::SourceOverwritten(_)) => Some(Doubt::Assumption(Assumption::FinishedLoads)),
        _ => None,
    }
}
