//! Every check of finished code, on the functions of one text or of some parts of a code object.

use std::collections::HashSet;
use std::error::Error;

use gpu_formats::asm::{Assembly, Function};
use gpu_targets::Target;
use gpu_waitcnt::{LdsRace, LdsRaceKind, Needless, WaitFunction};

use super::grants::CallGraph;
use super::judge::Judge;
use super::missing_waits::describe_in;
use super::sites::{Sites, cured_by, spell};
use super::wait_states;
use crate::files::{FindingKind, HazardFinding, Options, Severity};

pub(super) type ReviewError = Box<dyn Error + Send + Sync>;

/// What has been found so far.
#[derive(Default)]
pub(super) struct Review {
    pub functions: usize,
    pub instructions: usize,
    pub findings: Vec<HazardFinding>,
    pub calls: CallGraph,
    /// A kernel's descriptor has expressions that only the assembler can work out.
    pub has_unread_descriptor: bool,
}

impl Review {
    /// Adds `later`, which is on the code that follows.
    pub fn append(&mut self, later: Self) {
        self.functions += later.functions;
        self.instructions += later.instructions;
        append(&mut self.findings, later.findings);
        self.calls.append(later.calls);
        self.has_unread_descriptor |= later.has_unread_descriptor;
    }
}

/// The checkers, which keep their buffers from one function to the next.
pub(super) struct Reviewer<'o> {
    options: &'o Options,
    /// The kernels of one file may differ in their wavefront size.
    checkers: Vec<(&'static Target, Judge, gpu_wait_states::Checker)>,
    pub review: Review,
}

/// How a text came about, if it is not the input as it is.
#[derive(Clone, Copy, Default)]
pub(super) struct Expansion<'a> {
    pub is_expanded: bool,
    /// For each of its lines, the line of the input.
    pub lines: Option<&'a [usize]>,
}

impl<'o> Reviewer<'o> {
    pub fn new(options: &'o Options) -> Self {
        Self { options, checkers: Vec::new(), review: Review::default() }
    }

    pub fn add(&mut self, assembly: &Assembly<'_>, expansion: Expansion<'_>) -> Result<(), ReviewError> {
        self.review.instructions += assembly.instructions();
        for function in assembly.functions() {
            let mut findings =
                self.findings(Sites { function: &function, lines: expansion.lines }, expansion.is_expanded)?;
            findings.sort_by_cached_key(|finding| (finding.at.line, finding.at.address));
            if function.has_subroutines() {
                without_repeats(&mut findings);
            }
            append(&mut self.review.findings, findings);
            self.review.functions += 1;
            self.review.has_unread_descriptor |= function.has_unread_descriptor();
        }
        Ok(())
    }

    fn findings(&mut self, sites: Sites<'_>, is_expanded: bool) -> Result<Vec<HazardFinding>, ReviewError> {
        let (function, target) = (sites.function, sites.function.target());
        let known = self.checkers.iter().position(|(known, ..)| std::ptr::eq(*known, target));
        if known.is_none() {
            let judge = Judge::new(target, self.options.waits.inserter.assumptions);
            self.checkers.push((target, judge, gpu_wait_states::Checker::new(target)?));
        }
        let place = known.unwrap_or(self.checkers.len() - 1);
        let (_, judge, distances) = &mut self.checkers[place];

        let missing = judge.findings_in(function)?;
        let mut findings: Vec<_> = missing.iter().map(|(finding, doubt)| describe_in(sites, finding, *doubt)).collect();
        findings.extend(function.oversized_waits().map(|inst| {
            let message = format!("the count does not fit its field, so this waits for {}", function.wait(inst));
            sites.finding(FindingKind::BadWait, inst, message)
        }));
        append(&mut findings, wait_states::findings(distances, sites)?);
        findings.extend(self.review.calls.add(sites));
        findings.extend(wrong_banks(sites, is_expanded));
        let role = |inst| function.memory_role(inst);
        findings.extend(judge.checker.lds_races(function, role)?.into_iter().map(|race| lds_race(sites, race)));
        if self.options.check.needless {
            let waits = judge.checker.needless(function, role)?;
            findings.extend(in_every_copy(function, waits).map(|wait| needless_wait(sites, wait)));
            findings.extend(wait_states::needless(distances, sites)?);
        }
        Ok(findings)
    }
}

/// Findings are large, and most lists of them have one source, so that one is not copied.
fn append(findings: &mut Vec<HazardFinding>, mut more: Vec<HazardFinding>) {
    if findings.is_empty() { *findings = more } else { findings.append(&mut more) }
}

/// The assembler writes comments of its own when it expands a text, by the order of the lines and not by the branches.
fn wrong_banks(sites: Sites<'_>, is_expanded: bool) -> Vec<HazardFinding> {
    let function = sites.function;
    let misbanked = if is_expanded { Vec::new() } else { function.against_their_comments() };
    let misbanked = misbanked.into_iter().map(|inst| {
        let mut finding =
            sites.finding(FindingKind::WrongBank, inst, "the VGPR banks in force are not those that the comments name");
        finding.help.push("Move the `s_set_vgpr_msb` that is meant for this instruction in front of it.".to_owned());
        finding
    });
    let leaving = function.leaving_with_banks().map(|inst| {
        let message = "another function runs after this, and expects every VGPR bank to be 0";
        HazardFinding {
            cure: vec!["s_set_vgpr_msb 0".to_owned()],
            ..sites.finding(FindingKind::WrongBank, inst, message)
        }
    });
    misbanked.chain(leaving).collect()
}

fn lds_race(sites: Sites<'_>, LdsRace { kind, inst, in_flight, cure }: LdsRace) -> HazardFinding {
    let (kind, message, part) = match kind {
        LdsRaceKind::CopyNotWaitedFor => {
            (FindingKind::LdsCopy, "LDS is read while no wait covers a copy into it", "copy")
        }
        LdsRaceKind::StoreAtBarrier => (FindingKind::LdsBarrier, "an LDS store is in flight at this barrier", "store"),
    };
    let mut finding = cured_by(cure, sites.function.target(), sites.finding(kind, inst, message));
    finding.severity = Severity::Warning;
    finding.causes.push(sites.cause(in_flight, format!("this {part} is in flight until a wait for {cure}")));
    if kind == FindingKind::LdsCopy {
        finding.help.push("If other waves read the copy, the wait belongs before the barrier.".to_owned());
    }
    finding
}

/// A wait in a subroutine is needless only as far as it is for every call, and that is not worked out.
fn in_every_copy(function: &Function<'_>, waits: Vec<Needless>) -> impl Iterator<Item = Needless> {
    waits.into_iter().filter(|wait| !function.is_in_subroutine(wait.inst))
}

fn needless_wait(sites: Sites<'_>, Needless { inst, enough }: Needless) -> HazardFinding {
    let (message, help) = match spell(enough, sites.function.target()).join("` and `") {
        weaker if weaker.is_empty() => ("no rule needs this wait", "Remove it.".to_owned()),
        weaker => ("this wait is stronger than any rule needs", format!("`{weaker}` is enough.")),
    };
    let wait = enough.iter().map(|(counter, count)| (counter.name(), count)).collect();
    HazardFinding {
        severity: Severity::Note,
        help: vec![help],
        wait,
        ..sites.finding(FindingKind::Needless, inst, message)
    }
}

/// Each call of a subroutine has a copy of it, and several copies may have the same fault.
fn without_repeats(findings: &mut Vec<HazardFinding>) {
    let mut seen = HashSet::new();
    findings.retain(|finding| {
        let sites = finding.causes.iter().filter_map(|cause| cause.at.as_ref()).chain([&finding.at]);
        seen.insert((finding.message.clone(), sites.map(|site| (site.line, site.address)).collect::<Vec<_>>()))
    });
}
