//! Lowers demand to the number of registers, by inserting stores, loads and recomputations of units.
//!
//! It walks forwards and counts; it knows no register numbers. Where a zone needs more than there is,
//! it evicts the units whose next use is furthest off for what bringing them back costs. A unit that is
//! evicted in a loop before the trip has touched it should not have been brought into the loop, and one
//! that the loop stores without ever writing should have been stored before it. The walk notes both in
//! the [`Residency`] and is then repeated.

use super::analysed::Analysed;
use super::bits::{Units, bounds, runs, span};
use super::layout::Layout;
use super::liveness::{Chunk, ChunkSet};
use super::next_use::{NextUses, Outlook};
use super::program::{Mobility, Op, OpKind, Program, Ref, RefFlags, Var};
use super::ranges::Peak;
use super::recipes;
use super::residency::Residency;
use gpu_flow::{Block, EntityRef, Inst, Loop};
use gpu_targets::Widths;
use smallvec::SmallVec;
use std::ops::Range;

/// After this many walks, only what is needed for correctness is changed.
const LEARNING_WALKS: u32 = 3;

/// What the spiller must achieve.
#[derive(Clone, Copy)]
pub struct Goal<'a> {
    /// How many registers there are: in all, then for what lives through each clobber set.
    pub capacity: &'a [u32],
    pub transfers: Widths,
    /// Variables that take a register only around their own operands, however many are free.
    pub banished: &'a [Var],
}

/// A zone that needs more registers than `capacity` whatever is evicted.
pub struct Overfull {
    pub peak: Peak,
    pub capacity: u32,
}

/// Writes the spilled program to `output`. Returns the instructions that it dropped.
pub fn run(input: &Analysed, layout: &Layout, goal: Goal, output: &mut Program) -> Result<Vec<Inst>, Overfull> {
    let mut spiller = Spiller::new(input, layout, goal, output);
    for walk in 1.. {
        spiller.learning = walk <= LEARNING_WALKS;
        spiller.walk()?;
        if !spiller.residency.changed {
            tracing::debug!(walks = walk, "spilled");
            break;
        }
    }
    Ok(spiller.dropped)
}

/// By how many units the op at `position` overfills `capacity`.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Excess {
    units: i32,
    position: u32,
    capacity: u32,
}

struct Spiller<'a> {
    input: &'a Analysed,
    layout: &'a Layout,
    goal: Goal<'a>,
    output: &'a mut Program,
    dropped: Vec<Inst>,
    first_bits: Vec<u32>,
    owners: Vec<Var>,
    uses: NextUses,
    recipes: Vec<Option<u32>>,
    residency: Residency,
    learning: bool,
    /// By chunk.
    recomputable: Vec<u64>,
    unspillable: Vec<u64>,
    banished: Vec<u64>,
    clean: Vec<u64>,
    resident: ChunkSet,
    count: u32,
    /// The loops around the current block, from the inside out, and a number that changes when they do.
    around: Vec<Loop>,
    epoch: u32,
    outlooks: Vec<(u32, Outlook)>,
    /// What the current zone names, and what must be loaded and stored before it.
    named: ChunkSet,
    loads: ChunkSet,
    stores: ChunkSet,
    candidates: Vec<(u64, u32)>,
}

impl<'a> Spiller<'a> {
    fn new(input: &'a Analysed, layout: &'a Layout, goal: Goal<'a>, output: &'a mut Program) -> Self {
        let program = &input.program;
        let (first_bits, owners) = input.liveness.number_all(program);
        let chunks = owners.len() / 64;
        let recipes = recipes::find(program, &first_bits, owners.len());
        let recomputable = recipes
            .chunks(64)
            .map(|units| units.iter().rev().fold(0, |bits, recipe| bits << 1 | u64::from(recipe.is_some())))
            .collect();
        let units_of = |vars: &mut dyn Iterator<Item = Var>| {
            let mut words = vec![0; chunks];
            vars.map(|var| Chunk::of(first_bits[var.index()], program.vars[var].all()))
                .for_each(|chunk| words[chunk.index as usize] |= chunk.bits);
            words
        };
        let is_free = |var: &Var| program.vars[*var].mobility == Mobility::Free;
        let unspillable = units_of(&mut program.vars.keys().filter(|var| !is_free(var)));
        let banished = units_of(&mut goal.banished.iter().copied().filter(is_free));
        let set = || ChunkSet::new(chunks);
        Self {
            input,
            layout,
            goal,
            output,
            dropped: Vec::new(),
            uses: NextUses::of(program, layout, &first_bits, owners.len()),
            residency: Residency::new(input, layout, &banished),
            banished,
            learning: true,
            recomputable,
            unspillable,
            clean: vec![0; chunks],
            resident: set(),
            count: 0,
            around: Vec::new(),
            epoch: 0,
            outlooks: vec![Default::default(); owners.len()],
            named: set(),
            loads: set(),
            stores: set(),
            candidates: Vec::new(),
            first_bits,
            owners,
            recipes,
        }
    }

    fn walk(&mut self) -> Result<(), Overfull> {
        let (program, layout) = (&self.input.program, self.layout);
        self.output.reset_like(program);
        self.dropped.clear();
        self.residency.start_walk();
        self.epoch += 1;
        let mut live_out = ChunkSet::new(self.input.liveness.chunks());
        for &block in &layout.order {
            self.enter(block);
            self.input.liveness.live_out(layout, block, &mut live_out);
            for zone in program.zones(block) {
                self.zone(block, zone, &live_out)?;
            }
        }
        Ok(())
    }

    fn enter(&mut self, block: Block) {
        let (program, layout, live_in) = (&self.input.program, self.layout, &self.input.liveness.live_in);
        if self.around.first().copied() != layout.loops.innermost(block) {
            self.around.clear();
            self.around.extend(layout.loops.around(block));
            self.epoch += 1;
        }
        let bundle = self.residency.bundles.at_entry(block);
        self.residency.rely_on(bundle);
        self.resident.clear();
        self.count = 0;
        // What a later predecessor may have written by the time that it comes back here is not clean.
        let again = layout.graph.predecessors(block).iter().map(|&from| program.ends(from).exit).max();
        let cycle = program.ends(block).entry..again.unwrap_or(0);
        for item in live_in.indices(block.index()) {
            let live = live_in.items()[item];
            let resident = live.masked(self.residency.in_registers(bundle, live.index));
            self.admit(resident);
            let clean = &mut self.residency.cleanliness[item].clean;
            for unit in resident.masked(*clean).numbers().filter(|_| !cycle.is_empty()) {
                *clean &= !(u64::from(self.uses.is_written(unit, cycle.clone())) << (unit % 64));
            }
            self.clean[live.index as usize] = *clean;
        }
    }

    fn zone(&mut self, block: Block, zone: Range<u32>, live_out: &ChunkSet) -> Result<(), Overfull> {
        let program = &self.input.program;
        let (first, ends) = (program.op(zone.start), program.ends(block));
        let refs = program.refs_in(zone.clone());
        if first.kind == OpKind::KeepAlive
            && zone.len() == 1
            && refs.iter().any(|r| self.absent(r.var, r.reads).bits != 0)
        {
            refs.iter().for_each(|r| self.release(self.chunk(r.var, program.vars[r.var].all() & !r.after)));
            self.dropped.push(first.inst);
            return Ok(());
        }
        self.reload_sources(refs);
        let entry = (zone.start == ends.entry).then(|| self.residency.bundles.at_entry(block));
        let exit = (zone.end > ends.exit).then(|| self.residency.bundles.at_exit(block));
        if entry.is_none() && !self.goal.banished.is_empty() {
            self.evict_banished(zone.start, exit);
        }
        let steps = zone.clone().map(|position| self.step(position));
        let [mut overall, mut at_calls] = steps.reduce(|[a, b], [c, d]| [a.max(c), b.max(d)]).unwrap_or_default();
        let growth = exit.map_or(0, |bundle| self.conform(bundle, live_out, zone.start));
        let evicted = self.evict(overall.units.max(at_calls.units) + growth, zone.start, entry.or(exit));
        (overall.units, at_calls.units) = (overall.units + growth - evicted, at_calls.units + growth - evicted);
        if overall.units <= 0 && entry.is_none() {
            at_calls.units -= self.evict_arguments(at_calls.units, zone.clone(), exit);
        }
        if let Some(Excess { units, position, capacity }) =
            [overall, at_calls].into_iter().find(|excess| excess.units > 0)
        {
            return Err(Overfull { peak: Peak { units: capacity + units as u32, position }, capacity });
        }
        if let Some(bundle) = exit {
            self.leave(block, entry.is_none());
            self.residency.rely_on(bundle);
        }
        self.insert_transfers(block, first);
        zone.for_each(|position| self.output.push_from(block, program, position));
        Ok(())
    }

    fn reload_sources(&mut self, refs: &[Ref]) {
        self.named.clear();
        for r in refs {
            let absent = self.absent(r.var, r.reads);
            if absent.bits != 0 {
                self.reload(absent.masked(!self.named.get(absent.index)));
            }
            self.named.add(self.chunk(r.var, r.reads | r.defines()));
        }
        for r in refs.iter().filter(|r| r.flags.has(RefFlags::EARLY)) {
            self.named.add(self.chunk(r.var, r.inputs()));
        }
    }

    /// Runs the op at `position`. Returns by how much it overfills all registers, and those that it preserves.
    fn step(&mut self, position: u32) -> [Excess; 2] {
        let program = &self.input.program;
        let (op, refs) = (program.op(position), program.refs_at(position));
        let held: u32 = refs
            .iter()
            .filter(|r| r.flags.has(RefFlags::EARLY))
            .map(|r| self.absent(r.var, r.inputs()).bits.count_ones())
            .sum();
        let reading = self.count + held;
        refs.iter().for_each(|r| self.release(self.chunk(r.var, r.before() & !(r.after & !r.kills()))));
        let through = self.count;
        for r in refs.iter().filter(|r| r.writes != 0) {
            let defined = self.chunk(r.var, r.defines());
            self.admit(defined);
            // A unit that holds nothing needs no store.
            let holds_nothing = matches!(op.kind, OpKind::Undefined | OpKind::Declare);
            let dirty = if holds_nothing { 0 } else { self.chunk(r.var, r.writes).bits };
            let clean = &mut self.clean[defined.index as usize];
            *clean = (*clean | defined.bits) & !dirty;
        }
        let most = reading.max(self.count);
        refs.iter().for_each(|r| self.release(self.chunk(r.var, r.writes & !r.after)));
        let over = |count: u32, capacity: u32| Excess { units: count as i32 - capacity as i32, position, capacity };
        [over(most, self.goal.capacity[0]), over(through, self.goal.capacity[usize::from(op.clobbers)])]
    }

    /// Brings the units to where `bundle` has them, or changes the bundle. Returns how many more
    /// registers the block's last zone then takes.
    fn conform(&mut self, bundle: usize, live_out: &ChunkSet, now: u32) -> i32 {
        let mut growth = 0;
        let is_settled = !self.learning && self.residency.is_relied_on(bundle);
        let ahead = self.residency.loop_ahead(bundle).map(|id| self.uses.stretch(id));
        for live in live_out.iter() {
            let (expected, resident) = (self.residency.in_registers(bundle, live.index), self.resident.get(live.index));
            let surplus = live.masked(resident & !expected);
            growth -= (surplus.bits & !self.named.get(live.index)).count_ones() as i32;
            self.spill(surplus, now);

            let missing = live.masked(expected & !resident);
            if missing.bits == 0 {
                continue;
            }
            let mut wanted = if is_settled { !0 } else { self.residency.required(bundle, live.index) };
            for unit in missing
                .numbers()
                .filter(|&unit| ahead.as_ref().is_some_and(|ahead| self.uses.is_touched(unit, ahead.clone())))
            {
                wanted |= 1 << (unit % 64);
            }
            growth += (missing.bits & wanted).count_ones() as i32;
            self.reload(missing.masked(wanted));
            self.residency.demote(bundle, missing.masked(!wanted));
        }
        growth
    }

    fn evict_banished(&mut self, now: u32, exit: Option<usize>) {
        self.resident.prune();
        let required = |index: u32| exit.map_or(0, |bundle| self.residency.required(bundle, index));
        let idle = |chunk: Chunk| {
            chunk.masked(self.banished[chunk.index as usize] & !self.named.get(chunk.index) & !required(chunk.index))
        };
        let victims: SmallVec<[Chunk; 8]> = self.resident.iter().map(idle).collect();
        victims.into_iter().for_each(|chunk| self.spill(chunk, now));
    }

    /// Lets the zone's calls clobber sources that are needed again later, by storing them first. Returns
    /// how many units that saves.
    fn evict_arguments(&mut self, excess: i32, zone: Range<u32>, exit: Option<usize>) -> i32 {
        let program = &self.input.program;
        let Some(first_call) = zone.clone().find(|&position| program.op(position).clobbers != 0) else { return 0 };
        let mut saved = 0;
        for r in program.refs_in(zone.start..first_call + 1) {
            let units = self.chunk(r.var, r.reads);
            let kept = self.unspillable[units.index as usize]
                | exit.map_or(0, |bundle| self.residency.required(bundle, units.index));
            let mut units = units.masked(self.resident.get(units.index) & !kept);
            for unit in units.numbers().filter(|&unit| {
                self.uses.is_written(unit, zone.clone()) || self.uses.is_touched(unit, first_call + 1..zone.end)
            }) {
                units.bits &= !(1 << (unit % 64));
            }
            if saved < excess || units.bits & self.banished[units.index as usize] != 0 {
                saved += units.bits.count_ones() as i32;
                self.spill(units, zone.start);
                exit.into_iter().for_each(|bundle| self.residency.demote(bundle, units));
            }
        }
        saved
    }

    /// Evicts `wanted` units that the zone does not name, and demotes them at the `bundle` that the zone
    /// touches. Returns how many it evicted.
    #[inline]
    fn evict(&mut self, wanted: i32, now: u32, bundle: Option<usize>) -> i32 {
        if wanted <= 0 {
            return 0;
        }
        let mut evicted = 0;
        self.resident.prune();
        let mut candidates = std::mem::take(&mut self.candidates);
        candidates.clear();
        for resident in self.resident.iter() {
            let index = resident.index as usize;
            let required = bundle.map_or(0, |bundle| self.residency.required(bundle, resident.index));
            for unit in
                resident.masked(!(self.named.get(resident.index) | self.unspillable[index] | required)).numbers()
            {
                let (epoch, outlook) = &mut self.outlooks[unit as usize];
                if *epoch != self.epoch || outlook.holds_until <= now {
                    (*epoch, *outlook) = (self.epoch, self.uses.outlook(unit, now, &self.around));
                }
                let is = |bits: u64| bits >> (unit % 64) & 1 == 1;
                let cheapness = match () {
                    () if is(self.recomputable[index]) => 16,
                    () if is(self.clean[index]) || !outlook.rewritten => 2,
                    () => 1,
                };
                candidates.push(((outlook.next - u64::from(now)) * cheapness, unit));
            }
        }
        while let Some(&(score, unit)) = candidates.iter().max().filter(|_| evicted < wanted) {
            // Neighbours that are as good a choice go too: one wide transfer carries them all.
            let var = self.owners[unit as usize];
            let width = if self.recipes[unit as usize].is_some() {
                recipes::WIDEST
            } else {
                self.goal.transfers.lengths.last().copied().unwrap_or(1)
            };
            let quad = |unit: u32| (unit - self.first_bits[var.index()]) / u32::from(width);
            let mut victims = Chunk { index: unit / 64, bits: 0 };
            candidates.retain(|&(other_score, other)| {
                let goes = other_score == score && self.owners[other as usize] == var && quad(other) == quad(unit);
                victims.bits |= u64::from(goes) << (other % 64);
                !goes
            });
            evicted += victims.bits.count_ones() as i32;
            self.spill(victims, now);
            bundle.into_iter().for_each(|bundle| self.residency.demote(bundle, victims));
        }
        self.candidates = candidates;
        evicted
    }

    /// Takes resident `units` out of their registers.
    fn spill(&mut self, units: Chunk, now: u32) {
        if units.bits == 0 {
            return;
        }
        let dirty = self.dirty(units);
        self.loads.remove(units.masked(!self.named.get(units.index)));
        self.stores.add(dirty);
        self.release(units);
        for unit in units.numbers().filter(|_| self.learning) {
            let single = Chunk::of(unit, 1);
            let untouched =
                self.around.iter().take_while(|&&id| !self.uses.is_touched(unit, self.uses.stretch(id).start..now + 1));
            for header in untouched.map(|&id| self.layout.loops.header(id)) {
                self.residency.demote(self.residency.bundles.at_entry(header), single);
            }
            let unwritten = self
                .around
                .iter()
                .take_while(|&&id| dirty.bits & single.bits != 0 && !self.uses.is_written(unit, self.uses.stretch(id)));
            if let Some(&outermost) = unwritten.last() {
                self.residency.want_clean(self.input, self.layout.loops.header(outermost), single);
            }
        }
    }

    /// Tells the successors of `block` which units are clean.
    fn leave(&mut self, block: Block, can_store: bool) {
        let (layout, live_in) = (self.layout, &self.input.liveness.live_in);
        for &next in layout.graph.successors(block) {
            let was_entered = layout.rank[next.index()] <= layout.rank[block.index()];
            for item in live_in.indices(next.index()) {
                let live = live_in.items()[item];
                let mut dirty = self.dirty(live.masked(self.resident.get(live.index)));
                let state = &mut self.residency.cleanliness[item];
                if can_store && !was_entered {
                    let stored = dirty.masked(state.wanted & !self.named.get(live.index));
                    self.stores.add(stored);
                    self.clean[live.index as usize] |= stored.bits;
                    dirty.bits &= !stored.bits;
                }
                if was_entered && state.clean & dirty.bits != 0 {
                    state.known_dirty |= state.clean & dirty.bits;
                    self.residency.changed = true;
                }
                state.clean &= !dirty.bits;
            }
        }
    }

    fn insert_transfers(&mut self, block: Block, before: &Op) {
        let program = &self.input.program;
        for (kind, set) in [(OpKind::Store, &mut self.stores), (OpKind::Load, &mut self.loads)] {
            for mut chunk in set.iter() {
                while let Some(unit) = chunk.numbers().next() {
                    let var = self.owners[unit as usize];
                    let shift = self.first_bits[var.index()] % 64;
                    let (new, op) = if let Some(position) = self.recipes[unit as usize] {
                        let made = program.refs_at(position)[0];
                        let new = Ref {
                            area: made.area,
                            align: made.align,
                            ..Ref::inserted(var, bounds(made.writes), 0, made.writes)
                        };
                        (new, Op::new(OpKind::Recompute, program.op(position).inst, before.gap))
                    } else {
                        let units =
                            (chunk.bits & !self.recomputable[chunk.index as usize]) >> shift & program.vars[var].all();
                        let (lo, hi) = runs(units).next().unwrap_or_default();
                        let (reads, writes) = if kind == OpKind::Store { (span(lo, hi), 0) } else { (0, span(lo, hi)) };
                        let align = program.vars[var]
                            .align
                            .min((hi - lo).next_power_of_two())
                            .min(self.goal.transfers.align as u8);
                        (
                            Ref { align, ..Ref::inserted(var, (lo, hi), reads, writes) },
                            Op::new(kind, before.inst, before.gap),
                        )
                    };
                    chunk.bits &= !((new.reads | new.writes) << shift);
                    self.output.refs.push(new);
                    self.output.push(block, op);
                }
            }
            set.clear();
        }
    }

    fn reload(&mut self, units: Chunk) {
        self.loads.add(units);
        self.admit(units);
        self.clean[units.index as usize] |= units.bits;
    }

    #[inline]
    fn admit(&mut self, units: Chunk) {
        self.count += (units.bits & !self.resident.get(units.index)).count_ones();
        self.resident.add(units);
    }

    #[inline]
    fn release(&mut self, units: Chunk) {
        if units.bits != 0 {
            self.count -= (units.bits & self.resident.get(units.index)).count_ones();
            self.resident.remove(units);
        }
    }

    fn dirty(&self, units: Chunk) -> Chunk {
        units.masked(!(self.clean[units.index as usize] | self.recomputable[units.index as usize]))
    }

    #[inline]
    fn absent(&self, var: Var, units: Units) -> Chunk {
        let chunk = self.chunk(var, units);
        chunk.masked(!self.resident.get(chunk.index))
    }

    #[inline]
    fn chunk(&self, var: Var, units: Units) -> Chunk {
        Chunk::of(self.first_bits[var.index()], units)
    }
}
