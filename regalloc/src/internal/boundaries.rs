//! Where the variables without a home are between blocks, during the [repair](super::repair).
//!
//! Each gets a place for each bundle, when the walk first comes to it: where it is if that is free on
//! all of the bundle's sides, else any register that is, else memory.

use super::analysed::Analysed;
use super::bits::{Bits, Units, bounds, ones};
use super::bundles::Bundles;
use super::layout::Layout;
use super::matrix::Matrix;
use super::occupants::Location;
use super::program::Var;
use gpu_flow::{Block, EntityRef};
use std::collections::BTreeMap;

pub struct Boundaries<const W: usize> {
    pub bundles: Bundles,
    /// For each block, the registers that are taken in its first zone and in its last.
    taken: Vec<[Bits<W>; 2]>,
    decided: BTreeMap<(usize, Var), Vec<Location>>,
}

impl<const W: usize> Boundaries<W> {
    pub fn new(input: &Analysed, layout: &Layout, matrix: &Matrix<W>) -> Self {
        let program = &input.program;
        // A zone at the end of a block starts at the gap, where the position before it still counts.
        let sides = |block: Block| {
            let (head, tail) = (program.head(block), program.tail(block));
            let reads_last = program.op(tail.start).gap.is_some() && tail.len() > 1;
            [matrix.taken(head.start, head.end), matrix.taken(tail.start - u32::from(reads_last), tail.end)]
        };
        let taken = (0..layout.order.len()).map(Block::new).map(sides).collect();
        Self { bundles: Bundles::of(program, layout, &input.liveness), taken, decided: BTreeMap::new() }
    }

    /// For each unit of `var`, its place at `bundle`. `current` gives where a unit is now.
    pub fn of(
        &mut self,
        (input, layout): (&Analysed, &Layout),
        usable: Bits<W>,
        bundle: usize,
        var: Var,
        current: impl Fn(u8) -> Option<u16>,
    ) -> &[Location] {
        self.decided.entry((bundle, var)).or_insert_with(|| {
            let data = &input.program.vars[var];
            let first = input.liveness.first_bit(var).unwrap_or(0);
            let live_at = |block: Block| {
                let chunk = input.liveness.live_in(block).iter().find(|chunk| chunk.index == first / 64);
                chunk.map_or(0, |chunk| chunk.bits >> (first % 64) & data.all())
            };
            // Each side, with the units that are live there. A block with no gap is one zone, and both sides.
            let mut sides: Vec<(Block, usize, Units)> = Vec::new();
            for &block in self.bundles.entries.row(bundle) {
                let units = live_at(block);
                let exits = layout.graph.predecessors(block).iter().map(|&from| (from, 1, units));
                sides.extend(exits.chain([(block, 0, units)]).filter(|_| units != 0));
            }
            let live = sides.iter().fold(0, |all, side| all | side.2);
            let (lo, _) = bounds(live);
            let blocked = |taken: &[[Bits<W>; 2]], units: Units, lo: u8| {
                sides.iter().fold((Bits([!0; W]) - usable).blocked_bases(units >> lo), |all, &(block, side, live)| {
                    all | taken[block.index()][side].blocked_bases((live & units) >> lo)
                })
            };
            let stays = ones(live)
                .any(|unit| current(unit).is_some_and(|reg| !blocked(&self.taken, 1 << unit, unit).contains(reg)));
            let starts = Bits::aligned(input.ranges.of(var).align, data.offset + lo) - blocked(&self.taken, live, lo);
            let together = starts.first().filter(|_| !stays);
            let mut places = vec![Location::Memory; data.width.into()];
            // Units that can stay go first, so that no other takes their register.
            let mut units: Vec<u8> = ones(live).collect();
            units.sort_by_key(|&unit| {
                current(unit).is_none_or(|reg| blocked(&self.taken, 1 << unit, unit).contains(reg))
            });
            for unit in units {
                let free = usable - blocked(&self.taken, 1 << unit, unit);
                let beside = (0..data.width).find_map(|other| match places[usize::from(other)] {
                    Location::Register(reg) => (reg + u16::from(unit)).checked_sub(other.into()),
                    Location::Memory => None,
                });
                let wished =
                    together.map(|start| start + u16::from(unit - lo)).into_iter().chain(current(unit)).chain(beside);
                let Some(reg) = wished.chain(free.last()).find(|&reg| free.contains(reg)) else { continue };
                places[usize::from(unit)] = Location::Register(reg);
                for &(block, side, _) in sides.iter().filter(|side| side.2 >> unit & 1 == 1) {
                    let is_one_zone = input.program.head(block) == input.program.positions(block);
                    (0..2)
                        .filter(|&other| other == side || is_one_zone)
                        .for_each(|side| self.taken[block.index()][side].insert(reg));
                }
            }
            places
        })
    }
}
