//! Builds the decoder's decision tree for each mode.

use std::cmp::Reverse;

use gpu_targets::amd::InstructionSet;

use crate::output::write;
use crate::record::{LeafRow, Node};

/// The bits by which a row is recognised.
pub struct Pattern {
    pub row: u16,
    pub modes: u32,
    pub size: u8,
    pub rank: &'static str,
    pub bits: u128,
    pub fixed: u128,
}

/// A node branches on at most this many bits.
const WIDEST: u32 = 10;

#[derive(Default)]
struct Trees {
    nodes: Vec<Node>,
    leaf_rows: Vec<u8>,
}

pub fn write_trees(mut patterns: Vec<Pattern>) {
    // A long instruction can start like a short one, and a form with a fixed operand like the general form.
    patterns.sort_by_key(|pattern| (Reverse(pattern.size), pattern.rank, Reverse(pattern.fixed.count_ones())));
    let modes = 2 * InstructionSet::ALL.len();
    let mut trees = Trees { nodes: vec![Node::default(); modes], leaf_rows: Vec::new() };
    let mut previous = Vec::new();
    for mode in 0..modes {
        let members: Vec<_> = patterns.iter().filter(|pattern| pattern.modes >> mode & 1 != 0).collect();
        let rows: Vec<_> = members.iter().map(|pattern| pattern.row).collect();
        trees.nodes[mode] = if rows == previous { trees.nodes[mode - 1] } else { trees.node(&members) };
        previous = rows;
    }
    write("nodes", trees.nodes.iter().flat_map(|node| node.write()).collect::<Vec<u8>>());
    write("leaf_rows", trees.leaf_rows);
}

impl Trees {
    /// Branches on the highest bits of the earliest word that are fixed in all of `patterns` and tell some apart.
    fn node(&mut self, patterns: &[&Pattern]) -> Node {
        let fixed = patterns.iter().fold(u128::MAX, |fixed, pattern| fixed & pattern.fixed);
        let differing = patterns.iter().fold(0, |bits, pattern| bits | pattern.bits ^ patterns[0].bits) & fixed;
        if differing == 0 {
            let (first, count) =
                ((self.leaf_rows.len() / LeafRow::SIZE) as u32, u8::try_from(patterns.len()).expect("a small leaf"));
            for pattern in patterns {
                // The part with the most bits that only some of the leaf's rows fix, such as the marker of DPP.
                let of = |bits: u128, part: u16| (bits >> (16 * part)) as u16;
                let part = (0..4).rev().max_by_key(|&part| of(pattern.fixed & !fixed, part).count_ones()).unwrap_or(0);
                let (mask, bits) = (of(pattern.fixed, part), of(pattern.bits, part));
                LeafRow { row: pattern.row, part, mask, bits }.write(&mut self.leaf_rows);
            }
            return Node { first, shift: count, width: 0 };
        }
        let word = differing.trailing_zeros() / 32 * 32;
        let (fixed, differing) = ((fixed >> word) as u32, (differing >> word) as u32);
        let top = 32 - differing.leading_zeros();
        let widest = (fixed << (32 - top)).leading_ones().min(WIDEST).min(patterns.len().ilog2() + 2);
        let low = top - widest + (differing >> (top - widest)).trailing_zeros();
        let (shift, width) = (word + low, top - low);

        let mut branches = vec![Vec::new(); 1 << width];
        for &pattern in patterns {
            branches[(pattern.bits >> shift) as usize & ((1 << width) - 1)].push(pattern);
        }
        let first = self.nodes.len();
        self.nodes.resize(first + branches.len(), Node::default());
        for (index, branch) in branches.iter().enumerate() {
            self.nodes[first + index] = self.node(branch);
        }
        Node { first: first as u32, shift: shift as u8, width: width as u8 }
    }
}
