//! Queued insertions and removals, carried out in one pass.

use crate::control_flow::{Block, Inst, InstRange};
use cranelift_entity::EntityRef;

/// Edits `instructions`, an array in layout order, and the range of each of its `blocks`. It empties both queues.
///
/// An insertion goes into its block before its instruction, which is one of the block's or the block's end. Insertions
/// for one place keep their order.
pub fn splice<'a, T: Copy>(
    instructions: &mut Vec<T>,
    blocks: impl IntoIterator<Item = &'a mut InstRange>,
    insertions: &mut Vec<(Block, Inst, T)>,
    removals: &mut Vec<Inst>,
) {
    if insertions.is_empty() && removals.is_empty() {
        return;
    }
    insertions.sort_by_key(|&(block, before, _)| (block, before));
    removals.sort_unstable();
    removals.dedup();
    let old = std::mem::take(instructions);
    instructions.reserve(old.len() + insertions.len());
    let (mut insertions, mut removals) = (insertions.drain(..).peekable(), removals.drain(..).peekable());
    let mut copied = 0;
    let mut copy_up_to = |end: Inst, new: &mut Vec<T>| {
        while let Some(removed) = removals.next_if(|&removed| removed < end) {
            new.extend_from_slice(&old[copied..removed.index()]);
            copied = removed.index() + 1;
        }
        new.extend_from_slice(&old[copied..end.index()]);
        copied = end.index();
    };
    for (index, range) in blocks.into_iter().enumerate() {
        let start = instructions.len();
        while let Some((_, before, instruction)) = insertions.next_if(|(block, ..)| block.index() == index) {
            copy_up_to(before, instructions);
            instructions.push(instruction);
        }
        copy_up_to(range.end, instructions);
        *range = InstRange::new(start, instructions.len());
    }
}
