//! Groups the blocks of a listing into functions.
//!
//! Each place at which execution may start begins a function, unless an edge crosses it or it is an instruction that
//! is written as text and has no name.

use std::ops::Range;

use gpu_flow::{Block, BlockList, EntityRef};
use gpu_isa::op;
use gpu_targets::waits::Operation;
use gpu_waitcnt::Entry;

use super::jumps::Jumps;
use super::leads::is_like_a_return;
use super::pieces::{Piece, cut};
use super::starts::mark_starts;
use super::subroutines::expand;
use crate::asm::Obstacle;
use crate::asm::listing::{Declared, Listing, StatementFlags};

/// Where a function lies, and its shape.
#[derive(Debug)]
pub(in crate::asm) struct Layout<'t> {
    pub name: Option<&'t str>,
    /// The statement of the file at which it starts.
    pub head: usize,
    pub statements: Range<usize>,
    pub blocks: BlockList,
    /// The same with the paths on which vector instructions are skipped, if it has any.
    pub with_skips: Option<BlockList>,
    pub entry: Entry,
    /// The place of its descriptor in the listing, unless it has none or shares code with another function.
    pub kernel: Option<usize>,
}

pub(in crate::asm) fn find_functions<'t>(listing: &mut Listing<'t>, jumps: &Jumps) -> Vec<Layout<'t>> {
    let mut pieces = cut(listing, jumps);
    mark_starts(listing, &mut pieces);
    // How many edges cross the front of each piece, as differences.
    let mut crossing = vec![0isize; pieces.len() + 1];
    for (from, piece) in pieces.iter().enumerate().filter(|(_, piece)| piece.is_reached) {
        for to in piece.successors() {
            crossing[from.min(to) + 1] += 1;
            crossing[from.max(to) + 1] -= 1;
        }
    }
    let (mut layouts, mut first, mut open) = (Vec::new(), 0, 0);
    for (index, crossing) in crossing.into_iter().enumerate().skip(1) {
        open += crossing;
        let may_begin = |piece: &Piece<'_>| {
            piece.is_start && (piece.label.is_some() || listing.may_be_data(piece.statements.start))
        };
        if pieces.get(index).is_none_or(|piece| may_begin(piece) && open == 0) {
            layouts.extend(lay_out(listing, jumps, &pieces, first..index));
            first = index;
        }
    }
    // The passes look at every instruction of a function, and must not take data for one.
    for at in pieces.iter().filter(|piece| !piece.is_reached).flat_map(|piece| piece.statements.clone()) {
        if listing.may_be_data(at) || listing.statements[at].is(StatementFlags::COPIED) {
            listing.statements[at].obstruct(Obstacle::Data);
        }
    }
    layouts
}

/// The function of the pieces `own`. None if they hold no code.
fn lay_out<'t>(listing: &mut Listing<'t>, jumps: &Jumps, all: &[Piece<'t>], own: Range<usize>) -> Option<Layout<'t>> {
    let pieces = &all[own.clone()];
    let starts: Vec<_> = (0..pieces.len()).filter(|&index| pieces[index].is_start).collect();
    let head = &pieces[*starts.first()?];
    let mut statements = pieces.first()?.statements.start..pieces.last()?.statements.end;
    let takes_no_address = jumps.taking_addresses.range(statements.clone()).next().is_none();
    let entry = settle_returns(listing, pieces, head, starts.len() == 1 && takes_no_address);

    let mut blocks = BlockList::default();
    // An empty block leads to each start, unless the first block is the only one.
    let added = usize::from(starts != [0]);
    if added == 1 {
        blocks.push(0, starts.iter().map(|&start| Block::new(start + 1)));
    }
    if pieces.iter().any(|piece| piece.is_reached && !piece.calls.is_empty()) {
        let nodes;
        (statements, nodes) = expand(listing, all, own);
        for node in nodes {
            blocks.push(node.length, node.successors.iter().map(|to| Block::new(to + added)));
        }
    } else {
        for piece in pieces {
            let successors = piece.successors().filter(|_| piece.is_reached);
            blocks.push(piece.statements.len(), successors.map(|to| Block::new(to - own.start + added)));
            if piece.is_reached {
                listing.statements[piece.statements.clone()]
                    .iter_mut()
                    .for_each(|it| it.flags |= StatementFlags::REACHED);
            }
        }
    }
    let is_alone = pieces.iter().filter(|piece| piece.is_start && piece.label.is_some()).count() == 1;
    let kernel = match head.label.and_then(|label| label.declared) {
        Some(Declared::Kernel(Some(place))) if is_alone => Some(place as usize),
        _ => None,
    };
    let (name, head) = (head.label.map(|label| label.name), head.statements.start);
    Some(Layout { name, head, statements, blocks, with_skips: None, entry, kernel })
}

/// A function that is no declared kernel is a callee if it returns or makes a tail call. Only there is a jump to
/// `s[30:31]` a return. If a declared function follows the convention and `cannot_jump_to_itself`, any other jump
/// through a register is a tail call.
fn settle_returns(
    listing: &mut Listing<'_>,
    pieces: &[Piece<'_>],
    head: &Piece<'_>,
    cannot_jump_to_itself: bool,
) -> Entry {
    let lasts = || pieces.iter().filter(|piece| piece.is_reached).map(|piece| piece.statements.end - 1);
    let has = |listing: &Listing<'_>, operation| lasts().any(|at| listing.statements[at].operation() == operation);
    let follows_convention =
        head.is_declared() && listing.statements[head.statements.start].operation() == Operation::Wait;
    if matches!(head.label.and_then(|label| label.declared), Some(Declared::Kernel(_)))
        || has(listing, Operation::End) && !follows_convention
    {
        return Entry::Kernel;
    }
    let is_all_reached =
        || pieces.iter().all(|piece| piece.is_reached || piece.statements.clone().all(|at| listing.is_padding(at)));
    let jumps_leave = follows_convention && cannot_jump_to_itself && is_all_reached();
    for at in lasts() {
        let statement = &listing.statements[at];
        if statement.opcode() == Some(op::S_SETPC_B64) && statement.obstacle.is_none() {
            if is_like_a_return(listing, at) {
                listing.reinterpret(at, op::S_SETPC_B64_return);
            } else if jumps_leave && !statement.is(StatementFlags::INLINE) {
                listing.reinterpret(at, op::SI_TCRETURN);
            }
        }
    }
    if has(listing, Operation::Return) || has(listing, Operation::TailCall) { Entry::Callee } else { Entry::Kernel }
}
