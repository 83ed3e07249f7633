//! One dense numbering for all that a claim can speak of: locations, units and constants.

use crate::files::Reg;
use crate::function::{Freedom, Value};
use crate::output::Slot;
use gpu_flow::{Inst, with_room};
use gpu_targets::{FileId, Lanes, MAX_FILES, RegisterGroup, Target};
use std::fmt::{Display, from_fn};

/// A position in [`Names`]. The registers of a run, and the units of a value, are consecutive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Name(pub u32);

impl Name {
    /// The location of a unit whose contents are lost.
    pub const NOWHERE: Name = Name(0);
    /// The location through which a swap passes.
    pub const SWAP: Name = Name(1);

    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    #[inline]
    pub fn plus(self, count: impl Into<u32>) -> Name {
        Name(self.0 + count.into())
    }
}

/// What a name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Meaning {
    /// [`Name::NOWHERE`] or [`Name::SWAP`].
    Special,
    /// A location: a register of the allocated function.
    Register(Reg),
    /// A location: a spill slot.
    Slot(Slot),
    /// A unit: a physical register as the function named it before allocation.
    Fixed(Reg),
    /// A unit: what the caller keeps in this register in the lanes that were off at the call.
    Callers(Reg),
    /// A unit: one register of a value.
    Unit { value: Value, offset: u8, of: u8, freedom: Freedom },
    /// A location or a unit: one register of what a constant instruction writes.
    Constant(Inst),
}

pub(super) struct Names<'t> {
    pub target: &'t Target,
    /// The meanings from `first_added` on. Those before it, of registers and fixed units, follow from `files`.
    meanings: Vec<Meaning>,
    first_added: Name,
    /// For units and constants, how lanes share them.
    lanes: Vec<Lanes>,
    /// For each file: its group, its first register and its first fixed unit.
    files: [Option<(&'t RegisterGroup, Name, Name)>; MAX_FILES],
}

impl<'t> Names<'t> {
    /// It has room for so many `units` beside the registers.
    pub fn new(target: &'t Target, units: usize) -> Self {
        let registers: usize = target.registers.files.iter().map(|file| usize::from(file.count)).sum();
        let (mut lanes, mut files) = (with_room(2 + 2 * registers + units), [None; MAX_FILES]);
        lanes.extend([Lanes::Uniform; 2]);
        for (index, file) in target.registers.files.iter().enumerate().take(MAX_FILES) {
            files[index] = target.registers.group_of(FileId(index as u8)).map(|group| {
                let first = Name(lanes.len() as u32);
                lanes.resize(lanes.len() + 2 * usize::from(file.count), group.lanes);
                (group, first, first.plus(file.count))
            });
        }
        Self { target, meanings: with_room(units), first_added: Name(lanes.len() as u32), lanes, files }
    }

    /// Gives `meanings` consecutive names, and returns the first.
    pub fn add(&mut self, lanes: Lanes, meanings: impl IntoIterator<Item = Meaning>) -> Name {
        let first = Name(self.len() as u32);
        self.meanings.extend(meanings);
        self.lanes.resize(self.first_added.index() + self.meanings.len(), lanes);
        first
    }

    pub fn len(&self) -> usize {
        self.lanes.len()
    }

    /// The group of the `len` registers from `first` on, if the target has them all.
    #[inline]
    pub fn group(&self, first: Reg, len: u16) -> Option<&'t RegisterGroup> {
        let (group, registers, fixed) = (*self.files.get(first.file.index())?)?;
        (u32::from(first.index) + u32::from(len) <= fixed.0 - registers.0).then_some(group)
    }

    /// The location `reg`, which [`group`](Self::group) has vouched for.
    #[inline]
    pub fn register(&self, reg: Reg) -> Name {
        self.files[reg.file.index()].map_or(Name::NOWHERE, |(_, first, _)| first.plus(reg.index))
    }

    /// The unit `reg`, which [`group`](Self::group) has vouched for.
    #[inline]
    pub fn fixed(&self, reg: Reg) -> Name {
        self.files[reg.file.index()].map_or(Name::NOWHERE, |(_, _, first)| first.plus(reg.index))
    }

    #[inline]
    pub fn meaning(&self, name: Name) -> Meaning {
        if name >= self.first_added {
            return self.meanings[name.index() - self.first_added.index()];
        }
        let file = self.files.iter().enumerate().rev().find_map(|(index, file)| {
            let (_, registers, fixed) = file.filter(|&(_, registers, _)| registers <= name)?;
            let reg = |first: Name| Reg::new(FileId(index as u8), (name.0 - first.0) as u16);
            Some(if name < fixed { Meaning::Register(reg(registers)) } else { Meaning::Fixed(reg(fixed)) })
        });
        file.unwrap_or(Meaning::Special)
    }

    #[inline]
    pub fn lanes(&self, name: Name) -> Lanes {
        self.lanes[name.index()]
    }

    /// Whether `name` is a location that is a register. This is quicker than its [`meaning`](Self::meaning).
    #[inline]
    pub fn is_register(&self, name: Name) -> bool {
        name < self.first_added && self.files.iter().flatten().any(|&(_, first, end)| (first..end).contains(&name))
    }

    #[inline]
    pub fn is_constant(&self, name: Name) -> bool {
        name >= self.first_added && matches!(self.meaning(name), Meaning::Constant(_))
    }

    pub fn text(&self, name: Name) -> impl Display {
        from_fn(move |f| match self.meaning(name) {
            Meaning::Special => f.write_str("a swapped register"),
            Meaning::Register(reg) => reg.name(self.target).fmt(f),
            Meaning::Slot(Slot::Scratch(offset)) => write!(f, "spill slot {offset}"),
            Meaning::Slot(Slot::Hosted { host, position }) => {
                write!(f, "position {position} of {}", host.name(self.target))
            }
            Meaning::Fixed(reg) => write!(f, "the fixed {}", reg.name(self.target)),
            Meaning::Callers(reg) => write!(f, "the caller's {}", reg.name(self.target)),
            Meaning::Unit { value, of: 1, .. } => value.fmt(f),
            Meaning::Unit { value, offset, .. } => write!(f, "register {offset} of {value}"),
            Meaning::Constant(_) => f.write_str("a constant"),
        })
    }
}
