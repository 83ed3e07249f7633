//! Gives each call of a subroutine its own copy of that subroutine.
//!
//! A subroutine follows no convention, so whatever is in flight at a call stays so until after the return. With one
//! body for all calls, what is in flight at one call would seem to be so after each of the others.

use std::collections::BTreeSet;
use std::ops::Range;

use super::pieces::Piece;
use super::trace::DEEPEST_CALL;
use crate::asm::Obstacle;
use crate::asm::listing::{Listing, StatementFlags};

/// The copies may be this many times as many as the listing's own statements, and some more for a small listing.
const COPIES_OF_EACH: usize = 16;
const SPARE_COPIES: usize = 1 << 18;

/// A block of a function. It names others by their places in the function.
pub(super) struct Node {
    pub length: usize,
    pub successors: Vec<usize>,
}

/// Appends a copy of the function of the pieces `own` to `listing`, and after it those of its subroutines. Returns their
/// statements and blocks.
pub(super) fn expand(listing: &mut Listing<'_>, pieces: &[Piece<'_>], own: Range<usize>) -> (Range<usize>, Vec<Node>) {
    let first = listing.statements.len();
    let mut expansion = Expansion { listing, pieces, nodes: Vec::new(), calls: Vec::new() };
    let reached: Vec<_> = own.clone().map(|index| (index, pieces[index].is_reached)).collect();
    expansion.add(&reached, None, 0);
    while let Some(call) = expansion.calls.pop() {
        expansion.follow(&call);
    }
    let nodes = expansion.nodes;
    (first..listing.statements.len(), nodes)
}

struct Call {
    node: usize,
    piece: usize,
    /// The copy of the instruction that calls.
    statement: usize,
    depth: u8,
}

struct Expansion<'a, 't> {
    listing: &'a mut Listing<'t>,
    pieces: &'a [Piece<'a>],
    nodes: Vec<Node>,
    /// Those that have yet to be followed.
    calls: Vec<Call>,
}

impl Expansion<'_, '_> {
    /// Copies `members`, which are pieces in rising order, each with whether it can run. Returns the first new block.
    fn add(&mut self, members: &[(usize, bool)], return_to: Option<usize>, depth: u8) -> usize {
        let first = self.nodes.len();
        for &(index, can_run) in members {
            let piece = &self.pieces[index];
            let node_of = |next| first + members.partition_point(|member| member.0 < next);
            let successors = piece.successors().map(node_of).chain(return_to.filter(|_| piece.returns));
            let successors = successors.filter(|_| can_run).collect();
            for at in piece.statements.clone().filter(|_| can_run) {
                self.listing.statements[at].flags |= StatementFlags::COPIED;
                self.listing.copy(at);
                let last = self.listing.statements.len() - 1;
                let flags = &mut self.listing.statements[last].flags;
                flags.insert(StatementFlags::REACHED);
                flags.set(StatementFlags::IN_SUBROUTINE, depth > 0);
            }
            if can_run && !piece.calls.is_empty() {
                let statement = self.listing.statements.len() - 1;
                self.calls.push(Call { node: self.nodes.len(), piece: index, statement, depth: depth + 1 });
            }
            self.nodes.push(Node { length: if can_run { piece.statements.len() } else { 0 }, successors });
        }
        first
    }

    fn follow(&mut self, call: &Call) {
        let return_to = self.nodes[call.node].successors.first().copied();
        let mut entries = Vec::new();
        for &start in &self.pieces[call.piece].calls {
            if call.depth > DEEPEST_CALL
                || self.listing.originals.len() > COPIES_OF_EACH * self.listing.written() + SPARE_COPIES
            {
                self.listing.statements[call.statement].obstruct(Obstacle::TooManyCalls);
                entries.extend(return_to);
                break;
            }
            let (mut members, mut stack) = (BTreeSet::new(), vec![start]);
            while let Some(index) = stack.pop() {
                if members.insert(index) {
                    stack.extend(self.pieces[index].successors());
                }
            }
            let before = members.range(..start).count();
            let members: Vec<_> = members.into_iter().map(|index| (index, true)).collect();
            entries.push(self.add(&members, return_to, call.depth) + before);
        }
        self.nodes[call.node].successors = entries;
    }
}
