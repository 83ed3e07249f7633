//! Missing wait states in finished code, as findings of `check`.

use gpu_flow::{EntityRef, Inst};
use gpu_isa::Isa;
use gpu_wait_states::{Checker, Error, Finding};

use super::sites::Sites;
use crate::files::{FindingKind, HazardFinding, Severity, WaitStateDetails};

/// The findings of `checker` in the function of `sites`. An instruction that is not known may be any padding, so a path
/// through one proves nothing.
pub(super) fn findings(checker: &mut Checker, sites: Sites<'_>) -> Result<Vec<HazardFinding>, Error> {
    let (function, target) = (sites.function, sites.function.target());
    let isa = Isa::of(target).ok_or(Error::Target(target.name))?;
    let mut findings = checker.check(&function.for_wait_states())?;
    findings.retain(|finding| {
        finding.path.iter().flat_map(|stretch| stretch.iter()).all(|inst| function.description(inst).is_some())
    });
    Ok(findings.iter().map(|finding| describe(finding, isa, sites)).collect())
}

fn describe(finding: &Finding, isa: Isa, sites: Sites<'_>) -> HazardFinding {
    let bare = sites.finding(FindingKind::WaitState, finding.consumer, finding.to_string());
    let ends =
        |range: &gpu_flow::InstRange| [range.start, Inst::new(range.end.index() - 1)].map(|it| sites.position(it));
    let path: Vec<_> = finding.path.iter().map(ends).collect();
    let has_lines = bare.at.line > 0;
    let position = |position: usize| if has_lines { position.to_string() } else { format!("{position:#x}") };
    let stretch = |&[first, last]: &[usize; 2]| {
        if first == last { position(first) } else { format!("{} to {}", position(first), position(last)) }
    };
    let message = match path.iter().map(stretch).collect::<Vec<_>>().join(", ") {
        between if between.is_empty() => "this starts the hazard, directly before".to_owned(),
        between if has_lines => format!("this starts the hazard; the lines on the path between are {between}"),
        between => format!("this starts the hazard; the instructions on the path between are at {between}"),
    };
    let Finding { rule, found, needed, .. } = *finding;
    HazardFinding {
        severity: match finding.severity {
            gpu_wait_states::Severity::Error => Severity::Error,
            gpu_wait_states::Severity::Warning => Severity::Warning,
        },
        causes: vec![sites.cause(finding.producer, message)],
        cure: finding.cure().into_iter().map(|new| new.instruction(isa).display("").to_string()).collect(),
        wait_state: Some(WaitStateDetails { rule: rule.name, found, needed, unit: rule.clock.unit(), path }),
        ..bare
    }
}
