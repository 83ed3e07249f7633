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

/// For each position of a lower node, what was added for it alone.
type Leaves<const W: usize> = [[u64; W]; FAN_OUT];

pub struct Matrix<'a, const W: usize> {
    leaves: &'a mut [Leaves<W>],
    /// The lower nodes of each upper one.
    lower: &'a mut [[Node<W>; FAN_OUT]],
    upper: &'a mut [Node<W>],
}

impl<'a, const W: usize> Matrix<'a, W> {
    pub fn new(buffer: &'a mut Vec<u64>, positions: usize) -> Self {
        let upper = positions.div_ceil(FAN_OUT * FAN_OUT);
        let (lower, leaves) = (upper * FAN_OUT, upper * FAN_OUT * FAN_OUT);
        crate::collections::table::refill(buffer, (leaves + 2 * (lower + upper)) * W, 0);
        let (leaves, nodes) = buffer.as_chunks_mut().0.split_at_mut(leaves);
        let (lower, upper) = nodes.as_chunks_mut().0.split_at_mut(lower);
        Self { leaves: leaves.as_chunks_mut().0, lower: lower.as_chunks_mut().0, upper }
    }

    /// Frees all registers everywhere.
    pub fn clear(&mut self) {
        self.leaves.as_flattened_mut().fill([0; W]);
        self.lower.as_flattened_mut().fill([[0; W]; 2]);
        self.upper.fill([[0; W]; 2]);
    }

    /// The registers that are taken anywhere in `start..end`, which is not empty.
    #[inline(always)]
    pub fn taken(&self, start: Position, end: Position) -> Bits<W> {
        let (start, last) = (start.index(), end.index() - 1);
        if start / FAN_OUT == last / FAN_OUT {
            self.taken_in_node(start / FAN_OUT, start % FAN_OUT..last % FAN_OUT + 1)
        } else {
            self.taken_across_nodes(start, last)
        }
    }

    #[inline(always)]
    fn taken_in_node(&self, node: usize, part: Range<usize>) -> Bits<W> {
        let (group, leaves) = (node / FAN_OUT, &self.leaves[node]);
        let mut taken = Bits(self.lower[group][node % FAN_OUT][THROUGHOUT]) | Bits(self.upper[group][THROUGHOUT]);
        for_each_in(part, |index| taken |= Bits(leaves[index]));
        taken
    }

    #[inline(never)]
    fn taken_across_nodes(&self, start: usize, last: usize) -> Bits<W> {
        let (first_node, last_node) = (start / FAN_OUT, last / FAN_OUT);
        let mut taken = self.taken_in_node(first_node, start % FAN_OUT..FAN_OUT)
            | self.taken_in_node(last_node, 0..last % FAN_OUT + 1);
        let (first_group, last_group) = (first_node / FAN_OUT, last_node / FAN_OUT);
        let (first_nodes, last_nodes) = (&self.lower[first_group], &self.lower[last_group]);
        if first_group == last_group {
            for_each_in(first_node % FAN_OUT + 1..last_node % FAN_OUT, |index| {
                taken |= Bits(first_nodes[index][SOMEWHERE])
            });
            return taken;
        }
        for_each_in(first_node % FAN_OUT + 1..FAN_OUT, |index| taken |= Bits(first_nodes[index][SOMEWHERE]));
        for_each_in(0..last_node % FAN_OUT, |index| taken |= Bits(last_nodes[index][SOMEWHERE]));
        self.upper[first_group + 1..last_group].iter().fold(taken, |all, node| all | Bits(node[SOMEWHERE]))
    }

    /// Takes the registers of `units` at `base` over `start..end`, which is not empty.
    #[inline(always)]
    pub fn take_units(&mut self, start: Position, end: Position, units: Units, base: u16) {
        let (word, shift) = (usize::from(base / 64), base % 64);
        self.take_word(start, end, word, units << shift);
        if units << shift >> shift != units && word + 1 < W {
            self.take_word(start, end, word + 1, units >> (64 - shift));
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
            self.take_word(start, end, word, bits);
        }
    }

    #[inline(never)]
    fn take_word(&mut self, start: Position, end: Position, word: usize, bits: u64) {
        let (start, last, word) = (start.index(), end.index() - 1, word % W);
        let (first_node, last_node) = (start / FAN_OUT, last / FAN_OUT);
        if first_node == last_node {
            return self.take_in_node(first_node, start % FAN_OUT..last % FAN_OUT + 1, word, bits);
        }
        self.take_in_node(first_node, start % FAN_OUT..FAN_OUT, word, bits);
        self.take_in_node(last_node, 0..last % FAN_OUT + 1, word, bits);
        let fill = |node: &mut Node<W>| node.iter_mut().for_each(|mask| mask[word] |= bits);
        let (first_group, last_group) = (first_node / FAN_OUT, last_node / FAN_OUT);
        let first_nodes = &mut self.lower[first_group];
        if first_group == last_group {
            return for_each_in(first_node % FAN_OUT + 1..last_node % FAN_OUT, |index| fill(&mut first_nodes[index]));
        }
        for_each_in(first_node % FAN_OUT + 1..FAN_OUT, |index| fill(&mut first_nodes[index]));
        let last_nodes = &mut self.lower[last_group];
        for_each_in(0..last_node % FAN_OUT, |index| fill(&mut last_nodes[index]));
        self.upper[first_group + 1..last_group].iter_mut().for_each(fill);
    }

    #[inline(always)]
    fn take_in_node(&mut self, node: usize, part: Range<usize>, word: usize, bits: u64) {
        let (group, leaves) = (node / FAN_OUT, &mut self.leaves[node]);
        self.lower[group][node % FAN_OUT][SOMEWHERE][word] |= bits;
        self.upper[group][SOMEWHERE][word] |= bits;
        for_each_in(part, |index| leaves[index][word] |= bits);
    }
}

/// Visits the `indices` of a node's children. The compiler knows that there are at most eight, and unrolls the loop
/// with none of the set-up that it gives a loop of unknown length.
#[inline(always)]
#[expect(clippy::explicit_counter_loop, reason = "the count must be plain to the optimiser")]
fn for_each_in(indices: Range<usize>, mut visit: impl FnMut(usize)) {
    let mut index = indices.start;
    for _ in 0..FAN_OUT {
        if index >= indices.end.min(FAN_OUT) {
            return;
        }
        visit(index);
        index += 1;
    }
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
