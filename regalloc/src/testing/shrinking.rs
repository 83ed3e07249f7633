//! Makes a failing program small, by steps that leave it valid and no harder to allocate.

use crate::function::{Constraint, Freedom, MaskEffect, Overlap, Role};
use crate::text::Program;
use gpu_flow::{Block, ControlFlow, EntityRef, Graph};

/// A step, given the number of what to try it on. It gives `None` where it does not apply.
type Step = fn(&mut Program, usize) -> Option<()>;

/// A program that `fails` as `program` does, with as few blocks, instructions, operands and constraints
/// as could be found.
pub fn shrink<'t>(program: &Program<'t>, mut fails: impl FnMut(&Program<'t>) -> bool) -> Program<'t> {
    let mut best = program.clone();
    let mut attempt = |best: &mut Program<'t>, step: Step, index| {
        let mut candidate = best.clone();
        let is_better = step(&mut candidate, index).is_some() && fails(&candidate);
        if is_better {
            *best = candidate;
        }
        is_better
    };
    let mut is_shrinking = true;
    while std::mem::take(&mut is_shrinking) {
        let operands = best.insts.iter().map(|instruction| instruction.operands.len()).sum();
        let (insts, blocks) = (best.insts.len(), best.blocks.len());
        let steps: [(Step, usize); 9] = [
            (drop_param, best.blocks.iter().map(|block| block.params.len()).sum()),
            (drop_preference, best.preferences.len()),
            (drop_instruction, insts),
            (drop_divergence, blocks),
            (drop_edge, 2 * blocks),
            (drop_block, blocks),
            (drop_operand, operands),
            (loosen_operand, operands),
            (loosen_value, best.values.len()),
        ];
        for (step, count) in steps {
            (0..count).rev().for_each(|index| is_shrinking |= attempt(&mut best, step, index));
        }
    }
    best
}

fn drop_preference(program: &mut Program, index: usize) -> Option<()> {
    (index < program.preferences.len()).then(|| _ = program.preferences.remove(index))
}

fn drop_param(program: &mut Program, index: usize) -> Option<()> {
    let mut params = program
        .blocks()
        .flat_map(|block| (0..program.blocks[block.index()].params.len()).map(move |number| (block, number)));
    let (block, number) = params.nth(index)?;
    drop(params);
    program.blocks[block.index()].params.remove(number);
    for from in &mut program.blocks {
        from.args
            .iter_mut()
            .zip(&from.successors)
            .filter(|(_, to)| **to == block)
            .for_each(|(args, _)| _ = args.remove(number));
    }
    Some(())
}

fn delete(program: &mut Program, index: usize) {
    let glued = program.insts.remove(index).info.glued;
    if let Some(next) = program.insts.get_mut(index) {
        next.info.glued &= glued;
    }
    program.blocks.iter_mut().filter(|block| block.start > index).for_each(|block| block.start -= 1);
    program.preferences.retain(|preference| preference.inst.index() < index);
}

/// Changes of the mask go only in pairs that undo each other at once.
fn drop_instruction(program: &mut Program, index: usize) -> Option<()> {
    let is_followed = program.blocks.iter().all(|block| block.start != index + 1);
    let next = program.insts.get(index + 1).filter(|_| is_followed).map(|next| next.info.mask);
    match (program.insts.get(index)?.info.mask, next) {
        (MaskEffect::Keeps, _) => {}
        (MaskEffect::Narrows, Some(MaskEffect::Restores))
        | (MaskEffect::EntersWholeWave, Some(MaskEffect::ExitsWholeWave)) => delete(program, index + 1),
        _ => return None,
    }
    delete(program, index);
    Some(())
}

/// Makes the branch of a block uniform, if its lanes alone wait at their block and are restored there.
fn drop_divergence(program: &mut Program, index: usize) -> Option<()> {
    let block = program.blocks.get_mut(index)?;
    let at = block.parks_at.take()?;
    if let Some(lanes) = block.lane_successors.take() {
        block.successors = lanes;
    }
    let changes = |block| {
        let insts = program.block_insts(block).indices();
        insts.map(|index| (index, program.insts[index].info.mask)).filter(|inst| inst.1 != MaskEffect::Keeps)
    };
    let is_alone = program.blocks.iter().all(|other| other.parks_at != Some(at));
    let (last, first) = (changes(Block::new(index)).next_back(), changes(at).next());
    match (last, first) {
        (None, _) => {}
        (Some((narrows, MaskEffect::Narrows)), Some((restores, MaskEffect::Restores))) if is_alone => {
            [narrows, restores].into_iter().for_each(|index| program.insts[index].info.mask = MaskEffect::Keeps);
        }
        _ => return None,
    }
    // What is left of a waterfall loop or of a skipped region would never be restored.
    let narrowings = program.insts.iter().filter(|instruction| instruction.info.mask.narrows()).count();
    let parks = program.blocks.iter().filter(|block| block.parks_at.is_some()).count();
    let is_whole = last.is_none() || narrowings == parks;
    is_whole.then_some(())
}

/// Drops a way out of a uniform branch, if the other leads forwards.
fn drop_edge(program: &mut Program, index: usize) -> Option<()> {
    let block = program.blocks.get_mut(index / 2).filter(|block| block.parks_at.is_none())?;
    (block.successors.len() == 2).then(|| block.successors.remove(index % 2))?;
    block.args = std::mem::take(&mut block.args).into_iter().skip(1 - index % 2).take(1).collect();
    (block.successors[0].index() > index / 2).then_some(())
}

/// Drops a block that nothing reaches, or an empty one that only leads to the next.
fn drop_block(program: &mut Program, index: usize) -> Option<()> {
    let (block, data) = (Block::new(index), program.blocks.get(index)?);
    let is_dead = !Graph::of(program).ok()?.is_reachable(block);
    let is_needed = data.parks_at.is_some() || program.blocks.iter().any(|other| other.parks_at == Some(block));
    let only_leads_on = program.block_insts(block).is_empty() && data.successors == [Block::new(index + 1)];
    (is_dead || (only_leads_on && !is_needed)).then_some(())?;
    program.block_insts(block).indices().rev().for_each(|inst| delete(program, inst));
    program.blocks.remove(index);
    for data in &mut program.blocks {
        if is_dead {
            data.parks_at.take_if(|at| *at == block);
            data.lane_successors
                .iter_mut()
                .chain([&mut data.successors])
                .for_each(|list| list.retain(|&to| to != block));
        }
        let targets = data.lane_successors.iter_mut().flatten().chain(&mut data.successors).chain(&mut data.parks_at);
        targets.filter(|to| **to > block).for_each(|to| *to = Block::new(to.index() - 1));
    }
    Some(())
}

/// The instruction and the position of the operand that is number `index` in the whole program.
fn locate(program: &Program, index: usize) -> Option<(usize, usize)> {
    let insts = program.insts.iter().enumerate();
    insts.flat_map(|(inst, instruction)| (0..instruction.operands.len()).map(move |number| (inst, number))).nth(index)
}

fn drop_operand(program: &mut Program, index: usize) -> Option<()> {
    let (inst, number) = locate(program, index)?;
    let instruction = &mut program.insts[inst];
    matches!(instruction.info.role, Role::Plain | Role::Terminator).then(|| _ = instruction.operands.remove(number))
}

/// Takes away an operand's marks, except that of a form.
fn loosen_operand(program: &mut Program, index: usize) -> Option<()> {
    let (inst, number) = locate(program, index)?;
    let operand = &mut program.insts[inst].operands[number];
    let old = *operand;
    (operand.overlap, operand.cross_lane) = (Overlap::Any, false);
    if matches!(operand.constraint, Constraint::Class(_)) {
        operand.constraint = Constraint::OfValue;
    }
    (old != *operand).then_some(())
}

fn loosen_value(program: &mut Program, index: usize) -> Option<()> {
    let info = &mut program.values[index];
    let old = *info;
    (info.hint, info.freedom) = (None, if old.hint.is_some() { old.freedom } else { Freedom::Free });
    (old != *info).then_some(())
}
