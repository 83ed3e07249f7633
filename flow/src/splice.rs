//! Queued insertions and removals, carried out in place.

use crate::control_flow::{Block, Inst, InstRange};
use crate::room::make_room;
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
    if !insertions.is_sorted_by_key(|&(block, before, _)| (block, before)) {
        insertions.sort_by_key(|&(block, before, _)| (block, before));
    }
    if !removals.is_sorted() {
        removals.sort_unstable();
    }
    removals.dedup();
    renumber(blocks, insertions, removals);
    remove(instructions, removals);
    insert(instructions, insertions);
}

/// Gives the blocks the ranges that they will have, and each insertion its place once the removals are made.
fn renumber<'a, T>(
    blocks: impl IntoIterator<Item = &'a mut InstRange>,
    insertions: &mut [(Block, Inst, T)],
    removals: &[Inst],
) {
    let (mut inserted, mut removed, mut start) = (0, 0, 0);
    let mut after_removals = |place: Inst| {
        removed += removals[removed..].iter().take_while(|&&inst| inst < place).count();
        place.index() - removed
    };
    for (index, range) in blocks.into_iter().enumerate() {
        while let Some((_, before, _)) = insertions.get_mut(inserted).filter(|(block, ..)| block.index() == index) {
            *before = Inst::new(after_removals(*before));
            inserted += 1;
        }
        *range = InstRange::new(start, after_removals(range.end) + inserted);
        start = range.end.index();
    }
}

fn remove<T: Copy>(instructions: &mut Vec<T>, removals: &mut Vec<Inst>) {
    for (earlier, removed) in removals.iter().enumerate() {
        let next = removals.get(earlier + 1).map_or(instructions.len(), |next| next.index());
        instructions.copy_within(removed.index() + 1..next, removed.index() - earlier);
    }
    instructions.truncate(instructions.len() - removals.len());
    removals.clear();
}

/// It works from the back, so that each instruction moves once.
fn insert<T: Copy>(instructions: &mut Vec<T>, insertions: &mut Vec<(Block, Inst, T)>) {
    let mut end = instructions.len();
    make_room(instructions, end + insertions.len());
    instructions.extend(insertions.iter().map(|&(_, _, instruction)| instruction));
    for (earlier, &(_, before, instruction)) in insertions.iter().enumerate().rev() {
        instructions.copy_within(before.index()..end, before.index() + earlier + 1);
        instructions[before.index() + earlier] = instruction;
        end = before.index();
    }
    insertions.clear();
}
