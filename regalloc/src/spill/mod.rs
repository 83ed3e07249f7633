//! Lowers the demand to the number of registers, by inserting stores, loads and rematerialisations of units.
//!
//! The spiller walks forwards and counts; it knows no register numbers. Where a zone needs more registers than there
//! are, it evicts the units whose next use is furthest off, weighed against what bringing them back costs. This is
//! Belady's rule, extended to control flow much as by Braun and Hack (CC 2009).
//!
//! A walk can learn that an earlier decision was poor:
//!
//! - A unit is evicted in a loop before the trip has touched it. It should have entered the loop in memory, unless the
//!   loop writes it and has it in a register at its end anyway.
//! - A loop stores a unit that it never writes. That store belongs before the loop.
//!
//! The walk notes both in the [`Residency`], and is repeated until nothing that it relied on has changed.

mod early_stores;
mod eviction;
mod high_pressure;
mod joins;
mod lookahead;
mod next_use;
mod remat;
mod residency;
pub mod slots;
mod victims;
pub mod webs;
mod zones;

use self::high_pressure::HighPressure;
use self::next_use::NextUses;
use self::residency::Residency;
use self::victims::Victims;
use crate::analysis::analysed::Analysed;
use crate::analysis::layout::Layout;
use crate::analysis::liveness::{Chunk, ChunkSet};
use crate::analysis::ranges::Peak;
use crate::collections::bits::{Units, count};
use crate::ir::ids::{Position, UnitId};
use crate::ir::program::{Change, Mobility, OpKind, Program, Var};
use gpu_flow::{Block, EntityRef, Inst, Loop};
use gpu_targets::Widths;

/// After this many walks the spiller stops improving its decisions, and changes only those that it must.
const LEARNING_WALKS: u32 = 3;

/// Reloading at joins is tried both ways only if its loads are more than one part in this many of all spill code.
const NEGLIGIBLE_SHARE: u64 = 16;

/// What the spiller must achieve.
#[derive(Clone, Copy)]
pub struct Goal<'a> {
    /// How many registers there are: in all, then for what lives through each clobber set.
    pub capacity: &'a [u32],
    pub transfers: Widths,
    /// Whether a store or a load costs by the number of its units, as in memory. Otherwise all cost the same.
    pub counts_units: bool,
    /// Variables that take a register only around their own operands, however many are free.
    pub spilled_everywhere: &'a [Var],
    /// Whether those are reloaded even between two zones that both name them. No move can be inserted in a zone, so
    /// that is the only way for a value to have another register there than at the instruction next to it.
    pub always_reloads: bool,
    /// How many positions ahead of its use a unit is reloaded, where it can be.
    pub reload_distance: u32,
}

/// A zone that needs more registers than `capacity` whatever is evicted.
pub struct ExcessPressure {
    pub peak: Peak,
    pub capacity: u32,
}

/// Writes the spilled program to `output`. Returns the instructions that it dropped.
pub fn run(input: &Analysed, layout: &Layout, goal: Goal, output: &mut Program) -> Result<Vec<Inst>, ExcessPressure> {
    let mut spiller = Spiller::new(input, layout, goal);
    spiller.walk_until_stable()?;
    let cost = spiller.cost();
    if spiller.join_reload_cost > cost / NEGLIGIBLE_SHARE {
        let first = std::mem::take(&mut spiller.changes);
        spiller.start_over();
        if spiller.walk_until_stable().is_err() || spiller.cost() >= cost {
            spiller.changes = first;
        }
    }
    output.splice(&input.program, layout.order.blocks(), &spiller.changes);
    let dropped = spiller
        .changes
        .iter()
        .filter(|change| matches!(change.1, Change::Drop))
        .map(|change| input.program.op(change.0));
    Ok(dropped.filter(|op| op.kind == OpKind::KeepAlive).map(|op| op.inst).collect())
}

struct Spiller<'a> {
    input: &'a Analysed,
    layout: &'a Layout,
    goal: Goal<'a>,
    /// The stores, loads and rematerialisations that the current walk has decided on.
    changes: Vec<(Position, Change)>,
    /// Each variable's first unit, and each unit's variable.
    first_units: Vec<UnitId>,
    owners: Vec<Var>,
    uses: NextUses,
    /// For each unit that can be rematerialised, the constant that writes it.
    remat_defs: Vec<Option<Position>>,
    residency: Residency,
    /// Whether the current walk may still change decisions at loop headers to save spills.
    learning: bool,
    /// Whether any unit is `stored_early`.
    stores_early: bool,
    high_pressure: HighPressure,
    /// These three sets of units have a word for each chunk.
    rematerialisable: Vec<u64>,
    unspillable: Vec<u64>,
    spilled_everywhere: Vec<u64>,
    /// The units that are stored right after each write, since that is cheaper than at each eviction.
    stored_early: Vec<u64>,
    /// What to do when a predecessor of a join has a unit in memory that an earlier predecessor has in a register, with
    /// no copy in memory. Either this one reloads it, or the earlier one must store it. Reloading is the cheaper choice
    /// unless the unit is soon evicted again, so the spiller may try both.
    reloads_at_joins: bool,
    /// The loads that this choice has added so far, weighted by how often they run.
    join_reload_cost: u64,
    /// For each chunk, the units whose slot holds what their register does, so that evicting them needs no store.
    clean: Vec<u64>,
    /// The units that are in registers, and how many they are.
    resident: ChunkSet,
    count: u32,
    /// Whether a unit that is to be spilled everywhere may be in a register.
    holds_spilled_everywhere: bool,
    /// The nearest loops around the current block, from the inside out.
    around: Vec<Loop>,
    victims: Victims,
    /// What the current zone names, and what must be loaded and stored before it.
    named: ChunkSet,
    loads: ChunkSet,
    stores: ChunkSet,
    /// The first position whose sources have not been [reloaded ahead](lookahead).
    looked_ahead_to: Position,
}

impl<'a> Spiller<'a> {
    fn new(input: &'a Analysed, layout: &'a Layout, goal: Goal<'a>) -> Self {
        let program = &input.program;
        let (first_units, owners) = input.liveness.number_all(program);
        let chunks = owners.len() / 64;
        let remat_defs = remat::find(program, &first_units, owners.len());
        let rematerialisable = remat_defs
            .chunks(64)
            .map(|units| units.iter().rev().fold(0, |bits, def| bits << 1 | u64::from(def.is_some())))
            .collect();
        let units_of = |vars: &mut dyn Iterator<Item = Var>| {
            let mut words = vec![0; chunks];
            vars.map(|var| Chunk::of(first_units[var.index()], program.vars[var].all()))
                .for_each(|chunk| words[chunk.index as usize] |= chunk.bits);
            words
        };
        let is_free = |var: &Var| program.vars[*var].mobility == Mobility::Free;
        let unspillable = units_of(&mut program.vars.keys().filter(|var| !is_free(var)));
        let spilled_everywhere = units_of(&mut goal.spilled_everywhere.iter().copied().filter(is_free));
        let set = || ChunkSet::new(chunks);
        Self {
            input,
            layout,
            goal,
            changes: Vec::new(),
            uses: NextUses::of(program, layout, &first_units, owners.len()),
            residency: Residency::new(input, layout, &spilled_everywhere),
            spilled_everywhere,
            learning: true,
            stores_early: false,
            rematerialisable,
            unspillable,
            clean: vec![0; chunks],
            reloads_at_joins: true,
            join_reload_cost: 0,
            stored_early: vec![0; chunks],
            high_pressure: HighPressure::of(input, goal.capacity),
            resident: set(),
            count: 0,
            holds_spilled_everywhere: false,
            around: Vec::new(),
            victims: Victims::new(chunks),
            named: set(),
            loads: set(),
            stores: set(),
            looked_ahead_to: Position::FIRST,

            first_units,
            owners,
            remat_defs,
        }
    }

    /// Walks until nothing that a walk relied on has changed.
    fn walk_until_stable(&mut self) -> Result<(), ExcessPressure> {
        let mut has_weighed_stores = false;
        for walk in 1.. {
            self.learning = walk <= LEARNING_WALKS;
            self.walk()?;
            let settled = !self.residency.changed;
            if settled && (std::mem::replace(&mut has_weighed_stores, true) || !self.choose_early_stores()) {
                tracing::debug!(walks = walk, "spilled");
                break;
            }
        }
        Ok(())
    }

    /// The units that the latest walk stores and loads, weighted by how often they run.
    fn cost(&self) -> u64 {
        let mut rest = self.changes.as_slice();
        let cost_in = |&block: &Block| {
            let own;
            (own, rest) = rest.split_at(rest.partition_point(|change| change.0 <= self.input.program.ends(block).exit));
            let units = |change: &(Position, Change)| match change.1 {
                Change::Insert(op, r) if op.kind != OpKind::Remat => count(r.reads | r.writes),
                _ => 0,
            };
            u64::from(own.iter().map(units).sum::<u32>()) * u64::from(self.layout.loops.frequency(block))
        };
        self.layout.order.blocks().iter().map(cost_in).sum()
    }

    /// Forgets all that was learnt, and stops reloading at joins.
    fn start_over(&mut self) {
        self.residency = Residency::new(self.input, self.layout, &self.spilled_everywhere);
        self.reloads_at_joins = false;
        self.stored_early.fill(0);
        self.stores_early = false;
    }

    fn walk(&mut self) -> Result<(), ExcessPressure> {
        let (program, layout) = (&self.input.program, self.layout);
        self.changes.clear();
        self.looked_ahead_to = Position::FIRST;
        self.residency.start_walk();
        self.victims.clear(true);
        let mut buffer = Vec::new();
        for block in layout.blocks() {
            self.enter(block);
            let (live_out, ends) = (self.input.liveness.live_out(layout, block, &mut buffer), program.ends(block));
            for zone in program.zones(block) {
                let is_inner_op = zone.len() == 1 && zone.start != ends.entry && zone.start != ends.exit;
                if is_inner_op && self.goal.reload_distance > 0 {
                    self.reload_ahead(zone.start, ends.exit);
                }
                if !(is_inner_op && self.passes_untouched(zone.start)) {
                    self.zone(block, zone, live_out)?;
                }
                if self.stores_early {
                    self.store_early(zone);
                }
            }
        }
        Ok(())
    }

    fn reload(&mut self, units: Chunk) {
        self.loads.add(units);
        self.admit(units);
        self.clean[units.index as usize] |= units.bits;
    }

    #[inline]
    fn admit(&mut self, units: Chunk) {
        self.count += count(units.bits & !self.resident.get(units.index));
        self.resident.add(units);
        self.holds_spilled_everywhere |= units.bits & self.spilled_everywhere[units.index as usize] != 0;
    }

    #[inline]
    fn release(&mut self, units: Chunk) {
        if units.bits != 0 {
            self.count -= count(units.bits & self.resident.get(units.index));
            self.resident.remove(units);
        }
    }

    fn dirty(&self, units: Chunk) -> Chunk {
        units.masked(!(self.clean[units.index as usize] | self.rematerialisable[units.index as usize]))
    }

    #[inline]
    fn absent(&self, var: Var, units: Units) -> Chunk {
        let chunk = self.chunk(var, units);
        chunk.masked(!self.resident.get(chunk.index))
    }

    #[inline]
    fn chunk(&self, var: Var, units: Units) -> Chunk {
        Chunk::of(self.first_units[var.index()], units)
    }
}
