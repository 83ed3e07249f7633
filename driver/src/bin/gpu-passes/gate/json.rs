//! `check --format json`.

use gpu_passes::files::{CheckSummary, CheckedCode, Entry, Error};
use serde_json::json;

use super::Printer;
use crate::Verdict;
use crate::json_listing::Listing;

pub struct Json(Listing);

impl Json {
    pub fn new() -> Self {
        Self(Listing::new())
    }
}

impl Printer for Json {
    fn add(&mut self, entry: Entry<CheckedCode>) -> Result<(), Error> {
        self.0.add(&entry)
    }

    fn finish(&mut self, summary: &CheckSummary, verdict: Verdict) -> Result<(), Error> {
        let (clean, passed) = (summary.is_clean(), verdict == Verdict::Done);
        self.0.finish(&[("summary", json!(summary)), ("clean", clean.into()), ("passed", passed.into())])
    }
}
