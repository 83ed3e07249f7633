//! Chooses which variables have their home in a group's extra file, when the main file is too small.
//!
//! A home there costs a move at each operand that must be in the main file. Variables that an
//! instruction needs in one file go together. The cheapest for the room that they free go first, as long
//! as they relieve a position where the main file is full.

use crate::analysis::analysed::Analysed;
use crate::analysis::layout::Layout;
use crate::collections::bits::WideBits;
use crate::collections::table::Table;
use crate::collections::union_find::UnionFind;
use crate::ir::program::{RefFlags, Var};
use crate::ir::space::{Area, Space};
use gpu_flow::EntityRef;

/// Registers of the main file that are left for operands that visit it.
const HEADROOM: i32 = 8;

/// For each variable, the file in which to look for its home first.
pub fn choose(input: &Analysed, layout: &Layout, space: &Space, usable: WideBits) -> Vec<Area> {
    let Analysed { program, ranges, .. } = input;
    let (mut sets, costs) = link_and_price(input, layout, space);
    let members: Vec<(u32, Var)> = program.vars.keys().map(|var| (sets.find(var.as_u32()), var)).collect();
    let members = Table::of(program.vars.len(), &members);
    let segments = |set: usize| members.row(set).iter().flat_map(|&var| ranges.segments(var));
    let room = |file: Area| (usable & file.registers()).count() as i32;

    let mut in_main = input.levels();
    let mut in_extra = vec![0; in_main.len()];

    let mut order: Vec<(f32, usize)> = (0..program.vars.len())
        .filter(|&set| !members.row(set).is_empty() && !members.row(set).iter().any(|&var| input.is_unsplittable(var)))
        .map(|set| {
            let cost: f32 = members.row(set).iter().map(|var| costs[var.index()]).sum();
            let relief: f32 = segments(set)
                .map(|segment| segment.end.since(segment.start) as f32 * segment.units.count_ones() as f32)
                .sum();
            (cost / relief.max(1.0), set)
        })
        .collect();
    order.sort_by(|a, b| a.0.total_cmp(&b.0));

    let mut files = vec![space.main; program.vars.len()];
    let full = if ranges.demand.units as i32 > room(space.main) { room(space.main) - HEADROOM } else { i32::MAX };
    for (cost, set) in order {
        let peak = |levels: &[i32]| {
            segments(set)
                .flat_map(|segment| levels[segment.start.index()..segment.end.index()].iter().copied().max())
                .max()
        };
        if cost >= 0.0 && peak(&in_main).is_none_or(|peak| peak <= full) {
            continue;
        }
        let shift = |levels: &mut [i32], sign: i32| {
            for segment in segments(set) {
                let units = sign * segment.units.count_ones() as i32;
                levels[segment.start.index()..segment.end.index()].iter_mut().for_each(|level| *level += units);
            }
        };
        shift(&mut in_extra, 1);
        if peak(&in_extra) > Some(room(space.extra)) {
            shift(&mut in_extra, -1);
        } else {
            shift(&mut in_main, -1);
            members.row(set).iter().for_each(|var| files[var.index()] = space.extra);
        }
    }
    files
}

/// The sets of variables that want the same file, and for each variable how many more moves a home in
/// the extra file would cost than one in the main file.
fn link_and_price(input: &Analysed, layout: &Layout, space: &Space) -> (UnionFind, Vec<f32>) {
    let program = &input.program;
    let (mut sets, mut costs) = (UnionFind::new(program.vars.len()), vec![0.0; program.vars.len()]);
    for block in layout.blocks() {
        let frequency = layout.loops.frequency(block) as f32;
        for position in program.positions(block).iter() {
            let mut linked = None;
            for r in program.refs_at(position) {
                if r.flags.has(RefFlags::FORM) {
                    sets.unite(r.var.as_u32(), linked.get_or_insert(r.var).as_u32());
                }
                let moves = frequency * (r.reads.count_ones() + r.writes.count_ones()) as f32;
                let excludes = |file: Area| f32::from(u8::from(r.area.meet(file).is_empty()));
                costs[r.var.index()] += moves * (excludes(space.extra) - excludes(space.main));
            }
        }
    }
    (sets, costs)
}
