//! Keeps track of the edits that run with all lanes on, and adds those that save the inactive lanes of a caller.

use crate::analysis::layout::Layout;
use crate::error::Error;
use crate::files::{Reg, RegSet, Run};
use crate::function::Function;
use crate::output::{Allocation, Edit, Point, Slot};
use gpu_flow::{Block, EntityRef, Inst};
use gpu_targets::{Lanes, Registers};

/// The registers that `edit` writes.
fn written(edit: Edit) -> impl Iterator<Item = Reg> {
    let one = |first: Reg| Some(Run { first, len: 1 });
    let runs = match edit {
        Edit::Move { to, from } => [Some(Run { first: to, ..from }), None],
        Edit::Swap(a, b) => [one(a), one(b)],
        Edit::Load { to, .. } | Edit::Recompute { to, .. } => [Some(to), None],
        Edit::Store { .. } | Edit::Undefined(_) => [None, None],
    };
    runs.into_iter().flatten().flat_map(Run::iter)
}

fn is_private(registers: &Registers, reg: Reg) -> bool {
    registers.group_of(reg.file).is_some_and(|group| group.lanes == Lanes::Private)
}

/// An edit, where it goes, and whether it runs with all lanes on.
pub type Marked = (Point, Edit, bool);

/// Takes the edits out of `allocation`, so that they can be added to without losing track of the whole-wave ones.
pub fn take(allocation: &mut Allocation) -> Vec<Marked> {
    let edits = std::mem::take(&mut allocation.edits).into_iter().enumerate();
    edits.map(|(index, (point, edit))| (point, edit, allocation.is_whole_wave_edit(index))).collect()
}

/// Gives `allocation` these `edits`, sorted by their points. Those of one point keep their order.
pub fn put(allocation: &mut Allocation, mut edits: Vec<Marked>) {
    edits.sort_by_key(|&(point, ..)| point);
    allocation.edits = edits.iter().map(|&(point, edit, _)| (point, edit)).collect();
    allocation.whole_wave_edits = (0..edits.len()).filter(|&index| edits[index].2).collect();
}

/// In a function that others call, keeps the lanes that were off at the call. They belong to the caller, in every
/// register, and the caller's own saves cover active lanes only.
///
/// Each register whose inactive lanes the function writes is stored whole at the entry, and loaded whole before each
/// return. If the return reads it, its active lanes are first stored over the old ones, so that they come back too.
/// `writers` are the instructions that write inactive lanes.
pub fn save_callers_lanes(
    allocation: &mut Allocation,
    function: &impl Function,
    (layout, registers): (&Layout, &Registers),
    writers: &[Inst],
) -> Result<(), Error> {
    let saved = overwritten(allocation, function, registers, writers);
    if saved.is_empty() {
        return Ok(());
    }
    let first_slot = allocation.scratch_slots;
    allocation.scratch_slots += saved.len() as u32;
    let slots = || saved.iter().zip(first_slot..).map(|(&first, slot)| (Run { first, len: 1 }, Slot::Scratch(slot)));

    let entry = Point { block: Block::ENTRY, before: function.block_insts(Block::ENTRY).start };
    if !layout.graph.predecessors(Block::ENTRY).is_empty() || !layout.gap(entry).masked {
        return Err(Error::invalid(
            entry.before,
            "the caller's inactive lanes must be saved before it, once, but cannot be",
        ));
    }
    // To the active lanes, a register that is no argument holds nothing yet. A verifier must be told so before a read.
    let at_entry = allocation.live_in.iter().take_while(|live| live.0 == Block::ENTRY);
    let arguments: RegSet = at_entry.flat_map(|live| live.1.iter()).collect();
    let others = slots().filter(|(run, _)| !arguments.contains(run.first));
    let mut edits: Vec<_> = others.map(|(run, _)| (entry, Edit::Undefined(run), false)).collect();
    edits.extend(slots().map(|(from, to)| (entry, Edit::Store { to, from }, true)));
    edits.extend(take(allocation));
    for &block in layout.order.reachable().iter().filter(|&&block| function.successors(block).is_empty()) {
        let insts = function.block_insts(block);
        let gaps = (insts.start.index()..=insts.end.index()).map(|index| Point { block, before: Inst::new(index) });
        let Some(exit) = gaps.rev().find(|&point| layout.gap(point).unmasked) else {
            return Err(Error::invalid(
                insts.start,
                "the caller's inactive lanes cannot be restored before this return",
            ));
        };
        let rest = (exit.before.index()..insts.end.index()).map(Inst::new);
        let results: RegSet = rest.flat_map(|inst| operand_registers(allocation, function, inst, false)).collect();
        let returned = slots().filter(|(run, _)| results.contains(run.first));
        edits.extend(returned.map(|(from, to)| (exit, Edit::Store { to, from }, false)));
        edits.extend(slots().map(|(to, from)| (exit, Edit::Load { to, from }, true)));
    }
    put(allocation, edits);
    Ok(())
}

/// The registers whose inactive lanes are written, but for those that the caller's frame code saves in all lanes.
fn overwritten(allocation: &Allocation, function: &impl Function, registers: &Registers, writers: &[Inst]) -> Vec<Reg> {
    let by_edits = allocation.whole_wave_edits.iter().flat_map(|&index| written(allocation.edits[index].1));
    let kept = writers.iter().filter(|inst| allocation.removed.binary_search(inst).is_err());
    let all: RegSet =
        by_edits.chain(kept.flat_map(|&inst| operand_registers(allocation, function, inst, true))).collect();
    let framed: RegSet =
        allocation.whole_wave.iter().flat_map(|run| run.iter()).chain(allocation.hosts.iter().copied()).collect();
    all.iter().filter(|&reg| is_private(registers, reg) && !framed.contains(reg)).collect()
}

/// The registers that `inst` writes, or those that it reads.
fn operand_registers(
    allocation: &Allocation,
    function: &impl Function,
    inst: Inst,
    writes: bool,
) -> impl Iterator<Item = Reg> {
    let operands = function.operands(inst).zip(allocation.places(inst));
    let chosen =
        operands.filter(move |(operand, _)| if writes { operand.access.writes() } else { operand.access.reads() });
    chosen.flat_map(|(operand, place)| Run { first: place.reg, len: operand.len.into() }.iter())
}
