//! `check` for people: the findings, a line for each path, what was left out, and a summary.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::PathBuf;

use gpu_passes::files::{CheckSummary, CheckedCode, Entry, Error, FindingKind, Search, Severity};

use super::Printer;
use super::groups::Groups;
use crate::words::{SkippedTally, counted, number, printable};
use crate::{Verdict, console, findings};

pub struct Text {
    /// Nothing if each finding is shown by itself.
    groups: Option<Groups>,
    /// Each path that the user gave, with what was found in it.
    paths: Vec<(String, Tally)>,
    skipped: SkippedTally,
    not_checked: Vec<&'static str>,
    remarks: String,
}

/// The findings of one or more code objects.
#[derive(Default)]
struct Tally {
    summary: CheckSummary,
    errors: BTreeMap<&'static str, usize>,
    targets: BTreeSet<&'static str>,
}

impl Text {
    pub fn new(search: &Search, shows_all: bool) -> Self {
        let name = |path: &PathBuf| if path == "-" { "<stdin>".to_owned() } else { path.display().to_string() };
        Self {
            groups: (!shows_all).then(Groups::default),
            paths: search.paths.iter().map(|path| (name(path), Tally::default())).collect(),
            skipped: SkippedTally::default(),
            not_checked: Vec::new(),
            remarks: String::new(),
        }
    }
}

impl Printer for Text {
    fn add(&mut self, entry: Entry<CheckedCode>) -> Result<(), Error> {
        let code = match entry {
            Entry::Done(code) => code,
            Entry::Skipped(skipped) => {
                self.skipped.add(skipped);
                return Ok(());
            }
            Entry::Failed(_) => return Ok(()),
        };
        for kind in &code.not_checked {
            self.not_checked.extend((!self.not_checked.contains(kind)).then_some(*kind));
        }
        if let Some(groups) = &mut self.groups {
            self.paths[code.place.path_index].1.add(&code);
            groups.add(code);
            return Ok(());
        }
        let mut tally = Tally::default();
        tally.add(&code);
        let shown: String =
            code.findings.iter().map(|it| findings::render(it, &code.place, code.lines_of, &[])).collect();
        console::print(shown + &tally.line(&code.place.to_string()))
    }

    fn remark(&mut self, remark: String) {
        let _ = writeln!(self.remarks, "{}", printable(&remark));
    }

    fn finish(&mut self, summary: &CheckSummary, verdict: Verdict) -> Result<(), Error> {
        let mut text = self.groups.as_ref().map(Groups::render).unwrap_or_default();
        text.extend(
            self.paths.iter().filter(|(_, tally)| tally.summary.checked > 0).map(|(name, tally)| tally.line(name)),
        );
        text += &self.skipped.lines();
        if !self.not_checked.is_empty() {
            let _ = writeln!(text, "note: not checked: {}", self.not_checked.join("; "));
        }
        if summary.gone > 0 {
            let _ = writeln!(text, "note: {} of the baseline did not occur", counted(summary.gone, "finding"));
        }
        text += &self.remarks;
        if summary.checked > 0 {
            text += &last_line(summary, verdict);
        }
        console::print(text)
    }
}

impl Tally {
    fn add(&mut self, code: &CheckedCode) {
        self.summary.add(code);
        self.targets.insert(code.target);
        for judged in code.findings.iter().filter(|judged| judged.finding.severity == Severity::Error) {
            *self.errors.entry(judged.finding.kind.name()).or_default() += 1;
        }
    }

    /// Such as `k.s: 1 hazard, 2 warnings (gfx950, 1 function, 4 instructions)`.
    fn line(&self, name: &str) -> String {
        let CheckSummary { checked, functions, instructions, warnings, notes, allowed, known, .. } = self.summary;
        let errors = FindingKind::ALL.into_iter().filter_map(|kind| {
            let count = *self.errors.get(kind.name())?;
            Some(match kind {
                FindingKind::Hazard => counted(count, "hazard"),
                FindingKind::WaitState => counted(count, "missing wait state"),
                FindingKind::BadWait => counted(count, "bad wait"),
                FindingKind::Erratum => counted(count, "missing workaround"),
                FindingKind::NotAnalysed => counted(count, "instruction") + " not analysed",
                _ => counted(count, &format!("{} error", kind.name())),
            })
        });
        let mut counts: Vec<_> = errors.chain((warnings > 0).then(|| counted(warnings, "warning"))).collect();
        if counts.is_empty() {
            counts.push(if allowed + known > 0 { "nothing new" } else { "clean" }.to_owned());
        }
        counts.extend((notes > 0).then(|| counted(notes, "note")));
        let mut extent: Vec<_> = self.targets.iter().map(|target| target.to_string()).collect();
        extent.extend((checked > 1).then(|| counted(checked, "file")));
        extent.extend([counted(functions, "function"), counted(instructions, "instruction")]);
        format!("{}: {} ({})\n", printable(name), counts.join(", "), extent.join(", "))
    }
}

fn last_line(summary: &CheckSummary, verdict: Verdict) -> String {
    let &CheckSummary { checked, skipped, unreadable, errors, warnings, notes, failing, allowed, known, .. } = summary;
    let some = |count: usize, rest: &str| if count > 0 { format!(", {} {rest}", number(count)) } else { String::new() };
    let outcome = match verdict {
        Verdict::Done => "passed",
        Verdict::Finding => "failed",
        Verdict::Incomplete => "incomplete",
    };
    let found = [counted(errors, "error"), counted(warnings, "warning")].into_iter();
    let found: Vec<_> = found.chain((notes > 0).then(|| counted(notes, "note"))).collect();
    let judged = [some(failing - errors, "denied"), some(allowed, "allowed"), some(known, "in the baseline")].concat();
    let left_out = some(skipped, "skipped") + &some(unreadable, "unreadable");
    format!("summary: {outcome}: {}{judged}; {} checked{left_out}\n", found.join(", "), counted(checked, "file"))
}
