//! The equations that hold at one point, stored a register's worth of cells at a time.

use super::waits::{Operation, WaitSets, Waits};
use hashbrown::HashMap;
use smallvec::SmallVec;

pub(super) const CELLS: u32 = 32;

/// Which cells an equation is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Key {
    /// The input's first bit, a multiple of `CELLS * grain`.
    pub start: u32,
    /// How much further on the allocated kernel has it, or [`Key::LOST`].
    pub shift: i32,
    pub grain: u32,
    /// Where the lanes wait for whose sake it must hold; nowhere if they are running.
    pub waits: Waits,
}

impl Key {
    pub const LOST: i32 = i32::MIN;

    /// The same cells, whatever their lanes are doing.
    fn cells_only(self) -> Self {
        Self { waits: Waits::NONE, ..self }
    }

    /// Whether its cells, `shift` further on, meet the `len` bits from `start`.
    #[inline]
    pub fn meets(self, shift: i32, start: u32, len: u32) -> bool {
        let own = CELLS * self.grain;
        self.start.wrapping_add_signed(shift).wrapping_add(own - 1).wrapping_sub(start) < len + own - 1
    }
}

/// The lines that a message names.
#[derive(Clone, Copy, Debug)]
pub(super) struct Blame {
    pub reader: u32,
    /// Where the equation was lost, if it was.
    pub overwriter: u32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Cells {
    /// For each cell, the lanes that need it.
    pub lanes: [u32; CELLS as usize],
    pub blame: Blame,
}

/// The equation of one cell.
#[derive(Clone, Copy, Debug)]
pub(super) struct Equation {
    pub bit: u32,
    pub shift: i32,
    pub grain: u32,
    pub waits: Waits,
    pub lanes: u32,
    pub blame: Blame,
}

/// The equations at one point. Keys lie apart from their cells because most steps only scan them.
#[derive(Clone, Debug, Default)]
pub(super) struct Equations {
    pub keys: Vec<Key>,
    pub cells: Vec<Cells>,
    /// Where the last cell was added.
    last: usize,
    /// Whether sets have been appended to each other, so that some equations may be there twice.
    has_repeats: bool,
}

impl Equations {
    #[inline]
    fn entry(&mut self, key: Key, blame: Blame) -> &mut Cells {
        if self.keys.get(self.last) != Some(&key) {
            self.last = self.keys.iter().rposition(|&known| known == key).unwrap_or_else(|| {
                self.keys.push(key);
                self.cells.push(Cells { lanes: [0; CELLS as usize], blame });
                self.keys.len() - 1
            });
        }
        &mut self.cells[self.last]
    }

    #[inline]
    pub fn add(&mut self, Equation { bit, shift, grain, waits, lanes, blame }: Equation) {
        if lanes != 0 {
            let start = bit & !(CELLS * grain - 1);
            let cells = self.entry(Key { start, shift, grain, waits }, blame);
            cells.lanes[((bit - start) >> grain.trailing_zeros()) as usize] |= lanes;
            cells.blame = blame;
        }
    }

    #[inline]
    pub fn push(&mut self, key: Key, cells: Cells) {
        self.keys.push(key);
        self.cells.push(cells);
    }

    /// Adds those of `others` for which `waits` says where their lanes wait now.
    pub fn append(&mut self, others: &Self, mut waits: impl FnMut(Waits) -> Option<Waits>) {
        self.has_repeats |= !self.keys.is_empty() || others.keys.iter().any(|key| key.waits != Waits::NONE);
        self.keys.reserve(others.keys.len());
        self.cells.reserve(others.keys.len());
        // Neighbours mostly have the same waits.
        let mut last = None;
        for (&key, &cells) in others.keys.iter().zip(&others.cells) {
            let (_, now) = *last.insert(
                last.filter(|&(before, _)| before == key.waits).unwrap_or_else(|| (key.waits, waits(key.waits))),
            );
            if let Some(waits) = now {
                self.push(Key { waits, ..key }, cells);
            }
        }
    }

    /// Adds one entry that may be there already.
    pub fn append_one(&mut self, key: Key, cells: Cells) {
        self.has_repeats = true;
        self.push(key, cells);
    }

    /// The same equations, with one entry for those that differ only in their lanes or only in their waits.
    pub fn merged(self, sets: &mut WaitSets) -> Self {
        if !self.has_repeats {
            return self;
        }
        let mut order: Vec<_> = (0..self.keys.len()).collect();
        order.sort_by_key(|&index| self.keys[index]);
        let mut merged = Self::default();
        merged.cells.reserve(order.len());
        let mut first_alike = 0;
        for index in order {
            let (key, cells) = (self.keys[index], &self.cells[index]);
            if merged.keys.last().is_some_and(|last| last.cells_only() != key.cells_only()) {
                first_alike = merged.keys.len();
            }
            let mut alike = merged.keys[first_alike..].iter_mut().zip(&mut merged.cells[first_alike..]);
            match alike.find(|(known, known_cells)| known.waits == key.waits || known_cells.lanes == cells.lanes) {
                Some((known, known_cells)) if known.waits == key.waits => {
                    known_cells.lanes.iter_mut().zip(cells.lanes).for_each(|(known, new)| *known |= new);
                }
                Some((known, _)) => known.waits = sets.combine(known.waits, Operation::Union, key.waits),
                None => merged.push(key, *cells),
            }
        }
        merged
    }

    pub fn swap_remove(&mut self, index: usize) -> (Key, Cells) {
        (self.keys.swap_remove(index), self.cells.swap_remove(index))
    }

    #[inline]
    pub fn drop_if_settled(&mut self, index: usize) {
        if self.cells[index].lanes == [0; CELLS as usize] {
            self.swap_remove(index);
        }
    }
}

/// The equations that have come to one point so far.
#[derive(Clone, Debug, Default)]
pub(super) struct Passed(HashMap<Key, SmallVec<[(Waits, ByCell); 1]>>);

/// A word for each cell of an equation.
type ByCell = [u32; CELLS as usize];

impl Passed {
    /// Records `equations`, and leaves in them only what is new.
    pub fn keep_new(&mut self, equations: &mut Equations, sets: &mut WaitSets) {
        for index in (0..equations.keys.len()).rev() {
            let (key, lanes) = (&mut equations.keys[index], &mut equations.cells[index].lanes);
            let (known, was_waiting) = (self.0.entry(key.cells_only()).or_default(), key.waits != Waits::NONE);
            for (waits, known_lanes) in known.iter() {
                if *waits == key.waits {
                    lanes.iter_mut().zip(known_lanes).for_each(|(new, known)| *new &= !known);
                } else if lanes.iter().zip(known_lanes).all(|(new, known)| new & !known == 0) {
                    key.waits = sets.combine(key.waits, Operation::Difference, *waits);
                }
            }
            if *lanes == [0; CELLS as usize] || (was_waiting && key.waits == Waits::NONE) {
                equations.swap_remove(index);
                continue;
            }
            match known.iter_mut().find(|(waits, known_lanes)| *waits == key.waits || known_lanes == lanes) {
                Some((waits, known_lanes)) if *waits == key.waits => {
                    known_lanes.iter_mut().zip(lanes).for_each(|(known, new)| *known |= *new);
                }
                Some((waits, _)) => *waits = sets.combine(*waits, Operation::Union, key.waits),
                None => known.push((key.waits, *lanes)),
            }
        }
    }
}
