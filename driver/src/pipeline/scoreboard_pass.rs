//! The scoreboard pass as a step of a [`Pipeline`](crate::Pipeline).

use gpu_scoreboard::{ApplyMarks, Finding, MarkedFunction, Marker, Marking, Options, ScoreboardFunction};
use gpu_targets::Target;

use crate::{Context, Pass, PassError};

/// The checker objects to a function after [`Scoreboard`] has marked it.
#[derive(Debug, thiserror::Error)]
#[error(
    "{} of the marked function: {}; see that every line of the marking is applied, and that `MarkedFunction` answers \
     for the new instructions as `NewInst` says",
    .0.inst,
    .0.fault
)]
pub struct RejectedMarks(pub Finding);

/// Sets an Intel GPU's scoreboard marks with [`Marker`], and checks the marked function. A failed check is a
/// [`RejectedMarks`].
#[derive(Debug, Default)]
pub struct Scoreboard {
    options: Options,
    marker: Marker,
    pub(crate) unchecked: bool,
}

impl Scoreboard {
    /// The pass, with `options`.
    pub fn new(options: Options) -> Self {
        Self { options, ..Self::default() }
    }

    /// The same, without the check.
    #[must_use]
    pub fn unchecked(self) -> Self {
        Self { unchecked: true, ..self }
    }

    /// The pass but for applying and checking the result, for an IR that shows itself through a view.
    pub(crate) fn mark(
        &mut self,
        function: &impl ScoreboardFunction,
        target: &Target,
    ) -> Result<Marking, gpu_scoreboard::Error> {
        self.marker.run(function, target, &self.options)
    }
}

impl<Ir: MarkedFunction + ApplyMarks> Pass<Ir> for Scoreboard {
    fn name(&self) -> &'static str {
        "scoreboard"
    }

    fn run(&mut self, ir: &mut Ir, context: &mut Context<'_>) -> Result<(), PassError> {
        let marking = self.mark(ir, context.target)?;
        ir.apply_marks(marking);
        if self.unchecked {
            return Ok(());
        }
        let findings = gpu_scoreboard::check(ir, context.target)?;
        findings.first().map_or(Ok(()), |&finding| Err(RejectedMarks(finding).into()))
    }
}
