//! Makes a failing program small.

use crate::function::{Constraint, Freedom, MaskEffect, Overlap, Role};
use crate::text::Program;

/// A program that `fails` as `program` does, with as few instructions, operands and constraints as
/// could be found. Blocks and mask changes stay, so it can still be allocated if `program` could.
pub fn shrink<'t>(program: &Program<'t>, mut fails: impl FnMut(&Program<'t>) -> bool) -> Program<'t> {
    let mut best = program.clone();
    let mut attempt = |best: &mut Program<'t>, change: &dyn Fn(&mut Program<'t>)| {
        let mut candidate = best.clone();
        change(&mut candidate);
        let is_better = candidate.to_string() != best.to_string() && fails(&candidate);
        if is_better {
            *best = candidate;
        }
        is_better
    };
    attempt(&mut best, &|program| program.preferences.clear());
    let mut is_shrinking = true;
    while std::mem::take(&mut is_shrinking) {
        for index in (0..best.insts.len()).rev() {
            let info = best.insts[index].info;
            if info.mask == MaskEffect::Keeps && attempt(&mut best, &|program| delete(program, index)) {
                is_shrinking = true;
                continue;
            }
            for number in (0..best.insts[index].operands.len()).rev() {
                is_shrinking |= attempt(&mut best, &|program| {
                    let operand = &mut program.insts[index].operands[number];
                    (operand.overlap, operand.cross_lane) = (Overlap::Any, false);
                    operand.constraint = Constraint::OfValue;
                });
                is_shrinking |= matches!(info.role, Role::Plain | Role::Terminator)
                    && attempt(&mut best, &|program| _ = program.insts[index].operands.remove(number));
            }
        }
        for index in 0..best.values.len() {
            attempt(&mut best, &|program| program.values[index].hint = None);
            attempt(&mut best, &|program| program.values[index].freedom = Freedom::Free);
        }
    }
    best
}

fn delete(program: &mut Program, index: usize) {
    let glued = program.insts.remove(index).info.glued;
    if let Some(next) = program.insts.get_mut(index) {
        next.info.glued &= glued;
    }
    program.blocks.iter_mut().filter(|block| block.start > index).for_each(|block| block.start -= 1);
    program.preferences.retain(|wish| (wish.inst.as_u32() as usize) < index);
}
