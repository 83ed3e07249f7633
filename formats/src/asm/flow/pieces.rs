//! Cuts all the statements of a listing into blocks, before it is known which function each belongs to.

use std::ops::Range;

use smallvec::SmallVec;

use super::jumps::Jumps;
use crate::asm::listing::{Label, Listing, StatementFlags};

/// A block of the whole listing. It names others by their places in the list.
#[derive(Default)]
pub(super) struct Piece<'t> {
    pub statements: Range<usize>,
    /// The piece that it runs into, or that its subroutines return to.
    pub next: Option<usize>,
    pub targets: SmallVec<[usize; 1]>,
    /// The subroutines that it calls.
    pub calls: Vec<usize>,
    /// It returns from a subroutine.
    pub returns: bool,
    /// Its name. A declared one comes before any other.
    pub label: Option<Label<'t>>,
    pub is_start: bool,
    pub is_reached: bool,
    pub is_in_subroutine: bool,
}

impl Piece<'_> {
    /// Where it goes on in its own function or subroutine, with the piece that it runs into first.
    pub fn successors(&self) -> impl Iterator<Item = usize> {
        self.next.into_iter().chain(self.targets.iter().copied())
    }

    pub fn is_declared(&self) -> bool {
        self.label.is_some_and(|label| label.declared.is_some())
    }
}

pub(super) fn cut<'t>(listing: &Listing<'t>, jumps: &Jumps) -> Vec<Piece<'t>> {
    let count = listing.statements.len();
    let named = || listing.labels.iter().filter(|label| !label.is_local() && label.statement < count);
    let mut fronts = vec![0, count];
    for (at, statement) in listing.statements.iter().enumerate().filter(|(_, it)| it.is(StatementFlags::ENDS_BLOCK)) {
        fronts.push(at + 1);
        // A function whose symbol was stripped starts after the padding.
        if !statement.is(StatementFlags::FALLS_THROUGH) && listing.may_be_data(at) {
            fronts.extend((at + 1..count).find(|&next| !listing.is_padding(next)));
        }
    }
    fronts.extend(jumps.edges.iter().chain(&jumps.calls).map(|&(_, to)| to));
    fronts.extend(named().map(|label| label.statement));
    fronts.extend(listing.breaks.iter().chain(&jumps.callees));
    fronts.sort_unstable();
    fronts.dedup();
    let starting_at = |statement| fronts.binary_search(&statement).ok().filter(|_| statement < count);
    let holding = |statement| fronts.partition_point(|&front| front <= statement) - 1;

    let piece = |(index, pair): (usize, &[usize])| Piece {
        statements: pair[0]..pair[1],
        next: listing.runs_into(pair[1]).then_some(index + 1),
        ..Piece::default()
    };
    let mut pieces: Vec<_> = fronts.windows(2).enumerate().map(piece).collect();
    jumps.edges.iter().for_each(|&(from, to)| pieces[holding(from)].targets.extend(starting_at(to)));
    jumps.calls.iter().for_each(|&(from, to)| pieces[holding(from)].calls.extend(starting_at(to)));
    jumps.returns.iter().for_each(|&at| pieces[holding(at)].returns = true);
    jumps.callees.iter().for_each(|&at| pieces[holding(at)].is_start = true);
    for label in named() {
        let piece = &mut pieces[holding(label.statement)];
        if piece.label.is_none_or(|first| first.declared.is_none() && label.declared.is_some()) {
            piece.label = Some(*label);
        }
    }
    pieces
}
