//! Missing wait states in finished code, as findings of `check`.

use gpu_flow::{EntityRef, Inst};
use gpu_isa::Isa;
use gpu_wait_states::{Checker, Cure, Error, Finding, Needless};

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

/// The padding in the function of `sites` that is stronger than any rule needs. A function with subroutines has none,
/// since each call has a copy of their padding, and the copies could be judged differently.
pub(super) fn needless(checker: &mut Checker, sites: Sites<'_>) -> Result<Vec<HazardFinding>, Error> {
    if sites.function.has_subroutines() {
        return Ok(Vec::new());
    }
    let (padding, isa) = (checker.needless(&sites.function.for_wait_states())?, checker.isa());
    let describe = |Needless { inst, enough }| {
        let (message, help) = match enough {
            None => ("no rule needs this padding", "Remove it.".to_owned()),
            Some(less) => (
                "this padding is more than any rule needs",
                format!("`{}` is enough.", less.instruction(isa).display("")),
            ),
        };
        HazardFinding {
            severity: Severity::Note,
            help: vec![help],
            ..sites.finding(FindingKind::Needless, inst, message)
        }
    };
    Ok(padding.into_iter().map(describe).collect())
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
        between if has_lines && matches!(path[..], [[first, last]] if first == last) => {
            format!("this starts the hazard; only line {between} lies between the two")
        }
        between if has_lines => format!("this starts the hazard; lines {between} lie between the two"),
        between => format!("this starts the hazard; the code at {between} lies between the two"),
    };
    let Finding { rule, found, needed, .. } = *finding;
    HazardFinding {
        severity: match finding.severity {
            gpu_wait_states::Severity::Error => Severity::Error,
            gpu_wait_states::Severity::Warning => Severity::Warning,
        },
        causes: match rule.cure {
            Cure::Rewrite => Vec::new(),
            _ => vec![sites.cause(finding.producer, message)],
        },
        cure: finding.cure_in_assembly(isa),
        wait_state: Some(WaitStateDetails { rule: rule.name, found, needed, unit: rule.clock.unit(), path }),
        ..bare
    }
}
