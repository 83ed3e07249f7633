//! What the page says about one function.

use std::collections::HashMap;

use gpu_targets::{Launch, Target};

use super::{Code, Line, Pressure};
use crate::files::names;

/// The functions of one input, as one compiler made them.
pub(crate) struct Build {
    pub name: String,
    pub sections: Vec<Section>,
    /// The text of the source lines that the code cites, where it could be had.
    pub quotations: HashMap<Line, String>,
}

/// All that the page says about one function.
pub(crate) struct Section {
    /// Its symbol.
    pub name: String,
    pub target: &'static Target,
    /// Its SIMD width or wavefront size, in words.
    pub width: String,
    /// What it asks of its launch; on dg2, nothing.
    pub launch: Option<Launch>,
    pub code: Code,
    /// Whether the code has its waits.
    pub has_waits: bool,
    /// For each register group; none if the demand could not be measured.
    pub pressures: Vec<Pressure>,
    /// The vector and the scalar registers that it spills, by our allocator's count or by its metadata.
    pub stated_spills: Option<(u32, u32)>,
    /// Whether its registers were allocated before we saw it, so that what is spilled is no part of its demand.
    pub was_allocated: bool,
    /// What the reader should know, such as why something is missing.
    pub notes: Vec<String>,
}

impl Section {
    pub(super) fn display_name(&self) -> String {
        names::demangle(&self.name).unwrap_or_else(|| self.name.clone())
    }

    /// The occupancy that something other than registers holds it to.
    pub(super) fn max_waves(&self) -> u32 {
        self.launch.map_or(self.target.max_waves(), |launch| self.target.launch_waves(&launch))
    }

    pub(super) fn waves(&self) -> Option<u32> {
        Some(self.pressures.iter().map(|pressure| pressure.waves).min()?.min(self.max_waves()))
    }

    /// The demand for vector or general registers.
    pub(super) fn main_pressure(&self) -> Option<&Pressure> {
        self.pressures.last()
    }
}
