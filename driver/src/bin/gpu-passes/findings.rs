//! Hazard reports for people, in the style of rustc.

use std::fmt::Write;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use gpu_passes::files::{FindingKind, HazardFinding, HazardReport, Severity, Site};

/// More findings than this in one file are counted and not shown.
const MOST_SHOWN: usize = 100;

/// The findings of `report`, then a line that sums them up.
pub fn render(report: &HazardReport) -> String {
    let path = report.lines_of.map_or_else(|| report.file.clone(), |text| format!("{} ({text})", report.file));
    let renderer = Renderer::styled().term_width(200);
    let mut text = String::new();
    for finding in report.findings.iter().take(MOST_SHOWN) {
        text += &(renderer.render(&[group(finding, &path)]) + "\n\n");
    }
    if report.findings.len() > MOST_SHOWN {
        let _ = writeln!(text, "and {} more; --format json lists them all", report.findings.len() - MOST_SHOWN);
    }
    let kinds = [
        (FindingKind::Hazard, "hazard", ""),
        (FindingKind::WaitState, "missing wait state", ""),
        (FindingKind::BadWait, "bad wait", ""),
        (FindingKind::Erratum, "missing workaround", ""),
        (FindingKind::NotAnalysed, "instruction", " not analysed"),
    ];
    let with = |severity| report.findings.iter().filter(move |finding| finding.severity == severity);
    let errors =
        kinds.map(|(kind, noun, rest)| (with(Severity::Error).filter(|each| each.kind == kind).count(), noun, rest));
    let counts = errors.into_iter().chain([(with(Severity::Warning).count(), "warning", "")]);
    let counts = counts.filter(|&(count, ..)| count > 0).map(|(count, noun, rest)| counted(count, noun) + rest);
    let verdict = if report.clean { "clean".to_owned() } else { counts.collect::<Vec<_>>().join(", ") };
    let (functions, instructions) =
        (counted(report.functions, "function"), counted(report.instructions, "instruction"));
    let _ = writeln!(text, "{}: {verdict} ({}, {functions}, {instructions})", report.file, report.target);
    text
}

/// What the reports say nothing about.
pub fn not_checked(reports: &[HazardReport]) -> String {
    let mut kinds = Vec::new();
    for kind in reports.iter().flat_map(|report| &report.not_checked) {
        kinds.extend((!kinds.contains(kind)).then_some(*kind));
    }
    if kinds.is_empty() { String::new() } else { format!("note: not checked: {}\n", kinds.join("; ")) }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn group<'a>(finding: &'a HazardFinding, path: &'a str) -> Group<'a> {
    let snippet = |site: &Site, kind: AnnotationKind, label: Option<String>| {
        let address = site.address.map(|address| format!("  // at {address:#x}")).unwrap_or_default();
        let source = Snippet::source(format!("{}{address}", site.instruction)).path(path).line_start(site.line);
        source.annotation(kind.span(0..site.instruction.len()).label(label))
    };
    let title = match finding.kind {
        _ if finding.severity == Severity::Warning => Level::WARNING.primary_title(finding.message.as_str()),
        FindingKind::NotAnalysed => Level::ERROR.primary_title(format!("not analysed: {}", finding.message)),
        FindingKind::Hazard => Level::ERROR.primary_title(format!("hazard: {}", finding.message)),
        FindingKind::WaitState => Level::ERROR.primary_title(format!("wait state: {}", finding.message)),
        _ => Level::ERROR.primary_title(finding.message.as_str()),
    };
    let place = finding.function.as_ref().map(|name| format!("in `{name}`"));
    let mut group = Group::with_title(title).element(snippet(&finding.at, AnnotationKind::Primary, place));
    for cause in &finding.causes {
        group = match &cause.at {
            Some(site) => group.element(snippet(site, AnnotationKind::Context, Some(cause.message.clone()))),
            None => group.element(Level::NOTE.message(cause.message.as_str())),
        };
    }
    if finding.cure.is_empty() {
        return group;
    }
    group.element(Level::HELP.message(format!(
        "put `{}` before line {}",
        finding.cure.join("` and `"),
        finding.at.line
    )))
}
