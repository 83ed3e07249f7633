//! Makes a program *strict*: every path to a read passes a write, so plain liveness along the
//! wavefront's edges is both safe and tight. All later phases rely on that.
//!
//! Two things stand in the way. A unit that some path never writes would be live from the entry. And in
//! [packed](gpu_targets::Lanes::Packed) registers, lanes that wait need their units kept whole while the
//! other lanes run on: there a write ends nothing. So liveness is first found lane by lane, the units of
//! waiting lanes are added to every block that runs meanwhile, and writes to them become modifications.
//! Then `Declare` ops are inserted wherever a unit would otherwise be live with nothing in it.

use super::long_waits::{LongNeeds, LongWait};
use crate::analysis::analysed::Analysed;
use crate::analysis::layout::Layout;
use crate::analysis::liveness::{Chunk, ChunkSet, Liveness};
use crate::collections::bits::{Units, runs, span};
use crate::collections::table::Table;
use crate::ir::ids::{Position, Positions};
use crate::ir::program::{Change, Op, OpKind, Program, Ref, RefFlags, Source, Var};
use gpu_flow::{Block, Direction, EntityRef, Worklist};

/// The lanes that wait while others run, as far as a write can reach what they hold.
pub struct Waiting {
    /// For each block, the blocks at which such lanes may be waiting while it runs. It is absent if there are none.
    pub at: Option<Table<Block>>,
    /// The waits that are left out of that table.
    pub long: Vec<LongWait>,
    /// Whether lanes take the same edges as the wavefront.
    pub lanes_follow_wavefront: bool,
}

/// Makes the program of `input` strict, using `spare` as room to work in. Its liveness must follow single lanes
/// beforehand, and follows the wavefront afterwards.
pub fn enforce(input: &mut Analysed, spare: &mut Program, layout: &Layout, waiting: &Waiting) {
    let Analysed { program, liveness, .. } = input;
    let is_input = |(var, _): (Var, Units)| program.vars[var].source == Source::Fixed;
    if waiting.at.is_none() && waiting.lanes_follow_wavefront && liveness.vars_into(Block::ENTRY).all(is_input) {
        return;
    }
    let (wanted, has_kept) = keep_for_waiting_lanes(program, layout, liveness, waiting);
    let defined = maybe_defined(program, layout, liveness, &wanted);
    let declarations = declare(program, layout, liveness, (&wanted, &defined));
    if !declarations.is_empty() {
        spare.splice(program, layout.order.blocks(), &declarations);
        std::mem::swap(program, spare);
    }
    if has_kept || !declarations.is_empty() {
        liveness.compute(program, layout);
    } else if !waiting.lanes_follow_wavefront {
        liveness.solve(layout, |block| layout.graph.predecessors(block));
    }
}

/// Turns writes to the units of waiting lanes into modifications. Returns what each block needs at its start,
/// and whether there was such a write.
fn keep_for_waiting_lanes(
    program: &mut Program,
    layout: &Layout,
    liveness: &Liveness,
    waiting: &Waiting,
) -> (Table<Chunk>, bool) {
    let (mut set, mut wanted, mut has_kept) = (ChunkSet::new(liveness.chunks()), Vec::new(), false);
    let long_needs = LongNeeds::of(&waiting.long, layout, liveness);
    for block in layout.blocks() {
        set.clear();
        waiting.at.iter().flat_map(|at| at.row(block.index())).for_each(|&at| set.add_all(liveness.live_in(at)));
        long_needs.add_to(&mut set, layout, block);
        let positions = program.positions(block);
        for index in program.ref_indices(if set.is_empty() { Positions::default() } else { positions }) {
            let r = &program.refs[index];
            let Some(first) = liveness.first_unit(r.var).filter(|_| r.writes != 0) else { continue };
            let kept = set.units_from(first) & program.vars[r.var].all() & r.kills();
            if kept != 0 {
                has_kept |= r.flags.has(RefFlags::BEGINS) || kept & !r.reads != 0;
                program.keep(program.position_of(index, positions), index, kept);
            }
        }
        set.add_all(liveness.live_in(block));
        wanted.extend(set.iter().map(|chunk| (block.as_u32(), chunk)));
    }
    (Table::of(layout.num_blocks(), &wanted), has_kept)
}

/// For each entry of `wanted`, the units that some path has written.
fn maybe_defined(program: &Program, layout: &Layout, liveness: &Liveness, wanted: &Table<Chunk>) -> Vec<u64> {
    let mut defined = vec![0; wanted.items().len()];
    for index in wanted.indices(Block::ENTRY.index()) {
        let inputs =
            liveness.vars(wanted.items()[index]).filter(|(var, ..)| program.vars[*var].source == Source::Fixed);
        defined[index] = inputs.fold(0, |bits, (_, units, shift)| bits | units << shift);
    }
    let mut set = ChunkSet::new(liveness.chunks());
    let mut written = Vec::new();
    for block in layout.blocks() {
        let refs = program.refs_in(program.positions(block)).iter();
        refs.filter_map(|r| Some(Chunk::of(liveness.first_unit(r.var)?, r.writes))).for_each(|chunk| set.add(chunk));
        written.extend(set.iter().map(|chunk| (block.as_u32(), chunk)));
        set.clear();
    }
    let written = Table::of(layout.num_blocks(), &written);
    let mut worklist = Worklist::default();
    worklist.reset(layout.num_blocks(), Direction::Forward);
    (0..layout.num_blocks()).for_each(|rank| worklist.push(rank));
    while let Some(rank) = worklist.pop() {
        let block = layout.order.blocks()[rank];
        load(&mut set, wanted, &defined, block);
        set.add_all(written.row(block.index()));
        for &next in layout.graph.successors(block) {
            for index in wanted.indices(next.index()) {
                let chunk = wanted.items()[index];
                let new = set.get(chunk.index) & chunk.bits & !defined[index];
                if new != 0 {
                    defined[index] |= new;
                    worklist.push(layout.order.position(next));
                }
            }
        }
    }
    defined
}

/// A `Declare` before each read of, and each edge into, what nothing has written.
fn declare(
    program: &Program,
    layout: &Layout,
    liveness: &Liveness,
    (wanted, defined): (&Table<Chunk>, &[u64]),
) -> Vec<(Position, Change)> {
    let (mut set, mut changes) = (ChunkSet::new(liveness.chunks()), Vec::new());
    let mut declare = |position: Position, var: Var, units: Units| {
        let op = program.op(position);
        let op = Op::new(OpKind::Declare, op.gap.expand().unwrap_or(op.inst), op.gap);
        for (start, end) in runs(units) {
            // Where there is no gap the spiller keeps or drops each whole, so each has one unit.
            let step = if op.gap.is_some() { end - start } else { 1 };
            for (lo, hi) in (start..end).step_by(step.into()).map(|lo| (lo, lo + step)) {
                changes.push((position, Change::Insert(op, Ref::inserted(var, (lo, hi), 0, span(lo, hi)))));
            }
        }
    };
    for block in layout.blocks() {
        load(&mut set, wanted, defined, block);
        let Positions { start, end } = program.positions(block);
        let last_gap = program.tail(block).start.max(start + 1);
        for positions in [start.until(last_gap), last_gap.until(end)] {
            let successors = if positions.start == last_gap { layout.graph.successors(block) } else { &[] };
            for index in successors.iter().flat_map(|next| wanted.indices(next.index())) {
                let chunk = wanted.items()[index];
                let missing = Chunk { bits: defined[index] & !set.get(chunk.index), ..chunk };
                liveness.vars(missing).for_each(|(var, units, _)| declare(last_gap, var, units));
                set.add(missing);
            }
            let indices = program.ref_indices(positions);
            for (r, index) in program.refs[indices.clone()].iter().zip(indices) {
                let Some(first) = liveness.first_unit(r.var) else { continue };
                let missing = r.reads & !set.units_from(first);
                if missing != 0 {
                    declare(program.position_of(index, positions), r.var, missing);
                }
                set.add(Chunk::of(first, r.reads | r.writes));
            }
        }
    }
    changes
}

fn load(set: &mut ChunkSet, wanted: &Table<Chunk>, defined: &[u64], block: Block) {
    set.clear();
    wanted.indices(block.index()).for_each(|index| set.add(Chunk { bits: defined[index], ..wanted.items()[index] }));
}
