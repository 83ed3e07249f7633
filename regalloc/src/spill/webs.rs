//! Splits each variable into *webs*: references that share a live unit or an instruction.
//!
//! After spilling, each stay of a unit in a register is a web of its own, no wider than the units that it
//! names, and free to take any register.

use crate::analysis::bundles::Bundles;
use crate::analysis::layout::Layout;
use crate::analysis::liveness::{Chunk, Liveness};
use crate::collections::bits::{bounds, count, ones, span};
use crate::collections::union_find::UnionFind;
use crate::ir::program::{Mobility, OpKind, Program, Var, VarData};
use cranelift_entity::PrimaryMap;
use gpu_flow::EntityRef;

/// Needs [`Ref::after`](crate::ir::program::Ref::after).
pub fn split(program: &mut Program, layout: &Layout, liveness: &Liveness) {
    let mut webs = connect(program, layout, liveness);
    let mut named = vec![0; program.refs.len()];
    for (r, index) in program.refs.iter().zip(0..) {
        named[webs.find(index) as usize] |= span(r.lo, r.hi);
    }
    let mut vars = PrimaryMap::<Var, VarData>::new();
    let mut renamed: Vec<(Var, u8)> = Vec::with_capacity(program.refs.len());
    for (r, index) in program.refs.iter_mut().zip(0..) {
        let root = webs.find(index);
        let (var, shift) = if root == index {
            let old = program.vars[r.var];
            let (lo, hi) =
                if old.mobility == Mobility::Stationary { (0, old.width) } else { bounds(named[root as usize]) };
            let hint = old.hint.map(|hint| hint + u16::from(lo));
            (
                vars.push(VarData {
                    written: !0,
                    offset: old.offset + lo,
                    width: hi - lo,
                    hint,
                    parent: r.var.into(),
                    ..old
                }),
                lo,
            )
        } else {
            renamed[root as usize]
        };
        renamed.push((var, shift));
        (r.var, r.reads, r.writes) = (var, r.reads >> shift, r.writes >> shift);
        (r.lo, r.hi) = (r.lo - shift, r.hi - shift);
    }
    program.vars = vars;
}

/// The sets hold the references, then a node for each bit of each bundle's chunks.
fn connect(program: &Program, layout: &Layout, liveness: &Liveness) -> UnionFind {
    let bundles = Bundles::of(program, layout, liveness);
    let (first_units, owners) = liveness.number_all(program);
    // A variable that crosses blocks and was not spilled stays whole, which saves following its units.
    let mut is_whole: Vec<_> = program.vars.keys().map(|var| liveness.first_unit(var).is_some()).collect();
    for (op, position) in program.ops.iter().zip(program.all_positions().iter()) {
        if matches!(op.kind, OpKind::Store | OpKind::Load | OpKind::Remat) {
            is_whole[program.refs_at(position)[0].var.index()] = false;
        }
    }
    let mut followed = vec![0; owners.len() / 64];
    for (var, data) in program.vars.iter() {
        is_whole[var.index()] |= data.mobility == Mobility::Stationary;
        let units = Chunk::of(first_units[var.index()], if is_whole[var.index()] { 0 } else { data.all() });
        followed[units.index as usize] |= units.bits;
    }
    let mut first_nodes = Vec::with_capacity(bundles.live.items().len());
    let mut nodes = program.refs.len() as u32;
    for chunk in bundles.live.items() {
        first_nodes.push(nodes);
        nodes += count(chunk.bits & followed[chunk.index as usize]);
    }
    // The node of each live bit of a chunk in a bundle.
    let bundle_nodes = |slot: usize, bits: u64| {
        let all = bundles.live.items()[slot];
        ones(all.bits & followed[all.index as usize])
            .zip(first_nodes[slot]..)
            .filter(move |(bit, _)| bits >> bit & 1 == 1)
    };
    let mut webs = UnionFind::new(nodes as usize);
    let mut current = vec![0; owners.len()];
    let mut first_refs = vec![None; program.vars.len()];
    let mut buffer = Vec::new();
    for block in layout.blocks() {
        for (slot, chunk) in bundles.slots(bundles.at_entry(block), liveness.live_in(block)) {
            bundle_nodes(slot, chunk.bits)
                .for_each(|(bit, node)| current[chunk.index as usize * 64 + usize::from(bit)] = node);
        }
        for index in program.ref_indices(program.positions(block)) {
            let (r, node) = (&program.refs[index], index as u32);
            if is_whole[r.var.index()] {
                webs.unite(node, *first_refs[r.var.index()].get_or_insert(node));
                continue;
            }
            let units = &mut current[first_units[r.var.index()].index()..];
            ones(r.inputs() & r.before()).for_each(|unit| webs.unite(node, units[usize::from(unit)]));
            ones(r.defines()).for_each(|unit| units[usize::from(unit)] = node);
        }
        let live_out = liveness.live_out(layout, block, &mut buffer);
        for (slot, chunk) in bundles.slots(bundles.at_exit(block), live_out) {
            bundle_nodes(slot, chunk.bits)
                .for_each(|(bit, node)| webs.unite(node, current[chunk.index as usize * 64 + usize::from(bit)]));
        }
    }
    webs
}
