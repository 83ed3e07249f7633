//! Any [`Code`] as the passes of [`gpu_wait_states`] see it, and their edits applied to it.
//!
//! ```
//! use gpu_amdgpu::Function;
//! use gpu_amdgpu::wait_states::{Finisher, Options};
//! use gpu_flow::Inst;
//! use gpu_isa::{Isa, op};
//! use gpu_targets::GFX942;
//!
//! let mut function = Function::default();
//! function.start_block();
//! for line in ["v_exp_f32 v1, v0", "v_mul_f32 v2, v1, v1"] {
//!     let instruction = Isa::of(&GFX942).unwrap().parse(line)?;
//!     function.push(instruction.description, &instruction.operands);
//! }
//! Finisher::default().run(&mut function, &GFX942, true, Options::default())?;
//! assert_eq!(function.description(Inst::from_u32(1)).opcode(), op::S_NOP);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use gpu_flow::{Block, ControlFlow, Inst, InstRange};
use gpu_isa::{Isa, Opcode, Operand, op};
use gpu_targets::Target;
use gpu_targets::amd::Subtarget;
use gpu_wait_states::{Checker, Edit, Error, Finding, Inserter, Instructions};

use crate::code::{Code, EditCode};

/// A function behind [`Instructions`].
#[derive(Debug)]
pub struct View<'a, C> {
    code: &'a C,
    is_kernel: bool,
    unknown: Option<Opcode>,
}

impl<'a, C: Code> View<'a, C> {
    /// `code`, which the hardware starts if `is_kernel`, and which is otherwise called.
    pub fn new(code: &'a C, is_kernel: bool) -> Self {
        Self { code, is_kernel, unknown: None }
    }

    /// The same, where an instruction that the table lacks is one wait state and touches no register. This is for a
    /// caller that reports such instructions itself, and wants the hazards among the others.
    #[must_use]
    pub fn passing_over_unknown(self) -> Self {
        Self { unknown: Some(op::S_NOP), ..self }
    }
}

impl<C: Code> ControlFlow for View<'_, C> {
    #[inline]
    fn num_blocks(&self) -> usize {
        self.code.num_blocks()
    }

    #[inline]
    fn block_insts(&self, block: Block) -> InstRange {
        self.code.block_insts(block)
    }

    #[inline]
    fn successors(&self, block: Block) -> &[Block] {
        self.code.successors(block)
    }
}

impl<C: Code> Instructions for View<'_, C> {
    #[inline]
    fn opcode(&self, inst: Inst) -> Option<Opcode> {
        self.code.opcode(inst).or(self.unknown)
    }

    #[inline]
    fn operands(&self, inst: Inst) -> &[Operand] {
        if self.unknown.is_some() && self.code.opcode(inst).is_none() { &[] } else { self.code.operands(inst) }
    }

    #[inline]
    fn is_glued(&self, inst: Inst) -> bool {
        self.code.is_glued(inst)
    }

    fn is_kernel(&self) -> bool {
        self.is_kernel
    }
}

/// Makes `edits`, which a pass returned for a [`View`] of `code`, and commits them.
pub fn apply(code: &mut impl EditCode, isa: Isa, edits: &[Edit]) {
    for edit in edits {
        let new = edit.new.instruction(isa);
        code.insert(edit.block, edit.before, new.description, &new.operands);
    }
    if !edits.is_empty() {
        code.commit();
    }
}

/// The passes to run beside the one for wait states. By default all run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// Place `s_set_vgpr_msb`. Leave this out only if the code already has it.
    pub banks: bool,
    /// Place `s_clause`.
    pub clauses: bool,
    /// Place `s_delay_alu`.
    pub delays: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { banks: true, clauses: true, delays: true }
    }
}

/// Runs the passes that follow wait insertion, in their order. It keeps its buffers while the target stays the same.
#[derive(Clone, Debug, Default)]
pub struct Finisher {
    target: Option<(Option<Subtarget>, u32)>,
    inserter: Option<Inserter>,
    checker: Option<Checker>,
}

impl Finisher {
    /// Switches banks, pads, and places clauses and delays in `code`. After this nothing but encoding may change it.
    pub fn run(
        &mut self,
        code: &mut impl EditCode,
        target: &Target,
        is_kernel: bool,
        options: Options,
    ) -> Result<(), Error> {
        self.retarget(target);
        let inserter = match &mut self.inserter {
            Some(inserter) => inserter,
            none => none.insert(Inserter::new(target)?),
        };
        let isa = inserter.isa();
        if options.banks {
            let edits = inserter.banks(&View::new(code, is_kernel))?;
            apply(code, isa, &edits);
        }
        let edits = inserter.wait_states(&View::new(code, is_kernel))?;
        apply(code, isa, &edits);
        if options.clauses {
            let edits = inserter.clauses(&View::new(code, is_kernel))?;
            apply(code, isa, &edits);
        }
        if options.delays {
            let edits = inserter.delays(&View::new(code, is_kernel))?;
            apply(code, isa, &edits);
        }
        Ok(())
    }

    /// The wait states that `code` lacks.
    pub fn check(&mut self, code: &impl Code, target: &Target, is_kernel: bool) -> Result<Vec<Finding>, Error> {
        self.retarget(target);
        let checker = match &mut self.checker {
            Some(checker) => checker,
            none => none.insert(Checker::new(target)?),
        };
        checker.check(&View::new(code, is_kernel))
    }

    fn retarget(&mut self, target: &Target) {
        let target = Some((target.amd().copied(), target.wave_size));
        if self.target != target {
            *self = Self { target, ..Self::default() };
        }
    }
}
