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
    /// For each of its instructions that no step has listed yet, what came before it.
    unlisted: Vec<Option<Counts>>,
}

impl Order {
    /// Checks the new order of `block`.
    pub fn check_block(&mut self, function: &impl Function, block: Block, steps: &[Step]) -> Result<(), Rejection> {
        let (insts, Self { removed, is_open, unlisted }) = (function.block_insts(block), self);
        let mut counts = Counts::default();
        is_open.clear();
        is_open.push(false);
        unlisted.clear();
        make_room(unlisted, insts.len());
        for info in insts.iter().map(|inst| function.info(inst)) {
            unlisted.push(Some(counts));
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
            let touched = info.loads.0 | info.stores.0;
            if placement == Placement::Repeats {
                if info.role != Role::Repeatable || touched != 0 || info.ignores_mask {
                    return Err(Fault::BadCopy.at(inst));
                } else if !is_open[counts.boundaries as usize] {
                    return Err(Fault::CrossesBoundary.at(inst));
                }
                continue;
            }
            let stays = placement == Placement::Stays;
            let fits = insts.contains(inst) && stays == info.role.is_boundary() && (!stays || renames.is_empty());
            let before = fits.then(|| unlisted[inst.index() - insts.start.index()].take()).flatten();
            let before = before.ok_or(Fault::Misplaced.at(inst))?;
            if before.boundaries != counts.boundaries {
                return Err(Fault::CrossesBoundary.at(inst));
            } else if touched != 0
                && (0..8).any(|space| touched >> space & 1 == 1 && before.stores[space] != counts.stores[space])
            {
                return Err(Fault::MemoryOrder.at(inst));
            }
            counts.pass(info);
        }

        for (inst, _) in insts.iter().zip(&*unlisted).filter(|(_, unlisted)| unlisted.is_some()) {
            let info = function.info(inst);
            if !matches!(info.role, Role::Repeatable | Role::KeepAlive) || info.stores.0 != 0 {
                return Err(Fault::Lost.at(inst));
            }
            removed.push(inst);
        }
        Ok(())
    }
}
