//! The function as the analysis reads it. Only this file depends on the caller's type, so the analysis is compiled once.

use gpu_flow::{Block, ControlFlow, EntityRef, Graph, Inst, InstRange};
use gpu_targets::waits::{Operation, Wait};

use crate::{Listing, Marks, Operand, WaitFunction};

/// The questions that are asked of few instructions, and so go to the caller's function each time.
trait Questions {
    fn vgprs_needed(&self) -> u16;
    fn wait(&self, inst: Inst) -> Wait;
    fn marks(&self, inst: Inst) -> Marks;
    fn is_interlocked(&self, inst: Inst) -> bool;
    fn barrier(&self, inst: Inst) -> Option<i32>;
    fn may_alias_copy(&self, copy: Inst, access: Inst) -> bool;
    fn overwrites_scalar_load(&self, load: Inst, store: Inst) -> bool;
}

/// Writes those methods as calls of `$owner`'s, on what `$function` makes of `$this`.
macro_rules! forward_questions {
    ($owner:ident, |$this:ident| $function:expr) => {
        fn vgprs_needed(&$this) -> u16 {
            $owner::vgprs_needed($function)
        }
        fn wait(&$this, inst: Inst) -> Wait {
            $owner::wait($function, inst)
        }
        fn marks(&$this, inst: Inst) -> Marks {
            $owner::marks($function, inst)
        }
        fn is_interlocked(&$this, inst: Inst) -> bool {
            $owner::is_interlocked($function, inst)
        }
        fn barrier(&$this, inst: Inst) -> Option<i32> {
            $owner::barrier($function, inst)
        }
        fn may_alias_copy(&$this, copy: Inst, access: Inst) -> bool {
            $owner::may_alias_copy($function, copy, access)
        }
        fn overwrites_scalar_load(&$this, load: Inst, store: Inst) -> bool {
            $owner::overwrites_scalar_load($function, load, store)
        }
    };
}

impl<F: WaitFunction> Questions for F {
    forward_questions!(WaitFunction, |self| self);
}

/// Room for a function's blocks, and for its [`Listing`] if it keeps none.
#[derive(Clone, Debug, Default)]
pub(super) struct InputBuffers {
    blocks: Vec<InstRange>,
    operations: Vec<Operation>,
    starts: Vec<u32>,
    operands: Vec<Operand>,
}

impl InputBuffers {
    /// `function`, whose edges are `graph`.
    pub fn read<'a>(&'a mut self, function: &'a impl WaitFunction, graph: &'a Graph) -> Input<'a> {
        let Self { blocks, operations, starts, operands } = self;
        blocks.clear();
        blocks.extend(function.blocks().map(|block| function.block_insts(block)));
        let insts = InstRange::new(0, blocks.last().map_or(0, |last| last.end.index()));
        let own = function.listing().filter(|listing| listing.operations.len() == insts.len());
        let listing = own.unwrap_or_else(|| {
            operations.clear();
            operations.extend(insts.iter().map(|inst| function.operation(inst)));
            operands.clear();
            starts.clear();
            starts.push(0);
            for (inst, &operation) in insts.iter().zip(&*operations) {
                if operation != Operation::Meta {
                    function.operands(inst).for_each(|operand| operands.push(operand));
                }
                starts.push(operands.len() as u32);
            }
            Listing { operations, starts, operands }
        });
        Input { listing, blocks, graph, questions: function }
    }
}

pub(super) struct Input<'a> {
    pub listing: Listing<'a>,
    blocks: &'a [InstRange],
    pub graph: &'a Graph,
    questions: &'a dyn Questions,
}

impl ControlFlow for Input<'_> {
    #[inline]
    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }

    #[inline]
    fn block_insts(&self, block: Block) -> InstRange {
        self.blocks[block.index()]
    }

    #[inline]
    fn successors(&self, block: Block) -> &[Block] {
        self.graph.successors(block)
    }
}

/// The function's properties are in the survey.
impl WaitFunction for Input<'_> {
    #[inline]
    fn operation(&self, inst: Inst) -> Operation {
        self.listing.operations[inst.index()]
    }

    #[inline]
    fn operands(&self, inst: Inst) -> impl Iterator<Item = Operand> {
        self.listing.operands(inst).iter().copied()
    }

    forward_questions!(Questions, |self| self.questions);
}
