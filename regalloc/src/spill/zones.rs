//! The walk through one zone: reload its sources, count what it needs, and evict the excess.

use super::next_use::NEAR;
use super::{ExcessPressure, Spiller};
use crate::analysis::liveness::Chunk;
use crate::analysis::ranges::Peak;
use crate::collections::bits::{Units, bounds, count, runs};
use crate::ir::ids::{Position, Positions};
use crate::ir::program::{Change, Op, OpKind, Ref, RefFlags};
use gpu_flow::{Block, EntityRef};

/// By how many units the op at `position` overfills `capacity`.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Excess {
    units: i32,
    position: Position,
    capacity: u32,
}

impl Spiller<'_> {
    /// Runs the op at `position` if it is plain that it needs no load and no eviction.
    #[inline]
    pub(super) fn passes_untouched(&mut self, position: Position) -> bool {
        let program = &self.input.program;
        let (op, refs) = (program.op(position), program.refs_at(position));
        let mut most = self.count;
        for r in refs {
            if self.absent(r.var, r.inputs()).bits != 0 {
                return false;
            }
            most += count(r.defines());
        }
        let passes = self.stores.is_empty()
            && self.loads.is_empty()
            && op.clobbers == 0
            && most <= self.goal.capacity[0]
            && !self.holds_spilled_everywhere;
        if passes {
            refs.iter().for_each(|r| self.run_reference(r, op.kind));
        }
        passes
    }

    /// Brings the counts from before an op to after it, for one of its references.
    #[inline(always)]
    fn run_reference(&mut self, r: &Ref, kind: OpKind) {
        let first = self.first_units[r.var.index()];
        let (defined, ended) = (Chunk::of(first, r.defines()), Chunk::of(first, (r.before() | r.writes) & !r.after));
        self.victims.withdraw(Chunk::of(first, r.inputs() | r.defines()));
        if r.writes != 0 {
            self.admit(defined);
            // A unit that holds nothing needs no store.
            let holds_nothing = matches!(kind, OpKind::Undefined | OpKind::Declare);
            let dirty = if holds_nothing { 0 } else { Chunk::of(first, r.writes).bits };
            let clean = &mut self.clean[defined.index as usize];
            *clean = (*clean | defined.bits) & !dirty;
        }
        self.release(ended);
    }

    /// Reloads what `zone` reads, evicts until it fits, and inserts those transfers at the gap before it. A block's
    /// first zone has no such gap, so there the entry bundle is changed instead.
    pub(super) fn zone(&mut self, block: Block, zone: Positions, live_out: &[Chunk]) -> Result<(), ExcessPressure> {
        let program = &self.input.program;
        let (first, ends) = (program.op(zone.start), program.ends(block));
        let refs = program.refs_in(zone);
        if first.kind == OpKind::KeepAlive
            && zone.len() == 1
            && refs.iter().any(|r| self.absent(r.var, r.reads).bits != 0)
        {
            refs.iter().for_each(|r| self.release(self.chunk(r.var, program.vars[r.var].all() & !r.after)));
            refs.iter().for_each(|r| self.victims.withdraw(self.chunk(r.var, r.reads)));
            self.insert_transfers(zone.start);
            self.changes.push((zone.start, Change::Drop));
            return Ok(());
        }
        let entry = (zone.start == ends.entry).then(|| self.residency.bundles.at_entry(block));
        let exit = (zone.end > ends.exit).then(|| self.residency.bundles.at_exit(block));
        self.named.clear();
        if self.goal.always_reloads && entry.is_none() {
            self.evict_spilled_everywhere(zone.start, exit);
        }
        for position in zone.iter().filter(|&position| !program.is_floating(position, zone)) {
            self.reload_sources(program.refs_at(position));
        }
        for r in refs.iter().filter(|r| r.flags.has(RefFlags::EARLY)) {
            // The next block may want it loaded, and then it must not be counted twice.
            if exit.is_some() && entry.is_none() {
                let absent = self.absent(r.var, r.inputs() & r.before());
                self.reload(absent.masked(!self.named.get(absent.index)));
            }
            self.named.add(self.chunk(r.var, r.inputs()));
        }

        if entry.is_none() && exit.is_none() && !self.loads.is_empty() {
            self.reload_neighbours(refs, zone.end.until(ends.exit.min(zone.end + NEAR)));
        }
        if entry.is_none() && self.holds_spilled_everywhere {
            self.evict_spilled_everywhere(zone.start, exit);
        }
        let steps = zone.iter().filter_map(|position| {
            if let Some(bundle) = exit.filter(|_| program.is_floating(position, zone)) {
                let unit = self.chunk(program.refs_at(position)[0].var, program.refs_at(position)[0].writes);
                if self.residency.in_registers(bundle, &[unit]).all(|resident| resident.bits == 0) {
                    self.changes.push((position, Change::Drop));
                    return None;
                }
            }
            Some(self.step(position))
        });
        let worst = |a: [Excess; 3], b: [Excess; 3]| [0, 1, 2].map(|moment| a[moment].max(b[moment]));
        let mut excesses = steps.reduce(worst).unwrap_or_default();
        let growth = exit.map_or(0, |bundle| self.conform(block, bundle, live_out, zone.start));
        let wanted = excesses.iter().fold(i32::MIN, |most, excess| most.max(excess.units)) + growth;
        let evicted = self.evict(wanted, zone.start, entry.or(exit));
        excesses.iter_mut().for_each(|excess| excess.units += growth - evicted);
        let [reading, mut writing, mut at_calls] = excesses;
        if reading.units <= 0 && entry.is_none() {
            if zone.len() == 1 && writing.units > 0 {
                let saved = self.evict_sources(writing.units.max(at_calls.units), zone.start, zone, exit);
                (writing.units, at_calls.units) = (writing.units - saved, at_calls.units - saved);
            } else if let Some(call) = zone.iter().find(|&position| program.op(position).clobbers != 0) {
                at_calls.units -= self.evict_sources(at_calls.units, call, zone, exit);
            }
        }
        if let Some(Excess { units, position, capacity }) =
            [reading.max(writing), at_calls].into_iter().find(|excess| excess.units > 0)
        {
            return Err(ExcessPressure { peak: Peak { units: capacity + units as u32, position }, capacity });
        }
        if let Some(bundle) = exit {
            self.leave(block, live_out, entry.is_none());
            self.residency.rely_on(bundle);
        }
        if entry.is_none() {
            self.insert_transfers(zone.start);
        } else {
            self.stores.clear();
            self.loads.clear();
        }
        Ok(())
    }

    /// Queues loads for the sources of `refs` that are in memory, unless an earlier op of the zone writes them.
    fn reload_sources(&mut self, refs: &[Ref]) {
        for r in refs {
            let absent = self.absent(r.var, r.reads);
            if absent.bits != 0 {
                self.reload(absent.masked(!self.named.get(absent.index)));
            }
            self.named.add(self.chunk(r.var, r.reads | r.defines()));
        }
    }

    /// Lets the loads for `refs` also carry the units beside theirs that are read `soon`.
    fn reload_neighbours(&mut self, refs: &[Ref], soon: Positions) {
        for r in refs {
            let loaded = self.chunk(r.var, r.reads);
            let Some(unit) = loaded
                .masked(self.loads.get(loaded.index) & !self.rematerialisable[loaded.index as usize])
                .units()
                .last()
            else {
                continue;
            };
            let index = loaded.index as usize;
            let held = self.named.get(loaded.index) | self.spilled_everywhere[index] | self.rematerialisable[index];
            let mut wanted = self.transfer_group(unit).masked(self.absent(r.var, r.after).bits & !held);
            for other in wanted.units().filter(|&other| !self.uses.is_touched(other, soon)) {
                wanted.bits ^= Chunk::of(other, 1).bits;
            }
            self.reload(wanted);
        }
    }

    /// Runs the op at `position`. Returns by how much it overfills the registers while it reads and while it
    /// writes, and by how much what lives through it overfills those that it preserves.
    fn step(&mut self, position: Position) -> [Excess; 3] {
        let program = &self.input.program;
        let (op, refs) = (program.op(position), program.refs_at(position));
        let (mut reading, mut through, mut written) = (self.count, self.count, 0);
        for r in refs {
            let absent = |units: Units| self.absent(r.var, units).bits;
            let ending = self.chunk(r.var, r.before() & !(r.after & !r.kills())).bits & !absent(r.before());
            reading += if r.flags.has(RefFlags::EARLY) { count(absent(r.inputs())) } else { 0 };
            through -= count(ending);
            written += count(self.chunk(r.var, r.defines()).bits & (ending | absent(r.defines())));
            self.run_reference(r, op.kind);
        }
        let over = |count: u32, capacity: u32| Excess { units: count as i32 - capacity as i32, position, capacity };
        let [all, preserved] = [0, op.clobbers].map(|set| self.goal.capacity[usize::from(set)]);
        [over(reading, all), over(through + written, all), over(through, preserved)]
    }

    /// Inserts the pending stores, and then the pending loads, before the op at `now`.
    fn insert_transfers(&mut self, now: Position) {
        if self.stores.is_empty() && self.loads.is_empty() {
            return;
        }
        let program = &self.input.program;
        let before = program.op(now);
        for (kind, set) in [(OpKind::Store, &mut self.stores), (OpKind::Load, &mut self.loads)] {
            for mut chunk in set.iter() {
                while let Some(unit) = chunk.units().next() {
                    let var = self.owners[unit.index()];
                    let shift = self.first_units[var.index()].bit();
                    let (new, op) = if let Some(position) = self.remat_defs[unit.index()] {
                        let made = program.refs_at(position)[0];
                        let new = Ref {
                            area: made.area,
                            align: made.align,
                            ..Ref::inserted(var, bounds(made.writes), 0, made.writes)
                        };
                        (new, Op::new(OpKind::Remat, program.op(position).inst, before.gap))
                    } else {
                        let units = (chunk.bits & !self.rematerialisable[chunk.index as usize]) >> shift
                            & program.vars[var].all();
                        let run = runs(units).next().unwrap_or_default();
                        let new = Ref::transferred(kind, var, run, program.vars[var].align, self.goal.transfers);
                        (new, Op::new(kind, before.inst, before.gap))
                    };
                    chunk.bits &= !((new.reads | new.writes) << shift);
                    self.changes.push((now, Change::Insert(op, new)));
                }
            }
            set.clear();
        }
    }
}
