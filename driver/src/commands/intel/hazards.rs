//! `check` on Xe assembly and on a zebin.

use std::fmt::Write;

use gpu_flow::{ControlFlow, Inst};
use gpu_formats::xe;
use gpu_formats::zebin::{self, KernelInfo, Program};
use gpu_scoreboard::{Fault, Finding, MAX_REGISTERS};
use gpu_targets::waits::DG2_SCOREBOARD;
use gpu_targets::{DG2, Vendor};
use rayon::prelude::*;

use super::program;
use crate::files::{
    Error, FindingCause, FindingKind, Format, HazardFinding, HazardReport, Input, Options, Severity, Site,
};
use crate::toolchain::assembler;

const NOT_CHECKED: [&str; 2] = [
    "whether memory accesses have the fences and barriers that they need",
    "dg2's dummy `csel`, `mov` and `dpas`, and the clearing of a0",
];

/// Whether `input` is code for dg2, or the user says so.
pub(crate) fn is_for_dg2(input: &Input, options: &Options) -> bool {
    options.target.resolve(None, None).is_ok_and(|target| target.vendor == Vendor::Intel)
        || match input.format() {
            Format::G4 => true,
            Format::Assembly => xe::is_assembly(&input.bytes),
            Format::CodeObject => zebin::is_program(&input.bytes),
            _ => false,
        }
}

/// Keeps dg2 from `waitcnt`.
pub(crate) fn refuse_waits(input: &Input, options: &Options) -> Result<(), Error> {
    if is_for_dg2(input, options) {
        return Err(
            input.error("dg2 has no wait counters: its instructions carry scoreboard marks, which `compile` sets")
        );
    }
    Ok(())
}

pub(crate) fn check_hazards(input: &Input, options: &Options) -> Result<HazardReport, Error> {
    options.target.resolve(Some("dg2"), None).map_err(|message| input.error(message))?;
    // IGC's assembly starts with the declarations that G4 IR has, but its `.kernel` line is a comment.
    let is_finished =
        |text: &str| !text.lines().any(|line| line.trim_start_matches(['\u{feff}', ' ', '\t']).starts_with(".kernel"));
    match input.format() {
        Format::CodeObject => check_program(input, options),
        Format::Assembly | Format::G4 if is_finished(input.text()?) => check_text(input, input.text()?, None),
        Format::Assembly | Format::G4 => Err(input.error(
            "G4 IR has no scoreboard marks; check what `compile` makes of it, or its allocation with --allocation-of",
        )),
        _ => Err(input.unsupported("check", "Xe assembly or a zebin for dg2")),
    }
}

fn blank_report(input: &Input) -> HazardReport {
    HazardReport {
        file: input.name.clone(),
        target: DG2.name,
        clean: true,
        functions: 0,
        instructions: 0,
        lines_of: None,
        findings: Vec::new(),
        not_checked: NOT_CHECKED.into(),
    }
}

fn check_program(input: &Input, options: &Options) -> Result<HazardReport, Error> {
    let program = program::read(input)?;
    let check = |kernel: &KernelInfo| check_program_kernel(input, &program, &kernel.name, options);
    let mut all = HazardReport { lines_of: Some("disassembly"), ..blank_report(input) };
    for report in program.kernels().par_iter().map(check).collect::<Vec<_>>() {
        let mut report = report?;
        (all.functions, all.instructions) = (all.functions + report.functions, all.instructions + report.instructions);
        all.clean &= report.clean;
        all.findings.append(&mut report.findings);
    }
    Ok(all)
}

/// Checks one kernel of `program` as `iga64` decodes it. Lines are counted in the listing of that kernel.
pub(crate) fn check_program_kernel(
    input: &Input,
    program: &Program,
    name: &str,
    options: &Options,
) -> Result<HazardReport, Error> {
    let code = program.code(name).map_err(|error| input.error(error))?;
    let listing = assembler::disassemble(code.bytes, program.comments(name), options)?;
    check_text(input, &listing, program.kernel(name))
}

/// Checks `text`, which is of `input`. If it is one kernel of a program, `info` is what that says of it.
pub(crate) fn check_text(input: &Input, text: &str, info: Option<&KernelInfo>) -> Result<HazardReport, Error> {
    let kernels = xe::read(text).map_err(|error| match info {
        Some(info) => input.error(format!("in the disassembly of {}, {error}", info.name)),
        None => input.error_at(Some(error.line as usize), error.message),
    })?;
    let mut report = blank_report(input);
    for mut kernel in kernels {
        kernel.set_registers(info.map_or(MAX_REGISTERS, |info| info.grfs.min(MAX_REGISTERS.into()) as u16));
        let mut findings = findings(&kernel, info).map_err(|error| input.error(error))?;
        findings.sort_by_key(|finding| finding.at.line);
        let name = info.map(|info| info.name.as_str()).or(kernel.name());
        report
            .findings
            .extend(findings.into_iter().map(|finding| HazardFinding { function: name.map(str::to_owned), ..finding }));
        (report.functions, report.instructions) = (report.functions + 1, report.instructions + kernel.num_insts());
    }
    report.clean = report.findings.is_empty();
    Ok(report)
}

fn findings(kernel: &xe::Kernel, info: Option<&KernelInfo>) -> Result<Vec<HazardFinding>, gpu_scoreboard::Error> {
    let unread = kernel.not_analysed().map(|(inst, reason)| error(kernel, inst, FindingKind::NotAnalysed, reason));
    let mut findings: Vec<_> = unread.collect();
    match gpu_scoreboard::check(kernel, &DG2) {
        Ok(found) => findings.extend(found.iter().map(|finding| describe(kernel, finding))),
        Err(fault) => {
            findings.push(error(kernel, fault.inst().ok_or_else(|| fault.clone())?, FindingKind::Hazard, fault))
        }
    }
    if let Some(size) = info.map(|info| info.scratch_bytes)
        && let Some((inst, _)) = kernel.messages().find(|(_, message)| message.scratch_end() > Some(size))
    {
        let message = format!("this reaches past the {size} bytes of scratch memory that the program declares");
        findings.push(error(kernel, inst, FindingKind::Hazard, message));
    }
    Ok(findings)
}

fn site(kernel: &xe::Kernel, inst: Inst) -> Site {
    let xe::Site { line, address, text } = kernel.site(inst);
    let instruction = text.split_ascii_whitespace().collect::<Vec<_>>().join(" ");
    Site { line: line as usize, address: address.map(u64::from), section: None, source: None, instruction }
}

fn error(kernel: &xe::Kernel, inst: Inst, kind: FindingKind, message: impl ToString) -> HazardFinding {
    HazardFinding::error(kind, message.to_string(), None, site(kernel, inst))
}

fn describe(kernel: &xe::Kernel, finding: &Finding) -> HazardFinding {
    let (kind, part) = match finding.fault {
        Fault::Hazard(..) | Fault::UncommittedFence | Fault::FenceBeforeLoad => {
            (FindingKind::Hazard, "may be unfinished")
        }
        Fault::UnboundedAddress => (FindingKind::NotAnalysed, "may be unfinished"),
        Fault::MissingDrain(_) => (FindingKind::Hazard, "runs just before"),
        Fault::Erratum(_) => (FindingKind::Erratum, "runs just before"),
        Fault::BadMark(_) => (FindingKind::BadWait, ""),
    };
    let cause = finding.cause.map(|cause| FindingCause { at: Some(site(kernel, cause)), message: part.to_owned() });
    let doubt = finding.doubt.map(|doubt| FindingCause { at: None, message: doubt.to_string() });
    HazardFinding {
        severity: if doubt.is_some() { Severity::Warning } else { Severity::Error },
        causes: cause.into_iter().chain(doubt).collect(),
        cure: finding
            .cure
            .iter()
            .map(|marks| format!("(W) sync.nop null {{{}}}", marks.display(&DG2_SCOREBOARD)))
            .collect(),
        ..error(kernel, finding.inst, kind, finding.fault)
    }
}

/// Our own code must draw no finding, not even a warning. `report` is on what was made of `input`.
pub(crate) fn require_clean(input: &Input, report: &HazardReport) -> Result<(), Error> {
    const SHOWN: usize = 10;
    let mut text = format!("{}: the check of the finished code failed, so nothing was written:", input.name);
    for HazardFinding { message, at, .. } in report.findings.iter().take(SHOWN) {
        _ = write!(text, "\n  `{}`: {message}", at.instruction);
    }
    if report.clean { Ok(()) } else { Err(Error::Rejected(text)) }
}
