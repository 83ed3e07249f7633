//! Puts blocks in another order, as LLVM does when it lays a join out ahead of its arms.

use crate::output::Point;
use crate::text::Program;
use gpu_flow::{Block, ControlFlow, EntityRef, Inst};
use std::ops::Range;

/// Moves the blocks `moved` behind all others, with their edits.
pub(super) fn move_to_end(program: &mut Program, moved: Range<usize>) {
    let start = |block: usize| program.blocks.get(block).map_or(program.insts.len(), |block| block.start);
    let insts = start(moved.start)..start(moved.end);
    let (num_blocks, num_insts) = (program.num_blocks(), program.num_insts());
    let block_of = |block: Block| match block.index() {
        index if index < moved.start => block,
        index if index < moved.end => Block::new(index + num_blocks - moved.end),
        index => Block::new(index - moved.len()),
    };
    let inst_of = |block: Block, inst: usize| match block.index() {
        index if index < moved.start => inst,
        index if index < moved.end => inst + num_insts - insts.end,
        _ => inst - insts.len(),
    };
    for preference in &mut program.preferences {
        let block = Block::new(program.blocks.partition_point(|block| block.start <= preference.inst.index()) - 1);
        preference.inst = Inst::new(inst_of(block, preference.inst.index()));
    }
    for (point, _) in &mut program.edits {
        *point = Point { block: block_of(point.block), before: Inst::new(inst_of(point.block, point.before.index())) };
    }
    for (index, block) in program.blocks.iter_mut().enumerate() {
        block.start = inst_of(Block::new(index), block.start);
        block.successors.iter_mut().chain(&mut block.parks_at).for_each(|to| *to = block_of(*to));
    }
    program.edits.sort_by_key(|edit| edit.0);
    program.blocks[moved.start..].rotate_left(moved.len());
    program.insts[insts.start..].rotate_left(insts.len());
}
