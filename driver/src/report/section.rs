//! What the page says about one function.

use gpu_targets::Target;

use super::{Code, Pressure};

/// All that the page says about one function.
pub(crate) struct Section {
    pub name: String,
    pub target: &'static Target,
    /// Its SIMD width or wavefront size, in words.
    pub width: String,
    /// The occupancy that something other than registers holds it to.
    pub max_waves: u32,
    pub code: Code,
    /// Whether the code has its waits.
    pub has_waits: bool,
    /// For each register group; none if the demand could not be measured.
    pub pressures: Vec<Pressure>,
    /// What the reader should know, such as why something is missing.
    pub notes: Vec<String>,
}

impl Section {
    pub(super) fn waves(&self) -> Option<u32> {
        Some(self.pressures.iter().map(|pressure| pressure.waves).min()?.min(self.max_waves))
    }
}
