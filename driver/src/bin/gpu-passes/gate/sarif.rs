//! `check --format sarif`: one run in the Static Analysis Results Interchange Format, version 2.1.0.

use std::collections::HashMap;

use gpu_passes::files::{
    CheckSummary, CheckedCode, Entry, Error, FindingKind, FindingVerdict, JudgedFinding, Severity, Site,
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::Printer;
use crate::json_listing::OpenList;
use crate::words::{SkippedTally, printable, relative};
use crate::{Verdict, findings};

const OPENING: &str = r#"{
  "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
  "version": "2.1.0",
  "runs": [
    {
      "results": ["#;
const CLOSING: &str = "\n    }\n  ]\n}\n";

pub struct Sarif {
    results: OpenList,
    errors: Vec<String>,
    skipped: SkippedTally,
}

impl Sarif {
    pub fn new() -> Self {
        Self { results: OpenList::after(OPENING.to_owned(), 3), errors: Vec::new(), skipped: SkippedTally::default() }
    }
}

impl Printer for Sarif {
    fn add(&mut self, entry: Entry<CheckedCode>) -> Result<(), Error> {
        match entry {
            Entry::Done(code) => {
                let mut seen = HashMap::<&str, usize>::new();
                for judged in &code.findings {
                    let count = *seen.entry(&judged.fingerprint).and_modify(|count| *count += 1).or_insert(1);
                    self.results.push(&result(&code, judged, count))?;
                }
            }
            Entry::Skipped(skipped) => self.skipped.add(skipped),
            Entry::Failed(error) => self.errors.push(error.to_string()),
        }
        Ok(())
    }

    fn finish(&mut self, summary: &CheckSummary, verdict: Verdict) -> Result<(), Error> {
        let rule = |kind: FindingKind| {
            let text = json!({ "text": kind.description() });
            json!({ "id": kind.name(), "shortDescription": text, "fullDescription": text, "help": text })
        };
        let rules = FindingKind::ALL.map(rule);
        let driver = json!({ "name": "gpu-passes", "version": env!("CARGO_PKG_VERSION"), "rules": rules });
        let notification = |level: &str, text: &str| json!({ "level": level, "message": message(text) });
        let mut notifications: Vec<_> = self.errors.iter().map(|error| notification("error", error)).collect();
        notifications.extend(self.skipped.lines().lines().map(|line| notification("note", line)));
        let is_complete = verdict != Verdict::Incomplete;
        let invocation = json!({ "executionSuccessful": is_complete, "toolExecutionNotifications": notifications });
        let fields = [
            ("tool", json!({ "driver": driver })),
            ("invocations", json!([invocation])),
            ("properties", json!({ "summary": summary })),
        ];
        self.results.close(&fields, CLOSING)
    }
}

/// `judged` is the `count`th finding with its fingerprint in `code`.
fn result(code: &CheckedCode, judged: &JudgedFinding, count: usize) -> Value {
    let finding = &judged.finding;
    let level = match finding.severity {
        _ if judged.verdict == FindingVerdict::Fails => "error",
        Severity::Error | Severity::Warning => "warning",
        Severity::Note => "note",
    };
    let function = judged.function_name().map(|name| format!(" in `{name}`")).unwrap_or_default();
    let position = findings::position(&code.place, &finding.at);
    let mut sentences = vec![
        format!("{}.", finding.message),
        format!("It is at `{}`{function}, for {}: {position}.", finding.at.instruction, code.target_id),
    ];
    sentences.extend((!finding.cure.is_empty()).then(|| format!("Put `{}` before it.", finding.cure.join("` and `"))));
    sentences.extend(finding.help.iter().cloned());

    let mut at = location(code, &finding.at);
    if let Some((symbol, name)) = finding.function.as_ref().zip(judged.function_name()) {
        at["logicalLocations"] = json!([{ "kind": "function", "fullyQualifiedName": name, "decoratedName": symbol }]);
    }
    let causes = finding.causes.iter().filter_map(|cause| Some((cause.at.as_ref()?, &cause.message)));
    let related = causes.zip(1..).map(|((site, text), id)| {
        let mut related = location(code, site);
        (related["id"], related["message"]) = (json!(id), message(&format!("`{}`: {text}", site.instruction)));
        related
    });
    json!({
        "ruleId": finding.kind.name(),
        "ruleIndex": FindingKind::ALL.iter().position(|&kind| kind == finding.kind),
        "level": level,
        "message": message(&sentences.join(" ")),
        "locations": [at],
        "relatedLocations": related.collect::<Vec<_>>(),
        "partialFingerprints": { "gpuPassesFinding/v1": format!("{}:{count}", judged.fingerprint) },
        "properties": { "file": code.place.file, "place": code.place.members, "target": code.target_id },
    })
}

/// The source line of `site` if that is known, and else its place in the file that was checked.
fn location(code: &CheckedCode, site: &Site) -> Value {
    let (file, line, column) = match &site.source {
        Some(source) => (&source.file, source.line as usize, source.column),
        None => (&code.place.file, if code.lines_of.is_none() { site.line } else { 0 }, None),
    };
    let mut place = json!({ "artifactLocation": { "uri": uri(file) } });
    if line > 0 {
        place["region"] = json!({ "startLine": line, "startColumn": column.unwrap_or(1) });
    }
    if let Some(address) = site.address {
        place["address"] = json!({ "absoluteAddress": address, "kind": "instruction" });
    }
    json!({ "physicalLocation": place })
}

/// Code scanning knows a file by its path from the root of the repository, which is taken to be the working folder.
fn uri(path: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    let path = relative(path).trim_start_matches("./");
    format!("{}{}", if path.starts_with('/') { "file://" } else { "" }, utf8_percent_encode(path, ESCAPED))
}

/// In a message, `{0}` would be a placeholder and `[text](place)` a link.
fn message(text: &str) -> Value {
    json!({ "text": printable(text).replace('{', "{{").replace('}', "}}").replace("](", "] (") })
}
