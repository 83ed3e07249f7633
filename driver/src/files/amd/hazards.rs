//! The hazard check on MIR, assembly and code objects, and on what `compile` is about to write.

use gpu_flow::{ControlFlow, Inst};
use gpu_formats::asm;
use gpu_targets::Target;
use gpu_targets::waits::{Class, Operation, Wait};
use gpu_waitcnt::{Checker, Conflict, Danger, Fault, Finding, WaitFunction, WaitInst};

use super::assembly::{Form, Loaded, with_assembly};
use super::module::{Origin, rejected};
use super::waits::facts;
use crate::files::{
    Error, FindingCause, FindingKind, HazardFinding, HazardReport, Input, Options, Site, Stage, Statistics,
    TargetChoice,
};

const NEVER_CHECKED: [&str; 2] = ["MFMA, WMMA and other ALU wait states", "LDS order between waves"];
/// LLVM holds no register for these, and AMD's own checker does.
const ASYNC_REPLAY: &str = "replay of asynchronous copies";

pub(in crate::files) fn check_mir(input: &Input, options: &Options) -> Result<HazardReport, Error> {
    let origin = Origin::file(input);
    let module = origin.parse_without_live_ins(input.text()?)?;
    let targets = origin.targets(&module, options)?;
    let target = targets.first().ok_or_else(|| input.error("there is no function in it"))?;
    let mut report =
        blank_report(input, target, ["fences whose waits are already gone", "the text of inline assembly"]);
    for (function, target) in module.functions().iter().zip(targets) {
        let facts = facts(origin, function, target, options)?;
        let findings = checker(target, options).check(&facts.view(function));
        let site = |inst| Site {
            line: function.line(inst).unwrap_or(function.first_line()),
            address: None,
            instruction: function.display(inst).to_string().trim().to_owned(),
        };
        let findings = findings.map_err(|error| origin.error_in(function, None, error))?;
        let described = findings.iter().map(|finding| describe(finding, Some(function.name()), target, site));
        report.add(function.num_insts(), described);
    }
    Ok(report)
}

pub(in crate::files) fn check_assembly(input: &Input, options: &Options) -> Result<HazardReport, Error> {
    with_assembly(input, options, true, |loaded| report_on(input, &loaded, options, |_, _| true))
}

/// Checks the assembly that `llc` made of our waits, since its last passes delete branches and expand inline
/// assembly. Assembly does not say where a FLAT access goes or which function is naked, and it hides indexed
/// registers, so what depends on these is left to the check of the MIR.
pub(super) fn check_final(
    input: &Input,
    text: &str,
    target: &Target,
    options: &Options,
    record: &mut Statistics,
) -> Result<(), Error> {
    let is_certain = |function: &asm::Function<'_>, conflict: &Conflict| {
        use Operation::{FlatAtomic, FlatAtomicReturn, FlatLoad, FlatStore};
        let operation = conflict.in_flight.map(|inst| function.operation(inst));
        let is_replayed = conflict.class == Class::VectorReplay;
        (is_replayed || !matches!(operation, None | Some(FlatLoad | FlatStore | FlatAtomic | FlatAtomicReturn)))
            && !matches!(conflict.disturbed_by, Some(Class::FlatMemory | Class::FlatLds))
    };
    let counts = |function: &asm::Function<'_>, finding: &Finding| match &finding.fault {
        Fault::Hazard(conflicts) => conflicts.iter().any(|conflict| is_certain(function, conflict)),
        Fault::NotAnalysed(operation) => *operation == Operation::Unknown,
        fault => fault.is_proven(),
    };
    let target = TargetChoice { id: Some(target.name.to_owned()), wave_size: Some(target.wave_size) };
    let options = Options { target, ..options.clone() };
    let assembly = Input::new(format!("{}.s", input.name), text);
    let report = record.time("check", || {
        with_assembly(&assembly, &options, true, |loaded| {
            let mut report = report_on(&assembly, &loaded, &options, counts)?;
            // The assembler's output has no comments on registers.
            for function in loaded.assembly.functions().filter(|_| matches!(loaded.form, Form::Own)) {
                report.findings.extend(function.misbanked().into_iter().map(|inst| {
                    let message = "llc has selected the wrong bank of VGPRs".to_owned();
                    bare_finding(FindingKind::Hazard, message, function.name(), site(&loaded, &function, inst))
                }));
            }
            Ok(report)
        })
    })?;
    let (hazards, others): (Vec<_>, Vec<_>) =
        report.findings.iter().partition(|finding| finding.kind == FindingKind::Hazard);
    let as_error =
        |finding: &&HazardFinding| Origin::after(input, Stage::Emit).error(Some(finding.at.line), summary(finding));
    if let Some(first) = others.first() {
        record.warn(&options, format!("the final assembly is not fully checked: {}", as_error(first)));
    }
    rejected("the final assembly", hazards.iter().map(as_error))
}

/// A finding on one line.
pub(super) fn summary(finding: &HazardFinding) -> String {
    let function = finding.function.as_ref().map(|name| format!("in `{name}`, ")).unwrap_or_default();
    let causes =
        finding.causes.iter().filter_map(|cause| Some(format!("; it follows `{}`", cause.at.as_ref()?.instruction)));
    let cure = finding.cure.iter().map(|cure| format!("; it needs `{cure}`"));
    format!("{function}at `{}`: {}{}", finding.at.instruction, finding.message, causes.chain(cure).collect::<String>())
}

/// The report on the findings that `counts` accepts.
pub(super) fn report_on(
    input: &Input,
    loaded: &Loaded<'_>,
    options: &Options,
    counts: impl Fn(&asm::Function<'_>, &Finding) -> bool,
) -> Result<HazardReport, Error> {
    let unchecked =
        ["LDS order after copies, unless a `; wait_asyncmark` comment demands it", "fences and other memory order"];
    let mut report = blank_report(input, loaded.target, unchecked);
    report.lines_of = match loaded.form {
        Form::Disassembled => Some("disassembly"),
        Form::Expanded(None) => Some("expanded"),
        Form::Own | Form::Expanded(Some(_)) => None,
    };
    let mut checker = checker(loaded.target, options);
    for function in loaded.assembly.functions() {
        let site = |inst| site(loaded, &function, inst);
        let findings = checker.check(&function).map_err(|error| input.error(error))?;
        let described = findings.iter().filter(|finding| counts(&function, finding)).map(|finding| {
            let described = describe(finding, function.name(), loaded.target, site);
            let obstacle = function.obstacle(finding.inst).filter(|_| !finding.fault.is_proven());
            HazardFinding { message: obstacle.map_or(described.message, |obstacle| obstacle.to_string()), ..described }
        });
        let oversized = function.oversized_waits().map(|inst| {
            let message = format!("the count does not fit its field, so this waits for {}", function.wait(inst));
            bare_finding(FindingKind::BadWait, message, function.name(), site(inst))
        });
        report.add(function.num_insts(), described.chain(oversized));
    }
    report.findings.sort_by_key(|finding| finding.at.line);
    Ok(report)
}

pub(super) fn site(loaded: &Loaded<'_>, function: &asm::Function<'_>, inst: Inst) -> Site {
    let location = function.location(inst);
    let traced = match &loaded.form {
        Form::Expanded(Some(lines)) => lines.get(location.line - 1).copied(),
        _ => None,
    };
    let instruction = loaded.text[location.span].split_ascii_whitespace().collect::<Vec<_>>().join(" ");
    Site { line: traced.unwrap_or(location.line), address: location.address, instruction }
}

fn checker(target: &'static Target, options: &Options) -> Checker<'static> {
    Checker::new(target).assuming(options.waits.inserter.assumptions)
}

fn blank_report(input: &Input, target: &Target, unchecked: [&'static str; 2]) -> HazardReport {
    let has_replay = target.dependencies.counters().is_some_and(|model| model.replay_mode_register.is_some());
    HazardReport {
        file: input.name.clone(),
        target: target.name,
        clean: true,
        functions: 0,
        instructions: 0,
        lines_of: None,
        findings: Vec::new(),
        not_checked: NEVER_CHECKED.into_iter().chain(unchecked).chain(has_replay.then_some(ASYNC_REPLAY)).collect(),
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

fn bare_finding(kind: FindingKind, message: String, function: Option<&str>, at: Site) -> HazardFinding {
    let function = function.map(str::to_owned);
    HazardFinding { kind, message, function, at, causes: Vec::new(), cure: Vec::new(), wait: Default::default() }
}

fn describe(finding: &Finding, function: Option<&str>, target: &Target, site: impl Fn(Inst) -> Site) -> HazardFinding {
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
    HazardFinding { causes, cure, wait, ..bare_finding(kind, finding.fault.to_string(), function, site(finding.inst)) }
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
