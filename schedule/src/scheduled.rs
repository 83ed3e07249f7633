//! A function as it would be after a schedule, without changing it.

use gpu_flow::{Block, BlockList, ControlFlow, EntityRef, Inst, InstRange};

use crate::function::{Function, InstInfo, Operand, Value, ValueInfo};
use crate::output::Schedule;

/// A function seen through a [`Schedule`] that the [checker](crate::check()) accepts, for the [cycle model](crate::model)
/// to judge. The new values are numbered after the function's own.
pub struct Scheduled<'a, F> {
    function: &'a F,
    new_values: &'a [Value],
    blocks: BlockList,
    insts: Vec<(Inst, &'a [(Value, u32)])>,
}

impl<'a, F: Function> Scheduled<'a, F> {
    /// `function` after `schedule`.
    pub fn new(function: &'a F, schedule: &'a Schedule) -> Self {
        let (mut blocks, mut insts) = (BlockList::default(), Vec::with_capacity(function.num_insts()));
        let mut changed = schedule.blocks.iter().peekable();
        for block in function.blocks() {
            let start = insts.len();
            match changed.next_if(|changed| changed.0 == block) {
                Some((_, steps)) => insts.extend(steps.iter().map(|step| (step.inst, &step.renames[..]))),
                None => insts.extend(function.block_insts(block).iter().map(|inst| (inst, &[][..]))),
            }
            blocks.push(insts.len() - start, function.successors(block).iter().copied());
        }
        Self { function, new_values: &schedule.new_values, blocks, insts }
    }

    /// The instruction of the input that `inst` is, or is a copy of.
    pub fn origin(&self, inst: Inst) -> Inst {
        self.insts[inst.index()].0
    }
}

impl<F> ControlFlow for Scheduled<'_, F> {
    fn num_blocks(&self) -> usize {
        self.blocks.num_blocks()
    }

    fn block_insts(&self, block: Block) -> InstRange {
        self.blocks.block_insts(block)
    }

    fn successors(&self, block: Block) -> &[Block] {
        self.blocks.successors(block)
    }
}

impl<F: Function> Function for Scheduled<'_, F> {
    fn num_values(&self) -> usize {
        self.function.num_values() + self.new_values.len()
    }

    fn value(&self, value: Value) -> ValueInfo {
        let new = value.index().checked_sub(self.function.num_values());
        self.function.value(new.map_or(value, |index| self.new_values[index]))
    }

    fn operands(&self, inst: Inst) -> impl Iterator<Item = Operand> {
        let (origin, renames) = self.insts[inst.index()];
        self.function.operands(origin).map(move |operand| match renames.iter().find(|it| it.0 == operand.value) {
            Some(&(_, new)) => Operand { value: Value::new(self.function.num_values() + new as usize), ..operand },
            None => operand,
        })
    }

    fn info(&self, inst: Inst) -> InstInfo {
        self.function.info(self.origin(inst))
    }

    fn block_params(&self, block: Block) -> impl Iterator<Item = Operand> {
        self.function.block_params(block)
    }

    fn branch_args(&self, block: Block) -> impl Iterator<Item = Operand> {
        self.function.branch_args(block)
    }

    fn parks_at(&self, block: Block) -> Option<Block> {
        self.function.parks_at(block)
    }
}
