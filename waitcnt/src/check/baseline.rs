//! A copy of a function from before its edits, for an IR that is edited in place.

use gpu_flow::{BlockList, ControlFlow, EntityRef, Graph, Inst};
use gpu_targets::waits::{Operation, Wait};

use super::CheckError;
use crate::{Marks, Operand, Properties, WaitFunction};

/// What [`check_against`](super::check_against) needs of its input. Take it before the edits are applied.
///
/// It knows nothing of aliasing or barriers, so it is no input for the inserter;
/// [`Program::capture`](crate::text::Program::capture) makes a whole copy.
#[derive(Clone, Debug)]
pub struct Baseline {
    properties: Properties,
    blocks: BlockList,
    /// By instruction: its operation, and the end of its operands.
    instructions: Vec<(Operation, u32)>,
    operands: Vec<Operand>,
    waits: Vec<(Inst, Wait)>,
    marks: Vec<(Inst, Marks)>,
}

impl Baseline {
    /// A copy of `function` as it is now.
    pub fn of(function: &impl WaitFunction) -> Result<Self, CheckError> {
        use Operation::{Interpolation, Mark, SoftWait, WaitForMarks};
        Graph::of(function)?;
        let mut copy = Self {
            properties: function.properties(),
            blocks: BlockList::default(),
            instructions: Vec::with_capacity(function.num_insts()),
            operands: Vec::new(),
            waits: Vec::new(),
            marks: Vec::new(),
        };
        for block in function.blocks() {
            copy.blocks.push(function.block_insts(block).len(), function.successors(block).iter().copied());
        }
        for inst in (0..function.num_insts()).map(Inst::new) {
            let operation = function.operation(inst);
            copy.operands.extend(function.operands(inst));
            copy.instructions.push((operation, copy.operands.len() as u32));
            match operation {
                Operation::Wait | SoftWait | Interpolation => copy.waits.push((inst, function.wait(inst))),
                Mark | WaitForMarks => copy.marks.push((inst, function.marks(inst))),
                _ => {}
            }
        }
        Ok(copy)
    }
}

fn find<T: Copy>(list: &[(Inst, T)], inst: Inst) -> Option<T> {
    list.binary_search_by_key(&inst, |entry| entry.0).ok().map(|index| list[index].1)
}

impl ControlFlow for Baseline {
    gpu_flow::forward_control_flow!(blocks);
}

impl WaitFunction for Baseline {
    fn operation(&self, inst: Inst) -> Operation {
        self.instructions[inst.index()].0
    }

    fn operands(&self, inst: Inst) -> impl Iterator<Item = Operand> {
        let start = inst.index().checked_sub(1).map_or(0, |previous| self.instructions[previous].1);
        self.operands[start as usize..self.instructions[inst.index()].1 as usize].iter().copied()
    }

    fn properties(&self) -> Properties {
        self.properties
    }

    fn wait(&self, inst: Inst) -> Wait {
        find(&self.waits, inst).unwrap_or_default()
    }

    fn marks(&self, inst: Inst) -> Marks {
        find(&self.marks, inst).unwrap_or(Marks::ALL)
    }
}
