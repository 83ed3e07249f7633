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
    slot: SpillSlot,
}

/// Fills in [`Program::slots`] of `spilled`, which was made from `input`. Returns how many slots there are.
pub fn assign(input: &Analysed, spilled: &mut Program, layout: &Layout, group: &RegisterGroup) -> u32 {
    let mut vars = lifetimes(input, spilled, layout);
    let mut order: Vec<usize> = (0..vars.len()).filter(|&var| vars[var].units != 0).collect();
    order.sort_by_key(|&var| vars[var].start);
    let (mut count, mut in_use) = (0_u32, BinaryHeap::<Reverse<(Position, SpillSlot, u32)>>::new());
    let mut free: [Vec<SpillSlot>; 65] = std::array::from_fn(|_| Vec::new());
    for var in order {
        let this = &mut vars[var];
        while let Some(&Reverse((_, slot, len))) = in_use.peek().filter(|Reverse((end, ..))| *end < this.start) {
            free[len as usize].push(slot);
            in_use.pop();
        }
        let len: u32 = this.units.count_ones();
        this.slot = free[len as usize].pop().unwrap_or_else(|| {
            let is_wide_and_hosted = group.spill_home != SpillHome::Scratch && group.transfers.lengths.len() > 1;
            let slot = count.next_multiple_of(if is_wide_and_hosted { len.next_power_of_two() } else { 1 });
            count = slot + len;
            SpillSlot(slot)
        });
        in_use.push(Reverse((this.end, this.slot, len)));
    }
    let slot = |position: Position| {
        let first = spilled.refs_at(position).first();
        first.map_or(SpillSlot(0), |r| {
            vars[r.var.index()].slot.plus((vars[r.var.index()].units & span(0, r.lo)).count_ones())
        })
    };
    spilled.slots = spilled.all_positions().iter().map(slot).collect();
    count
}

/// For each variable, its spilled units and the positions of `input` between which its slot matters.
fn lifetimes(input: &Analysed, spilled: &Program, layout: &Layout) -> Vec<Spilled> {
    let mut vars = vec![
        Spilled { units: 0, start: Position::NEVER, end: Position::FIRST, slot: SpillSlot(0) };
        spilled.vars.len()
    ];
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
