//! Counts and source lines in words.

use gpu_targets::{Target, Vendor};
use maud::{Markup, html};

use crate::report::Line;

pub(super) fn counted(count: u32, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// An occupancy in the vendor's word.
pub(super) fn waves(target: &Target, count: u32) -> String {
    counted(count, if target.vendor == Vendor::Intel { "thread" } else { "wave" })
}

/// A source line, with its file's whole path on request.
pub(super) fn cited(line: Option<&Line>) -> Markup {
    html! { @if let Some(line) = line { cite title=(line.file) { (line) } } }
}
