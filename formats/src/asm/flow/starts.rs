//! Tells at which blocks execution may start, and which it then reaches.
//!
//! It may start at a symbol that is declared a function, and at any other code that nothing before it reaches. An
//! instruction that is written as text is code. Bytes that nothing reaches may as well be data, so they count as code
//! only if they have the shape of a function.

use gpu_targets::waits::Operation;

use super::leads::is_like_a_return;
use super::pieces::Piece;
use crate::asm::Obstacle;
use crate::asm::listing::{Declared, Listing, StatementFlags};

bitflags::bitflags! {
    /// What execution may meet if it starts at a piece.
    #[derive(Clone, Copy, PartialEq, Eq)]
    struct Prospects: u8 {
        /// A branch, a jump or the end of the program.
        const CONTROL = 1;
        /// Bytes that are no instruction, or the end of the code.
        const NONSENSE = 1 << 1;
        /// The middle of a declared function.
        const OTHER_FUNCTION = 1 << 2;
    }
}

pub(super) fn mark_starts(listing: &Listing<'_>, pieces: &mut [Piece<'_>]) {
    let mut stack: Vec<_> = pieces.iter().flat_map(|piece| &piece.calls).copied().collect();
    spread(pieces, &mut stack, |piece| &mut piece.is_in_subroutine);
    for (index, piece) in pieces.iter_mut().enumerate() {
        piece.is_start |= match piece.label.and_then(|label| label.declared) {
            Some(Declared::Function) => !piece.is_in_subroutine,
            declared => declared.is_some(),
        };
        stack.extend(piece.is_start.then_some(index));
    }
    let has_symbols = !stack.is_empty() || listing.image.is_some_and(|image| !image.file.functions().is_empty());
    spread(pieces, &mut stack, |piece| &mut piece.is_reached);

    let mut judged = None;
    for index in 0..pieces.len() {
        let piece = &pieces[index];
        let (first, is_named) = (piece.statements.start, piece.label.is_some());
        let is_data = |at: usize| match listing.statements[at].obstacle {
            _ if !is_named && index > 0 => listing.is_padding(at),
            obstacle => obstacle == Some(Obstacle::Data),
        };
        if piece.is_reached || piece.is_in_subroutine || piece.statements.clone().all(is_data) {
            continue;
        }
        if listing.may_be_data(first) && (index > 0 || has_symbols) {
            let (prospects, has_unknown_jump) =
                judged.get_or_insert_with(|| (prospects(listing, pieces), has_unknown_jump(listing, pieces)));
            let is_announced = is_named || listing.statements[first].operation() == Operation::Wait;
            let prospects = prospects[index];
            let is_function = prospects.contains(Prospects::CONTROL)
                && (is_announced || !prospects.contains(Prospects::NONSENSE))
                && (*has_unknown_jump || !prospects.contains(Prospects::OTHER_FUNCTION));
            if !is_function {
                continue;
            }
        }
        pieces[index].is_start = true;
        stack.push(index);
        spread(pieces, &mut stack, |piece| &mut piece.is_reached);
    }
}

/// Sets the `mark` of the pieces on `stack`, and of all that those lead to.
fn spread<'t>(
    pieces: &mut [Piece<'t>],
    stack: &mut Vec<usize>,
    mark: impl for<'p> Fn(&'p mut Piece<'t>) -> &'p mut bool,
) {
    while let Some(index) = stack.pop() {
        if !std::mem::replace(mark(&mut pieces[index]), true) {
            stack.extend(pieces[index].successors());
        }
    }
}

fn has_unknown_jump(listing: &Listing<'_>, pieces: &[Piece<'_>]) -> bool {
    let lasts = pieces.iter().filter(|piece| piece.is_reached).map(|piece| piece.statements.end - 1);
    lasts
        .into_iter()
        .any(|at| listing.statements[at].operation() == Operation::IndirectJump && !is_like_a_return(listing, at))
}

fn prospects(listing: &Listing<'_>, pieces: &[Piece<'_>]) -> Vec<Prospects> {
    let own = |piece: &Piece<'_>| {
        let statements = &listing.statements[piece.statements.clone()];
        let last = &statements[statements.len() - 1];
        let is_nonsense = statements.iter().any(|each| each.obstacle.is_some())
            || last.is(StatementFlags::FALLS_THROUGH) && piece.next.is_none();
        let mut prospects = Prospects::empty();
        prospects.set(Prospects::CONTROL, last.is(StatementFlags::ENDS_BLOCK) && last.obstacle.is_none());
        prospects.set(Prospects::NONSENSE, is_nonsense && !piece.is_reached);
        prospects.set(Prospects::OTHER_FUNCTION, piece.is_reached);
        prospects
    };
    let mut prospects: Vec<_> = pieces.iter().map(own).collect();
    let mut predecessors = vec![Vec::new(); pieces.len()];
    for (index, piece) in pieces.iter().enumerate().filter(|(_, piece)| !piece.is_reached) {
        piece.successors().for_each(|next| predecessors[next].push(index));
    }
    let mut stack: Vec<_> = (0..pieces.len()).collect();
    while let Some(index) = stack.pop() {
        let later = prospects[index];
        for &before in &predecessors[index] {
            stack.extend((!prospects[before].contains(later)).then_some(before));
            prospects[before] |= later;
        }
    }
    prospects
}
