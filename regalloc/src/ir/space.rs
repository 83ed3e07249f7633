//! The registers of one group under one numbering: the main file from 0, then the extra file.

use crate::collections::bits::{Bits, WideBits, span};
use crate::files::{Files, Reg, RegSet};
use crate::function::Class;
use gpu_targets::{FileId, RegisterGroup};
use std::cell::Cell;
use std::fmt;

/// The registers `start..end` of a [`Space`].
#[derive(Clone, Copy, Debug, Eq)]
#[repr(align(4))]
pub struct Area {
    pub start: u16,
    pub end: u16,
}

impl PartialEq for Area {
    /// Hot loops compare areas, and in this form that is one instruction.
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        u32::from(self.start) | u32::from(self.end) << 16 == u32::from(other.start) | u32::from(other.end) << 16
    }
}

impl Area {
    pub const ALL: Area = Area { start: 0, end: WideBits::SIZE };

    #[inline]
    pub fn meet(self, other: Area) -> Area {
        Area { start: self.start.max(other.start), end: self.end.min(other.end) }
    }

    #[inline]
    pub fn holds(self, start: u16, len: u8) -> bool {
        self.start <= start && start + u16::from(len) <= self.end
    }

    #[inline]
    pub fn registers<const W: usize>(self) -> Bits<W> {
        Bits::range(self.start, self.end)
    }

    pub fn is_empty(self) -> bool {
        self.start >= self.end
    }
}

/// One group's registers, and which of them the function may use.
#[derive(Clone, Debug)]
pub struct Space {
    pub group: RegisterGroup,
    pub main: Area,
    /// Empty if the group has one file.
    pub extra: Area,
    pub banks: [u8; 4],
    pub allocatable: WideBits,
    pub callee_saved: WideBits,
    /// What stands before the number of a register of the main file, and of the extra one.
    prefixes: [&'static str; 2],
}

impl Space {
    pub fn new(files: &Files, group: &RegisterGroup) -> Self {
        let registers = &files.target.registers;
        let main = Area { start: 0, end: registers.file(group.main).count };
        // Starting at a multiple of four keeps a register's alignment and bank in both numberings.
        let start = main.end.next_multiple_of(4);
        let extra = Area { start, end: start + group.extra.map_or(0, |file| registers.file(file).count) };
        let banks = registers.file(group.main).banks;
        let prefixes = [group.main, group.extra.unwrap_or(group.main)].map(|file| registers.file(file).prefix);
        let mut space =
            Self { group: *group, main, extra, banks, prefixes, allocatable: Bits::EMPTY, callee_saved: Bits::EMPTY };
        for file in group.files() {
            let area = space.file_area(file);
            space.allocatable |=
                Bits::range(area.start, area.end.min(area.start.saturating_add(files.budget[file.index()])));
        }
        space.allocatable = space.allocatable - space.bits(&files.reserved);
        space.callee_saved = space.bits(&files.callee_saved);
        space
    }

    #[inline]
    pub fn file_area(&self, file: FileId) -> Area {
        if file == self.group.main { self.main } else { self.extra }
    }

    /// The file that holds register `index`, as an area.
    #[inline]
    pub fn file_around(&self, index: u16) -> Area {
        if index < self.extra.start { self.main } else { self.extra }
    }

    #[inline]
    pub fn area(&self, class: Class) -> Area {
        match class {
            Class::File(file) => self.file_area(file),
            Class::Group(_) => Area::ALL,
            Class::Range { file, start, end } => {
                let whole = self.file_area(file);
                whole.meet(Area { start: whole.start.saturating_add(start), end: whole.start.saturating_add(end) })
            }
        }
    }

    #[inline]
    pub fn index(&self, reg: Reg) -> u16 {
        self.file_area(reg.file).start.saturating_add(reg.index)
    }

    #[inline]
    pub fn reg(&self, index: u16) -> Reg {
        match self.group.extra {
            Some(file) if index >= self.extra.start => Reg::new(file, index - self.extra.start),
            _ => Reg::new(self.group.main, index),
        }
    }

    /// The name of register `index`, such as `v12`.
    pub fn name(&self, index: u16) -> impl fmt::Display {
        let (prefix, number) = (self.prefixes[usize::from(index >= self.extra.start)], self.reg(index).index);
        fmt::from_fn(move |f| write!(f, "{prefix}{number}"))
    }

    /// Whether one instruction can exchange the registers `a` and `b`. They must be in one
    /// [window](RegisterGroup::window): each operand of a swap is both a source and a result, and sources disagree on
    /// which of the two selects its window.
    pub fn can_swap(&self, a: u16, b: u16) -> bool {
        self.group.swaps && a.max(b) < self.main.end && self.group.window.is_none_or(|size| a / size == b / size)
    }

    /// The fewest [windows](RegisterGroup::window) that hold `demand` registers; none if the group has no such.
    pub fn windows(&self, demand: u32) -> impl ExactSizeIterator<Item = Area> + use<> {
        let size = self.group.window.unwrap_or(0).min(self.main.end);
        let count = if size == 0 { 0 } else { demand.clamp(1, self.main.end.into()).div_ceil(size.into()) as u16 };
        (0..count).map(move |index| Area { start: index * size, end: (index + 1) * size })
    }

    /// The members of `set` that belong to this group.
    pub fn bits(&self, set: &RegSet) -> WideBits {
        let mut bits = WideBits::EMPTY;
        for file in self.group.files() {
            let area = self.file_area(file);
            let members = Bits(*set.words(file)) & Bits::range(0, area.end - area.start);
            for (word, &units) in members.0.iter().enumerate().filter(|(_, units)| **units != 0) {
                bits.insert_units(units, area.start + word as u16 * 64);
            }
        }
        bits
    }

    /// Where `len` registers can start so that all are `usable` and lie in `area` and in one file.
    #[inline(never)]
    pub fn starts<const W: usize>(&self, usable: Bits<W>, area: Area, len: u8) -> Bits<W> {
        let inside = |file: Area| {
            let area = area.meet(file);
            Bits::range(area.start, (area.end.min(Bits::<W>::SIZE) + 1).saturating_sub(len.into()))
        };
        (inside(self.main) | inside(self.extra)) - (Bits::ALL - usable).blocked_bases(span(0, len))
    }
}

/// An area, and how many registers are to start in it.
type Question = (Area, u8);

/// [`Space::starts`] for one set of usable registers. A function has few classes, so answers are kept.
pub struct Starts<'a, const W: usize> {
    space: &'a Space,
    usable: Bits<W>,
    known: [(Cell<Option<Question>>, Cell<Bits<W>>); 32],
}

impl<'a, const W: usize> Starts<'a, W> {
    pub fn new(space: &'a Space, usable: Bits<W>) -> Self {
        Self { space, usable, known: Default::default() }
    }

    #[inline(always)]
    pub fn of(&self, area: Area, len: u8) -> Bits<W> {
        let hash = u32::from(area.start) << 20 | u32::from(area.end) << 8 | u32::from(len);
        let (question, answer) = &self.known[(hash.wrapping_mul(0x9e37_79b9) >> 27) as usize];
        if question.replace(Some((area, len))) != Some((area, len)) {
            answer.set(self.space.starts(self.usable, area, len));
        }
        answer.get()
    }
}
