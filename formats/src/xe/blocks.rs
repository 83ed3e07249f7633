//! Where the thread can go.

use gpu_flow::{Block, EntityRef, Graph};
use gpu_scoreboard::{Edge, Execution, Traits};
use hashbrown::HashMap;
use smallvec::SmallVec;

use super::instruction::Instruction;
use super::words::Class;
use super::{Error, Kernel};

/// For each label, the instruction that follows it.
pub(super) type Labels<'t> = HashMap<&'t str, usize>;

fn ends_block(inst: &Instruction) -> bool {
    !inst.labels.is_empty() || inst.class == Class::Return || inst.info.traits.contains(Traits::ENDS_THREAD)
}

/// Splits the instructions of `kernel` into blocks, and joins those by the edges that the thread may take.
pub(super) fn connect(kernel: &mut Kernel, labels: &Labels) -> Result<(), Error> {
    let insts = &kernel.insts;
    let mut targets: Vec<SmallVec<[usize; 2]>> = Vec::with_capacity(insts.len());
    for inst in insts {
        let find = |label: &&str| {
            labels.get(label).copied().ok_or_else(|| Error::at(inst.site.line, format!("no label `{label}`")))
        };
        targets.push(inst.labels.iter().map(find).collect::<Result<_, _>>()?);
    }
    // The last block is empty. It stands for whatever lies past the end of the code.
    let after_branches = (0..insts.len()).filter(|&index| ends_block(&insts[index])).map(|index| index + 1);
    let mut starts: Vec<_> = targets.iter().flatten().copied().chain(after_branches).chain([0, insts.len()]).collect();
    starts.sort_unstable();
    starts.dedup();
    let block_at = |index: usize| Block::new(starts.partition_point(|&start| start < index));

    // Each call, as the start of its subroutine and the instruction to return to.
    let calls = (0..insts.len()).filter(|&index| insts[index].class == Class::Call);
    let mut calls: Vec<_> = calls.map(|index| (targets[index][0], index + 1)).collect();
    calls.sort_unstable();
    let is_masked = |inst: &&Instruction| !inst.info.lanes.no_mask && inst.info.execution != Execution::Uncounted;
    let width = insts.iter().filter(is_masked).map(|inst| inst.info.lanes.first + inst.info.lanes.count).max();

    for bounds in starts.windows(2) {
        let (last, next) = (bounds[1] - 1, bounds[1]);
        let (inst, targets) = (&insts[last], &targets[last][..]);
        let lanes = inst.info.lanes;
        // A branch that is narrower than the thread leaves the other lanes on.
        let may_go_on = lanes.predicate.is_some() || (lanes.count > 1 && Some(lanes.count) < width);
        let or_next =
            |goes_on: bool, targets: &[usize]| targets.iter().copied().chain(goes_on.then_some(next)).collect();
        let (successors, idle): (SmallVec<[usize; 4]>, _) = match (inst.class, targets) {
            _ if inst.info.traits.contains(Traits::ENDS_THREAD) => (SmallVec::new(), None),
            (Class::Goto, &[skip, target]) if target > last => {
                let is_idle = skip != target && !(may_go_on && skip == next);
                (or_next(may_go_on, &[skip]), is_idle.then_some((skip, Edge::WithoutLanes { until: block_at(target) })))
            }
            (Class::Goto, &[skip, target]) if may_go_on => (or_next(true, &[skip, target]), None),
            (Class::Goto, &[_, target]) => (or_next(false, &[target]), None),
            (Class::Join, &[skip]) => (or_next(true, targets), (skip != next).then_some((skip, Edge::IdleJoin))),
            (Class::Jump, _) => (or_next(lanes.predicate.is_some(), targets), None),
            // The two lanes of a call or a return are the size of the return address.
            (Class::Call, _) => (or_next(lanes.predicate.is_some() || (may_go_on && lanes.count > 2), targets), None),
            (Class::Return, _) => {
                let earlier = &calls[..calls.partition_point(|&(entry, _)| entry <= last)];
                let own = earlier.iter().rev().take_while(|call| Some(call.0) == earlier.last().map(|last| last.0));
                (own.map(|&(_, site)| site).chain(lanes.predicate.map(|_| next)).collect(), None)
            }
            _ => (or_next(true, targets), None),
        };
        kernel.blocks.push(next - bounds[0], successors.into_iter().map(block_at));
        kernel.idle_edges.push(idle.map(|(target, edge)| (block_at(target), edge)));
    }
    let past_end = kernel.blocks.push(0, []);
    kernel.idle_edges.push(None);

    kernel.runs_past_end = Graph::of(&kernel.blocks).is_ok_and(|graph| graph.is_reachable(past_end));
    Ok(())
}
