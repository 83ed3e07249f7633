//! Which registers are taken over which positions.
//!
//! Positions are gathered in eights, and those in eights again. Each node holds masks of all registers,
//! so one query answers for every register at once, at about one step for 64 positions. The lengths of
//! all ranges add up to no more than positions times registers, which keeps a whole colouring linear.

use crate::collections::bits::{Bits, Units};
use crate::ir::ids::Position;
use crate::ir::program::Program;
use std::ops::Range;

const FAN_OUT: usize = 8;

/// What is taken somewhere in a node, and what was added for all of it.
type Node<const W: usize> = [[u64; W]; 2];
const SOMEWHERE: usize = 0;
const THROUGHOUT: usize = 1;

pub struct Matrix<'a, const W: usize> {
    /// For each position, what was added for it alone.
    leaves: &'a mut [[u64; W]],
    lower: &'a mut [Node<W>],
    upper: &'a mut [Node<W>],
}

impl<'a, const W: usize> Matrix<'a, W> {
    pub fn new(buffer: &'a mut Vec<u64>, positions: usize) -> Self {
        let lower = positions.div_ceil(FAN_OUT);
        crate::collections::table::refill(buffer, (positions + 2 * (lower + lower.div_ceil(FAN_OUT))) * W, 0);
        let (leaves, nodes) = buffer.as_chunks_mut().0.split_at_mut(positions);
        let (lower, upper) = nodes.as_chunks_mut().0.split_at_mut(lower);
        Self { leaves, lower, upper }
    }

    /// The registers that are taken anywhere in `start..end`, which is not empty.
    #[inline(always)]
    pub fn taken(&self, start: Position, end: Position) -> Bits<W> {
        let (start, end) = (start.index(), end.index());
        let (first, last) = (start / FAN_OUT, (end - 1) / FAN_OUT);
        let above = |node: usize| Bits(self.lower[node][THROUGHOUT]) | Bits(self.upper[node / FAN_OUT][THROUGHOUT]);
        let leaves = |part: Range<usize>| self.leaves[part].iter().fold(Bits::EMPTY, |all, leaf| all | Bits(*leaf));
        let taken = above(first) | above(last);
        if last <= first + 1 {
            return taken | leaves(start..end);
        }
        let within = |nodes: &[Node<W>]| nodes.iter().fold(Bits::EMPTY, |all, node| all | Bits(node[SOMEWHERE]));
        let [left, middle, right] = split(first + 1..last);
        let ends = leaves(start..(first + 1) * FAN_OUT) | leaves(last * FAN_OUT..end);
        taken | ends | within(&self.lower[left]) | within(&self.upper[middle]) | within(&self.lower[right])
    }

    /// Takes the registers of `units` at `base` over `start..end`, which is not empty.
    #[inline(always)]
    pub fn take_units(&mut self, start: Position, end: Position, units: Units, base: u16) {
        let (word, wide) = (usize::from(base / 64) % W, u128::from(units) << (base % 64));
        self.take_word(start.index()..end.index(), word, wide as u64);
        if wide >> 64 != 0 {
            self.take(start, end, Bits::placed(units, base));
        }
    }

    /// Takes the registers that each call of `program` clobbers, at the call's position.
    pub fn take_clobbers(&mut self, program: &Program) {
        if program.clobbers.len() > 1 {
            for position in program.all_positions().iter().filter(|&position| program.op(position).clobbers != 0) {
                self.take(position, position + 1, program.clobbered_at(position).resized());
            }
        }
    }

    /// Takes `registers` over `start..end`, which is not empty.
    pub fn take(&mut self, start: Position, end: Position, registers: Bits<W>) {
        for (word, bits) in registers.0.into_iter().enumerate().filter(|&(_, bits)| bits != 0) {
            self.take_word(start.index()..end.index(), word, bits);
        }
    }

    #[inline(always)]
    fn take_word(&mut self, Range { start, end }: Range<usize>, word: usize, bits: u64) {
        let (first, last) = (start / FAN_OUT, (end - 1) / FAN_OUT);
        for node in [first, last] {
            self.lower[node][SOMEWHERE][word] |= bits;
            self.upper[node / FAN_OUT][SOMEWHERE][word] |= bits;
        }
        let add = |masks: &mut [[u64; W]]| masks.iter_mut().for_each(|mask| mask[word] |= bits);
        if last <= first + 1 {
            return add(&mut self.leaves[start..end]);
        }
        let [left, middle, right] = split(first + 1..last);
        add(&mut self.leaves[start..(first + 1) * FAN_OUT]);
        add(&mut self.leaves[last * FAN_OUT..end]);
        add(self.lower[left].as_flattened_mut());
        add(self.upper[middle].as_flattened_mut());
        add(self.lower[right].as_flattened_mut());
    }
}

/// Cuts lower `nodes` into those before the first whole upper node, the whole upper nodes, and the rest.
#[inline]
fn split(nodes: Range<usize>) -> [Range<usize>; 3] {
    let whole = nodes.start.div_ceil(FAN_OUT)..nodes.end / FAN_OUT;
    if whole.start > whole.end {
        return [nodes, 0..0, 0..0];
    }
    [nodes.start..whole.start * FAN_OUT, whole.clone(), whole.end * FAN_OUT..nodes.end]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn answers_as_a_mask_for_each_position_does() {
        let (mut dice, mut buffer) = (fastrand::Rng::with_seed(1), Vec::new());
        for positions in [1, 9, 64, 65, 700] {
            let (mut matrix, mut plain) = (Matrix::<2>::new(&mut buffer, positions), vec![Bits::EMPTY; positions]);
            for _ in 0..60 {
                let [taken, asked] = [(); 2].map(|()| {
                    let start = dice.usize(..positions);
                    start..(start + 1 + (dice.usize(..positions) >> dice.u8(..6))).min(positions)
                });
                let (units, base) = (dice.u64(1..8), dice.u16(..125));
                matrix.take_units(Position::new(taken.start), Position::new(taken.end), units, base);
                plain[taken].iter_mut().for_each(|mask| mask.insert_units(units, base));
                let expected = plain[asked.clone()].iter().fold(Bits::EMPTY, |all, &mask| all | mask);
                assert_eq!(matrix.taken(Position::new(asked.start), Position::new(asked.end)), expected);
            }
        }
    }
}
