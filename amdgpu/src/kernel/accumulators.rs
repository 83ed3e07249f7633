//! Keeps the accumulator of a matrix instruction in place.
//!
//! The result of a large matrix instruction may overlap none of its sources, unless it exactly replaces the accumulator.
//! That is another opcode, which costs a copy if the accumulator is needed afterwards and saves one in a loop if it is
//! not. LLVM chooses between the two in `TwoAddressInstructionPass`.

use gpu_flow::{ControlFlow, EntityRef, Graph, Loops};
use gpu_isa::{Operand, OperandKind, Role, op};
use smallvec::SmallVec;

use super::state::Kernel;
use super::uses::{Uses, is_loop_invariant};
use crate::code::{Code, EditCode, explicit_operands};
use crate::forms::accumulating_in_place;

impl Kernel {
    /// Ties the result of each matrix instruction to its accumulator, where nothing else reads that.
    pub(super) fn accumulate_in_place(&mut self, graph: &Graph, uses: &[Uses]) {
        if self.matrix_insts.is_empty() {
            return;
        }
        let (loops, function) = (Loops::of(graph), &mut self.routine.function);
        let copy = self.isa.describe(op::COPY).expect("every target has it");
        for &inst in &self.matrix_insts {
            let description = function.description(inst);
            let Some((tied, index)) =
                accumulating_in_place(self.isa, description).zip(description.position(Role::Src2))
            else {
                continue;
            };
            let mut operands: SmallVec<[Operand; 16]> = explicit_operands(function.operands(inst)).into();
            let (OperandKind::Virtual(result, _), OperandKind::Virtual(accumulator, None)) =
                (operands[0].kind, operands[index].kind)
            else {
                continue;
            };
            let (block, defined_in) = (self.definitions[result.index()].1, self.definitions[accumulator.index()].1);
            debug_assert!(function.block_insts(block).contains(inst));
            let is_last_use = uses[accumulator.index()].count == 1 && !is_loop_invariant(&loops, defined_in, block);
            if is_last_use && !operands[index].is_undef() {
                function.insert(block, inst, copy, &[operands[0], operands[index]]);
                operands[index].kind = operands[0].kind;
                function.replace(inst, tied, &operands);
            }
        }
    }
}
