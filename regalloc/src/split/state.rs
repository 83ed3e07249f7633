//! What the splitter knows while it walks the code.

use super::boundaries::Boundaries;
use super::emergency_slots::EmergencySlots;
use super::occupants::Occupants;
use super::parallel_moves::Transfer;
use crate::analysis::analysed::Analysed;
use crate::analysis::layout::Layout;
use crate::analysis::liveness::Chunk;
use crate::assign::matrix::Matrix;
use crate::collections::bits::Bits;
use crate::emit::Emitter;
use crate::ir::ids::{SpillSlot, UnitId};
use crate::ir::program::Var;
use crate::ir::space::{Space, Starts};
use gpu_flow::EntityRef;

pub struct Splitter<'a, 'm, const W: usize> {
    pub input: &'a Analysed,
    pub layout: &'a Layout,
    pub space: &'a Space,
    pub usable: Bits<W>,
    pub starts: Starts<'a, W>,
    pub homes: &'a [Option<u16>],
    pub matrix: &'a mut Matrix<'m, W>,
    pub emitter: &'a mut Emitter,
    pub boundaries: Boundaries<W>,
    pub first_units: Vec<UnitId>,
    pub owners: Vec<Var>,
    pub occupants: Occupants<W>,
    /// The registers that were last written by a variable that must not move.
    pub unsplittable: Bits<W>,
    /// For each chunk: the units that have no home, and those that may be away from theirs.
    pub unassigned: Vec<u64>,
    pub displaced: Vec<u64>,
    pub transfers: Vec<Transfer>,
    pub emergency_slots: EmergencySlots,
    pub first_slot: SpillSlot,
}

impl<'a, 'm, const W: usize> Splitter<'a, 'm, W> {
    pub fn new(
        (input, layout, space): (&'a Analysed, &'a Layout, &'a Space),
        usable: Bits<W>,
        (homes, matrix): (&'a [Option<u16>], &'a mut Matrix<'m, W>),
        emitter: &'a mut Emitter,
        first_slot: SpillSlot,
    ) -> Self {
        let (first_units, owners) = input.liveness.number_all(&input.program);
        let (boundaries, occupants) = (Boundaries::new(input, layout, matrix), Occupants::new(owners.len()));
        let (unsplittable, transfers, emergency_slots) = (Bits::EMPTY, Vec::new(), EmergencySlots::new(first_slot));
        let mut unassigned = vec![0; owners.len() / 64];
        for (var, data) in input.program.vars.iter().filter(|(var, _)| homes[var.index()].is_none()) {
            let units = Chunk::of(first_units[var.index()], data.all());
            unassigned[units.index as usize] |= units.bits;
        }
        Self {
            displaced: vec![0; unassigned.len()],
            unassigned,
            starts: Starts::new(space, usable),
            input,
            layout,
            space,
            usable,
            homes,
            matrix,
            emitter,
            boundaries,
            first_units,
            owners,
            occupants,
            unsplittable,
            transfers,
            emergency_slots,
            first_slot,
        }
    }

    #[inline]
    pub fn unit(&self, var: Var, offset: u8) -> UnitId {
        self.first_units[var.index()].plus(offset)
    }

    #[inline]
    pub fn offset(&self, unit: UnitId) -> u8 {
        unit.offset_from(self.first_units[self.owners[unit.index()].index()])
    }

    #[inline]
    pub fn home_of(&self, unit: UnitId) -> Option<u16> {
        Some(self.homes[self.owners[unit.index()].index()]? + u16::from(self.offset(unit)))
    }

    pub fn can_spill(&self, unit: UnitId) -> bool {
        self.input.is_spillable(self.owners[unit.index()])
    }
}
