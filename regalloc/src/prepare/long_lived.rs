//! Puts values in memory from the start, where far more of them live through far more blocks than registers can hold.
//!
//! Liveness and the spiller keep a bit for each live unit at each block. For `n` values that live through `n` blocks
//! that is `n` × `n` bits, nearly all of which end up saying "in memory". So in a function of that size, a value that
//! lives through many blocks which earlier values have already crowded is stored after each write and reloaded before
//! each read. It then lives in no block but those that name it. Enough values are left for the spiller to choose from.

use crate::analysis::analysed::Analysed;
use crate::analysis::layout::Layout;
use crate::analysis::liveness::{Chunk, Liveness};
use crate::collections::bits::{Units, count, ones, runs};
use crate::ir::ids::Position;
use crate::ir::program::{Change, Mobility, Op, OpKind, Program, Ref, Var};
use crate::ir::space::Space;
use gpu_flow::{Block, EntityRef};
use gpu_targets::Lanes;

/// When values go to memory.
struct Thresholds {
    /// A block is crowded once this many units are live at its start for each register that there is, and at least
    /// `least_crowd`.
    crowd_per_register: u32,
    least_crowd: u32,
    /// A value goes if it lives through this many crowded blocks.
    crowded_blocks: usize,
    /// Nothing is done unless the bits would take more than this many words for each op.
    words_per_op: usize,
}

/// The unit tests take thresholds that small random programs pass.
const THRESHOLDS: Thresholds = if cfg!(test) {
    Thresholds { crowd_per_register: 0, least_crowd: 0, crowded_blocks: 2, words_per_op: 0 }
} else {
    Thresholds { crowd_per_register: 2, least_crowd: 512, crowded_blocks: 64, words_per_op: 4 }
};

/// Rewrites the program of `input`, using `spare` as room to work in. Its liveness must be computed afterwards.
pub fn spill(input: &mut Analysed, spare: &mut Program, layout: &Layout, space: &Space) {
    let Analysed { program, liveness, .. } = input;
    let (ops, crowd) = (
        program.ops.len(),
        std::cmp::max(THRESHOLDS.least_crowd, THRESHOLDS.crowd_per_register * space.allocatable.count()),
    );
    let is_large =
        |chunks: usize| 64 * chunks > crowd as usize && chunks * layout.num_blocks() > THRESHOLDS.words_per_op * ops;
    if layout.num_blocks() <= THRESHOLDS.crowded_blocks
        || !is_large(program.vars.values().map(|data| usize::from(data.width)).sum::<usize>().div_ceil(64))
    {
        return;
    }
    liveness.summarise(program, layout);
    if !is_large(liveness.chunks()) {
        return;
    }
    let lives = Lives::of(program, layout);
    let chosen = choose(program, liveness, layout, &lives, crowd);
    if chosen.is_empty() {
        return;
    }
    chosen.iter().for_each(|&var| program.vars[var].lives_in_memory = true);
    let changes = transfers(program, space);
    spare.splice(program, layout.order.blocks(), &changes);
    std::mem::swap(program, spare);
    program.units_in_memory = lives.most_at_once(program, &chosen, layout);
}

/// For each variable, where its references are.
struct Lives {
    /// The positions in the order of its first block and of its last.
    blocks: Vec<(usize, usize)>,
    /// Whether it may be spilled, and each of its references has room for a load before it and a store after it.
    can_go: Vec<bool>,
}

impl Lives {
    fn of(program: &Program, layout: &Layout) -> Self {
        let can_go = program
            .vars
            .values()
            .map(|data| data.mobility == Mobility::Free && data.piece.is_none() && !data.whole_wave);
        let mut lives = Self { blocks: vec![(usize::MAX, 0); program.vars.len()], can_go: can_go.collect() };
        for (rank, block) in layout.blocks().enumerate() {
            for position in program.positions(block).iter() {
                for r in program.refs_at(position) {
                    let (first, last) = &mut lives.blocks[r.var.index()];
                    (*first, *last) = (rank.min(*first), rank);
                    let has_room = |position: Position| program.op(position).gap.is_some();
                    lives.can_go[r.var.index()] &= has_room(position) && (r.writes == 0 || has_room(position + 1));
                }
            }
        }
        lives
    }

    /// The most units of `vars` that have references both before and after one place.
    fn most_at_once(&self, program: &Program, vars: &[Var], layout: &Layout) -> u32 {
        let mut rises = vec![0_i64; layout.num_blocks()];
        for &var in vars {
            let ((first, last), units) = (self.blocks[var.index()], i64::from(count(program.vars[var].written)));
            rises[first] += units;
            rises[last] -= units;
        }
        rises.iter().fold((0, 1), |(level, most), rise| (level + rise, most.max(level + rise))).1 as u32
    }
}

/// Follows each chunk through the blocks where it is live, and stops following a value once it has been chosen.
fn choose(program: &Program, liveness: &mut Liveness, layout: &Layout, lives: &Lives, crowd: u32) -> Vec<Var> {
    let (mut levels, mut chosen, mut live) = (vec![0; layout.num_blocks()], Vec::new(), Vec::new());
    for index in 0..liveness.chunks() as u32 {
        let vars: Vec<(Var, u64)> =
            liveness.vars_of(index).map(|(var, shift)| (var, program.vars[var].all() << shift)).collect();
        // A value that some path leaves unwritten looks live back to the entry, but takes no register there.
        let named_before = |block: Block| {
            let earlier = vars.iter().filter(|(var, _)| lives.blocks[var.index()].0 < layout.order.position(block));
            earlier.fold(0, |all, (_, bits)| all | bits)
        };
        let mut followed = u64::MAX;
        let mut movable = vars.iter().filter(|(var, _)| lives.can_go[var.index()]).fold(0, |all, (_, bits)| all | bits);
        loop {
            let (mut crowded, mut long_lived) = ([0; 64], 0);
            let goes_on = |block: Block, new: u64| {
                if levels[block.index()] >= crowd && new & movable != 0 {
                    for bit in ones(new & movable & named_before(block)) {
                        crowded[usize::from(bit)] += 1;
                        long_lived |= u64::from(crowded[usize::from(bit)] == THRESHOLDS.crowded_blocks) << bit;
                    }
                }
                long_lived == 0
            };
            live.clear();
            liveness.solve_chunk(
                layout,
                Chunk { index, bits: followed },
                |block| layout.graph.predecessors(block),
                goes_on,
                &mut live,
            );
            if long_lived == 0 {
                break;
            }
            for &(var, bits) in vars.iter().filter(|(_, bits)| bits & long_lived != 0) {
                chosen.push(var);
                (followed, movable) = (followed & !bits, movable & !bits);
            }
        }
        for &(block, chunk) in &live {
            let block = Block::from_u32(block);
            if levels[block.index()] < crowd {
                levels[block.index()] += count(chunk.bits & named_before(block));
            }
        }
    }
    chosen
}

/// The loads and stores of the variables that live in memory.
fn transfers(program: &mut Program, space: &Space) -> Vec<(Position, Change)> {
    let mut changes = Vec::new();
    for position in program.all_positions().iter() {
        let indices = program.ref_indices(position.until(position + 1));
        // A packed register is stored whole, so the bytes of the lanes that a write skips must be in it.
        for index in indices.clone().filter(|_| space.group.lanes == Lanes::Packed) {
            let r = &mut program.refs[index];
            if program.vars[r.var].lives_in_memory && r.writes != 0 {
                r.keep(r.writes);
                let kind = &mut program.ops[position.index()].kind;
                *kind = kind.when_partial();
            }
        }
        let refs = || program.refs[indices.clone()].iter().filter(|r| program.vars[r.var].lives_in_memory);
        let mut transfer = |kind: OpKind, before: Position, var: Var, units: Units| {
            for run in runs(units) {
                let next = program.op(before);
                let r = Ref::transferred(kind, var, run, program.vars[var].align, space.group.transfers);
                changes.push((before, Change::Insert(Op::new(kind, next.inst, next.gap), r)));
            }
        };
        refs().for_each(|r| transfer(OpKind::Load, position, r.var, r.reads));
        refs().for_each(|r| transfer(OpKind::Store, position + 1, r.var, r.writes));
    }
    changes
}
