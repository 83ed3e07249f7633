//! Allocation by one linear scan, for a kernel that has registers to spare.
//!
//! A dg2 thread gains nothing from using fewer registers than it has, and most kernels need far fewer. For them the
//! exact liveness of the general allocator is wasted. Here each variable keeps its registers from its first mention to
//! its last in layout order, and through every loop that it may be live in (Poletto and Sarkar, "Linear scan register
//! allocation", 1999). The thread runs in layout order too, so that also covers the lanes that wait.
//!
//! The scan inserts nothing but the copy of r0. Where it finds no room it gives up, and the [`View`](super::View) is
//! needed.

mod intervals;
mod placement;

use gpu_regalloc::output::Statistics;
use gpu_targets::{DG2, FileId};

use super::kernel::{Base, Kernel};
use super::opcode::Kind;
use intervals::Intervals;

impl Kernel<'_> {
    /// Allocates it for a thread of `grfs` general registers, if that takes no spill and no move. It must have no
    /// indirect operand, call or matrix product. With `None` it is left as it was.
    ///
    /// The demand in the result counts each variable for as long as it keeps its registers.
    pub fn allocate_by_scan(&mut self, grfs: u16) -> Option<Statistics> {
        if self.has_pointers || (grfs != 128 && grfs != 256) {
            return None;
        }
        let mut intervals = Intervals::of(self, grfs)?;
        let (mut statistics, coalesced) = placement::place(self, &mut intervals, grfs)?;
        statistics.waves = DG2.registers.group_of(FileId::GRF).map_or(1, |group| group.waves(grfs));
        statistics.iterations = 1;
        self.rewrite(&intervals, &coalesced, grfs);
        Some(statistics)
    }

    /// Gives the operands their registers. The copies at `coalesced` become notes, which keep the variables' names.
    fn rewrite(&mut self, intervals: &Intervals, coalesced: &[u32], grfs: u16) {
        let mut rest = 0;
        let kept = coalesced.iter().map(|&copy| {
            self.insts[copy as usize].kind = Kind::Coalesced;
            self.insts[copy as usize].first_operand as usize
        });
        for end in kept.chain([self.operands.len()]) {
            for operand in &mut self.operands[rest..end] {
                if let Base::Variable(variable) = operand.base {
                    let interval = &intervals.variables[variable as usize];
                    operand.base = Base::Register(interval.file);
                    operand.offset += u32::from(interval.home);
                }
            }
            rest = end + 2;
        }
        for &variable in intervals.order.iter().chain(&[Self::THREAD_HEADER]) {
            self.variables[variable as usize].home = Some(intervals.variables[variable as usize].home.into());
        }

        let copy = self.begin_allocation(grfs);
        self.insts.insert(0, copy);
        for (index, block) in self.blocks.iter_mut().enumerate() {
            block.insts = block.insts.start + usize::from(index > 0)..block.insts.end + 1;
        }
    }
}
