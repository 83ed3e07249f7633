//! Each instruction is there once and between the same boundaries, and accesses to memory keep their order.

use gpu_flow::{Block, EntityRef, Inst, make_room};

use super::rejection::{Fault, Rejection};
use crate::function::{Function, InstInfo, Role};
use crate::output::{Placement, Step};

/// How many boundaries, and how many stores to each kind of memory, come before an instruction. If those are the same
/// before and after for the kinds that it touches, it has passed nothing that it must not.
#[derive(Clone, Copy, Default)]
struct Counts {
    boundaries: u32,
    stores: [u32; 8],
}

impl Counts {
    /// Whether the same stores come before both, as far as an instruction with `info` can tell.
    fn has_the_stores_of(&self, other: &Self, info: InstInfo) -> bool {
        let touched = info.loads.0 | info.stores.0;
        touched == 0 || (0..8).all(|space| touched >> space & 1 == 0 || self.stores[space] == other.stores[space])
    }

    fn pass(&mut self, info: InstInfo) {
        self.boundaries += u32::from(info.role.is_boundary());
        if info.stores.0 != 0 {
            for (space, count) in self.stores.iter_mut().enumerate() {
                *count += u32::from(info.stores.0 >> space & 1);
            }
        }
    }
}

#[derive(Default)]
pub struct Order {
    /// The instructions that the blocks so far leave out.
    pub removed: Vec<Inst>,
    /// For each stretch of the present block between two boundaries, whether it has any instruction.
    is_open: Vec<bool>,
    /// For each of its instructions, what came before it, and whether a step has listed it.
    given: Vec<(Counts, bool)>,
}

impl Order {
    /// Checks the new order of `block`.
    pub fn check_block(&mut self, function: &impl Function, block: Block, steps: &[Step]) -> Result<(), Rejection> {
        let (insts, Self { removed, is_open, given }) = (function.block_insts(block), self);
        let mut counts = Counts::default();
        is_open.clear();
        is_open.push(false);
        given.clear();
        make_room(given, insts.len());
        for info in insts.iter().map(|inst| function.info(inst)) {
            given.push((counts, false));
            is_open[counts.boundaries as usize] |= !info.role.is_boundary();
            if info.role.is_boundary() {
                is_open.push(false);
            }
            counts.pass(info);
        }

        let mut counts = Counts::default();
        for &Step { inst, placement, ref renames } in steps {
            if inst.index() >= function.num_insts() {
                return Err(Fault::Misplaced.at(inst));
            }
            let info = function.info(inst);
            let is_copy = placement == Placement::Repeats;
            if is_copy {
                if info.role != Role::Repeatable || info.stores.0 != 0 || info.ignores_mask {
                    return Err(Fault::BadCopy.at(inst));
                } else if !is_open[counts.boundaries as usize] {
                    return Err(Fault::CrossesBoundary.at(inst));
                } else if info.loads.0 == 0 {
                    continue;
                }
            }
            // The copy of a load must stand where the load itself could.
            let stays = placement == Placement::Stays;
            if !insts.contains(inst) || stays != info.role.is_boundary() || (stays && !renames.is_empty()) {
                return Err(Fault::Misplaced.at(inst));
            }
            let (before, is_listed) = &mut given[inst.index() - insts.start.index()];
            if !is_copy && std::mem::replace(is_listed, true) {
                return Err(Fault::Misplaced.at(inst));
            } else if before.boundaries != counts.boundaries {
                return Err(Fault::CrossesBoundary.at(inst));
            } else if !counts.has_the_stores_of(before, info) {
                return Err(Fault::MemoryOrder.at(inst));
            }
            counts.pass(info);
        }

        for (inst, _) in insts.iter().zip(&*given).filter(|(_, (_, is_listed))| !is_listed) {
            let info = function.info(inst);
            if !matches!(info.role, Role::Repeatable | Role::KeepAlive) || info.stores.0 != 0 {
                return Err(Fault::Lost.at(inst));
            }
            removed.push(inst);
        }
        Ok(())
    }
}
