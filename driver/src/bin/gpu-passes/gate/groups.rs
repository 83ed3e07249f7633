//! Findings that repeat each other, shown once.
//!
//! Findings are alike if they have the same message and opcodes, whatever their registers and counts, and come from the
//! same source line if that is known. Unrolling, templates and one build for each processor make thousands of those.

use std::cmp::Reverse;
use std::collections::HashMap;

use gpu_passes::files::{CheckedCode, FindingVerdict, JudgedFinding, Place, Severity, Site, SourceLine};

use crate::findings;
use crate::words::{counted, number};

/// Groups past this many are counted and not shown. As many are kept of those that fail, and of those that do not.
const MOST_SHOWN: usize = 100;

/// The repeats of a group whose places are listed, in its first code object and in others.
const MOST_HERE: usize = 8;
const MOST_ELSEWHERE: usize = 3;

#[derive(PartialEq, Eq, Hash)]
struct Shape {
    kind: &'static str,
    is_error: bool,
    /// The message and the opcodes.
    words: String,
    source: Option<(String, u32)>,
}

impl Shape {
    fn of(JudgedFinding { finding, .. }: &JudgedFinding) -> Self {
        let sites = [&finding.at].into_iter().chain(finding.causes.iter().filter_map(|cause| cause.at.as_ref()));
        let mut words = finding.message.replace(|c: char| c.is_ascii_digit() || "[:]".contains(c), "");
        words.extend(sites.flat_map(|site| [" ", opcode(&site.instruction)]));
        let source = finding.at.source.as_ref().map(|SourceLine { file, line, .. }| (file.clone(), *line));
        Self { kind: finding.kind.name(), is_error: finding.severity == Severity::Error, words, source }
    }
}

/// The first word that starts with a letter. Results come before it in MIR, and predicates on dg2.
fn opcode(instruction: &str) -> &str {
    let after_results = instruction.split_once(" = ").map_or(instruction, |(_, rest)| rest);
    after_results.split(' ').find(|word| word.starts_with(|c: char| c.is_ascii_alphabetic())).unwrap_or_default()
}

struct Group {
    /// Its position among the groups.
    number: usize,
    first: JudgedFinding,
    place: Place,
    lines_of: Option<&'static str>,
    repeats: usize,
    /// The places of some repeats in the same code object.
    here: Vec<String>,
    /// The place of the first in each of some others.
    elsewhere: Vec<String>,
    /// How many code objects have it.
    files: usize,
    /// The number of the last of those.
    last_file: usize,
}

#[derive(Default)]
pub struct Groups {
    /// Those that do not fail the check, and those that do.
    groups: [HashMap<Shape, Group>; 2],
    files: usize,
    /// The findings for whose group there was no room.
    unshown: usize,
}

impl Groups {
    pub fn add(&mut self, code: CheckedCode) {
        self.files += 1;
        for judged in code.findings {
            let groups = &mut self.groups[usize::from(judged.verdict == FindingVerdict::Fails)];
            let (shape, number) = (Shape::of(&judged), groups.len());
            if let Some(group) = groups.get_mut(&shape) {
                group.add_repeat(self.files, &code.place, &judged.finding.at);
            } else if number < MOST_SHOWN {
                let (place, lines_of, last_file) = (code.place.clone(), code.lines_of, self.files);
                let group = Group {
                    number,
                    first: judged,
                    place,
                    lines_of,
                    repeats: 0,
                    here: vec![],
                    elsewhere: vec![],
                    files: 1,
                    last_file,
                };
                groups.insert(shape, group);
            } else {
                self.unshown += 1;
            }
        }
    }

    /// The groups in the order in which they were met, with those that fail the check first.
    pub fn render(&self) -> String {
        let all = self.groups.iter().enumerate().flat_map(|(fails, groups)| groups.values().map(move |it| (fails, it)));
        let mut all: Vec<_> = all.collect();
        all.sort_by_key(|&(fails, group)| (Reverse(fails), group.number));
        let unshown = self.unshown + all.iter().skip(MOST_SHOWN).map(|(_, group)| 1 + group.repeats).sum::<usize>();
        let mut text: String = all.iter().take(MOST_SHOWN).map(|(_, group)| group.render()).collect();
        if unshown > 0 {
            text += &format!("and {} more; --all or --format json lists them\n", number(unshown));
        }
        text
    }
}

impl Group {
    /// `site` is in the code object with the number `file`, which is at `place`.
    fn add_repeat(&mut self, file: usize, place: &Place, site: &Site) {
        let is_new_file = std::mem::replace(&mut self.last_file, file) != file;
        self.repeats += 1;
        self.files += usize::from(is_new_file);
        if self.files == 1 && self.here.len() < MOST_HERE {
            self.here.push(findings::short_position(site));
        } else if is_new_file && self.elsewhere.len() < MOST_ELSEWHERE {
            self.elsewhere.push(findings::position(place, site));
        }
    }

    fn render(&self) -> String {
        let mut note = Vec::new();
        if self.repeats > 0 {
            let files =
                if self.files > 1 { format!(", in {} in all", counted(self.files, "file")) } else { String::new() };
            let such_as = if self.repeats > self.here.len() + self.elsewhere.len() { ", such as" } else { "" };
            note.push(format!("{} more like this{files}{such_as}:", number(self.repeats)));
            note.extend((!self.here.is_empty()).then(|| format!("here at {}", self.here.join(", "))));
            note.extend(self.elsewhere.iter().cloned());
        }
        findings::render(&self.first, &self.place, self.lines_of, &note)
    }
}
