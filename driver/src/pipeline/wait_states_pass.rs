//! The pass that follows [`WaitCnt`](crate::WaitCnt) on AMD's targets.

use gpu_amdgpu::EditCode;
use gpu_amdgpu::wait_states::{Explanation, Finisher, Options};
use gpu_targets::Target;
use gpu_waitcnt::Entry;

use super::amd_passes::AmdCode;
use super::runner::{Context, Pass, PassError};

/// Works around errata, inserts wait states, and checks the result. It also adds `s_set_vgpr_msb`, `s_clause` and
/// `s_delay_alu`, unless its options leave them out. It comes last: any later change to the code can shorten a distance.
#[derive(Clone, Debug, Default)]
pub struct WaitStates {
    options: Options,
    finisher: Finisher,
    is_unchecked: bool,
}

impl WaitStates {
    /// Its name in a report.
    pub const NAME: &'static str = "wait-states";

    /// The pass, with only those of the other marks that `options` asks for.
    pub fn with_options(options: Options) -> Self {
        Self { options, ..Self::default() }
    }

    /// The same, without the check.
    #[must_use]
    pub fn unchecked(self) -> Self {
        Self { is_unchecked: true, ..self }
    }

    pub(crate) fn finish<C: EditCode>(
        &mut self,
        code: &mut C,
        target: &Target,
        is_kernel: bool,
        annotate: impl FnMut(&mut C, Explanation<'_>),
    ) -> Result<(), PassError> {
        self.finisher.run_with(code, target, is_kernel, self.options, annotate)?;
        if self.is_unchecked {
            return Ok(());
        }
        match self.finisher.check(code, target, is_kernel)?.first() {
            Some(finding) => {
                Err(format!("the check of the wait states failed at {}: {finding}", finding.consumer).into())
            }
            None => Ok(()),
        }
    }
}

impl<C: EditCode> Pass<AmdCode<C>> for WaitStates {
    fn name(&self) -> &'static str {
        Self::NAME
    }

    fn run(&mut self, ir: &mut AmdCode<C>, context: &mut Context<'_>) -> Result<(), PassError> {
        self.finish(&mut ir.code, context.target, ir.properties.entry == Entry::Kernel, |_, _| {})
    }
}
