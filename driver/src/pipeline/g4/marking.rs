//! [`Scoreboard`] on a dg2 kernel.

use gpu_formats::g4::{self, ScoreboardView};
use gpu_scoreboard::ApplyMarks;

use super::kernel::{Dg2Kernel, Variant, located};
use crate::commands::intel::hazards;
use crate::{Context, Pass, PassError, Scoreboard};

impl Pass<Dg2Kernel<'_>> for Scoreboard {
    fn name(&self) -> &'static str {
        "scoreboard"
    }

    fn run(&mut self, kernel: &mut Dg2Kernel<'_>, context: &mut Context<'_>) -> Result<(), PassError> {
        let Variant { input, kernel, .. } = &mut kernel.variants[0];
        let mut view = ScoreboardView::new(kernel).map_err(located(input))?;
        let marking = self.mark(&view, context.target).map_err(|error| match error.inst() {
            Some(inst) => located(input)(g4::Error { line: view.line(inst), message: error.to_string() }),
            None => input.error(error),
        })?;
        view.apply_marks(marking);
        if !self.unchecked {
            let assembly = kernel.assembly(0).map_err(located(input))?;
            hazards::require_clean(input, &hazards::check_text(input, &assembly, None)?)?;
        }
        Ok(())
    }
}
