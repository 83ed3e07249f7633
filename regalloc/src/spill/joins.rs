//! The spiller's work at the ends of blocks.
//!
//! A block starts with the units in registers that its entry bundle has there. At its end, the units must be where its
//! exit bundle has them. The spiller either stores and reloads to that effect, or moves a unit to memory in the bundle.

use super::Spiller;
use crate::analysis::liveness::Chunk;
use crate::collections::bits::count;
use crate::ir::ids::Position;
use gpu_flow::{Block, EntityRef};
use smallvec::SmallVec;

/// The spiller looks at this many of the loops around a block, so that a deep nest does not cost its depth squared.
const NEAREST_LOOPS: usize = 32;

impl Spiller<'_> {
    /// Takes up the state of the bundle at the start of `block`.
    pub(super) fn enter(&mut self, block: Block) {
        let (program, layout, live_in) = (&self.input.program, self.layout, &self.input.liveness.live_in);
        let changes_loop = self.around.first().copied() != layout.loops.innermost(block);
        if changes_loop {
            self.around.clear();
            self.around.extend(layout.loops.around(block).take(NEAREST_LOOPS));
        }
        self.victims.clear(changes_loop);
        let bundle = self.residency.bundles.at_entry(block);
        self.residency.rely_on(bundle);
        self.resident.clear();
        self.count = 0;
        // What a later predecessor may have written by the time that it comes back here is not clean.
        let again = layout.graph.predecessors(block).iter().map(|&from| program.ends(from).exit).max();
        let cycle = program.ends(block).entry.until(again.unwrap_or_default());
        let arriving: SmallVec<[Chunk; 32]> = self.residency.in_registers(bundle, live_in.row(block.index())).collect();
        for (item, resident) in live_in.indices(block.index()).zip(arriving) {
            self.admit(resident);
            let clean = &mut self.residency.cleanliness[item].clean;
            for unit in resident
                .masked(*clean & !self.stored_early[resident.index as usize])
                .units()
                .filter(|_| !cycle.is_empty())
            {
                *clean &= !(u64::from(self.uses.is_written(unit, cycle)) << unit.bit());
            }
            self.clean[resident.index as usize] = *clean;
        }
    }

    /// Brings the units to where `bundle` has them, or changes the bundle. Returns how many more
    /// registers the block's last zone then takes.
    pub(super) fn conform(&mut self, block: Block, bundle: usize, live_out: &[Chunk], now: Position) -> i32 {
        let mut growth = 0;
        let is_settled = !self.learning && self.residency.is_relied_on(bundle);
        let ahead = self.residency.loop_ahead(bundle).map(|id| self.uses.stretch(id));
        // What is needed before the pressure is next too high is reloaded now, once for all the ways on.
        let before_pressure = now.until(self.high_pressure.next(now));
        let before_pressure = Some(before_pressure).filter(|before_pressure| {
            self.residency.is_plain_join(bundle, before_pressure.end, self.layout.loops.depth(block) as usize)
        });
        let differs = |(live, expected): &(Chunk, Chunk)| expected.bits != live.bits & self.resident.get(live.index);
        let pairs = live_out.iter().copied().zip(self.residency.in_registers(bundle, live_out));
        for (live, expected) in pairs.filter(differs).collect::<SmallVec<[_; 4]>>() {
            let (expected, resident) = (expected.bits, self.resident.get(live.index));
            let surplus = live.masked(resident & !expected);
            growth -= (surplus.bits & !self.named.get(live.index)).count_ones() as i32;
            self.spill(surplus, now);

            let missing = live.masked(expected & !resident);
            if missing.bits == 0 {
                continue;
            }
            let optional = self.residency.optional(bundle, live.index);
            let mut wanted = if is_settled { !0 } else { self.residency.required(bundle, live.index) };
            for unit in
                missing.masked(!optional & !self.spilled_everywhere[live.index as usize]).units().filter(|&unit| {
                    ahead.iter().chain(&before_pressure).any(|&stretch| self.uses.is_touched(unit, stretch))
                })
            {
                wanted |= unit.mask();
            }
            if self.reloads_at_joins
                && ahead.is_none()
                && self.residency.is_plain_join(bundle, Position::NEVER, self.layout.loops.depth(block) as usize)
            {
                let dirty =
                    self.residency.dirty_so_far(bundle, live.index) & !self.spilled_everywhere[live.index as usize];
                self.join_reload_cost +=
                    u64::from(count(missing.bits & dirty & !wanted) * self.layout.loops.frequency(block));
                wanted |= dirty;
            }
            growth += (missing.bits & wanted).count_ones() as i32;
            self.reload(missing.masked(wanted));
            self.residency.demote(bundle, missing.masked(!wanted));
        }
        growth
    }

    /// Tells the successors of `block` which units are clean.
    pub(super) fn leave(&mut self, block: Block, live_out: &[Chunk], can_store: bool) {
        let (layout, live_in) = (self.layout, &self.input.liveness.live_in);
        for &next in layout.graph.successors(block) {
            let was_entered = layout.order.position(next) <= layout.order.position(block);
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
        let dirty = |Chunk { index, bits }| {
            bits & self.resident.get(index) & !(self.clean[index as usize] | self.rematerialisable[index as usize])
        };
        self.residency.note_dirty(self.residency.bundles.at_exit(block), live_out, dirty);
    }
}
