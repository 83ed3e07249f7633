//! Each instruction is there once and between the same boundaries, and accesses to memory keep their order.

use gpu_flow::{Block, EntityRef, Inst};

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
        self.stores.iter_mut().enumerate().for_each(|(space, count)| *count += u32::from(info.stores.0 >> space & 1));
    }
}

/// Checks the new order of `block`, and adds the instructions that it leaves out to `removed`.
pub fn check_block(
    function: &impl Function,
    block: Block,
    steps: &[Step],
    removed: &mut Vec<Inst>,
) -> Result<(), Rejection> {
    let insts = function.block_insts(block);
    let mut counts = Counts::default();
    // For each stretch between two boundaries, whether it has any instruction.
    let mut is_open = vec![false];
    let mut unlisted = Vec::with_capacity(insts.len());
    for info in insts.iter().map(|inst| function.info(inst)) {
        unlisted.push(Some(counts));
        is_open[counts.boundaries as usize] |= !info.role.is_boundary();
        is_open.extend(info.role.is_boundary().then_some(false));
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
        } else if (0..8).any(|space| touched >> space & 1 == 1 && before.stores[space] != counts.stores[space]) {
            return Err(Fault::MemoryOrder.at(inst));
        }
        counts.pass(info);
    }

    for (inst, _) in insts.iter().zip(unlisted).filter(|(_, unlisted)| unlisted.is_some()) {
        let info = function.info(inst);
        if !matches!(info.role, Role::Repeatable | Role::KeepAlive) || info.stores.0 != 0 {
            return Err(Fault::Lost.at(inst));
        }
        removed.push(inst);
    }
    Ok(())
}
