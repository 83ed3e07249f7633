//! The pass. Its phases are the files of this folder, in the order of [`Marker::run`].

mod fold;
mod import;
mod links;
mod machine;
mod products;
mod program;
mod solve;
mod tokens;

use gpu_flow::Graph;
use gpu_targets::Target;

use crate::error::scoreboard_of;
use crate::{Error, File, MAX_REGISTERS, Marking, Operand, Options, ScoreboardFunction};
pub use products::DUMMY_PRODUCT_REGISTERS;

/// Sets scoreboard marks. Keep it for the next function, since it reuses its buffers.
#[derive(Clone, Debug, Default)]
pub struct Marker {
    graph: Graph,
    program: program::Program,
    solver: solve::Solver,
}

impl Marker {
    /// A pass with empty buffers.
    pub fn new() -> Self {
        Self::default()
    }

    /// Works out the marks, the `sync`s and the workarounds with which `function` runs correctly on `target`.
    pub fn run(
        &mut self,
        function: &impl ScoreboardFunction,
        target: &Target,
        options: &Options,
    ) -> Result<Marking, Error> {
        let scoreboard = scoreboard_of(target)?;
        let exists = |&(token, operand): &(u8, Operand)| {
            let end = operand.first.saturating_add(operand.len);
            token < scoreboard.tokens && operand.file == File::General && end <= MAX_REGISTERS
        };
        if !options.entry.in_flight.iter().all(exists) {
            return Err(Error::BadEntry);
        }
        self.graph.compute(function)?;

        import::import(function, &self.graph, &scoreboard.errata, options, &mut self.program)?;
        self.solver.solve(&mut self.program, &self.graph, scoreboard, &options.entry);
        let mut marking = fold::fold(&self.program, function);
        if options.explain {
            marking.links = links::links(&marking, &self.graph);
        }
        tracing::debug!(lines = marking.lines.len(), syncs = marking.num_syncs(), "marked");
        Ok(marking)
    }
}
