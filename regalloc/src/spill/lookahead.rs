//! Reloads ahead of their uses, so that other instructions run while they are in flight.
//!
//! Where registers are short, Belady's rule tends to evict the unit that was used last. A reload that stands right at its
//! use then takes the register of the instruction before, and no scheduler can move it up. So the spiller itself starts it
//! some positions earlier. No zone depends on such a load, and an eviction takes it back if all other units are needed sooner.

use super::Spiller;
use super::next_use::NEAR;
use crate::analysis::liveness::Chunk;
use crate::ir::ids::{Position, Positions};
use crate::ir::program::{OpKind, Ref};

impl Spiller<'_> {
    /// Queues loads for what the next few ops after the one at `now` read, up to the block's `exit`.
    pub(super) fn reload_ahead(&mut self, now: Position, exit: Position) {
        let program = &self.input.program;
        // A marker that is dropped evicts nothing.
        if program.op(now).kind == OpKind::KeepAlive {
            return;
        }
        let end = exit.min(now + 1 + self.goal.reload_distance);
        for position in std::mem::replace(&mut self.looked_ahead_to, end).max(now + 1).until(end).iter() {
            // A call may clobber the registers.
            if (now.until(position)).iter().any(|between| program.op(between).clobbers != 0) {
                self.looked_ahead_to = position;
                return;
            }
            if program.op(position).kind != OpKind::KeepAlive {
                let soon = position.until(exit.min(position + 1 + NEAR));
                program.refs_at(position).iter().for_each(|r| self.reload_for(r, now.until(position), soon));
            }
        }
    }

    /// Queues the loads for `r`, with the units beside theirs that are read `soon`, but not those that are touched `before`.
    fn reload_for(&mut self, r: &Ref, before: Positions, soon: Positions) {
        let read = self.absent(r.var, r.reads);
        let Some(last) = read.units().last() else { return };
        let beside = self.transfer_group(last).masked(self.absent(r.var, r.before()).bits);
        let excluded = self.spilled_everywhere[read.index as usize] | self.rematerialisable[read.index as usize];
        let mut wanted = Chunk { bits: (read.bits | beside.bits) & !excluded, ..read };
        for unit in wanted.units().filter(|&it| self.uses.is_touched(it, before) || !self.uses.is_touched(it, soon)) {
            wanted.bits ^= Chunk::of(unit, 1).bits;
        }
        if wanted.bits & read.bits != 0 {
            self.reload(wanted);
        }
    }
}
