//! Copies a function through its trait.

use std::collections::HashMap;

use gpu_flow::{EntityRef, FlowError, Graph, Inst};
use gpu_targets::Target;
use gpu_targets::waits::Operation;

use super::{Instruction, Program};
use crate::WaitFunction;

impl Program {
    /// A copy of `function` that gives the inserter and the checker the same answers.
    ///
    /// Each copy into LDS and each scalar load is held against each access that it could conflict with, so
    /// the time grows with the product of their numbers.
    pub fn capture(target: &Target, function: &impl WaitFunction) -> Result<Self, FlowError> {
        Graph::default().compute(function)?;
        let mut program = Program { properties: function.properties(), ..Program::default() };
        program.target = Some((target.name.to_owned(), target.wave_size));
        for block in function.blocks() {
            let insts = function.block_insts(block);
            program.instructions.extend(insts.iter().map(|inst| instruction(function, inst)));
            program.blocks.push(insts.len(), function.successors(block).iter().copied());
        }
        let is_apart = |copy, access| !function.may_alias_copy(copy, access);
        program.relate(Operation::LdsCopy, Operation::accesses_lds, is_apart, |access| &mut access.apart);
        let overwrites = |load, store| function.overwrites_scalar_load(load, store);
        program.relate(Operation::ScalarLoad, Operation::writes_memory, overwrites, |store| &mut store.overwrites);
        Ok(program)
    }

    /// Gives each `subject` an object, and lists that in each access for which `holds`. Subjects that stand
    /// alike to every access share an object.
    fn relate(
        &mut self,
        subject: Operation,
        is_access: impl Fn(Operation) -> bool,
        holds: impl Fn(Inst, Inst) -> bool,
        list: impl Fn(&mut Instruction) -> &mut Vec<i32>,
    ) {
        let insts = (0..self.instructions.len()).map(Inst::new);
        let accesses: Vec<_> = insts.clone().filter(|&inst| is_access(self.operation(inst))).collect();
        let subjects: Vec<_> = insts.filter(|&inst| self.operation(inst) == subject).collect();
        let mut objects = HashMap::new();
        for subject in subjects {
            let related: Vec<_> = accesses.iter().copied().filter(|&access| holds(subject, access)).collect();
            if related.is_empty() {
                continue;
            }
            let next = objects.len() as i32;
            let object = *objects.entry(related).or_insert_with_key(|related| {
                related.iter().for_each(|access| list(&mut self.instructions[access.index()]).push(next));
                next
            });
            self.instructions[subject.index()].object = Some(object);
        }
    }
}

fn instruction(function: &impl WaitFunction, inst: Inst) -> Instruction {
    use Operation::*;
    let mut copy = Instruction::new(function.operation(inst));
    copy.operands.extend(function.operands(inst));
    copy.interlocked = function.properties().expert_scheduling && function.is_interlocked(inst);
    match copy.operation {
        Wait | SoftWait | Interpolation => copy.wait = function.wait(inst),
        Mark | WaitForMarks => copy.marks = function.marks(inst),
        BarrierSignalFirst | BarrierWait => copy.object = function.barrier(inst),
        _ => {}
    }
    copy
}
