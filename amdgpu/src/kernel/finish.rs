//! Completes a function: its graph, the check that each value exists where it is used, and its last touches.

use gpu_flow::{Block, ControlFlow, Dominators, EntityRef, Graph, Inst};
use gpu_isa::{Description, Flags, Operand, OperandKind, VirtReg, op};

use super::error::{BuildError, Result};
use super::state::Kernel;
use super::uses::{Uses, reads};
use super::value::Value;
use crate::code::{Code, EditCode};
use crate::routine::Routine;

impl TryFrom<Kernel> for Routine {
    type Error = BuildError;

    fn try_from(kernel: Kernel) -> Result<Self> {
        kernel.finish()
    }
}

impl Kernel {
    /// Ends the building. [`Backend::compile`](crate::backend::Backend::compile) does this itself; call it to print the
    /// function, or to run passes of your own on it.
    pub fn finish(mut self) -> Result<Routine> {
        if let Some(error) = self.error.take() {
            return Err(error);
        }
        if self.is_open {
            self.ret(&[])?;
        }
        self.link_blocks()?;
        let graph = Graph::of(&self.routine.function).expect("each edge leads to a label that has been placed");
        let dominators = Dominators::of(&graph);
        let mut uses = self.check_uses(&graph, &dominators)?;
        self.drop_unused(&mut uses);
        self.share_registers_between_arms(&graph, &dominators, &mut uses);
        self.accumulate_in_place(&graph, &uses);
        self.pass_arguments();
        self.read_inputs();
        self.routine.function.commit();
        Ok(self.routine)
    }

    /// Sets the successors of each block, replaces the label in each branch by its block, and removes jumps to the next
    /// block.
    fn link_blocks(&mut self) -> Result<()> {
        let function = &mut self.routine.function;
        let block_of =
            |label: usize| self.labels[label].block.ok_or(BuildError::Misuse("a label is jumped to but never placed"));
        for edges in self.edges.chunk_by(|a, b| a.from == b.from) {
            let successors =
                edges.iter().map(|edge| block_of(edge.to)).collect::<Result<smallvec::SmallVec<[_; 2]>>>()?;
            function.set_successors(edges[0].from, successors);
        }
        for block in function.blocks() {
            let branches = function
                .block_insts(block)
                .iter()
                .rev()
                .take(2)
                .filter(|&inst| function.description(inst).has(Flags::BRANCH));
            let branches: smallvec::SmallVec<[Inst; 2]> = branches.collect();
            for &inst in &branches {
                if let OperandKind::Block(target) = &mut function.operands_mut(inst)[0].kind {
                    *target = block_of(target.index())?;
                }
            }
            // The block that follows needs no jump.
            let next = Operand::new(OperandKind::Block(Block::new(block.index() + 1)));
            match branches[..] {
                [jump, ..]
                    if function.description(jump).opcode() == op::S_BRANCH && function.operands(jump)[0] == next =>
                {
                    function.remove(jump)
                }
                [jump, branch] if function.operands(branch)[0] == next => {
                    let inverse = self.isa.describe(op::S_CBRANCH_SCC0).expect("every target has it");
                    function.replace(branch, inverse, &[function.operands(jump)[0]]);
                    function.remove(jump);
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn pass_arguments(&mut self) {
        let function = &mut self.routine.function;
        for (label, block) in self.labels.iter().filter_map(|label| Some((label, label.block?))) {
            function.set_parameters(block, label.parameters.iter().map(|parameter| parameter.register));
        }
        for edges in self.edges.chunk_by(|a, b| a.from == b.from) {
            for (index, edge) in edges.iter().enumerate().filter(|(_, edge)| !edge.arguments.is_empty()) {
                let argument = |value: &Option<Value>| value.map(|value| (value.register, value.first_half() / 2));
                function.set_arguments(edge.from, index, edge.arguments.iter().map(argument));
            }
        }
    }

    /// Counts the uses of each value. Fails if its definition does not dominate one, or if a scalar is used after the
    /// divergent loop that defines it, where lanes would each need the value of their own last iteration.
    fn check_uses(&self, graph: &Graph, dominators: &Dominators) -> Result<Vec<Uses>> {
        let function = &self.routine.function;
        // For each block, the exit of the innermost divergent loop around it.
        let mut exits = vec![None; function.num_blocks()];
        for &(header, exit) in &self.divergent_loops {
            exits[header.index()..exit.index()].iter_mut().for_each(|slot| _ = slot.get_or_insert(exit));
        }
        let mut uses = vec![Uses::default(); self.definitions.len()];
        let mut note = |register: VirtReg, block: Block, user: Option<Description>| {
            let ((ty, defined_in), known) = (self.definitions[register.index()], &mut uses[register.index()]);
            known.count += 1;
            known.is_read_across_lanes |= user.is_some_and(|user| user.has(Flags::READS_INACTIVE_LANES));
            let Some(rank) = graph.rank(block) else { return Ok(()) };
            known.last_rank = known.last_rank.max(rank);
            let reason = if defined_in != block && !dominators.dominates(defined_in, block) {
                "that is not defined on every path to it; yield it from the arm, or pass it to the label"
            } else if !ty.is_per_lane() && exits[defined_in.index()].is_some_and(|exit| block >= exit) {
                "from inside a loop that lanes leave at different times; make it one of the values that the loop carries"
            } else {
                return Ok(());
            };
            Err(BuildError::Unavailable { user: user.map_or("a branch", Description::name), ty, reason })
        };
        for block in function.blocks() {
            for inst in function.block_insts(block).iter() {
                let description = function.description(inst);
                for register in reads(function.operands(inst)) {
                    note(register, block, Some(description))?;
                }
            }
        }
        for edge in &self.edges {
            edge.arguments.iter().flatten().try_for_each(|value| note(value.register, edge.from, None))?;
        }
        Ok(uses)
    }

    fn drop_unused(&mut self, uses: &mut [Uses]) {
        for &(inst, result) in self.optional.iter().rev() {
            if uses[result.index()].count == 0 {
                reads(self.routine.function.operands(inst)).for_each(|source| uses[source.index()].count -= 1);
                self.routine.function.remove(inst);
            }
        }
    }
}
