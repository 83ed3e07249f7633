//! The scheduler as a step of a [`Pipeline`](crate::Pipeline).

use gpu_amdgpu::ReorderCode;
use gpu_amdgpu::allocation::{Facts, Frame};
use gpu_amdgpu::schedule::{View, apply, plan};
use gpu_flow::{EntityRef, Inst};
use gpu_regalloc::Files;
use gpu_schedule::{Function, Reorder};

use super::amd_passes::AmdCode;
use super::runner::{Context, Pass, PassError};

/// Schedules a function before [`RegAlloc`](crate::RegAlloc), checks the schedule, and applies it.
///
/// It keeps the occupancy that the given order has, spills as little as it can, and hides latency within that. It takes
/// higher occupancy steps as [`plan`] does.
#[derive(Clone, Copy, Debug, Default)]
pub struct Schedule {
    waves: Option<u32>,
    unchecked: bool,
}

impl Schedule {
    const NAME: &'static str = "schedule";

    /// The pass, aiming at `waves` on a SIMD and no higher. Give the allocator the same [option](gpu_regalloc::Options::waves).
    pub fn for_waves(waves: u32) -> Self {
        Self { waves: Some(waves), ..Self::default() }
    }

    /// The same, without the check.
    #[must_use]
    pub fn unchecked(self) -> Self {
        Self { unchecked: true, ..self }
    }

    fn make(
        self,
        function: &impl Function,
        files: &Files<'_>,
        makes_calls: bool,
    ) -> Result<gpu_schedule::Schedule, PassError> {
        let schedule = plan(function, files, self.waves, makes_calls)?;
        if !self.unchecked {
            gpu_schedule::check(function, &schedule)?;
        }
        Ok(schedule)
    }
}

impl<Ir: Function + Reorder> Pass<Ir> for Schedule {
    fn name(&self) -> &'static str {
        Self::NAME
    }

    fn run(&mut self, ir: &mut Ir, context: &mut Context<'_>) -> Result<(), PassError> {
        let schedule = self.make(ir, &Files::new(context.target, &context.launch), false)?;
        ir.apply_schedule(&schedule);
        Ok(())
    }
}

impl<C: ReorderCode> Pass<AmdCode<C>> for Schedule {
    fn name(&self) -> &'static str {
        Self::NAME
    }

    fn run(&mut self, ir: &mut AmdCode<C>, context: &mut Context<'_>) -> Result<(), PassError> {
        let facts = Facts::read(&ir.code, Frame::new(Files::new(context.target, &context.launch)))?;
        let makes_calls = (0..ir.code.num_insts()).any(|index| facts.clobbers(Inst::new(index)).is_some());
        let schedule = self.make(&View::of_unscheduled(&ir.code, &facts), facts.files(), makes_calls)?;
        apply(&mut ir.code, &schedule);
        Ok(())
    }
}
