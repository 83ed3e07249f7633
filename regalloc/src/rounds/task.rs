//! What the rounds for one group work on, and what they return.

use super::limits::{Hosts, Limit, Waves};
use crate::analysis::analysed::Analysed;
use crate::analysis::import::Import;
use crate::analysis::layout::Layout;
use crate::assign::affinities::Request;
use crate::assign::marks::MarkRequest;
use crate::files::Files;
use crate::ir::space::Space;
use gpu_targets::SpillHome;

/// One group of a function, prepared and analysed.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub files: &'a Files<'a>,
    pub input: &'a Analysed,
    pub space: &'a Space,
    pub layout: &'a Layout,
    pub import: &'a Import,
    pub requests: &'a [Request],
    pub marks: Option<&'a MarkRequest>,
    pub waves: Waves,
    pub hosts: Hosts,
    pub max_iterations: u32,
    pub reload_distance: u8,
}

impl Task<'_> {
    /// Whether the group spills into registers, so that a spill costs about as much as a move.
    pub fn spills_cheaply(&self) -> bool {
        self.space.group.spill_home != SpillHome::Scratch
    }
}

/// How a group was allocated. Its places and edits are in the emitter.
pub struct Outcome {
    pub limit: Limit,
    /// How many spill slots it takes.
    pub slots: u32,
    pub iterations: u32,
}
