//! Merges variables that a move or a copy joins, and removes that move or copy.
//!
//! The merging is aggressive: it asks only whether the two [interfere](classes). That is safe for the demand, since
//! later phases spill and move each unit on its own. The order is:
//!
//! 1. The moves of block parameters that have no gap, and so must go.
//! 2. The other moves and the copies, those that run most often first.
//! 3. Parameters of one block that no edge defines both. Between the arms of an if/else, the results of the first arm
//!    wait beside the inputs of the second, but each lane has only one of the two.

mod classes;

use self::classes::{Classes, Part};
use super::block_params::PartialParam;
use crate::analysis::analysed::Analysed;
use crate::analysis::layout::Layout;
use crate::collections::bits::ones;
use crate::error::Error;
use crate::ir::ids::Position;
use crate::ir::program::{Mobility, OpKind, Origin, Program, Ref, RefFlags, Source, Var};
use gpu_flow::{EntityRef, Inst};
use std::cmp::Reverse;

/// How many earlier parameters one is tried with.
const PAIRING_TRIES: usize = 16;

/// If parameters of this many registers could have been paired but for their copies, pairing goes first.
const WORTH_MOVES: u32 = 8;

/// What may be merged beyond the moves that must go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Nothing,
    Params,
    ParamsAndCopies,
}

/// What coalescing did, for those who refer to the program as it was.
#[derive(Default)]
pub struct Merged {
    /// For each variable: the one that it became, and its first unit there.
    pub vars: Vec<(Var, u8)>,
    /// The operands whose variable now starts so many units into another.
    pub shifts: Vec<(Origin, u8)>,
    /// The operands that now name the same variable as an earlier one of their instruction, each with that one.
    pub ties: Vec<(Origin, Origin)>,
    pub removed: Vec<Inst>,
}

#[derive(Clone, Copy)]
struct Candidate {
    position: Position,
    to: Part,
    from: Part,
    is_required: bool,
    frequency: u32,
}

/// Coalesces the program of `input`, which needs its ranges, and leaves its analyses out of date. Up to `free_registers`
/// cost neither occupancy nor spills, so no move is kept to stay further below that.
pub fn run(
    input: &mut Analysed,
    layout: &Layout,
    partial: &[PartialParam],
    scope: Scope,
    free_registers: u32,
) -> Result<Merged, Error> {
    let candidates = candidates(input, layout, scope);
    let partial = if scope == Scope::Nothing { &[] } else { partial };
    let mut classes = merge(input, &candidates, &[])?;
    let (mut pairs, left_over) = pair_params(input, &mut classes, partial);
    let unpaired: u32 = left_over.iter().map(|&(param, _)| u32::from(input.program.vars[param.var].width)).sum();
    if unpaired >= WORTH_MOVES && demand_without_carriers(input, partial) + WORTH_MOVES > free_registers {
        pairs.extend(left_over);
        classes = merge(input, &candidates, &pairs)?;
    }
    let program = &input.program;
    let first_unit = |var: Var| classes.resolve(Part { var, unit: 0 });
    let vars = program.vars.keys().map(first_unit).map(|part| (part.var, part.unit)).collect();
    let is_merged: Vec<bool> = program.vars.keys().map(|var| classes.is_merged(var)).collect();
    let is_dropped: Vec<bool> =
        program.all_positions().iter().map(|position| is_needless(program, &classes, position)).collect();
    Ok(rewrite(&mut input.program, layout, vars, &is_merged, &is_dropped))
}

/// About the demand that is left if no parameters are paired. Nearly every carrier then shares the registers of its argument.
fn demand_without_carriers(input: &Analysed, partial: &[PartialParam]) -> u32 {
    let mut is_carrier = vec![false; input.program.vars.len()];
    partial.iter().for_each(|param| is_carrier[param.carrier.index()] = true);
    let others = input.program.vars.keys().filter(|var| !is_carrier[var.index()]);
    input.levels_of(others.flat_map(|var| input.ranges.segments(var))).into_iter().max().unwrap_or(0) as u32
}

fn candidates(input: &Analysed, layout: &Layout, scope: Scope) -> Vec<Candidate> {
    let (program, mut candidates) = (&input.program, Vec::new());
    for block in layout.blocks() {
        for position in program.positions(block).iter() {
            let (op, Some((to, from))) = (program.op(position), program.copy_at(position)) else { continue };
            let is_required = op.kind == OpKind::Move && op.gap.is_none();
            let is_in_scope = scope == Scope::ParamsAndCopies || (scope == Scope::Params && op.kind == OpKind::Move);
            if is_required || (is_in_scope && may_merge(program, to.var, from.var)) {
                let [to, from] = [to, from].map(|r| Part { var: r.var, unit: r.lo });
                candidates.push(Candidate {
                    position,
                    to,
                    from,
                    is_required,
                    frequency: layout.loops.frequency(block),
                });
            }
        }
    }
    candidates.sort_by_key(|candidate| Reverse((candidate.is_required, candidate.frequency)));
    candidates
}

/// A variable with limits of its own is left to the hints, so that those limits do not spread.
fn may_merge(program: &Program, a: Var, b: Var) -> bool {
    let [a, b] = [a, b].map(|var| &program.vars[var]);
    let is_plain = [a, b].iter().all(|data| data.source != Source::Fixed && data.piece.is_none() && !data.whole_wave);
    is_plain && a.mobility == b.mobility && a.mobility != Mobility::Stationary
}

type Pair<'p> = (&'p PartialParam, &'p PartialParam);

/// Merges the required moves, then the `pairs`, and then whichever other candidates do not interfere.
fn merge<'a>(input: &'a Analysed, candidates: &[Candidate], pairs: &[Pair]) -> Result<Classes<'a>, Error> {
    let (mut classes, program) = (Classes::new(input), &input.program);
    let (required, optional) = candidates.split_at(candidates.partition_point(|candidate| candidate.is_required));
    for &Candidate { position, to, from, .. } in required {
        // A stationary value keeps its one place only if it leads its class, and so if it is the widest and the only
        // one.
        let [a, b] = [to, from].map(|part| classes.resolve(part).var);
        let would_yield = |own: Var, other: Var| {
            let [own, other] = [own, other].map(|var| &program.vars[var]);
            own.mobility == Mobility::Stationary && (own.width < other.width || other.mobility == Mobility::Stationary)
        };
        if (a != b && (would_yield(a, b) || would_yield(b, a))) || !classes.merge(to, from) {
            let cause = "a block parameter must be moved on an edge of its block, but no instruction can stand there";
            return Err(Error::invalid(program.op(position).inst, cause));
        }
    }
    for &(a, b) in pairs {
        for (a, b) in [(a.carrier, a.var), (b.carrier, b.var), (a.carrier, b.carrier)] {
            try_merge(program, &mut classes, Part { var: a, unit: 0 }, Part { var: b, unit: 0 });
        }
    }
    for &Candidate { to, from, .. } in optional {
        try_merge(program, &mut classes, to, from);
    }
    Ok(classes)
}

fn try_merge(program: &Program, classes: &mut Classes, a: Part, b: Part) -> bool {
    may_merge(program, classes.resolve(a).var, classes.resolve(b).var) && classes.merge(a, b)
}

/// Merges parameters that no edge defines both. Returns the pairs that it merged, and pairs of those that remain,
/// which interfere only through what has been merged with them.
fn pair_params<'p>(
    input: &Analysed,
    classes: &mut Classes,
    partial: &'p [PartialParam],
) -> (Vec<Pair<'p>>, Vec<Pair<'p>>) {
    let program = &input.program;
    let complement = |a: &PartialParam, b: &PartialParam| {
        program.vars[a.var].width == program.vars[b.var].width
            && may_merge(program, a.var, b.var)
            && may_merge(program, a.carrier, b.carrier)
            && a.args.iter().all(|&(from, _)| b.args.iter().all(|&(other, _)| from != other))
    };
    // In the first arm, an input frees its registers where it ends, and a result takes them where it starts.
    let moment = |param: &&PartialParam| {
        let of_arg = |&(from, var): &(_, Var)| match input.ranges.of(var) {
            range if range.end > program.ends(from).exit => (range.end, false),
            range => (range.start, true),
        };
        param.args.iter().map(of_arg).max()
    };
    let (mut pairs, mut left_over) = (Vec::new(), Vec::new());
    for of_block in partial.chunk_by(|a, b| a.block == b.block) {
        let mut params: Vec<&PartialParam> = of_block.iter().collect();
        params.sort_by_key(moment);
        let mut merges = |a: &PartialParam, b: &PartialParam| {
            let [a, b] = [a.carrier, b.carrier].map(|var| Part { var, unit: 0 });
            try_merge(program, classes, a, b)
        };
        let rest = match_up(params, &mut pairs, PAIRING_TRIES, |a, b| complement(a, b).then(|| merges(a, b)));
        match_up(rest, &mut left_over, 1, |a, b| complement(a, b).then_some(true));
    }
    (pairs, left_over)
}

/// Pairs each of `params` with the nearest earlier one that is single and that `fits`, and returns the singles. `fits`
/// gives nothing for two that are not worth one of the `tries`.
fn match_up<'p>(
    params: Vec<&'p PartialParam>,
    pairs: &mut Vec<Pair<'p>>,
    tries: usize,
    mut fits: impl FnMut(&PartialParam, &PartialParam) -> Option<bool>,
) -> Vec<&'p PartialParam> {
    // No group has more registers than this, so parameters that are further apart are spilled in any case.
    const REACH: usize = 1024;
    let mut singles: Vec<&PartialParam> = Vec::new();
    for param in params {
        let earlier = singles.iter().enumerate().rev().take(REACH);
        let tried = earlier.filter_map(|(index, other)| Some((index, fits(other, param)?)));
        match tried.take(tries).find(|&(_, fits)| fits) {
            Some((index, _)) => pairs.push((singles.remove(index), param)),
            None => singles.push(param),
        }
    }
    singles
}

/// Whether the op at `position` copies a register to itself, or declares one undefined that another variable of its
/// class needs.
fn is_needless(program: &Program, classes: &Classes, position: Position) -> bool {
    if let Some((to, from)) = program.copy_at(position) {
        let [to, from] = [to, from].map(|r| classes.resolve(Part { var: r.var, unit: r.lo }));
        return (to.var, to.unit) == (from.var, from.unit);
    }
    let is_shared = |r: &Ref| ones(r.writes).any(|unit| classes.is_shared_at(Part { var: r.var, unit }, position));
    matches!(program.op(position).kind, OpKind::Declare | OpKind::Undefined)
        && program.refs_at(position).iter().any(is_shared)
}

fn rewrite(
    program: &mut Program,
    layout: &Layout,
    vars: Vec<(Var, u8)>,
    is_merged: &[bool],
    is_dropped: &[bool],
) -> Merged {
    for (var, &(whole, first)) in program.vars.keys().zip(&vars).filter(|&(var, &(whole, _))| var != whole) {
        let (part, data) = (program.vars[var], &mut program.vars[whole]);
        data.written |= part.written << first;
        (data.align, data.mobility) = (data.align.max(part.align), data.mobility.max(part.mobility));
        data.hint = data.hint.or(part.hint.filter(|_| part.width == data.width));
    }
    let (mut merged, mut is_dropped) = (Merged::default(), is_dropped.iter());
    let mut orphaned_gap = None;
    program.shrink(layout.order.blocks(), |_, op, refs| {
        if is_dropped.next() == Some(&true) {
            merged.removed.extend(matches!(op.kind, OpKind::Copy | OpKind::Undefined).then_some(op.inst));
            orphaned_gap = op.gap.expand().or(orphaned_gap);
            return None;
        }
        op.gap = op.gap.expand().or(std::mem::take(&mut orphaned_gap)).into();
        let mut kept = 0;
        for index in 0..refs.len() {
            let (mut r, (whole, first)) = (refs[index], vars[refs[index].var.index()]);
            if is_merged[r.var.index()] {
                // The other units of the class may belong to other variables, which this write does not end.
                r.flags.remove(RefFlags::BEGINS);
                (r.var, r.reads, r.writes) = (whole, r.reads << first, r.writes << first);
                (r.lo, r.hi) = (r.lo + first, r.hi + first);
                merged.shifts.extend(r.origin.expand().filter(|_| first > 0).map(|origin| (origin, first)));
            }
            if let Some(earlier) = refs[..kept].iter_mut().find(|earlier| earlier.var == r.var) {
                merged.ties.extend(r.origin.expand().zip(earlier.origin.expand()));
                earlier.merge(&r);
            } else {
                refs[kept] = r;
                kept += 1;
            }
        }
        Some(kept)
    });
    Merged { vars, ..merged }
}
