//! One finding for people, in the style of rustc.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use gpu_passes::files::{FindingKind, FindingVerdict, JudgedFinding, Place, Severity, Site, SourceLine};

use crate::words::{printable, relative};

/// A template's name can run to pages. JSON has all of it.
const MOST_NAME_CHARACTERS: usize = 300;

/// Where `site` is in the code at `place`: `k.s:4`, or `k.hsaco at 0x1a04`.
pub fn position(place: &Place, site: &Site) -> String {
    match address(site) {
        Some(address) => format!("{place} at {address}"),
        None => format!("{place}:{}", site.line),
    }
}

fn address(site: &Site) -> Option<String> {
    let section = site.section.as_ref().map(|name| format!("{name}+")).unwrap_or_default();
    site.address.map(|address| format!("{section}{address:#x}"))
}

fn source_line(SourceLine { file, line, column }: &SourceLine) -> String {
    format!("{}:{line}{}", relative(file), column.map(|column| format!(":{column}")).unwrap_or_default())
}

/// `judged`, which is in the code at `place`, and then an empty line. `note` has the lines of a last remark.
pub fn render(judged: &JudgedFinding, place: &Place, lines_of: Option<&str>, note: &[String]) -> String {
    let finding = &judged.finding;
    let safe = |text: &str| printable(text).into_owned();
    let path = safe(&lines_of.map_or_else(|| place.to_string(), |text| format!("{place} ({text})")));
    let snippet = |site: &Site, kind: AnnotationKind, label: Option<String>| {
        let instruction = safe(&site.instruction);
        let text =
            instruction.clone() + &address(site).map(|address| safe(&format!("  // at {address}"))).unwrap_or_default();
        let label = match (label, site.source.as_ref().map(source_line)) {
            (Some(label), Some(source)) => Some(format!("{source}: {label}")),
            (label, source) => label.or(source),
        };
        let snippet = Snippet::source(text).line_numbering(site.line > 0).line_start(site.line.max(1));
        // A code object has no lines, so its name is given once.
        let snippet = if site.line > 0 || kind == AnnotationKind::Primary { snippet.path(&path) } else { snippet };
        snippet.annotation(kind.span(0..instruction.len()).label(label.as_deref().map(safe)))
    };

    let (level, kind) = match (finding.severity, finding.kind) {
        (Severity::Error, FindingKind::NotAnalysed) => (Level::ERROR, "not analysed"),
        (Severity::Error, FindingKind::WaitState) => (Level::ERROR, "wait state"),
        (Severity::Error, kind) => (Level::ERROR, kind.name()),
        (Severity::Warning, kind) => (Level::WARNING, kind.name()),
        (Severity::Note, kind) => (Level::NOTE, kind.name()),
    };
    let function = judged.function_name().map(|name| match name.char_indices().nth(MOST_NAME_CHARACTERS) {
        Some((end, _)) => format!("in `{}...`", &name[..end]),
        None => format!("in `{name}`"),
    });
    let mut group = Group::with_title(level.primary_title(safe(&format!("{kind}: {}", finding.message))))
        .element(snippet(&finding.at, AnnotationKind::Primary, function));
    for cause in &finding.causes {
        group = match &cause.at {
            Some(site) => group.element(snippet(site, AnnotationKind::Context, Some(cause.message.clone()))),
            None => group.element(Level::NOTE.message(safe(&cause.message))),
        };
    }
    if !finding.cure.is_empty() {
        let before = match address(&finding.at).filter(|_| finding.at.line == 0) {
            Some(address) => address,
            None => format!("line {}", finding.at.line),
        };
        group = group
            .element(Level::HELP.message(safe(&format!("put `{}` before {before}", finding.cure.join("` and `")))));
    }
    group = group.elements(finding.help.iter().map(|help| Level::HELP.message(safe(help))));
    if judged.verdict == FindingVerdict::Fails && finding.severity != Severity::Error {
        group = group.element(Level::NOTE.message("--deny makes this fail the check"));
    }
    if !note.is_empty() {
        group = group.element(Level::NOTE.message(note.iter().map(|line| safe(line)).collect::<Vec<_>>().join("\n")));
    }
    Renderer::styled().term_width(200).render(&[group]) + "\n\n"
}
