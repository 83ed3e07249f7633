//! Cuts the statements into blocks, and the blocks into functions.
//!
//! Execution may start at a symbol that is declared a function, and at any code that nothing before it
//! reaches. Such a start begins a function, unless an edge crosses it or, in source text, it has no name.

use std::ops::Range;

use gpu_flow::{Block, BlockList, EntityRef};
use gpu_isa::op;
use gpu_targets::waits::Operation;
use gpu_waitcnt::Entry;

use super::Obstacle;
use super::jumps::{Jumps, RETURN_ADDRESS};
use super::listing::Listing;

/// Where a function lies, and its shape.
#[derive(Debug)]
pub(super) struct Layout<'t> {
    pub name: Option<&'t str>,
    pub statements: Range<usize>,
    pub blocks: BlockList,
    pub entry: Entry,
}

/// A block of the whole file.
#[derive(Default)]
struct Piece<'t> {
    statements: Range<usize>,
    successors: [Option<usize>; 2],
    name: Option<&'t str>,
    is_declared: bool,
    is_start: bool,
    is_reached: bool,
}

pub(super) fn find_functions<'t>(listing: &mut Listing<'t>, jumps: &Jumps) -> Vec<Layout<'t>> {
    let mut pieces = cut(listing, jumps);
    mark_starts(listing, &mut pieces);
    // How many edges cross the front of each piece, as differences.
    let mut crossing = vec![0isize; pieces.len() + 1];
    for (from, piece) in pieces.iter().enumerate().filter(|(_, piece)| piece.is_reached) {
        for &to in piece.successors.iter().flatten() {
            crossing[from.min(to) + 1] += 1;
            crossing[from.max(to) + 1] -= 1;
        }
    }
    let (mut layouts, mut first, mut open) = (Vec::new(), 0, 0);
    for index in 1..=pieces.len() {
        open += crossing[index];
        let may_begin = |piece: &Piece<'_>| piece.is_start && (piece.name.is_some() || listing.is_disassembly);
        if pieces.get(index).is_none_or(|piece| may_begin(piece) && open == 0) {
            layouts.extend(lay_out(listing, &pieces[first..index], first));
            first = index;
        }
    }
    layouts
}

fn cut<'t>(listing: &Listing<'t>, jumps: &Jumps) -> Vec<Piece<'t>> {
    let count = listing.statements.len();
    let named = || listing.labels.iter().filter(|label| !label.is_local() && label.statement < count);
    let ends = listing.statements.iter().enumerate().filter(|(_, statement)| statement.ends_block);
    let mut fronts: Vec<_> = ends.map(|(at, _)| at + 1).chain([0, count]).collect();
    fronts.extend(jumps.edges.iter().map(|&(_, to)| to).chain(named().map(|label| label.statement)));
    fronts.extend(&listing.breaks);
    if listing.is_disassembly {
        // A function whose symbol was stripped starts after the padding.
        let leaving = (0..count).filter(|&at| !listing.statements[at].falls_through);
        fronts.extend(leaving.filter_map(|at| (at + 1..count).find(|&next| !listing.is_padding(next))));
    }
    fronts.sort_unstable();
    fronts.dedup();
    let piece_at = |statement| fronts.binary_search(&statement).ok().filter(|_| statement < count);

    let mut pieces = Vec::with_capacity(fronts.len());
    for (index, pair) in fronts.windows(2).enumerate() {
        let runs_on = pair[1] < count
            && listing.statements[pair[1] - 1].falls_through
            && listing.breaks.binary_search(&pair[1]).is_err();
        pieces.push(Piece {
            statements: pair[0]..pair[1],
            successors: [runs_on.then_some(index + 1), None],
            ..Piece::default()
        });
    }
    for &(from, to) in &jumps.edges {
        pieces[fronts.partition_point(|&front| front <= from) - 1].successors[1] = piece_at(to);
    }
    for label in named() {
        let Some(piece) = piece_at(label.statement).map(|index| &mut pieces[index]) else { continue };
        let is_declared = listing.functions.contains(label.name);
        if piece.name.is_none() || is_declared {
            (piece.name, piece.is_declared) = (Some(label.name), is_declared);
        }
    }
    pieces
}

fn mark_starts(listing: &Listing<'_>, pieces: &mut [Piece<'_>]) {
    let declared: Vec<_> = (0..pieces.len()).filter(|&index| pieces[index].is_declared).collect();
    let mut stack = Vec::new();
    for index in declared.into_iter().chain(0..pieces.len()) {
        let piece = &mut pieces[index];
        let statements = &listing.statements[piece.statements.clone()];
        let is_code = || match piece.name {
            None if index > 0 => !piece.statements.clone().all(|at| listing.is_padding(at)),
            _ => statements.iter().any(|each| each.obstacle != Some(Obstacle::Data)),
        };
        if piece.is_declared || !piece.is_reached && is_code() {
            piece.is_start = true;
            stack.push(index);
        }
        while let Some(reached) = stack.pop() {
            if !std::mem::replace(&mut pieces[reached].is_reached, true) {
                stack.extend(pieces[reached].successors.iter().flatten());
            }
        }
    }
}

/// The function of `pieces`, whose numbers start at `first`. None if they hold no code.
fn lay_out<'t>(listing: &mut Listing<'t>, pieces: &[Piece<'t>], first: usize) -> Option<Layout<'t>> {
    let starts: Vec<_> = (0..pieces.len()).filter(|&index| pieces[index].is_start).collect();
    let head = &pieces[*starts.first()?];
    let mut blocks = BlockList::default();
    // An empty block leads to each start, unless the first block is the only one.
    let added = usize::from(starts != [0]);
    if added == 1 {
        blocks.push(0, starts.iter().map(|&start| Block::new(start + 1)));
    }
    for piece in pieces {
        let successors = piece.successors.iter().flatten().filter(|_| piece.is_reached);
        blocks.push(piece.statements.len(), successors.map(|&to| Block::new(to - first + added)));
    }
    let statements = pieces.first()?.statements.start..pieces.last()?.statements.end;
    let entry = settle_returns(listing, head, statements.clone());
    Some(Layout { name: head.name, statements, blocks, entry })
}

/// A function that is no declared kernel is a callee if it returns or makes a tail call. Only there is a
/// jump to `s[30:31]` a return.
fn settle_returns(listing: &mut Listing<'_>, head: &Piece<'_>, statements: Range<usize>) -> Entry {
    let has = |operation| listing.statements[statements.clone()].iter().any(|each| each.operation() == operation);
    let opens_with_wait = listing.statements[head.statements.start].operation() == Operation::Wait;
    if head.name.is_some_and(|name| listing.kernels.contains(name))
        || has(Operation::End) && !(head.is_declared && opens_with_wait)
    {
        return Entry::Kernel;
    }
    let mut entry = if has(Operation::TailCall) { Entry::Callee } else { Entry::Kernel };
    for at in statements {
        if listing.statements[at].opcode() == Some(op::S_SETPC_B64) && listing.source(at) == Some(RETURN_ADDRESS) {
            listing.reinterpret(at, op::S_SETPC_B64_return);
            entry = Entry::Callee;
        }
    }
    entry
}
