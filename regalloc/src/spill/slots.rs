//! Gives the spilled units their slots. Variables whose slots are never in use at once share them.

use crate::analysis::analysed::Analysed;
use crate::analysis::layout::Layout;
use crate::collections::bits::{Units, span};
use crate::ir::ids::{Position, SpillSlot};
use crate::ir::program::{OpKind, Program};
use gpu_flow::EntityRef;
use gpu_targets::{RegisterGroup, SpillHome};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

#[derive(Clone, Copy)]
struct Spilled {
    units: Units,
    start: Position,
    end: Position,
    /// The number of the run of slots that holds the units.
    run: usize,
}

/// Fills in [`Program::slots`] of `spilled`, which was made from `input`. Returns how many slots there are.
pub fn assign(input: &Analysed, spilled: &mut Program, layout: &Layout, group: &RegisterGroup) -> u32 {
    let mut vars = lifetimes(input, spilled, layout);
    let lengths = share_runs(&mut vars);
    let starts = lay_out(&lengths, group);
    let slot = |position: Position| {
        let spilled_ref = spilled.refs_at(position).first().filter(|r| vars[r.var.index()].units != 0);
        spilled_ref.map_or(SpillSlot(0), |r| {
            let var = vars[r.var.index()];
            starts[var.run].plus((var.units & span(0, r.lo)).count_ones())
        })
    };
    spilled.slots = spilled.all_positions().iter().map(slot).collect();
    lengths.iter().sum()
}

/// Gives each of `vars` that is spilled a run of slots, if possible one that is no longer in use. Returns their lengths.
fn share_runs(vars: &mut [Spilled]) -> Vec<u32> {
    let mut order: Vec<_> = vars.iter_mut().filter(|var| var.units != 0).collect();
    order.sort_by_key(|var| var.start);
    let (mut lengths, mut in_use) = (Vec::<u32>::new(), BinaryHeap::<Reverse<(Position, usize)>>::new());
    let mut free: [Vec<usize>; 65] = std::array::from_fn(|_| Vec::new());
    for var in order {
        while let Some(&Reverse((_, run))) = in_use.peek().filter(|Reverse((end, _))| *end < var.start) {
            free[lengths[run] as usize].push(run);
            in_use.pop();
        }
        let len = var.units.count_ones();
        var.run = free[len as usize].pop().unwrap_or_else(|| {
            lengths.push(len);
            lengths.len() - 1
        });
        in_use.push(Reverse((var.end, var.run)));
    }
    lengths
}

/// The first slot of each run. There is no padding, since that could take a host which the budget has no room for.
///
/// One move fills several slots of a host only if they are aligned, so there the runs with the largest alignment go first.
fn lay_out(lengths: &[u32], group: &RegisterGroup) -> Vec<SpillSlot> {
    let mut order: Vec<usize> = (0..lengths.len()).collect();
    if group.spill_home != SpillHome::Scratch && group.transfers.lengths.len() > 1 {
        order.sort_by_key(|&run| Reverse(lengths[run].trailing_zeros()));
    }
    let (mut starts, mut next) = (vec![SpillSlot(0); lengths.len()], SpillSlot(0));
    for run in order {
        starts[run] = next;
        next = next.plus(lengths[run]);
    }
    starts
}

/// For each variable, its spilled units and the positions of `input` between which its slot matters.
fn lifetimes(input: &Analysed, spilled: &Program, layout: &Layout) -> Vec<Spilled> {
    let mut vars = vec![Spilled { units: 0, start: Position::NEVER, end: Position::FIRST, run: 0 }; spilled.vars.len()];
    let cycles = cycles(&input.program, layout);
    // The position in `input` of the op that the next inserted one stands before. A dropped op shifts it
    // by one, so it is taken afresh from each op that stayed.
    for block in layout.blocks() {
        let mut old = input.program.ends(block).entry;
        for position in spilled.positions(block).iter() {
            let op = spilled.op(position);
            if op.kind == OpKind::Remat {
                continue;
            }
            while input.program.op(old).inst < op.inst {
                old += 1;
            }
            if matches!(op.kind, OpKind::Store | OpKind::Load) {
                let r = &spilled.refs_at(position)[0];
                // A path can leave the stretch between a store and a load only by going round a cycle.
                let cycle = cycles.get(cycles.partition_point(|cycle| cycle.1 < old)).filter(|cycle| cycle.0 <= old);
                let (start, end) = cycle.copied().unwrap_or((old, old));
                let (this, range) = (&mut vars[r.var.index()], input.ranges.of(r.var));
                // The range of a variable that lives in memory has only its stays in a register.
                let life = if spilled.vars[r.var].lives_in_memory { start..end } else { range.start..range.end };
                this.units |= r.reads | r.writes;
                this.start = this.start.min(start.max(life.start).min(old));
                this.end = this.end.max(end.min(life.end).max(old));
            }
        }
    }
    vars
}

/// The stretches of positions that edges going backwards span, merged where they overlap.
fn cycles(program: &Program, layout: &Layout) -> Vec<(Position, Position)> {
    let mut cycles: Vec<(Position, Position)> = Vec::new();
    for block in layout.blocks() {
        let start = program.ends(block).entry;
        let end = layout.graph.predecessors(block).iter().map(|&from| program.ends(from).exit).max();
        let Some(end) = end.filter(|&end| end > start) else { continue };
        match cycles.last_mut() {
            Some(last) if last.1 >= start => last.1 = last.1.max(end),
            _ => cycles.push((start, end)),
        }
    }
    cycles
}
