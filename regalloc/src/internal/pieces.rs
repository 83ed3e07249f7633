//! Packs values smaller than a register into *containers*: ordinary variables of one register.
//!
//! A container is live while any member is. Writing a member modifies the container if another member
//! lives on, and else replaces it. Members that cross blocks are kept apart from those that do not, so
//! that a container which is spilled is seldom written again.

use super::emit::Emitter;
use super::layout::Layout;
use super::liveness::Liveness;
use super::program::{Mobility, Op, OpKind, Piece, Program, Ref, RefFlags, Source, Var, VarData};
use super::ranges::{Range, Ranges};
use super::space::{Area, Space};
use gpu_flow::EntityRef;
use smallvec::{SmallVec, smallvec};

struct Container {
    var: Var,
    global: bool,
    area: Area,
    /// For each piece of the register, the position from which it is free.
    free_from: SmallVec<[u32; 16]>,
    end: u32,
}

/// Where a value was packed: its container, and its first piece there.
type Packed = Option<(Var, u8)>;

pub fn pack(
    old: &Program,
    new: &mut Program,
    (layout, space): (&Layout, &Space),
    (liveness, ranges): (&Liveness, &Ranges),
    emitter: &mut Emitter,
) {
    new.reset_like(old);
    let packed = choose_containers(old, new, space, liveness, ranges);
    let mut members = vec![0_u8; new.vars.len()];
    let mut entered = Vec::new();
    for &block in &layout.order {
        entered.drain(..).for_each(|var: Var| members[var.index()] = 0);
        for (container, _) in liveness.vars_into(old, block).filter_map(|(var, _)| packed[var.index()]) {
            members[container.index()] += 1;
            entered.push(container);
        }
        for position in old.positions(block) {
            let (mut op, first): (Op, usize) = (*old.op(position), new.refs.len());
            let pieces = || old.refs_at(position).iter().filter_map(|r| Some((r, packed[r.var.index()]?)));
            // What remains counted is the members that live through the op untouched by a write.
            pieces().for_each(|(r, (var, _))| {
                members[var.index()] -= u8::from(r.before() != 0 && r.after & !r.kills() == 0)
            });
            new.refs.extend(old.refs_at(position).iter().filter(|r| packed[r.var.index()].is_none()));
            for (r, (var, piece)) in pieces() {
                let mut whole = Ref { var, ..*r };
                whole.flags.0 &= !RefFlags::BEGINS.0;
                whole.reads |= r.writes & u64::from(members[var.index()] > 0);
                let earlier = new.refs[first..].iter_mut().find(|earlier| earlier.var == var);
                emitter.note_piece(
                    r.origin,
                    earlier.as_ref().map_or(r.origin, |earlier| earlier.origin),
                    piece * space.group.piece_bytes,
                );
                match earlier {
                    Some(earlier) => earlier.merge(&whole),
                    None => new.refs.push(whole),
                }
                op.kind = match op.kind {
                    // Another member lives in the register, so it must not be declared undefined.
                    OpKind::Declare if whole.reads != 0 => OpKind::KeepAlive,
                    OpKind::Declare | OpKind::KeepAlive => op.kind,
                    OpKind::Undefined if whole.reads == 0 => op.kind,
                    _ => OpKind::Plain,
                };
            }
            for (r, (var, _)) in pieces() {
                members[var.index()] += u8::from(r.after & r.kills() != 0);
                entered.push(var);
            }
            if old.op(position).kind == OpKind::Declare && op.kind != OpKind::Declare {
                new.refs.truncate(first);
            } else {
                new.push(block, op);
            }
        }
    }
}

fn choose_containers(
    old: &Program,
    new: &mut Program,
    space: &Space,
    liveness: &Liveness,
    ranges: &Ranges,
) -> Vec<Packed> {
    let mut pieces: Vec<(Var, Piece)> = old.vars.iter().filter_map(|(var, data)| Some((var, data.piece?))).collect();
    pieces.sort_by_key(|&(var, _)| ranges.of(var).start);
    let size = space.group.register_bytes / space.group.piece_bytes;
    let (mut open, mut packed): (Vec<Container>, _) = (Vec::new(), vec![None; old.vars.len()]);
    for (var, piece) in pieces {
        let (data, range) = (&old.vars[var], ranges.of(var));
        if data.mobility != Mobility::Free || data.whole_wave || range.start >= range.end {
            // It stays a variable of its own, in the low piece of a register.
            continue;
        }
        let global = liveness.first_bit(var).is_some();
        open.retain(|container| container.end > range.start);
        let fitting =
            open.iter().enumerate().filter(|(_, container)| container.global == global && container.area == range.area);
        let best = fitting
            .filter_map(|(index, container)| Some((index, container.room(piece, range)?)))
            .min_by_key(|&(index, _)| (range.end.saturating_sub(open[index].end), open[index].end));
        let (index, first) = best.unwrap_or_else(|| {
            let var = new.vars.push(VarData::single(Source::Container, Mobility::Free, None));
            open.push(Container { var, global, area: range.area, free_from: smallvec![0; size.into()], end: 0 });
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
