//! The hazard check on MIR, assembly and code objects.

use gpu_flow::{ControlFlow, Inst};
use gpu_formats::asm;
use gpu_targets::Target;
use gpu_targets::waits::{Assumption, Class, Wait};
use gpu_waitcnt::{CheckError, Checker, Conflict, Danger, Fault, Finding, WaitFunction, WaitInst};

use super::assembly::{Form, Loaded, with_assembly};
use super::wait_states;
use crate::files::{Error, FindingCause, FindingKind, HazardFinding, HazardReport, Input, Options, Severity, Site};
use crate::pipeline::mir::module::Origin;
use crate::pipeline::mir::waits::facts;

const NEVER_CHECKED: [&str; 1] = ["LDS order between waves"];
/// AMD's Tensile avoids this, and LLVM does so only for a load that is not aligned to its size.
const LOAD_OVER_BASE: &str = "replay of a scalar load that overwrites its own base";
/// LLVM holds no register for these, and AMD's own checker does.
const ASYNC_REPLAY: &str = "replay of asynchronous copies";
/// No manual promises these, but AMD's hand-written kernels rely on the first and LLVM's code on the second. Code that
/// needs them gets a warning.
const TOLERATED: [Assumption; 2] = [Assumption::LdsOrder, Assumption::FinishedLoads];

pub(crate) fn check_mir(input: &Input, options: &Options) -> Result<HazardReport, Error> {
    let origin = Origin::file(input);
    let module = origin.parse_without_live_ins(input.text()?)?;
    let targets = origin.targets(&module, options)?;
    let target = targets.first().ok_or_else(|| input.error("there is no function in it"))?;
    let mut report = blank_report(
        input,
        target,
        &[
            "wait states, which are inserted after MIR",
            "fences whose waits are already gone",
            "the text of inline assembly",
        ],
    );
    for (function, target) in module.functions().iter().zip(targets) {
        let facts = facts(origin, function, target, options)?;
        let findings = Judge::new(target, options).findings(&facts.view(function));
        let site = |inst| Site {
            line: function.line(inst).unwrap_or(function.first_line()),
            address: None,
            section: None,
            source: None,
            instruction: function.display(inst).to_string().trim().to_owned(),
        };
        let findings = findings.map_err(|error| origin.error_in(function, None, error))?;
        let described = findings
            .iter()
            .map(|(finding, severity)| describe(finding, *severity, Some(function.name()), target, site));
        report.add(function.num_insts(), described);
    }
    Ok(report)
}

pub(crate) fn check_assembly(input: &Input, options: &Options) -> Result<HazardReport, Error> {
    with_assembly(input, options, true, |loaded| report_on(input, &loaded, options))
}

/// A finding on one line.
pub(super) fn summary(finding: &HazardFinding) -> String {
    let function = finding.function.as_ref().map(|name| format!("in `{name}`, ")).unwrap_or_default();
    let causes =
        finding.causes.iter().filter_map(|cause| Some(format!("; it follows `{}`", cause.at.as_ref()?.instruction)));
    let cure = finding.cure.iter().map(|cure| format!("; it needs `{cure}`"));
    format!("{function}at `{}`: {}{}", finding.at.instruction, finding.message, causes.chain(cure).collect::<String>())
}

pub(super) fn report_on(input: &Input, loaded: &Loaded<'_>, options: &Options) -> Result<HazardReport, Error> {
    let unchecked =
        ["LDS order after copies, unless a `; wait_asyncmark` comment demands it", "fences and other memory order"];
    let mut report = blank_report(input, loaded.target, &unchecked);
    report.lines_of = match loaded.form {
        Form::Disassembled => Some("disassembly"),
        Form::Expanded(None) => Some("expanded"),
        Form::Own | Form::Compiled | Form::Expanded(Some(_)) => None,
    };
    let mut judge = Judge::new(loaded.target, options);
    let mut distances = gpu_wait_states::Checker::new(loaded.target).map_err(|error| input.error(error))?;
    for function in loaded.assembly.functions() {
        let findings = judge.findings(&function).map_err(|error| input.error(error))?;
        let described = findings.iter().map(|(finding, severity)| describe_in(loaded, &function, finding, *severity));
        let oversized = function.oversized_waits().map(|inst| {
            let message = format!("the count does not fit its field, so this waits for {}", function.wait(inst));
            bare_finding(FindingKind::BadWait, message, function.name(), site(loaded, &function, inst))
        });
        let too_close = wait_states::findings(&mut distances, loaded, &function, |inst| site(loaded, &function, inst));
        let too_close = too_close.map_err(|error| input.error(error))?;
        report.add(function.num_insts(), described.chain(oversized).chain(too_close));
    }
    report.findings.sort_by_key(|finding| finding.at.line);
    Ok(report)
}

/// `finding` in words, with what the reader of the assembly knows about it.
pub(super) fn describe_in(
    loaded: &Loaded<'_>,
    function: &asm::Function<'_>,
    finding: &Finding,
    severity: Severity,
) -> HazardFinding {
    let described = describe(finding, severity, function.name(), loaded.target, |inst| site(loaded, function, inst));
    match (&finding.fault, function.obstacle(finding.inst)) {
        (Fault::Hazard(conflicts), _) if conflicts.iter().all(|each| depends_on_index(function, finding, each)) => {
            let message = "an index is added to register numbers, and may reach a register in flight".to_owned();
            HazardFinding { kind: FindingKind::NotAnalysed, message, ..described }
        }
        (fault, Some(obstacle)) if !fault.is_proven() => HazardFinding { message: obstacle.to_string(), ..described },
        _ => described,
    }
}

/// Whether `conflict` is real only if an index has one of some values.
pub(super) fn depends_on_index(function: &asm::Function<'_>, finding: &Finding, conflict: &Conflict) -> bool {
    function.is_indexed(finding.inst) || conflict.in_flight.is_some_and(|inst| function.is_indexed(inst))
}

pub(super) fn site(loaded: &Loaded<'_>, function: &asm::Function<'_>, inst: Inst) -> Site {
    let location = function.location(inst);
    let traced = match &loaded.form {
        Form::Expanded(Some(lines)) => lines.get(location.line - 1).copied(),
        _ => None,
    };
    let instruction = loaded.text[location.span].split_ascii_whitespace().collect::<Vec<_>>().join(" ");
    Site { line: traced.unwrap_or(location.line), address: location.address, section: None, source: None, instruction }
}

/// The checker, and a second one that tells errors from warnings.
struct Judge {
    checker: Checker<'static>,
    /// It also allows [`TOLERATED`].
    tolerant: Checker<'static>,
}

impl Judge {
    fn new(target: &'static Target, options: &Options) -> Self {
        let assumptions = options.waits.inserter.assumptions;
        let checker = |assumptions| Checker::new(target).assuming(assumptions);
        Self { checker: checker(assumptions), tolerant: checker(assumptions.with(TOLERATED)) }
    }

    /// The checker goes on after a finding as if it were cured, so a warning could hide an error. The errors are
    /// therefore those of the tolerant checker.
    fn findings(&mut self, function: &impl WaitFunction) -> Result<Vec<(Finding, Severity)>, CheckError> {
        let mut warnings = self.checker.check(function)?;
        let may_warn = |finding: &Finding| excuse(finding).is_some();
        let errors =
            if warnings.iter().any(may_warn) { self.tolerant.check(function)? } else { std::mem::take(&mut warnings) };
        warnings.retain(|each| may_warn(each) && errors.binary_search_by_key(&each.inst, |error| error.inst).is_err());
        let mut findings: Vec<_> = errors.into_iter().map(|finding| (finding, Severity::Error)).collect();
        findings.extend(warnings.into_iter().map(|finding| (finding, Severity::Warning)));
        findings.sort_by_key(|(finding, _)| finding.inst);
        Ok(findings)
    }
}

/// Which of [`TOLERATED`] could make `finding` go away.
fn excuse(finding: &Finding) -> Option<Assumption> {
    let Fault::Hazard(conflicts) = &finding.fault else { return None };
    conflicts.iter().find_map(|conflict| match (conflict.class, conflict.danger) {
        (Class::Lds, Danger::ResultOverwritten(_)) => Some(Assumption::LdsOrder),
        (Class::VectorReplay, Danger::SourceOverwritten(_)) => Some(Assumption::FinishedLoads),
        _ => None,
    })
}

fn blank_report(input: &Input, target: &Target, unchecked: &[&'static str]) -> HazardReport {
    let has_replay = target.dependencies.counters().is_some_and(|model| model.replay_mode_register.is_some());
    HazardReport {
        file: input.name.clone(),
        target: target.name,
        clean: true,
        functions: 0,
        instructions: 0,
        lines_of: None,
        findings: Vec::new(),
        not_checked: [&NEVER_CHECKED[..], unchecked, if has_replay { &[ASYNC_REPLAY, LOAD_OVER_BASE] } else { &[] }]
            .concat(),
    }
}

impl HazardReport {
    fn add(&mut self, instructions: usize, findings: impl Iterator<Item = HazardFinding>) {
        self.functions += 1;
        self.instructions += instructions;
        self.findings.extend(findings);
        self.clean = self.findings.is_empty();
    }
}

pub(super) fn bare_finding(kind: FindingKind, message: String, function: Option<&str>, at: Site) -> HazardFinding {
    let function = function.map(str::to_owned);
    HazardFinding {
        kind,
        severity: Severity::Error,
        message,
        function,
        at,
        causes: Vec::new(),
        cure: Vec::new(),
        help: Vec::new(),
        wait: Default::default(),
        wait_state: None,
    }
}

fn describe(
    finding: &Finding,
    severity: Severity,
    function: Option<&str>,
    target: &Target,
    site: impl Fn(Inst) -> Site,
) -> HazardFinding {
    let kind = match &finding.fault {
        Fault::LeftSoft => FindingKind::BadWait,
        fault if fault.is_proven() => FindingKind::Hazard,
        _ => FindingKind::NotAnalysed,
    };
    let cause = |inst: Option<Inst>, message: &str| FindingCause { at: inst.map(&site), message: message.to_owned() };
    let wait = finding.fault.cure().unwrap_or(Wait::NONE);
    let (causes, cure) = match &finding.fault {
        Fault::Hazard(conflicts) => {
            (conflicts.iter().map(|each| cause(each.in_flight, &in_flight(each))).collect(), spell(wait, target))
        }
        Fault::StaleVccz(write) => {
            (vec![cause(Some(*write), "this writes half of vcc")], vec!["s_mov_b64 vcc, vcc".to_owned()])
        }
        Fault::UnpublishedStore(store) => {
            (vec![cause(Some(*store), "this store stays in the cache")], vec!["s_dcache_wb".to_owned()])
        }
        _ => (Vec::new(), spell(wait, target)),
    };
    let wait = wait.iter().map(|(counter, count)| (counter.name(), count)).collect();
    let message = match excuse(finding).filter(|_| severity == Severity::Warning) {
        Some(excuse) => {
            format!("{}; that is right only if {} (--assume {})", finding.fault, excuse.claim(), excuse.name())
        }
        None => finding.fault.to_string(),
    };
    HazardFinding { severity, causes, cure, wait, ..bare_finding(kind, message, function, site(finding.inst)) }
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

fn spell(wait: Wait, target: &Target) -> Vec<String> {
    let model = target.dependencies.counters();
    let spell = |model: &gpu_targets::waits::WaitModel| {
        let insts = model.encode(wait).map(|(opcode, immediate)| WaitInst {
            opcode,
            immediate,
            wait: model.decode(opcode, immediate),
        });
        insts.map(|inst| inst.to_string()).collect()
    };
    model.map(spell).unwrap_or_default()
}
