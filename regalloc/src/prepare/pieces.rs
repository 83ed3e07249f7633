//! Packs values smaller than a register into *containers*: ordinary variables of one register.
//!
//! A container is live while any member is. Writing a member modifies the container if another member
//! lives on, and else replaces it. Members that cross blocks are kept apart from those that do not, so
//! that a container which is spilled is seldom written again.

use crate::analysis::analysed::Analysed;
use crate::analysis::layout::Layout;
use crate::analysis::liveness::Liveness;
use crate::analysis::ranges::{Range, Ranges};
use crate::emit::Emitter;
use crate::ir::ids::Position;
use crate::ir::program::{Mobility, OpKind, Piece, Program, RefFlags, Source, Var, VarData};
use crate::ir::space::{Area, Space};
use gpu_flow::EntityRef;
use smallvec::{SmallVec, smallvec};

struct Container {
    var: Var,
    global: bool,
    area: Area,
    /// For each piece of the register, the position from which it is free.
    free_from: SmallVec<[Position; 16]>,
    end: Position,
}

/// Where a value was packed: its container, and its first piece there.
type Packed = Option<(Var, u8)>;

/// Needs an [outline](Ranges::outline) of the ranges.
pub fn pack(input: &mut Analysed, layout: &Layout, space: &Space, emitter: &mut Emitter) {
    let Analysed { program, liveness, ranges } = input;
    let packed = choose_containers(program, space, liveness, ranges);
    // For each container, how many of its members are live.
    let mut members = vec![0_u8; program.vars.len()];
    let mut entered = Vec::new();
    program.shrink(layout.order.blocks(), |block, op, refs| {
        if op.kind == OpKind::Entry {
            entered.drain(..).for_each(|var: Var| members[var.index()] = 0);
            for (container, _) in liveness.vars_into(block).filter_map(|(var, _)| packed[var.index()]) {
                members[container.index()] += 1;
                entered.push(container);
            }
        }
        // Nothing changes for an op without pieces. For the others, what remains counted is the members
        // that live through the op untouched by a write.
        let mut has_pieces = false;
        for r in refs.iter() {
            if let Some((var, _)) = packed[r.var.index()] {
                members[var.index()] -= u8::from(r.before() != 0 && r.after & !r.kills() == 0);
                has_pieces = true;
            }
        }
        if !has_pieces {
            return Some(refs.len());
        }
        let (mut kept, first_new, mut is_shared) = (0, entered.len(), false);
        for index in 0..refs.len() {
            let mut r = refs[index];
            if let Some((var, piece)) = packed[r.var.index()] {
                entered.extend((r.after & r.kills() != 0).then_some(var));
                (r.var, r.reads) = (var, r.reads | (r.writes & u64::from(members[var.index()] > 0)));
                r.flags.remove(RefFlags::BEGINS);
                is_shared |= r.reads != 0;
                let earlier = refs[..kept].iter_mut().find(|earlier| earlier.var == var);
                let origin = earlier.as_ref().map_or(r.origin, |earlier| earlier.origin);
                emitter.note_piece(r.origin, origin, piece * space.group.piece_bytes);
                if let Some(earlier) = earlier {
                    earlier.merge(&r);
                    continue;
                }
            }
            refs[kept] = r;
            kept += 1;
        }
        entered[first_new..].iter().for_each(|var| members[var.index()] += 1);
        op.kind = match op.kind {
            // Another member lives in the register, so it must not be declared undefined.
            OpKind::Declare if is_shared => return None,
            OpKind::Declare | OpKind::KeepAlive => op.kind,
            OpKind::Undefined if !is_shared => op.kind,
            _ => OpKind::Plain,
        };
        Some(kept)
    });
}

fn choose_containers(program: &mut Program, space: &Space, liveness: &Liveness, ranges: &Ranges) -> Vec<Packed> {
    let mut pieces: Vec<(Var, Piece)> =
        program.vars.iter().filter_map(|(var, data)| Some((var, data.piece?))).collect();
    pieces.sort_by_key(|&(var, _)| ranges.of(var).start);
    let size = space.group.register_bytes / space.group.piece_bytes;
    let (mut open, mut packed): (Vec<Container>, _) = (Vec::new(), vec![None; program.vars.len()]);
    for (var, piece) in pieces {
        let (data, range) = (&program.vars[var], ranges.of(var));
        if data.mobility != Mobility::Free || data.whole_wave || range.start >= range.end {
            // It stays a variable of its own, in the low piece of a register.
            continue;
        }
        let global = liveness.first_unit(var).is_some();
        open.retain(|container| container.end > range.start);
        let fitting =
            open.iter().enumerate().filter(|(_, container)| container.global == global && container.area == range.area);
        let best = fitting
            .filter_map(|(index, container)| Some((index, container.room(piece, range)?)))
            .min_by_key(|&(index, _)| (range.end.since(open[index].end), open[index].end));
        let (index, first) = best.unwrap_or_else(|| {
            let var = program.vars.push(VarData::single(Source::Container, Mobility::Free, None));
            open.push(Container {
                var,
                global,
                area: range.area,
                free_from: smallvec![Position::FIRST; size.into()],
                end: Position::FIRST,
            });
            (open.len() - 1, 0)
        });
        let container = &mut open[index];
        container.free_from[first.into()..usize::from(first + piece.len)].fill(range.end);
        container.end = container.end.max(range.end);
        packed[var.index()] = Some((container.var, first));
    }
    packed
}

impl Container {
    fn room(&self, piece: Piece, range: &Range) -> Option<u8> {
        let is_free = |first: &usize| {
            let pieces = self.free_from.get(*first..first + usize::from(piece.len));
            pieces.is_some_and(|pieces| pieces.iter().all(|&from| from <= range.start))
        };
        (0..self.free_from.len()).step_by(piece.align.into()).find(is_free).map(|first| first as u8)
    }
}
