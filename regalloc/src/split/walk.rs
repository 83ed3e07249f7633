//! The walk through the blocks, which moves units until each op's operands fit.

use super::occupants::Location;
use super::parallel_moves::{self, Step, Transfer};
use super::placement::{OperandStarts, Requirement};
use super::state::Splitter;
use crate::analysis::analysed::Analysed;
use crate::analysis::layout::Layout;
use crate::analysis::liveness::Chunk;
use crate::assign::matrix::Matrix;
use crate::collections::bits::{Bits, Units, bounds, ones};
use crate::emit::Emitter;
use crate::ir::ids::{Position, Positions, SpillSlot, UnitId};
use crate::ir::program::{OpKind, Ref, RefFlags, Var};
use crate::ir::space::{Area, Space};
use crate::output::Point;
use gpu_flow::{Block, EntityRef};
use smallvec::SmallVec;

/// The op at this position could not be given registers.
pub struct Stuck(pub Position);

/// Emits the program of `input` with the moves that its `homes` need. Returns how many emergency slots it took, from
/// `first_slot` on.
pub fn run<const W: usize>(
    program: (&Analysed, &Layout, &Space),
    usable: Bits<W>,
    homes: (&[Option<u16>], &mut Matrix<W>),
    emitter: &mut Emitter,
    first_slot: SpillSlot,
) -> Result<u32, Stuck> {
    Splitter::new(program, usable, homes, emitter, first_slot).run()
}

impl<const W: usize> Splitter<'_, '_, W> {
    /// Returns how many slots it took.
    fn run(mut self) -> Result<u32, Stuck> {
        let (program, layout) = (&self.input.program, self.layout);
        let (mut buffer, mut left) = (Vec::new(), Vec::new());
        for block in layout.blocks() {
            let ends = program.ends(block);
            self.enter(block, &left).ok_or(Stuck(ends.entry))?;
            left.clear();
            left.extend_from_slice(self.input.liveness.live_out(layout, block, &mut buffer));
            for zone in program.zones(block) {
                let prepared = match program.op(zone.start).gap.expand().map(|before| Point { block, before }) {
                    Some(point) if zone.end > ends.exit => self.conform(point, &left),
                    Some(_) if zone.len() == 1 && self.fits_at_home(zone.start) => Some(()),
                    Some(point) if zone.len() == 1 => {
                        self.single(point, zone.start).ok_or(Stuck(zone.start))?;
                        continue;
                    }
                    Some(point) => self.clear_zone(point, zone),
                    None => Some(()),
                };
                prepared.ok_or(Stuck(zone.start))?;
                self.run_at_home(block, zone)?;
            }
        }
        Ok(self.emergency_slots.next.0 - self.first_slot.0)
    }

    /// Where unit `offset` of `var` is at `bundle`. Nothing if it must not be spilled and has no register.
    #[inline]
    fn at_boundary(&mut self, bundle: usize, var: Var, offset: u8, live: Units) -> Option<Location> {
        if let Some(home) = self.homes[var.index()] {
            return Some(Location::Register(home + u16::from(offset)));
        }
        let first = self.unit(var, 0);
        let current = |unit: u8| self.occupants.register(first.plus(unit)).filter(|_| live >> unit & 1 == 1);
        let location =
            self.boundaries.of((self.input, self.layout), self.usable, bundle, var, current)[usize::from(offset)];
        (location != Location::Memory || self.can_spill(first)).then_some(location)
    }

    /// Goes from the end of the block before, where the units of `left` were live, to the start of `block`.
    fn enter(&mut self, block: Block, left: &[Chunk]) -> Option<()> {
        let liveness = &self.input.liveness;
        self.occupants.forget_copies();
        // What has a home is there between blocks, so only the differences need work.
        let arriving = liveness.live_in(block);
        let staying = |chunk: &Chunk, others: &[Chunk]| {
            others.binary_search_by_key(&chunk.index, |other| other.index).map_or(0, |at| others[at].bits)
        };
        for chunk in left {
            let gone = chunk.masked(!staying(chunk, arriving) | self.unassigned[chunk.index as usize]);
            gone.units().for_each(|unit| self.occupants.free(unit));
        }
        let bundle = self.boundaries.bundles.at_entry(block);
        for chunk in arriving {
            let new = chunk.masked(!staying(chunk, left) | self.unassigned[chunk.index as usize]);
            for (var, units, _) in liveness.vars(new) {
                for offset in ones(units) {
                    let location = self.at_boundary(bundle, var, offset, 0)?;
                    self.define(var, offset, location);
                }
            }
        }
        self.emitter.live_in::<W>(self.space, block, self.occupants.busy);
        let register = |var: Var, unit: u8| self.occupants.register(self.first_units[var.index()].plus(unit));
        self.emitter.note_live_in(self.space, self.input, block, register);
        Some(())
    }

    #[inline]
    fn define(&mut self, var: Var, offset: u8, location: Location) {
        self.occupants.define(self.unit(var, offset), location);
        match location {
            Location::Register(reg) if self.input.is_unsplittable(var) => self.unsplittable.insert(reg),
            Location::Register(reg) => self.unsplittable.remove(reg),
            Location::Memory => {}
        }
    }

    /// Moves the units of `live_out` to where the exit bundle of the block has them.
    fn conform(&mut self, point: Point, live_out: &[Chunk]) -> Option<()> {
        let bundle = self.boundaries.bundles.at_exit(point.block);
        for chunk in live_out {
            let index = chunk.index as usize;
            let unsettled = chunk.masked(std::mem::take(&mut self.displaced[index]) | self.unassigned[index]);
            for (var, units, _) in self.input.liveness.vars(unsettled) {
                for offset in ones(units) {
                    let to = self.at_boundary(bundle, var, offset, units)?;
                    self.send(self.unit(var, offset), to);
                }
            }
        }
        self.flush(point)
    }

    /// Notes that `unit` may be away from its home.
    #[inline]
    fn mark_displaced(&mut self, unit: UnitId) {
        self.displaced[unit.chunk() as usize] |= unit.mask();
    }

    /// Whether the op at `position` can run with every operand at its home, and nothing moved.
    #[inline]
    fn fits_at_home(&self, position: Position) -> bool {
        let (program, occupants) = (&self.input.program, &self.occupants);
        let (refs, mut form) = (program.refs_at(position), None);
        let ends_here = |unit: UnitId| {
            let own = refs.iter().find(|r| r.var == self.owners[unit.index()]);
            own.is_some_and(|r| (r.reads & !r.after) >> self.offset(unit) & 1 == 1)
        };
        let fits = |r: &Ref| {
            let Some(home) = self.homes[r.var.index()] else { return false };
            let (first, file) = (self.unit(r.var, 0), home < self.space.extra.start);
            let is_home = |unit: u8| occupants.register(first.plus(unit)) == Some(home + u16::from(unit));
            let (carried, occupant) = (r.inputs() & r.before(), |unit: u8| occupants.occupant(home + u16::from(unit)));
            r.area.holds(home + u16::from(r.lo), r.hi - r.lo)
                && (!r.flags.has(RefFlags::FORM) || *form.get_or_insert(file) == file)
                && ones(carried).all(is_home)
                && ones(r.inputs() & !carried).all(|unit| occupant(unit).is_none())
                && ones(r.defines() & !carried).all(|unit| occupant(unit).is_none_or(ends_here))
                // A part that is written away from its siblings would have to be moved again.
                && (carried != 0 || ones(r.after & !r.kills() & !r.inputs()).take(1).all(is_home))
        };
        program.op(position).clobbers == 0 && refs.iter().all(fits)
    }

    /// Moves the bystanders out of the registers that a zone's own variables take.
    fn clear_zone(&mut self, point: Point, zone: Positions) -> Option<()> {
        let program = &self.input.program;
        let mut taken = zone.iter().fold(Bits::EMPTY, |all, position| all | program.clobbered_at(position).resized());
        for r in program.refs_in(zone) {
            taken.insert_units(r.inputs() | r.defines(), self.homes[r.var.index()]?);
        }
        self.make_room(taken, self.occupants.busy, zone.start)?;
        self.flush(point)
    }

    /// Runs the ops of `zone` with every operand at its home. No move can stand between them, so the homes must suit.
    fn run_at_home(&mut self, block: Block, zone: Positions) -> Result<(), Stuck> {
        let mut starts = OperandStarts::new();
        for position in zone.iter() {
            let mut form = None;
            starts.clear();
            for r in self.input.program.refs_at(position) {
                let home = self.homes[r.var.index()].ok_or(Stuck(position))?;
                let file = self.space.file_around(home);
                if r.flags.has(RefFlags::FORM) && *form.get_or_insert(file) != file {
                    return Err(Stuck(position));
                }
                starts.push(home + u16::from(r.lo));
            }
            self.execute(block, position, starts.iter().copied());
        }
        Ok(())
    }

    /// Places the operands of an op that has a gap on each side, makes the moves that this needs, and runs the op.
    fn single(&mut self, point: Point, position: Position) -> Option<()> {
        let program = &self.input.program;
        let requirements: SmallVec<[Requirement; 8]> =
            program.refs_at(position).iter().map(|r| self.requirement(r)).collect();
        let carried = |requirement: &Requirement| {
            let first = requirement.first;
            ones(requirement.carried).map(move |offset| (first.plus(offset), u16::from(offset)))
        };
        let mut bystanders = self.occupants.busy;
        requirements
            .iter()
            .flat_map(carried)
            .filter_map(|(unit, _)| self.occupants.register(unit))
            .for_each(|reg| bystanders.remove(reg));
        let placed = self.place(&requirements, position, bystanders);
        if let Some((starts, _)) = &placed {
            for (requirement, &at) in requirements.iter().zip(starts) {
                carried(requirement).for_each(|(unit, offset)| self.send(unit, Location::Register(at + offset)));
            }
        }
        if program.op(position).kind == OpKind::KeepAlive && (placed.is_none() || !self.transfers.is_empty()) {
            self.transfers.clear();
            self.emitter.remove(program.op(position).inst);
            self.end_dying(position);
            return Some(());
        }
        let (starts, claims) = placed?;
        let clobbered = program.clobbered_at(position).resized();
        self.make_room(claims.inputs | claims.outputs | clobbered, bystanders, position)?;
        self.flush(point)?;
        self.execute(point.block, position, starts.iter().copied());
        for r in program.refs_at(position) {
            let defined = Chunk::of(self.unit(r.var, 0), r.defines());
            self.displaced[defined.index as usize] |= defined.bits;
        }

        // A unit that only visited the other file is still in its home, and need not be moved back.
        for (unit, _) in requirements.iter().flat_map(carried) {
            if let (Some(reg), Some(copy)) = (self.occupants.register(unit), self.occupants.copy(unit))
                && self.home_of(unit) == Some(copy)
                && self.space.file_around(reg) != self.space.file_around(copy)
                && !self.occupants.busy.contains(copy)
            {
                self.occupants.free_for_move(unit);
                self.occupants.put(unit, Location::Register(copy));
                self.unsplittable.remove(copy);
            }
        }
        Some(())
    }

    /// Finds other places for the movable `bystanders` that are in `taken`.
    #[inline]
    fn make_room(&mut self, taken: Bits<W>, bystanders: Bits<W>, now: Position) -> Option<()> {
        let mut in_the_way = (bystanders & taken) - self.unsplittable;
        let mut staying = bystanders - taken;
        let mut free = self.usable - taken - staying;
        while let Some(reg) = in_the_way.first() {
            let var = self.owners[self.occupants.occupant(reg)?.index()];
            let mut units: Units = 0;
            for reg in in_the_way.iter() {
                if let Some(unit) = self.occupants.occupant(reg).filter(|&unit| self.owners[unit.index()] == var) {
                    units |= 1 << self.offset(unit);
                    in_the_way.remove(reg);
                }
            }
            let together = self.eviction_target(var, units, free, now);
            for offset in ones(units) {
                let unit = self.unit(var, offset);
                let beside = together.map(|at| at + u16::from(offset - bounds(units).0));
                let to = match beside.or_else(|| self.eviction_target(var, 1 << offset, free, now)) {
                    Some(reg) => Location::Register(reg),
                    None if self.can_spill(unit) => Location::Memory,
                    None => {
                        let mut others = (staying - self.unsplittable)
                            .iter()
                            .filter_map(|reg| Some((reg, self.occupants.occupant(reg)?)));
                        let (reg, other) = others.find(|&(_, other)| self.can_spill(other))?;
                        staying.remove(reg);
                        self.send(other, Location::Memory);
                        Location::Register(reg)
                    }
                };
                if let Location::Register(reg) = to {
                    free.remove(reg);
                }
                self.send(unit, to);
            }
        }
        Some(())
    }

    /// Where the lowest of `units` goes so that they are all in `free` registers, side by side.
    fn eviction_target(&mut self, var: Var, units: Units, free: Bits<W>, now: Position) -> Option<u16> {
        let (lo, hi) = bounds(units);
        let align = self.input.ranges.of(var).align.min((hi - lo).next_power_of_two());
        let starts =
            self.starts.of(Area::ALL, hi - lo) & Bits::aligned(align, self.input.program.vars[var].offset + lo);
        let pool = starts - (self.usable - free).blocked_bases(units >> lo);
        let unit = self.unit(var, lo);
        let known = self.home_of(unit).into_iter().chain(self.occupants.copy(unit)).find(|&reg| pool.contains(reg));
        known.or_else(|| self.reserve(var, (lo, units >> lo), pool, now, false))
    }

    /// Queues a transfer of `unit`, unless it is at `to` already.
    #[inline]
    fn send(&mut self, unit: UnitId, to: Location) {
        if let Some(from) = self.occupants.location(unit).filter(|&from| from != to) {
            self.transfers.push(Transfer { unit, from, to, can_spill: self.can_spill(unit) });
        }
    }

    /// Emits the queued transfers as one parallel move.
    #[inline]
    fn flush(&mut self, point: Point) -> Option<()> {
        if self.transfers.is_empty() {
            return Some(());
        }
        let mut transfers = std::mem::take(&mut self.transfers);
        let is_there =
            |transfer: &Transfer| self.occupants.copy(transfer.unit).map(Location::Register) == Some(transfer.to);
        let real: Vec<Transfer> = transfers.iter().copied().filter(|transfer| !is_there(transfer)).collect();
        transfers.iter().for_each(|transfer| self.occupants.free_for_move(transfer.unit));
        for Transfer { unit, to, .. } in transfers.drain(..) {
            self.occupants.put(unit, to);
            self.mark_displaced(unit);
            if let Location::Register(reg) = to {
                self.unsplittable.remove(reg);
                let (data, offset) = (&self.input.program.vars[self.owners[unit.index()]], self.offset(unit));
                self.emitter.note_at(self.space, point, data, (offset, offset + 1), reg);
            }
        }
        self.transfers = transfers;
        for step in parallel_moves::sequence(self.space, &real, self.usable - self.occupants.busy)? {
            let is_local = |unit: UnitId| !self.input.is_global(self.owners[unit.index()]);
            let written = match step {
                Step::Move { to, from, len } => {
                    self.emitter.moves(self.space, point, to, from, len);
                    [to..to + len, 0..0]
                }
                Step::Swap(a, b) => {
                    self.emitter.swap(self.space, point, a, b);
                    [a..a + 1, b..b + 1]
                }
                Step::Store { unit, from } => {
                    let slot = self.emergency_slots.slot(unit, is_local(unit));
                    self.emitter.transfers(self.space, point, OpKind::Store, slot, (from, 1));
                    [0..0, 0..0]
                }
                Step::Load { unit, to } => {
                    let slot = self.emergency_slots.slot(unit, is_local(unit));
                    if is_local(unit) {
                        self.emergency_slots.vacate(unit);
                    }
                    self.emitter.transfers(self.space, point, OpKind::Load, slot, (to, 1));
                    [0..0, 0..0]
                }
            };
            let busy = self.occupants.busy;
            written
                .into_iter()
                .flatten()
                .filter(|&reg| !busy.contains(reg))
                .for_each(|reg| self.occupants.clobber(reg));
        }
        Some(())
    }

    /// Frees the registers of the units whose contents end at the op at `position`.
    #[inline]
    fn end_dying(&mut self, position: Position) {
        for r in self.input.program.refs_at(position) {
            ones(r.before() & !(r.after & !r.kills())).for_each(|offset| self.occupants.free(self.unit(r.var, offset)));
        }
    }

    /// Runs the op at `position`, whose references start at `starts`.
    #[inline]
    fn execute(&mut self, block: Block, position: Position, starts: impl Iterator<Item = u16> + Clone) {
        let program = &self.input.program;
        self.emitter.op(self.space, program, (block, position), starts.clone());
        self.end_dying(position);
        if let clobbers @ 1.. = program.op(position).clobbers {
            (program.clobbers[usize::from(clobbers)].resized() - self.occupants.busy)
                .iter()
                .for_each(|reg| self.occupants.clobber(reg));
        }
        for (r, at) in program.refs_at(position).iter().zip(starts) {
            for offset in ones(r.defines()) {
                self.define(r.var, offset, Location::Register(at + u16::from(offset - r.lo)));
                if r.after >> offset & 1 == 0 {
                    self.occupants.free(self.unit(r.var, offset));
                }
            }
        }
    }
}
