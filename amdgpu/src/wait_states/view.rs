//! Any [`Code`] behind the trait through which the passes read a function.

use gpu_flow::Inst;
use gpu_isa::{Opcode, Operand, op};
use gpu_wait_states::Instructions;

use crate::code::Code;

/// A function behind [`Instructions`].
#[derive(Debug)]
pub struct View<'a, C> {
    code: &'a C,
    is_kernel: bool,
    unknown: Option<Opcode>,
    allocated_vgprs: Option<u16>,
}

impl<'a, C: Code> View<'a, C> {
    /// `code`, which the hardware starts if `is_kernel`, and which is otherwise called.
    pub fn new(code: &'a C, is_kernel: bool) -> Self {
        Self { code, is_kernel, unknown: None, allocated_vgprs: None }
    }

    /// The same, where an instruction that the table lacks is one wait state and touches no register. This is for a
    /// caller that reports such instructions itself, and wants the hazards among the others.
    #[must_use]
    pub fn passing_over_unknown(self) -> Self {
        Self { unknown: Some(op::S_NOP), ..self }
    }

    /// The same, where the wavefront is known to get `count` VGPRs. See [`Instructions::allocated_vgprs`].
    #[must_use]
    pub fn with_allocated_vgprs(self, count: Option<u16>) -> Self {
        Self { allocated_vgprs: count, ..self }
    }
}

crate::code::has_the_blocks_of_its_code!(View);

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

    fn allocated_vgprs(&self) -> Option<u16> {
        self.allocated_vgprs
    }
}
