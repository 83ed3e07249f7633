//! Counts in words.

use gpu_targets::{Target, Vendor};

pub(super) fn counted(count: u32, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// An occupancy in the vendor's word.
pub(super) fn waves(target: &Target, count: u32) -> String {
    counted(count, if target.vendor == Vendor::Intel { "thread" } else { "wave" })
}
