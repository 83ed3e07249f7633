//! One finding for people, in the style of rustc.

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Renderer, Snippet};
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

/// The same for a reader who knows the code: `line 4`, or `0x1a04`.
pub fn short_position(site: &Site) -> String {
    address(site).filter(|_| site.line == 0).unwrap_or_else(|| format!("line {}", site.line))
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
    let path = safe(&lines_of.map_or_else(|| place.to_string(), |text| format!("{place} ({text})")));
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
    let mut shown = vec![Shown { site: &finding.at, kind: AnnotationKind::Primary, label: function }];
    shown.extend(finding.causes.iter().filter_map(|cause| {
        Some(Shown { site: cause.at.as_ref()?, kind: AnnotationKind::Context, label: Some(cause.message.clone()) })
    }));
    let mut group = Group::with_title(level.primary_title(safe(&format!("{kind}: {}", finding.message))));
    group = match finding.at.line {
        // A code object has no lines, so its instructions are listed together, with the causes first.
        0 => {
            shown.rotate_left(1);
            group.element(snippet(&shown).line_numbering(false)).element(Level::NOTE.with_name("in").message(path))
        }
        _ => group.elements(shown.chunks(1).map(|one| snippet(one).path(path.clone()).line_start(one[0].site.line))),
    };
    let placeless = finding.causes.iter().filter(|cause| cause.at.is_none());
    group = group.elements(placeless.map(|cause| Level::NOTE.message(safe(&cause.message))));
    if !finding.cure.is_empty() {
        let before = short_position(&finding.at);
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

fn safe(text: &str) -> String {
    printable(text).into_owned()
}

/// An instruction, and what is said under it.
struct Shown<'a> {
    site: &'a Site,
    kind: AnnotationKind,
    label: Option<String>,
}

/// A line for each of `instructions`.
fn snippet(instructions: &[Shown<'_>]) -> Snippet<'static, Annotation<'static>> {
    let (mut text, mut annotations) = (String::new(), Vec::new());
    for Shown { site, kind, label } in instructions {
        text.extend(address(site).map(|address| safe(&format!("{address}: "))));
        let start = text.len();
        text += &printable(&site.instruction);
        let parts: Vec<_> = site.source.as_ref().map(source_line).into_iter().chain(label.clone()).collect();
        annotations.push(kind.span(start..text.len()).label((!parts.is_empty()).then(|| safe(&parts.join(": ")))));
        text.push('\n');
    }
    Snippet::source(text).annotations(annotations)
}
