//! Makes a program *strict*: every path to a read passes a write, so plain liveness along the
//! wavefront's edges is both safe and tight. All later phases rely on that.
//!
//! Two things stand in the way. A unit that some path never writes would be live from the entry. And in
//! [packed](gpu_targets::Lanes::Packed) registers, lanes that wait need their units kept whole while the
//! other lanes run on: there a write ends nothing. So liveness is first found lane by lane, the units of
//! waiting lanes are added to every block that runs meanwhile, and writes to them become modifications.
//! Then `Declare` ops are inserted wherever a unit would otherwise be live with nothing in it.

use super::bits::{Units, runs, span};
use super::layout::{Layout, check_edge};
use super::liveness::{Chunk, ChunkSet, Liveness};
use super::program::{Op, OpKind, Program, Ref, Source, Var};
use super::table::Table;
use crate::error::Error;
use crate::function::Function;
use gpu_flow::{Block, EntityRef};

/// How lanes move where they do not follow the wavefront.
#[derive(Debug, Default)]
pub struct LaneFlow {
    predecessors: Table<Block>,
    /// For each block, the blocks at which lanes may be waiting while it runs.
    waiting_at: Table<Block>,
}

impl LaneFlow {
    pub fn of(function: &impl Function, layout: &Layout) -> Result<Self, Error> {
        let blocks = function.num_blocks();
        let mut pairs = Vec::new();
        for from in function.blocks() {
            for &to in function.lane_successors(from) {
                check_edge(function, from, to)?;
                pairs.push((to.as_u32(), from));
            }
        }
        let predecessors = Table::of(blocks, &pairs);
        let parkers: Vec<_> = layout.parks.iter().map(|&(from, at)| (at.as_u32(), from)).collect();
        let parkers = Table::of(blocks, &parkers);
        let (mut seen, mut region) = (vec![u32::MAX; blocks], Vec::new());
        pairs.clear();
        for at in function.blocks() {
            layout.region(parkers.row(at.index()), at, (&mut seen, at.as_u32()), &mut region);
            pairs.extend(region.iter().map(|block| (block.as_u32(), at)));
        }
        Ok(Self { predecessors, waiting_at: Table::of(blocks, &pairs) })
    }
}

/// Makes `program` strict, using `spare` as room to work in, and computes its liveness.
pub fn enforce(
    program: &mut Program,
    spare: &mut Program,
    layout: &Layout,
    lanes: Option<&LaneFlow>,
    liveness: &mut Liveness,
) {
    match lanes {
        Some(lanes) => liveness.compute_along(program, layout, |block| lanes.predecessors.row(block.index())),
        None => liveness.compute(program, layout),
    }
    let is_input = |(var, _): (Var, Units)| program.vars[var].source == Source::Fixed;
    let has_waiting = lanes.is_some() && !layout.parks.is_empty();
    let same_edges = |lanes: &LaneFlow| {
        layout.order.iter().all(|&block| lanes.predecessors.row(block.index()) == layout.graph.predecessors(block))
    };
    if !has_waiting && lanes.is_none_or(same_edges) && liveness.vars_into(program, Block::ENTRY).all(is_input) {
        return;
    }
    let wanted = keep_for_waiting_lanes(program, layout, lanes, liveness);
    let defined = maybe_defined(program, layout, liveness, &wanted);
    declare(program, spare, layout, liveness, (&wanted, &defined));
    std::mem::swap(program, spare);
    liveness.compute(program, layout);
}

/// Turns writes to the units of waiting lanes into modifications. Returns what each block needs at its start.
fn keep_for_waiting_lanes(
    program: &mut Program,
    layout: &Layout,
    lanes: Option<&LaneFlow>,
    liveness: &Liveness,
) -> Table<Chunk> {
    let (mut set, mut wanted) = (ChunkSet::new(liveness.chunks()), Vec::new());
    for &block in &layout.order {
        set.clear();
        let waiting_at = lanes.map_or(&[][..], |lanes| lanes.waiting_at.row(block.index()));
        waiting_at.iter().for_each(|&at| set.add_all(liveness.live_in(at)));
        for position in program.positions(block).filter(|_| !waiting_at.is_empty()) {
            for index in program.ref_indices(position..position + 1) {
                let r = &mut program.refs[index];
                let Some(bit) = liveness.first_bit(r.var) else { continue };
                let kept = set.get(bit / 64) >> (bit % 64) & program.vars[r.var].all() & r.kills();
                if kept != 0 {
                    r.keep(kept);
                    let kind = &mut program.ops[position as usize].kind;
                    *kind = kind.when_partial();
                }
            }
        }
        set.add_all(liveness.live_in(block));
        wanted.extend(set.iter().map(|chunk| (block.as_u32(), chunk)));
    }
    Table::of(layout.order.len(), &wanted)
}

/// For each entry of `wanted`, the units that some path has written.
fn maybe_defined(program: &Program, layout: &Layout, liveness: &Liveness, wanted: &Table<Chunk>) -> Vec<u64> {
    let mut defined = vec![0; wanted.items().len()];
    for index in wanted.indices(Block::ENTRY.index()) {
        let inputs = liveness
            .vars(program, wanted.items()[index])
            .filter(|(var, ..)| program.vars[*var].source == Source::Fixed);
        defined[index] = inputs.fold(0, |bits, (_, units, shift)| bits | units << shift);
    }
    let mut set = ChunkSet::new(liveness.chunks());
    let mut stale = vec![true; layout.order.len()];
    let mut rank = 0;
    while let Some(&block) = layout.order.get(rank) {
        rank += 1;
        if !std::mem::take(&mut stale[block.index()]) {
            continue;
        }
        load(&mut set, wanted, &defined, block);
        program.refs_in(program.positions(block)).iter().for_each(|r| add_units(&mut set, liveness, r.var, r.writes));
        for &next in layout.graph.successors(block) {
            for index in wanted.indices(next.index()) {
                let chunk = wanted.items()[index];
                let new = set.get(chunk.index) & chunk.bits & !defined[index];
                if new != 0 {
                    defined[index] |= new;
                    stale[next.index()] = true;
                    rank = rank.min(layout.rank[next.index()] as usize);
                }
            }
        }
    }
    defined
}

/// Copies `old` to `new`, with a `Declare` before each read of, and each edge into, what nothing has written.
fn declare(
    old: &Program,
    new: &mut Program,
    layout: &Layout,
    liveness: &Liveness,
    (wanted, defined): (&Table<Chunk>, &[u64]),
) {
    new.reset_like(old);
    let mut set = ChunkSet::new(liveness.chunks());
    for &block in &layout.order {
        load(&mut set, wanted, defined, block);
        let tail = old.tail(block);
        let last_gap = tail.start.max(old.ends(block).entry + 1);
        for position in old.positions(block) {
            let op = old.op(position);
            let mut declare = |set: &mut ChunkSet, var: Var, units: Units| {
                let Some(bit) = liveness.first_bit(var) else { return };
                for (lo, hi) in runs(units & !(set.get(bit / 64) >> (bit % 64))) {
                    new.refs.push(Ref::inserted(var, (lo, hi), 0, span(lo, hi)));
                    new.push(block, Op::new(OpKind::Declare, op.gap.expand().unwrap_or(op.inst), op.gap));
                }
                add_units(set, liveness, var, units);
            };
            if position == last_gap {
                for index in layout.graph.successors(block).iter().flat_map(|next| wanted.indices(next.index())) {
                    let chunk = wanted.items()[index];
                    let missing = Chunk { bits: defined[index] & !set.get(chunk.index), ..chunk };
                    liveness.vars(old, missing).for_each(|(var, units, _)| declare(&mut set, var, units));
                }
            }
            for r in old.refs_at(position) {
                declare(&mut set, r.var, r.reads);
                add_units(&mut set, liveness, r.var, r.writes);
            }
            new.push_from(block, old, position);
        }
    }
}

fn load(set: &mut ChunkSet, wanted: &Table<Chunk>, defined: &[u64], block: Block) {
    set.clear();
    wanted.indices(block.index()).for_each(|index| set.add(Chunk { bits: defined[index], ..wanted.items()[index] }));
}

#[inline]
fn add_units(set: &mut ChunkSet, liveness: &Liveness, var: Var, units: Units) {
    if let Some(bit) = liveness.first_bit(var) {
        set.add(Chunk::of(bit, units));
    }
}
