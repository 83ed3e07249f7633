//! The findings of the checker of waits, in words.

use gpu_flow::{EntityRef, Inst};
use gpu_formats::asm::Function;
use gpu_targets::Target;
use gpu_targets::waits::{Operation, Wait};
use gpu_waitcnt::{Access, Conflict, Danger, Fault, Finding, Registers, WaitFunction};

use super::judge::Doubt;
use super::sites::{Sites, cured_by};
use crate::files::{FindingCause, FindingKind, HazardFinding, Severity, Site};

/// The write before a load is looked for among this many instructions.
const LOOK_BACK: usize = 4096;

/// `finding` in words. It is a warning if there is a `doubt`.
pub(super) fn describe(
    finding: &Finding,
    doubt: Option<Doubt>,
    function: Option<&str>,
    target: &Target,
    site: impl Fn(Inst) -> Site,
) -> HazardFinding {
    let kind = match &finding.fault {
        Fault::LeftSoft => FindingKind::BadWait,
        fault if fault.is_proven() => FindingKind::Hazard,
        _ => FindingKind::NotAnalysed,
    };
    let (severity, message) = match doubt {
        Some(doubt) => (Severity::Warning, format!("{}; {doubt}", finding.fault)),
        None => (Severity::Error, finding.fault.to_string()),
    };
    let bare = HazardFinding { severity, ..HazardFinding::error(kind, message, function, site(finding.inst)) };
    let described = cured_by(finding.fault.cure().unwrap_or(Wait::NONE), target, bare);
    let cause = |inst: Option<Inst>, message: String| FindingCause { at: inst.map(&site), message };
    let repaired = |culprit: Inst, part: &str, cure: &str, described| HazardFinding {
        causes: vec![cause(Some(culprit), part.to_owned())],
        cure: vec![cure.to_owned()],
        ..described
    };
    match &finding.fault {
        Fault::Hazard(conflicts) => HazardFinding {
            causes: conflicts.iter().map(|each| cause(each.in_flight, in_flight(each))).collect(),
            ..described
        },
        Fault::StaleVccz(write) => repaired(*write, "this writes half of vcc", "s_mov_b64 vcc, vcc", described),
        Fault::UnpublishedStore(store) => repaired(*store, "this store stays in the cache", "s_dcache_wb", described),
        _ => described,
    }
}

/// The same, with what the reader of finished code knows about it.
pub(super) fn describe_in(sites: Sites<'_>, finding: &Finding, doubt: Option<Doubt>) -> HazardFinding {
    let function = sites.function;
    let mut described = describe(finding, doubt, function.name(), function.target(), |inst| sites.at(inst));
    let involves = |conflict: &Conflict, is_wanted: &dyn Fn(Inst) -> bool| {
        is_wanted(finding.inst) || conflict.in_flight.is_some_and(is_wanted)
    };
    match (&finding.fault, function.obstacle(finding.inst)) {
        (Fault::Hazard(conflicts), _)
            if conflicts.iter().all(|it| involves(it, &|at| function.has_unbounded_index(at))) =>
        {
            described.kind = FindingKind::NotAnalysed;
            described.message = "an index is added to register numbers, and may reach a register in flight".to_owned();
        }
        (Fault::Hazard(conflicts), _) if conflicts.iter().all(|it| depends_on_index(function, finding, it)) => {
            described.message = format!("for some values of the index, {}", described.message);
        }
        (Fault::Hazard(conflicts), _) => {
            described.help.extend(conflicts.iter().find_map(|conflict| issued_too_early(function, conflict)));
        }
        (fault, Some(obstacle)) if !fault.is_proven() => described.message = obstacle.to_string(),
        _ => {}
    }
    described
}

/// Whether `conflict` is real only if an index has one of some values.
pub(super) fn depends_on_index(function: &Function<'_>, finding: &Finding, conflict: &Conflict) -> bool {
    function.is_indexed(finding.inst) || conflict.in_flight.is_some_and(|inst| function.is_indexed(inst))
}

/// A finding on one line.
pub(super) fn summary(finding: &HazardFinding) -> String {
    let function = finding.function.as_ref().map(|name| format!("in `{name}`, ")).unwrap_or_default();
    let causes =
        finding.causes.iter().filter_map(|cause| Some(format!("; it follows `{}`", cause.at.as_ref()?.instruction)));
    let cure = finding.cure.iter().map(|cure| format!("; it needs `{cure}`"));
    format!("{function}at `{}`: {}{}", finding.at.instruction, finding.message, causes.chain(cure).collect::<String>())
}

/// The other cure, if the read may be meant to get the value from before the load. That is likely if the value came
/// from a load too, as in a pipelined loop, or if nothing else reads it. A wait would then make the code always wrong.
fn issued_too_early(function: &Function<'_>, conflict: &Conflict) -> Option<String> {
    let (Danger::ResultRead(register), load) = (conflict.danger, conflict.in_flight?) else { return None };
    let touches = |inst, access, register: Registers| {
        function.operands(inst).any(|operand| operand.access == access && operand.registers.overlaps(register))
    };
    let mut before = (load.index().saturating_sub(LOOK_BACK)..load.index()).rev().map(Inst::new);
    let earlier = before.find(|&inst| touches(inst, Access::Write, register))?;
    let is_loaded = function.operation(earlier) == function.operation(load);
    let is_read = (earlier.index() + 1..=load.index()).any(|inst| touches(Inst::new(inst), Access::Read, register));
    let is_load = function.operation(load) != Operation::Call;
    (is_load && (is_loaded || !is_read)).then(|| {
        format!(
            "If this is meant to read the earlier value of {register}, the load is issued too early: move it after this \
             instruction, and add no wait."
        )
    })
}

fn in_flight(conflict: &Conflict) -> String {
    let Conflict { counter, count, class, .. } = conflict;
    let subject = match conflict.danger {
        _ if conflict.in_flight.is_none() => "the caller may have left something in flight",
        Danger::SourceOverwritten(_) => "this may still read its sources",
        _ => "this is in flight",
    };
    match conflict.disturbed_by {
        Some(other) => {
            format!("{subject} ({class}); with another class pending ({other}), only {counter}(0) proves it done")
        }
        None => format!("{subject} ({class}) until {counter} is at most {count}"),
    }
}
