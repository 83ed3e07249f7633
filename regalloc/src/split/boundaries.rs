//! Where the variables without a home are between blocks, during the [splitter](crate::split).
//!
//! Each gets a place for each bundle, when the walk first comes to it: where it is if that is free on
//! all of the bundle's sides, else any register that is, else memory.

use super::occupants::Location;
use crate::analysis::analysed::Analysed;
use crate::analysis::bundles::Bundles;
use crate::analysis::layout::Layout;
use crate::assign::matrix::Matrix;
use crate::collections::bits::{Bits, Units, bounds, ones};
use crate::ir::program::Var;
use gpu_flow::{Block, EntityRef};
use smallvec::SmallVec;

pub struct Boundaries<const W: usize> {
    pub bundles: Bundles,
    /// For each block, the registers that are taken in its first zone and in its last.
    taken: Vec<[Bits<W>; 2]>,
    /// For each block, whether it has no gap, so that both are the same zone.
    is_one_zone: Vec<bool>,
    /// For each bundle, its variables so far, each with where its units' places start in `places`.
    decided: Vec<SmallVec<[(Var, u32); 2]>>,
    places: Vec<Location>,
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
        let taken = (0..layout.num_blocks()).map(Block::new).map(sides).collect();
        let is_one_zone = |block: Block| program.head(block) == program.positions(block);
        Self {
            bundles: Bundles::of(program, layout, &input.liveness),
            taken,
            is_one_zone: (0..layout.num_blocks()).map(Block::new).map(is_one_zone).collect(),
            decided: vec![SmallVec::new(); 2 * layout.num_blocks()],
            places: Vec::new(),
        }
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
        if let Some(&(_, first)) = self.decided[bundle].iter().find(|decided| decided.0 == var) {
            return &self.places[first as usize..];
        }
        let (data, first, sides) =
            (&input.program.vars[var], self.places.len(), self.sides(input, layout, bundle, var));
        self.decided[bundle].push((var, first as u32));
        self.places.resize(first + usize::from(data.width), Location::Memory);
        let places = &mut self.places[first..];
        let free_for = |taken: &[[Bits<W>; 2]], unit: u8| {
            let own = sides.iter().filter(|side| side.2 >> unit & 1 == 1);
            own.fold(usable, |free, &(block, side, _)| free - taken[block.index()][side])
        };
        let live = sides.iter().fold(0, |all, side| all | side.2);
        let can_stay = |&unit: &u8| current(unit).is_some_and(|reg| free_for(&self.taken, unit).contains(reg));
        let (staying, lo) = (ones(live).filter(can_stay).fold(0, |all, unit| all | 1 << unit), bounds(live).0);
        let together = (staying == 0).then(|| {
            let aligned = Bits::aligned(input.ranges.of(var).align, data.offset + lo);
            ones(live)
                .fold(aligned, |starts, unit| starts & free_for(&self.taken, unit).shifted_down(unit - lo))
                .first()
        });
        // Units that can stay go first, so that no other takes their register.
        for unit in ones(staying).chain(ones(live & !staying)) {
            let free = free_for(&self.taken, unit);
            let beside = (0..data.width).find_map(|other| match places[usize::from(other)] {
                Location::Register(reg) => (reg + u16::from(unit)).checked_sub(other.into()),
                Location::Memory => None,
            });
            let preferred =
                [together.flatten().map(|start| start + u16::from(unit - lo)), current(unit), beside, free.last()];
            let Some(reg) = preferred.into_iter().flatten().find(|&reg| free.contains(reg)) else { continue };
            places[usize::from(unit)] = Location::Register(reg);
            for &(block, side, _) in sides.iter().filter(|side| side.2 >> unit & 1 == 1) {
                self.taken[block.index()][side].insert(reg);
                self.taken[block.index()][side ^ usize::from(self.is_one_zone[block.index()])].insert(reg);
            }
        }
        places
    }

    /// The sides of `bundle` at which `var` is live: each a block, 0 for its entry or 1 for its exit, and the units.
    fn sides(
        &self,
        input: &Analysed,
        layout: &Layout,
        bundle: usize,
        var: Var,
    ) -> SmallVec<[(Block, usize, Units); 8]> {
        let (first, mut sides) = (input.liveness.first_unit(var).unwrap_or_default(), SmallVec::new());
        for &block in self.bundles.entries.row(bundle) {
            let chunk = input.liveness.live_in(block).iter().find(|chunk| chunk.index == first.chunk());
            let units = chunk.map_or(0, |chunk| chunk.bits >> first.bit() & input.program.vars[var].all());
            if units != 0 {
                sides.push((block, 0, units));
                layout.graph.predecessors(block).iter().for_each(|&from| sides.push((from, 1, units)));
            }
        }
        sides
    }
}
