//! [`RegAlloc`] and [`WaitCnt`] on any IR that shows AMD instructions through [`EditCode`].

use gpu_amdgpu::allocation::Frame;
use gpu_amdgpu::{EditCode, allocation, convention, waits};
use gpu_isa::StackSlot;
use gpu_regalloc::Allocation;
use gpu_waitcnt::{Baseline, Properties};

use crate::{Context, Pass, PassError, RegAlloc, WaitCnt};

/// A function of AMD instructions as the IR of a [`Pipeline`](crate::Pipeline). All that the passes need to know of an
/// instruction comes from the table, so `C` implements nothing but [`EditCode`].
///
/// [`RegAlloc`] leaves LLVM's pseudos, such as `COPY` and `SI_SPILL_V32_SAVE`, and reserves the calling convention's
/// stack pointer for them. Lower those in a pass of your own before [`WaitCnt`].
#[derive(Clone, Debug)]
pub struct AmdCode<C> {
    /// The function.
    pub code: C,
    /// What the wait pass must know of the function as a whole, such as whether it is a kernel.
    pub properties: Properties,
    /// The stack object that spill instructions name. It needs four bytes for each of the allocation's
    /// [scratch slots](Allocation::scratch_slots).
    pub spill_area: StackSlot,
    /// What [`RegAlloc`] has applied, for the code that sets up the frame.
    pub allocation: Option<Allocation>,
}

impl<C> AmdCode<C> {
    /// `code` with default properties, and stack object 0 as its spill area.
    pub fn new(code: C) -> Self {
        Self { code, properties: Properties::default(), spill_area: StackSlot::from_u32(0), allocation: None }
    }
}

impl<C: EditCode> Pass<AmdCode<C>> for RegAlloc {
    fn name(&self) -> &'static str {
        Self::NAME
    }

    fn run(&mut self, ir: &mut AmdCode<C>, context: &mut Context<'_>) -> Result<(), PassError> {
        let mut files = self.files(context);
        files.reserved.insert(convention::STACK_POINTER);
        let facts = allocation::Facts::read(&ir.code, Frame::new(files))?;
        let allocation = self.allocate(&facts.view(&ir.code), facts.files(), |_| {})?;
        facts.rewrite(&mut ir.code, &allocation, Some(ir.spill_area));
        ir.code.commit();
        context.report.allocation = Some(allocation.statistics.clone());
        ir.allocation = Some(allocation);
        Ok(())
    }
}

impl<C: EditCode> Pass<AmdCode<C>> for WaitCnt {
    fn name(&self) -> &'static str {
        Self::NAME
    }

    fn run(&mut self, ir: &mut AmdCode<C>, context: &mut Context<'_>) -> Result<(), PassError> {
        let facts = waits::Facts::read(&ir.code, context.target, ir.properties)?;
        let view = facts.view(&ir.code);
        let edits = self.inserter(context.target).run(&view)?;
        let before = self.is_checked().then(|| Baseline::of(&view)).transpose()?;
        waits::apply(&mut ir.code, &edits);
        let Some(before) = before else { return Ok(()) };
        let facts = waits::Facts::read(&ir.code, context.target, ir.properties)?;
        self.accept(context.target, &before, &facts.view(&ir.code))
    }
}
