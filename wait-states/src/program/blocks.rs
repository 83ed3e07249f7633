//! Cuts the caller's blocks after each branch, so that every edge leaves at the end of a block.

use gpu_flow::{Block, BlockList, EntityRef, Inst};
use gpu_isa::{Flags, OperandKind};
use smallvec::SmallVec;

use super::step::Program;
use crate::function::{Error, Instructions};

/// Sets the blocks and the graph of `program`. `branches` are all the branches of `function`, in layout order, and
/// `program.graph` is that of `function`.
pub(super) fn cut(program: &mut Program, function: &impl Instructions, branches: &[Inst]) -> Result<(), Error> {
    let inner_branches = |block: Block| {
        let insts = function.block_insts(block);
        let first = branches.partition_point(|&branch| branch < insts.start);
        let count = branches[first..].iter().take_while(|branch| branch.index() + 1 < insts.end.index()).count();
        &branches[first..first + count]
    };
    program.origins.clear();
    let mut first_parts = Vec::with_capacity(function.num_blocks());
    for block in function.blocks() {
        first_parts.push(Block::new(program.origins.len()));
        program.origins.extend(std::iter::repeat_n(block, inner_branches(block).len() + 1));
    }

    let target = |branch: Inst| {
        function.operands(branch).iter().find_map(|operand| match operand.kind {
            OperandKind::Block(target) => Some(target),
            _ => None,
        })
    };
    let mut blocks = BlockList::default();
    for block in function.blocks() {
        let (insts, successors) = (function.block_insts(block), function.successors(block));
        let (mut start, mut taken) = (insts.start.index(), SmallVec::<[Block; 2]>::new());
        for (part, &branch) in (first_parts[block.index()].index()..).zip(inner_branches(block)) {
            let named = target(branch).filter(|target| successors.contains(target));
            taken.extend(named);
            let targets = successors.iter().filter(|&&successor| named.is_none_or(|named| named == successor));
            let next = Block::new(part + 1);
            blocks.push(branch.index() + 1 - start, targets.map(|to| first_parts[to.index()]).chain([next]));
            start = branch.index() + 1;
        }
        let last = insts.iter().next_back();
        let is_reached_from_end = |&&successor: &&Block| {
            !taken.contains(&successor)
                || last.and_then(target) == Some(successor)
                || (successor.index() == block.index() + 1
                    && !last.is_some_and(|last| program.step(last).description.has(Flags::BARRIER)))
        };
        let targets = successors.iter().filter(is_reached_from_end).map(|to| first_parts[to.index()]);
        blocks.push(insts.end.index() - start, targets);
    }
    if program.origins.len() > function.num_blocks() {
        program.graph.compute(&blocks)?;
    }
    program.blocks = blocks;
    Ok(())
}
