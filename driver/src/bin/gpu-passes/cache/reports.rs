//! Prints what is wrong with a cache.

use gpu_passes::problem_cache::{Report, ReportKind};

use crate::{Verdict, console};

/// Warnings shown for one command. `validate` shows them all.
const MOST_WARNINGS: usize = 20;

/// Prints `reports`, but for nulls, which are routine. Any other is a finding.
pub fn warn(reports: &[Report]) -> Verdict {
    let reports: Vec<_> = reports.iter().filter(|report| report.kind != ReportKind::Null).collect();
    let (copies, faults): (Vec<&Report>, Vec<_>) = reports.iter().partition(|report| report.kind == ReportKind::Copied);
    faults.iter().take(MOST_WARNINGS).for_each(console::warning);
    if faults.len() > MOST_WARNINGS {
        console::warning(format_args!("and {} more; `cache validate` lists them", faults.len() - MOST_WARNINGS));
    }
    copies.iter().for_each(console::warning);
    if reports.is_empty() { Verdict::Done } else { Verdict::Finding }
}
