//! Collects the results of all groups, and builds the [`Allocation`].

pub mod cost;
pub mod hosts;
pub mod whole_wave_edits;

use crate::analysis::analysed::Analysed;
use crate::analysis::import::{BlockOperands, Import};
use crate::analysis::layout::Layout;
use crate::collections::bits::{Bits, Units, WideBits, bounds, ones, runs, span};
use crate::collections::table::Table;
use crate::files::{Reg, Run};
use crate::ir::ids::{Position, SpillSlot};
use crate::ir::program::{Op, OpKind, Origin, Program, Ref, RefFlags, Source, Var, VarData};
use crate::ir::space::Space;
use crate::output::{Allocation, Edit, Place, Point, Slot, Whereabouts};
use cranelift_entity::packed_option::PackedOption;
use gpu_flow::{Block, EntityRef, Inst};
use gpu_targets::{FileId, Lanes, SpillHome, Widths};
use smallvec::SmallVec;

#[derive(Debug, Default)]
pub struct Emitter {
    pub result: Allocation,
    /// For each origin, where register 0 of its value would be.
    starts: Vec<Place>,
    /// The same for each variable that stays at its home.
    bases: Vec<Place>,
    /// The origin of a piece, that of the reference to its container, and its first byte there.
    pieces: Vec<(Origin, Origin, u8)>,
    /// The entries of [`Allocation::live_in`], each after the number of its block.
    live_in: Vec<(u32, (Block, Run))>,
    /// The registers of the current group that are named.
    pub used: WideBits,
    /// The current group's first slot in its spill home.
    pub first_slot: u32,
    /// The indices in the result's edits, rising, of those that must leave inactive lanes alone.
    masked_edits: Vec<usize>,
    tracks_values: bool,
}

/// A state of the emitter to go back to: the lengths of its lists, and the registers in use.
pub struct Checkpoint {
    edits: usize,
    removed: usize,
    forms: usize,
    live_in: usize,
    whereabouts: usize,
    used: WideBits,
}

impl Emitter {
    pub fn reset(&mut self, origins: usize, tracks_values: bool) {
        crate::collections::table::refill(&mut self.starts, origins, Place { reg: Reg::new(FileId(0), 0), byte: 0 });
        self.pieces.clear();
        self.masked_edits.clear();
        self.live_in.clear();
        (self.result, self.used, self.tracks_values) = (Allocation::default(), WideBits::EMPTY, tracks_values);
    }

    pub fn checkpoint(&self) -> Checkpoint {
        let Allocation { edits, removed, forms, whereabouts, .. } = &self.result;
        Checkpoint {
            edits: edits.len(),
            removed: removed.len(),
            forms: forms.len(),
            live_in: self.live_in.len(),
            whereabouts: whereabouts.len(),
            used: self.used,
        }
    }

    pub fn roll_back(&mut self, &Checkpoint { edits, removed, forms, live_in, whereabouts, used }: &Checkpoint) {
        self.result.edits.truncate(edits);
        self.masked_edits.truncate(self.masked_edits.partition_point(|&index| index < edits));
        self.result.removed.truncate(removed);
        self.result.forms.truncate(forms);
        self.live_in.truncate(live_in);
        self.result.whereabouts.truncate(whereabouts);
        self.used = used;
    }

    /// Emits a program in which every variable is always at its home.
    pub fn all_at_home<const W: usize>(
        &mut self,
        space: &Space,
        input: &Analysed,
        layout: &Layout,
        homes: &[Option<u16>],
    ) {
        let program = &input.program;
        let home = |var: Var| homes[var.index()].expect("every variable that an op names has a home");
        let mut used = Bits::<W>::EMPTY;
        self.bases.clear();
        self.bases.extend(program.vars.values().zip(input.ranges.all()).zip(homes).map(|((data, range), home)| {
            let home = home.filter(|_| range.named != 0).unwrap_or(0);
            used.insert_units(span(0, range.named), home);
            let reg = space.reg(home);
            Place { reg: Reg::new(reg.file, reg.index.wrapping_sub(data.offset.into())), byte: 0 }
        }));
        self.used |= used.resized();
        resolve_all(&program.refs, &self.bases, &mut self.starts);
        let is_special =
            |r: &Ref| r.flags.has(RefFlags::FORM) || (r.flags.has(RefFlags::BEGINS) && r.after & !r.writes != 0);
        let has_special = input.ranges.flags.has(RefFlags::FORM) || input.ranges.begins_unwritten_units;
        let (mut live, mut previous) = (Bits::<W>::EMPTY, &[][..]);
        for block in layout.blocks() {
            // A register that passes from one unit to another is toggled twice.
            let live_in = input.liveness.live_in(block);
            input.liveness.differences(previous, live_in, |var, units| live.toggle_units(units, home(var)));
            previous = live_in;
            self.live_in(space, block, live);
            self.note_live_in(space, input, block, |var, unit| Some(home(var) + u16::from(unit)));

            let positions = program.positions(block);
            let is_plain = !has_special || !program.refs_in(positions).iter().any(is_special);
            for (op, position) in program.ops[positions.indices()].iter().zip(positions.iter()) {
                if op.kind > OpKind::Plain || (!is_plain && program.refs_at(position).iter().any(is_special)) {
                    let starts = program.refs_at(position).iter().map(|r| home(r.var) + u16::from(r.lo));
                    self.op(space, program, (block, position), starts);
                }
            }
        }
    }

    /// Records where the units that are live at the start of `block` are.
    #[inline]
    pub fn note_live_in(
        &mut self,
        space: &Space,
        input: &Analysed,
        block: Block,
        register: impl Fn(Var, u8) -> Option<u16>,
    ) {
        if !self.tracks_values {
            return;
        }
        let point = point_before(block, input.program.op(input.program.ends(block).entry));
        for (var, mut units) in input.liveness.vars_into(block) {
            while let Some(lo) = ones(units).next() {
                let at = register(var, lo);
                let follows = |&unit: &u8| {
                    units >> unit & 1 == 1 && register(var, unit) == at.map(|at| at + u16::from(unit - lo))
                };
                let hi = lo + (lo..64).take_while(follows).count() as u8;
                at.into_iter().for_each(|at| self.note_at(space, point, &input.program.vars[var], (lo, hi), at));
                units &= !span(lo, hi);
            }
        }
    }

    /// Emits the op at `position`, whose references have their unit `lo` at `starts`.
    #[inline]
    pub fn op(
        &mut self,
        space: &Space,
        program: &Program,
        (block, position): (Block, Position),
        starts: impl Iterator<Item = u16> + Clone,
    ) {
        let op = program.op(position);
        if op.kind == OpKind::Copy {
            self.fill_holes(space, program, (block, position), starts.clone());
        }
        if op.kind == OpKind::Move {
            self.param_move(space, program, (block, position), starts.clone());
        }
        for (r, at) in program.refs_at(position).iter().zip(starts) {
            let data = &program.vars[r.var];
            if op.kind == OpKind::Constant && r.after & r.writes == 0 && r.defines() == r.writes {
                self.remove(op.inst);
                continue;
            }
            self.resolve(space, data, r, at);
            if r.flags.has(RefFlags::FORM) && self.result.forms.last().is_none_or(|last| last.0 != op.inst) {
                self.result.forms.push((op.inst, space.reg(at).file));
            }
            if r.flags.has(RefFlags::BEGINS) {
                self.declare_after(space, program, (block, position), (r.after & !r.writes) >> r.lo, at);
            }
            if matches!(op.kind, OpKind::Declare | OpKind::Store | OpKind::Load | OpKind::Remat) {
                self.inserted(space, program, (block, position), r, at);
            }
        }
    }

    /// Emits the move of a block parameter. Its two ends may overlap, and may even be parts of one variable.
    fn param_move(
        &mut self,
        space: &Space,
        program: &Program,
        (block, position): (Block, Position),
        starts: impl Iterator<Item = u16>,
    ) {
        let (refs, starts): (_, SmallVec<[u16; 2]>) = (program.refs_at(position), starts.collect());
        let (result, (lo, hi)) = (&refs[0], bounds(refs[0].writes));
        let (to, len) = (starts[0] + u16::from(lo - result.lo), u16::from(hi - lo));
        let from = match starts[..] {
            [_, source] => source,
            _ if lo == result.lo => starts[0] + u16::from(result.hi - result.lo) - len,
            _ => starts[0],
        };
        let (point, first) = (point_before(block, program.op(position)), self.result.edits.len());
        if to != from {
            self.moves(space, point, to, from, len);
        }
        if to > from {
            self.result.edits[first..].reverse();
        }
        if space.group.lanes == Lanes::Private {
            self.masked_edits.extend(first..self.result.edits.len());
        }
        self.note_at(space, point, &program.vars[result.var], (lo, hi), to);
    }

    /// A copy in place is removed, and then nothing would write the units that its source lacks.
    fn fill_holes(
        &mut self,
        space: &Space,
        program: &Program,
        (block, position): (Block, Position),
        starts: impl Iterator<Item = u16> + Clone,
    ) {
        let refs = program.refs_at(position);
        if refs.iter().all(|r| r.writes != 0 || r.reads == span(r.lo, r.hi)) {
            return;
        }
        let [mut source, mut result, mut read] = [WideBits::EMPTY; 3];
        for (r, at) in refs.iter().zip(starts.clone()) {
            source.insert_units(if r.writes == 0 { span(0, r.hi - r.lo) } else { 0 }, at);
            result.insert_units(r.writes >> r.lo, at);
            read.insert_units(r.reads >> r.lo, at);
        }
        for (r, at) in refs.iter().zip(starts).filter(|_| source == result) {
            let live = ones((r.after & r.writes) >> r.lo);
            let holes = live.filter(|&unit| !read.contains(at + u16::from(unit))).fold(0, |all, unit| all | 1 << unit);
            self.declare_after(space, program, (block, position), holes, at);
        }
    }

    /// Declares the registers of `units` at `base` written, after the op at `position`.
    fn declare_after(
        &mut self,
        space: &Space,
        program: &Program,
        (block, position): (Block, Position),
        units: Units,
        base: u16,
    ) {
        let Some(before) = program.op(position + 1).gap.expand() else { return };
        for (lo, hi) in runs(units) {
            let run = Run { first: space.reg(base + u16::from(lo)), len: (hi - lo).into() };
            self.result.edits.push((Point { block, before }, Edit::Undefined(run)));
        }
    }

    fn inserted(&mut self, space: &Space, program: &Program, (block, position): (Block, Position), r: &Ref, at: u16) {
        let op = program.op(position);
        let (point, len) = (point_before(block, op), u16::from(r.hi - r.lo));
        let run = Run { first: space.reg(at), len };
        match op.kind {
            OpKind::Declare => self.result.edits.extend(op.gap.is_some().then_some((point, Edit::Undefined(run)))),
            OpKind::Remat => self.result.edits.push((point, Edit::Recompute { to: run, inst: op.inst })),
            kind => self.transfers(space, point, kind, program.slots[position.index()], (at, len)),
        }
        if matches!(op.kind, OpKind::Load | OpKind::Remat) {
            self.note_at(space, point, &program.vars[r.var], (r.lo, r.hi), at);
        }
    }

    /// Gives the operands behind `r` their places, its unit `lo` being at `at`.
    #[inline]
    pub fn resolve(&mut self, space: &Space, data: &VarData, r: &Ref, at: u16) {
        self.used.insert_units(span(0, r.hi - r.lo), at);
        if let Some(origin) = r.origin.expand() {
            let reg = space.reg(at);
            self.starts[origin.index()].reg = Reg::new(reg.file, reg.index.wrapping_sub((r.lo + data.offset).into()));
        }
    }

    pub fn note_piece(&mut self, piece: PackedOption<Origin>, container: PackedOption<Origin>, byte: u8) {
        self.pieces.extend(piece.expand().zip(container.expand()).map(|(piece, container)| (piece, container, byte)));
    }

    /// Records that units `lo..hi` of a variable are at `at` from `point` on.
    #[inline]
    pub fn note_at(&mut self, space: &Space, point: Point, data: &VarData, (lo, hi): (u8, u8), at: u16) {
        if let (true, Source::Value(value)) = (self.tracks_values, data.source) {
            let place = Place { reg: space.reg(at), byte: 0 };
            self.result.whereabouts.push(Whereabouts { point, value, first: data.offset + lo, len: hi - lo, place });
        }
    }

    pub fn remove(&mut self, inst: Inst) {
        self.result.removed.push(inst);
    }

    pub fn whole_wave(&mut self, space: &Space, base: u16, width: u8) {
        self.result.whole_wave.push(Run { first: space.reg(base), len: width.into() });
    }

    #[inline]
    pub fn live_in<const W: usize>(&mut self, space: &Space, block: Block, live: Bits<W>) {
        for (index, &word) in live.0.iter().enumerate().filter(|&(_, &word)| word != 0) {
            // No run goes from one file into the other.
            let first = 64 * index as u16;
            let main = span(0, space.extra.start.saturating_sub(first).min(64) as u8);
            for part in [word & main, word & !main] {
                for (lo, hi) in runs(part) {
                    let run = Run { first: space.reg(first + u16::from(lo)), len: (hi - lo).into() };
                    self.live_in.push((block.as_u32(), (block, run)));
                }
            }
        }
    }

    pub fn moves(&mut self, space: &Space, point: Point, mut to: u16, mut from: u16, mut left: u16) {
        while left > 0 {
            let len = widest(space.group.moves, left.min(to.abs_diff(from)), to | from);
            self.used.insert_units(span(0, len as u8), to);
            self.result
                .edits
                .push((point, Edit::Move { to: space.reg(to), from: Run { first: space.reg(from), len } }));
            (to, from, left) = (to + len, from + len, left - len);
        }
    }

    pub fn swap(&mut self, space: &Space, point: Point, a: u16, b: u16) {
        self.result.edits.push((point, Edit::Swap(space.reg(a), space.reg(b))));
    }

    pub fn edits_since(&self, checkpoint: &Checkpoint) -> &[(Point, Edit)] {
        &self.result.edits[checkpoint.edits..]
    }

    /// What the edits since `checkpoint` cost: their number, weighted by how often their blocks run.
    pub fn weight_since(&self, checkpoint: &Checkpoint, layout: &Layout) -> u64 {
        let is_code = |edit: &&(Point, Edit)| !matches!(edit.1, Edit::Undefined(_));
        self.edits_since(checkpoint)
            .iter()
            .filter(is_code)
            .map(|edit| u64::from(layout.loops.frequency(edit.0.block)))
            .sum()
    }

    /// Stores or loads the `left` registers from `at` on. A host is named by its [page](hosts) for now.
    pub fn transfers(
        &mut self,
        space: &Space,
        point: Point,
        kind: OpKind,
        slot: SpillSlot,
        (mut at, mut left): (u16, u16),
    ) {
        let mut slot = self.first_slot + slot.0;
        while left > 0 {
            let (home, len) = match space.group.spill_home {
                SpillHome::Scratch => (Slot::Scratch(slot), widest(space.group.transfers, left, at)),
                SpillHome::Hosted { file, positions } => {
                    let (host, position) = ((slot / u32::from(positions)) as u16, (slot % u32::from(positions)) as u16);
                    let len = widest(space.group.transfers, left.min(positions - position), at | position);
                    (Slot::Hosted { host: Reg::new(file, host), position }, len)
                }
            };
            let run = Run { first: space.reg(at), len };
            self.used.insert_units(span(0, len as u8), at);
            let edit = if kind == OpKind::Store {
                Edit::Store { to: home, from: run }
            } else {
                Edit::Load { to: run, from: home }
            };
            self.result.edits.push((point, edit));
            (slot, at, left) = (slot + u32::from(len), at + len, left - len);
        }
    }

    /// Marks the edits from `first` on as whole-wave ones, as far as they are code and lie in one of `blocks`. A move
    /// to a block parameter stays masked, since the waiting lanes have brought arguments of their own.
    pub fn run_with_all_lanes(&mut self, first: usize, blocks: &[bool]) {
        let is_chosen = |&index: &usize| {
            let (point, edit) = self.result.edits[index];
            blocks[point.block.index()]
                && !matches!(edit, Edit::Undefined(_))
                && self.masked_edits.binary_search(&index).is_err()
        };
        let chosen: Vec<usize> = (first..self.result.edits.len()).filter(is_chosen).collect();
        self.result.whole_wave_edits.extend(chosen);
        self.masked_edits.clear();
    }

    /// Puts everything in the caller's order.
    pub fn finish(&mut self, import: &Import) -> Allocation {
        for &(piece, container, byte) in &self.pieces {
            self.starts[piece.index()] = Place { byte, ..self.starts[container.index()] };
        }
        for &(operand, origin) in &import.ties {
            self.starts[operand.index()] = self.starts[origin.index()];
        }
        // A fixed operand's start is all zeros. A value whose low registers are elsewhere may start below 0.
        for &(operand, offset) in &import.offsets {
            let reg = &mut self.starts[operand.index()].reg;
            *reg = Reg::new(FileId(reg.file.0 | offset.file.0), reg.index.wrapping_add(offset.index));
        }
        let mut result = std::mem::take(&mut self.result);
        gpu_flow::make_room(&mut result.places, self.starts.len());
        gpu_flow::make_room(&mut result.place_starts, import.first_operands.len() + 1);
        for BlockOperands { insts, operands } in import.blocks.iter().cloned() {
            let shift = (result.places.len() as u32).wrapping_sub(operands.start as u32);
            result.place_starts.extend(import.first_operands[insts].iter().map(|first| first.wrapping_add(shift)));
            result.places.extend_from_slice(&self.starts[operands]);
        }
        result.place_starts.push(result.places.len() as u32);
        for &copy in &import.copies {
            if matches!(result.places(copy), [to, from] if to == from) {
                result.removed.push(copy);
            }
        }
        result.live_in = Table::of(import.blocks.len(), &self.live_in).into_items();
        if result.whole_wave_edits.is_empty() {
            result.edits.sort_by_key(|edit| edit.0);
        } else {
            let edits = whole_wave_edits::take(&mut result);
            whole_wave_edits::put(&mut result, edits);
        }
        result.removed.sort_unstable();
        result.removed.dedup();
        result.forms.sort_unstable();

        result.whereabouts.sort_by_key(|note| note.point);
        result
    }
}

/// Gives each of `refs` that stands for operands the base of its variable as its start.
#[inline(never)]
fn resolve_all(refs: &[Ref], bases: &[Place], starts: &mut [Place]) {
    for r in refs {
        // A reference with no origin has a number past all others.
        if let Some(start) = starts.get_mut(r.origin.expand().map_or(u32::MAX, Origin::as_u32) as usize) {
            *start = bases[r.var.index()];
        }
    }
}

#[inline]
fn point_before(block: Block, op: &Op) -> Point {
    Point { block, before: op.gap.expand().unwrap_or(op.inst) }
}

/// The most of `left` registers that one instruction carries. `starts` is the union of their starts' bits.
fn widest(widths: Widths, left: u16, starts: u16) -> u16 {
    let fits = |&len: &u16| len <= left && starts.is_multiple_of(widths.align);
    widths.lengths.iter().rev().map(|&len| u16::from(len)).find(fits).unwrap_or(1)
}
