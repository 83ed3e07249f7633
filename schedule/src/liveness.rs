//! Which atoms are live between blocks, and the demand for registers after each node.

use gpu_flow::{Block, EntityRef, Graph, with_room};

use crate::function::Bank;
use crate::program::{Atom, Program, Size};

/// The most words that the sets of live atoms may take, which is 32 MiB. A function that needs more is left as it is.
const MOST_WORDS: usize = 1 << 22;

const LOCAL: u32 = u32::MAX;

#[derive(Clone)]
pub struct Liveness {
    /// The atoms that some block reads before it writes them. No other atom is live between blocks.
    global: Vec<Atom>,
    /// For each atom, its index in `global`.
    indices: Vec<u32>,
    words: usize,
    live_out: Vec<u64>,
    /// For each block, the size of what is live at its end.
    pub size_out: Vec<Size>,
    /// For each block, the demand after each of its nodes.
    pub demand: Vec<Vec<Size>>,
}

impl Liveness {
    /// Returns nothing if the function is too large.
    pub fn of(program: &Program, graph: &Graph) -> Option<Self> {
        let mut this = Self {
            global: Vec::with_capacity(program.atoms.len()),
            indices: vec![LOCAL; program.atoms.len()],
            words: 0,
            live_out: Vec::new(),
            size_out: Vec::with_capacity(program.blocks.len()),
            demand: Vec::with_capacity(program.blocks.len()),
        };
        let (reads, writes) = this.survey(program);
        this.words = this.global.len().div_ceil(64);
        if this.words * program.blocks.len() > MOST_WORDS {
            return None;
        }
        this.propagate(graph, &reads, &writes);
        this.measure(program);
        Some(this)
    }

    #[inline]
    pub fn is_live_out(&self, block: Block, atom: Atom) -> bool {
        let index = self.indices[atom.index()];
        index != LOCAL && self.live_out[block.index() * self.words + index as usize / 64] >> (index % 64) & 1 == 1
    }

    pub fn live_out(&self, block: Block) -> impl Iterator<Item = Atom> {
        let words = &self.live_out[block.index() * self.words..][..self.words];
        words.iter().enumerate().flat_map(move |(at, &word)| {
            let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            rests.take_while(|&rest| rest != 0).map(move |rest| self.global[64 * at + rest.trailing_zeros() as usize])
        })
    }

    /// The highest demand in `block`.
    pub fn peak(&self, block: Block) -> Size {
        self.demand[block.index()].iter().copied().fold(Size::default(), Size::max)
    }

    /// Numbers the global atoms. Returns pairs of a block and an atom: those that it reads first, and those that it writes.
    #[expect(clippy::type_complexity)]
    fn survey(&mut self, program: &Program) -> (Vec<(u32, Atom)>, Vec<(u32, Atom)>) {
        let (mut reads, mut writes) = (with_room(program.atoms.len()), with_room(program.atoms.len()));
        // For each atom, the last block that has written it, and the last that has read it first.
        let mut met_in = vec![(u32::MAX, u32::MAX); program.atoms.len()];
        for (block, order) in (0..).zip(&program.blocks) {
            for &node in order {
                for r in program.refs(node) {
                    let (written_in, read_in) = &mut met_in[r.atom.index()];
                    if *written_in == block || r.bank == Bank::Fixed {
                        continue;
                    }
                    if r.reads && std::mem::replace(read_in, block) != block {
                        reads.push((block, r.atom));
                        if self.indices[r.atom.index()] == LOCAL {
                            self.indices[r.atom.index()] = self.global.len() as u32;
                            self.global.push(r.atom);
                        }
                    }
                    if r.writes {
                        *written_in = block;
                        writes.push((block, r.atom));
                    }
                }
            }
        }
        (reads, writes)
    }

    fn propagate(&mut self, graph: &Graph, reads: &[(u32, Atom)], writes: &[(u32, Atom)]) {
        let words = self.words;
        let as_sets = |pairs: &[(u32, Atom)]| {
            let mut sets = vec![0_u64; words * graph.num_blocks()];
            for (block, index) in pairs.iter().map(|&(block, atom)| (block as usize, self.indices[atom.index()])) {
                if index != LOCAL {
                    sets[block * words + index as usize / 64] |= 1 << (index % 64);
                }
            }
            sets
        };
        let (mut live_in, written) = (as_sets(reads), as_sets(writes));
        self.live_out = vec![0; live_in.len()];
        let mut worklist = gpu_flow::Worklist::default();
        worklist.solve(graph, gpu_flow::Direction::Backward, |block| {
            let (own, mut changed) = (block.index() * words, false);
            for next in graph.successors(block) {
                for word in 0..words {
                    self.live_out[own + word] |= live_in[next.index() * words + word];
                }
            }
            for at in own..own + words {
                let new = self.live_out[at] & !written[at] & !live_in[at];
                live_in[at] |= new;
                changed |= new != 0;
            }
            changed
        });
    }

    fn measure(&mut self, program: &Program) {
        // For each atom, the last block whose walk has met it, and whether it is live at the present node.
        let mut states = vec![(u32::MAX, false); program.atoms.len()];
        for (block, order) in (0..).map(Block::from_u32).zip(&program.blocks) {
            let mut size = Size::default();
            self.live_out(block).for_each(|atom| size += program.atoms[atom].size());
            self.size_out.push(size);
            let mut demand = vec![Size::default(); order.len()];
            for (&node, after) in order.iter().zip(&mut demand).rev() {
                *after = size;
                for r in program.refs(node) {
                    let (seen_in, is_live) = &mut states[r.atom.index()];
                    if *seen_in != block.as_u32() {
                        (*seen_in, *is_live) = (block.as_u32(), self.is_live_out(block, r.atom));
                    }
                    match (std::mem::replace(is_live, r.reads), r.reads) {
                        (false, true) => size += program.atoms[r.atom].size(),
                        (true, false) => size -= program.atoms[r.atom].size(),
                        _ => {}
                    }
                }
            }
            self.demand.push(demand);
        }
    }
}
