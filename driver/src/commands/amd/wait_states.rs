//! Missing wait states in assembly, as findings of `check`.

use gpu_flow::{EntityRef, Inst};
use gpu_formats::asm;
use gpu_isa::Isa;
use gpu_wait_states::{Checker, Error, Finding};

use super::assembly::Loaded;
use crate::files::{FindingCause, FindingKind, HazardFinding, Severity, Site, WaitStateDetails};

/// The findings of `checker` in `function`. `site` says where an instruction stands.
pub(super) fn findings(
    checker: &mut Checker,
    loaded: &Loaded<'_>,
    function: &asm::Function<'_>,
    site: impl Fn(Inst) -> Site,
) -> Result<Vec<HazardFinding>, Error> {
    let isa = Isa::of(loaded.target).ok_or(Error::Target(loaded.target.name))?;
    let findings = checker.check(&function.for_wait_states())?;
    Ok(findings.iter().map(|finding| describe(finding, isa, function.name(), &site)).collect())
}

fn describe(finding: &Finding, isa: Isa, function: Option<&str>, site: impl Fn(Inst) -> Site) -> HazardFinding {
    let lines =
        |range: &gpu_flow::InstRange| [range.start, Inst::new(range.end.index() - 1)].map(|inst| site(inst).line);
    let path: Vec<_> = finding.path.iter().map(lines).collect();
    let stretch =
        |&[first, last]: &[usize; 2]| if first == last { first.to_string() } else { format!("{first} to {last}") };
    let message = match path.iter().map(stretch).collect::<Vec<_>>().join(", ") {
        lines if lines.is_empty() => "this starts the hazard, directly before".to_owned(),
        lines => format!("this starts the hazard; the lines on the path between are {lines}"),
    };
    let Finding { rule, found, needed, .. } = *finding;
    HazardFinding {
        kind: FindingKind::WaitState,
        severity: match finding.severity {
            gpu_wait_states::Severity::Error => Severity::Error,
            gpu_wait_states::Severity::Warning => Severity::Warning,
        },
        message: finding.to_string(),
        function: function.map(str::to_owned),
        at: site(finding.consumer),
        causes: vec![FindingCause { at: Some(site(finding.producer)), message }],
        cure: finding.cure().into_iter().map(|new| new.instruction(isa).display("").to_string()).collect(),
        help: Vec::new(),
        wait: Default::default(),
        wait_state: Some(WaitStateDetails { rule: rule.name, found, needed, unit: rule.clock.unit(), path }),
    }
}
