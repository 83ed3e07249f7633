//! Lets the two arms of a divergent if/else share their registers.
//!
//! The wavefront runs the first arm and then the second, so a value that the second reads looks live all through the
//! first. But if nothing reads it after the join, the lanes of the first arm no longer need it. So it is passed to the
//! second arm as a parameter of the block between the two, and left undefined along the edge from the first arm.
//! LLVM does the same in `SIOptimizeVGPRLiveRange`.

use std::ops::Range;

use gpu_flow::{Block, ControlFlow, Dominators, EntityRef, Graph, Inst, Loops};
use gpu_isa::{OperandKind, VirtReg};

use super::state::{ElseArm, Kernel};
use super::uses::{Uses, is_loop_invariant, reads};
use super::value::Value;
use crate::code::{Code, EditCode};

impl Kernel {
    pub(super) fn share_registers_between_arms(
        &mut self,
        graph: &Graph,
        dominators: &Dominators,
        uses: &mut Vec<Uses>,
    ) {
        let is_irreducible = |block: Block| {
            let retreats = |&next: &Block| graph.rank(next) <= graph.rank(block) && !dominators.dominates(next, block);
            graph.successors(block).iter().any(retreats)
        };
        if self.else_arms.is_empty() || graph.reverse_postorder().iter().copied().any(is_irreducible) {
            return;
        }
        let loops = Loops::of(graph);
        // An outer conditional comes first, so that an inner one passes on what it was passed.
        for arm in std::mem::take(&mut self.else_arms).into_iter().rev() {
            let Some(join_rank) = graph.rank(arm.join) else { continue };
            let mut ending = self.read_in(arm);
            ending.retain(|register| {
                let ((ty, defined_in), known) = (self.definitions[register.index()], uses[register.index()]);
                let is_free = self
                    .routine
                    .function
                    .virtual_register(*register)
                    .is_some_and(|info| info.freedom == Default::default());
                let is_dead_after =
                    known.count > 0 && known.last_rank < join_rank && !is_loop_invariant(&loops, defined_in, arm.head);
                ty.is_per_lane() && defined_in <= arm.head && is_dead_after && is_free && !known.is_read_across_lanes
            });
            let first_parameter = self.definitions.len();
            for &register in &ending {
                uses.push(uses[register.index()]);
                self.pass_through(arm, register);
            }
            self.rename_in(arm, |register| {
                ending.binary_search(&register).map_or(register, |index| VirtReg::new(first_parameter + index))
            });
        }
    }

    /// The virtual registers that the second arm reads, sorted.
    fn read_in(&self, arm: ElseArm) -> Vec<VirtReg> {
        let read = self.insts_of(arm).flat_map(|index| reads(self.routine.function.operands(Inst::new(index))));
        let passed = self.edges[self.edges_of(arm)].iter().flat_map(|edge| edge.arguments.iter().flatten());
        let mut registers: Vec<_> = read.chain(passed.map(|value| value.register)).collect();
        registers.sort_unstable();
        registers.dedup();
        registers
    }

    /// Gives the block between the arms a new parameter, which is `register` for the lanes that skip the first arm.
    fn pass_through(&mut self, arm: ElseArm, register: VirtReg) {
        let ty = self.definitions[register.index()].0;
        let parameter = self.fresh(ty);
        let info = self.routine.function.virtual_register(register).expect("the builder declares its registers");
        *self.routine.function.virtual_register_mut(parameter.register) = info;
        self.definitions[parameter.register.index()].1 = Block::new(arm.first_of_else.index() - 1);
        let (skip, from_then) = (self.first_edge_from(arm.head), self.first_edge_from(arm.last_of_then));
        self.edges[skip].arguments.push(Some(Value { register, ..parameter }));
        self.edges[from_then].arguments.push(None);
        self.labels[self.edges[skip].to].parameters.push(parameter);
    }

    fn rename_in(&mut self, arm: ElseArm, renamed: impl Fn(VirtReg) -> VirtReg) {
        for inst in self.insts_of(arm).map(Inst::new) {
            for operand in self.routine.function.operands_mut(inst) {
                if let OperandKind::Virtual(register, _) = &mut operand.kind {
                    *register = renamed(*register);
                }
            }
        }
        let edges = self.edges_of(arm);
        let passed = self.edges[edges].iter_mut().flat_map(|edge| edge.arguments.iter_mut().flatten());
        passed.for_each(|value| value.register = renamed(value.register));
    }

    fn insts_of(&self, arm: ElseArm) -> Range<usize> {
        let start = |block| self.routine.function.block_insts(block).start.index();
        start(arm.first_of_else)..start(arm.join)
    }

    fn edges_of(&self, arm: ElseArm) -> Range<usize> {
        self.first_edge_from(arm.first_of_else)..self.first_edge_from(arm.join)
    }

    /// Edges are recorded in the order of their blocks, and a skip before the fall-through beside it.
    fn first_edge_from(&self, block: Block) -> usize {
        self.edges.partition_point(|edge| edge.from < block)
    }
}
