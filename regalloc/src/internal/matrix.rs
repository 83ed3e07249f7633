//! Which registers are taken over which positions.
//!
//! It is a tree over positions, eight children to a node, whose nodes hold masks of all registers. One
//! query therefore answers for every register at once, in time that grows with the logarithm of the
//! stretch's length.

use super::bits::Bits;
use smallvec::SmallVec;

const FAN_OUT: usize = 8;

pub struct Matrix<'a, const W: usize> {
    /// For each position, what was added for it alone.
    leaves: &'a mut [[u64; W]],
    /// Level after level: what is taken somewhere in a node, and what was added for all of it.
    nodes: &'a mut [[[u64; W]; 2]],
    level_starts: SmallVec<[usize; 12]>,
}

const SOMEWHERE: usize = 0;
const THROUGHOUT: usize = 1;

impl<'a, const W: usize> Matrix<'a, W> {
    pub fn new(buffer: &'a mut Vec<u64>, positions: usize) -> Self {
        let (mut level_starts, mut nodes, mut len) = (SmallVec::new(), 0, positions);
        while len > 2 * FAN_OUT {
            level_starts.push(nodes);
            len = len.div_ceil(FAN_OUT);
            nodes += len;
        }
        super::table::refill(buffer, (positions + 2 * nodes) * W, 0);
        let (leaves, nodes) = buffer.as_chunks_mut().0.split_at_mut(positions);
        Self { leaves, nodes: nodes.as_chunks_mut().0, level_starts }
    }

    /// The registers that are taken anywhere in `start..end`, which is not empty.
    #[inline]
    pub fn taken(&self, start: u32, end: u32) -> Bits<W> {
        let mut taken = Bits::EMPTY;
        let (mut first, mut last) = (start as usize, end as usize - 1);
        let mut rest = start as usize..end as usize;
        for part in split(&mut rest, self.level_starts.is_empty()) {
            self.leaves[part].iter().for_each(|leaf| taken |= Bits(*leaf));
        }
        for (level, &offset) in self.level_starts.iter().enumerate() {
            (first, last) = (first / FAN_OUT, last / FAN_OUT);
            let nodes = &self.nodes[offset..];
            taken |= Bits(nodes[first][THROUGHOUT]) | Bits(nodes[last][THROUGHOUT]);
            if !rest.is_empty() {
                for part in split(&mut rest, level + 1 == self.level_starts.len()) {
                    nodes[part].iter().for_each(|node| taken |= Bits(node[SOMEWHERE]));
                }
            }
        }
        taken
    }

    /// Takes `registers` over `start..end`, which is not empty.
    #[inline]
    pub fn take(&mut self, start: u32, end: u32, registers: Bits<W>) {
        let add = |mask: &mut [u64; W]| *mask = (Bits(*mask) | registers).0;
        let (mut first, mut last) = (start as usize, end as usize - 1);
        let mut rest = start as usize..end as usize;
        for part in split(&mut rest, self.level_starts.is_empty()) {
            self.leaves[part].iter_mut().for_each(add);
        }
        for (level, &offset) in self.level_starts.iter().enumerate() {
            (first, last) = (first / FAN_OUT, last / FAN_OUT);
            let nodes = &mut self.nodes[offset..];
            add(&mut nodes[first][SOMEWHERE]);
            add(&mut nodes[last][SOMEWHERE]);
            if !rest.is_empty() {
                for part in split(&mut rest, level + 1 == self.level_starts.len()) {
                    nodes[part].iter_mut().flatten().for_each(add);
                }
            }
        }
    }
}

/// Returns the ends of `stretch` that fill no whole parent, and leaves in it the parents of the rest.
#[inline]
fn split(stretch: &mut std::ops::Range<usize>, is_top: bool) -> [std::ops::Range<usize>; 2] {
    let whole = std::mem::take(stretch);
    let parents = whole.start.div_ceil(FAN_OUT)..whole.end / FAN_OUT;
    if is_top || parents.is_empty() {
        return [whole, 0..0];
    }
    let ends = [whole.start..parents.start * FAN_OUT, parents.end * FAN_OUT..whole.end];
    *stretch = parents;
    ends
}
