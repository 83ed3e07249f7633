//! A whole check.

use super::Gate;
use super::allowances::Allowances;
use super::identity::Identity;
use super::sources::add_source_lines;
use crate::commands::dispatch::check_hazards;
use crate::commands::search::{Piece, for_each_piece};
use crate::files::{
    CheckSummary, CheckedCode, Entry, Error, FindingVerdict, HazardFinding, JudgedFinding, Options, Search, Severity,
    names,
};

/// Checks all the code that `search` finds, as [`check_hazards`] checks one file, and judges the findings by `gate`.
///
/// `visit` gets each code object, each that is skipped and each error, in an order that does not depend on the number
/// of threads. Nothing is kept after that. A damaged member does not end the check; an error from `visit` does.
///
/// ```no_run
/// use gpu_passes::files::{Entry, Gate, Options, Search, check_paths};
///
/// let summary = check_paths(&Search::of(["dist/kernels.whl"]), &Gate::default(), &Options::default(), |entry| {
///     if let Entry::Done(code) = entry {
///         println!("{}: {} findings", code.place, code.findings.len());
///     }
///     Ok(())
/// })?;
/// assert!(summary.passed());
/// # Ok::<(), gpu_passes::files::Error>(())
/// ```
pub fn check_paths(
    search: &Search,
    gate: &Gate,
    options: &Options,
    mut visit: impl FnMut(Entry<CheckedCode>) -> Result<(), Error> + Send,
) -> Result<CheckSummary, Error> {
    gate.validate()?;
    let mut allowances = gate.baseline.as_ref().map(|baseline| Allowances::new(baseline, search));
    let mut summary = CheckSummary::default();
    let work = |piece| check(piece, gate).map_or_else(Entry::Failed, Entry::Done);
    for_each_piece(search, options, "checked", work, |mut entry| {
        match &mut entry {
            Entry::Done(code) => {
                allowances.iter_mut().for_each(|allowances| allowances.apply(code));
                set_accepted_aside(code);
                summary.add(code);
            }
            Entry::Skipped(_) => summary.skipped += 1,
            Entry::Failed(_) => summary.unreadable += 1,
        }
        visit(entry)
    })?;
    Ok(CheckSummary { gone: allowances.map_or(0, |allowances| allowances.unused()), ..summary })
}

fn check(Piece { place, input, target_id, options, .. }: Piece, gate: &Gate) -> Result<CheckedCode, Error> {
    let mut report = check_hazards(&input, &options)?;
    add_source_lines(&mut report, &input, &options);
    // A function's findings follow each other, so its name is demangled once.
    let mut last_name = (None, None);
    let judge = |finding: HazardFinding| {
        if last_name.0 != finding.function {
            last_name = (finding.function.clone(), finding.function.as_deref().and_then(names::demangle));
        }
        JudgedFinding {
            demangled: last_name.1.clone(),
            verdict: gate.verdict_on(&finding),
            fingerprint: Identity::of(&finding, report.target).fingerprint(),
            finding,
        }
    };
    Ok(CheckedCode {
        place,
        target: report.target,
        target_id: target_id.or(options.target.id).unwrap_or_else(|| report.target.to_owned()),
        clean: report.clean,
        functions: report.functions,
        instructions: report.instructions,
        lines_of: report.lines_of,
        findings: report.findings.into_iter().map(judge).collect(),
        accepted: Vec::new(),
        not_checked: report.not_checked,
    })
}

fn set_accepted_aside(code: &mut CheckedCode) {
    let is_accepted =
        |judged: &mut JudgedFinding| matches!(judged.verdict, FindingVerdict::Allowed | FindingVerdict::Known);
    code.accepted = code.findings.extract_if(.., is_accepted).collect();
    code.clean = code.findings.iter().all(|judged| judged.finding.severity == Severity::Note);
}
