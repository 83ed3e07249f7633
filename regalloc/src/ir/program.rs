//! The allocator's own copy of what a function does with one register group.
//!
//! A program is one list of *ops* in layout order: each block's `Entry`, its instructions that touch
//! the group, and its `Exit`. An op's index is its *position*, and stands for the moment just after it.
//! Ops with no open gap between them form a *zone*, which spilling and moving treat as one op.

use super::ids::{Position, Positions, SpillSlot};
use super::space::Area;
use crate::collections::bits::{Units, WideBits, span};
use crate::function::Value;
use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, entity_impl};
use gpu_flow::{Block, EntityRef, Inst};
use gpu_targets::Widths;
use std::ops::Range;

/// A variable: what gets one home. It is a value, a part of one, or a fixed register.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Var(u32);
entity_impl!(Var, "var");

impl Var {
    pub const FIRST: Self = Self(0);
}

/// The number of an operand among all that were imported. A reference keeps that of its first operand, so that the
/// operand can be given its place however its variable has been merged, packed or split.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
pub struct Origin(u32);
entity_impl!(Origin, "origin");

/// What a variable stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Value(Value),
    Fixed,
    /// A register that holds pieces.
    Container,
}

/// What may be done with a variable, from the most freedom to the least. A pinned one is stationary.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mobility {
    Free,
    NoSpill,
    Stationary,
}

/// The size and alignment of a value that takes part of a register, in the group's smallest pieces.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub len: u8,
    pub align: u8,
}

#[derive(Clone, Copy, Debug)]
pub struct VarData {
    /// The units that something writes. Reading the others keeps nothing alive.
    pub written: Units,
    pub source: Source,
    /// Which register of the source is unit 0. Alignment is counted from the start of the source.
    pub offset: u8,
    pub width: u8,
    pub align: u8,
    pub mobility: Mobility,
    pub pin: Option<u16>,
    pub hint: Option<u16>,
    pub piece: Option<Piece>,
    pub whole_wave: bool,
    /// It is [long-lived](crate::prepare::long_lived), and has its loads and stores before the spiller runs.
    pub lives_in_memory: bool,
    /// For a web, the variable that it was split from.
    pub parent: PackedOption<Var>,
}

impl VarData {
    pub fn single(source: Source, mobility: Mobility, pin: Option<u16>) -> Self {
        Self {
            written: 1,
            source,
            offset: 0,
            width: 1,
            align: 1,
            mobility,
            pin,
            hint: None,
            piece: None,
            whole_wave: false,
            lives_in_memory: false,
            parent: None.into(),
        }
    }

    #[inline]
    pub fn all(&self) -> Units {
        span(0, self.width)
    }
}

/// All that one op does with one variable.
#[derive(Clone, Copy, Debug)]
pub struct Ref {
    pub reads: Units,
    pub writes: Units,
    /// The units that are live after the op. [`Ranges`](crate::analysis::ranges::Ranges) fills it in.
    pub after: Units,
    pub var: Var,
    pub origin: PackedOption<Origin>,
    /// Where units `lo..hi` must lie, side by side.
    pub area: Area,
    pub lo: u8,
    pub hi: u8,
    pub align: u8,
    pub flags: RefFlags,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RefFlags(u8);

impl RefFlags {
    /// All of `lo..hi` is taken before the op writes anything.
    pub const EARLY: Self = Self(1);
    /// The units that the op does not write hold nothing after it.
    pub const BEGINS: Self = Self(2);
    /// It lies in the same file as the op's other such references.
    pub const FORM: Self = Self(4);
    /// The op reads the lanes that are switched off.
    pub const CROSS_LANE: Self = Self(8);
    /// The op stays in flight with these registers, so that writing them soon after costs a wait.
    pub const IN_FLIGHT: Self = Self(16);
    /// The op ignores the execution mask when it writes. All its references have this flag, its sources too.
    pub const ALL_LANES: Self = Self(32);

    #[inline]
    pub fn has(self, flag: Self) -> bool {
        self.0 & flag.0 != 0
    }

    /// Adds `flag` if `on` holds. It never removes one.
    #[inline]
    pub fn add_if(&mut self, flag: Self, on: bool) {
        self.0 |= flag.0 * u8::from(on);
    }

    #[inline]
    pub fn remove(&mut self, flag: Self) {
        self.0 &= !flag.0;
    }
}

impl Ref {
    /// A reference of inserted code to units `lo..hi`, which may lie anywhere.
    #[inline]
    pub fn inserted(var: Var, (lo, hi): (u8, u8), reads: Units, writes: Units) -> Self {
        let (origin, flags) = (None.into(), RefFlags::default());
        Self { reads, writes, after: 0, var, origin, area: Area::ALL, lo, hi, align: 1, flags }
    }

    /// The reference of a `Store` or a `Load` of units `lo..hi`, whose variable has the alignment `align`.
    #[inline]
    pub fn transferred(kind: OpKind, var: Var, (lo, hi): (u8, u8), align: u8, transfers: Widths) -> Self {
        let (reads, writes) = if kind == OpKind::Store { (span(lo, hi), 0) } else { (0, span(lo, hi)) };
        let align = align.min((hi - lo).next_power_of_two()).min(transfers.align as u8);
        Self { align, ..Self::inserted(var, (lo, hi), reads, writes) }
    }

    /// Adds what `other`, a reference of the same op to the same variable, does.
    #[inline]
    pub fn merge(&mut self, other: &Ref) {
        self.reads |= other.reads;
        self.writes |= other.writes;
        self.area = self.area.meet(other.area);
        (self.lo, self.hi) = (self.lo.min(other.lo), self.hi.max(other.hi));
        self.align = self.align.max(other.align);
        self.flags.add_if(other.flags, true);
    }

    /// Turns the write of `units` into a modification.
    #[inline]
    pub fn keep(&mut self, units: Units) {
        self.reads |= units & self.writes;
        self.flags.remove(RefFlags::BEGINS);
    }

    /// The units whose earlier contents end here.
    #[inline]
    pub fn kills(&self) -> Units {
        if self.flags.has(RefFlags::BEGINS) { !0 } else { self.writes }
    }

    /// The units that take a register from this op on.
    #[inline]
    pub fn defines(&self) -> Units {
        self.writes | (self.after & self.kills())
    }

    /// The units that are live before the op.
    #[inline]
    pub fn before(&self) -> Units {
        (self.after & !self.kills()) | self.reads
    }

    /// The units that take a register while the op reads its sources.
    #[inline]
    pub fn inputs(&self) -> Units {
        if self.flags.has(RefFlags::EARLY) { span(self.lo, self.hi) } else { self.reads }
    }
}

/// What an op does. The order matters: the kinds up to `Plain` need nothing from the emitter but their operands'
/// places.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd)]
pub enum OpKind {
    Entry,
    Exit,
    Plain,
    Copy,
    Constant,
    Undefined,
    KeepAlive,
    /// Inserted: declares its units written, so that they are not live on a path that never writes them.
    Declare,
    /// Inserted: copies its second reference to its first, for a block parameter.
    Move,
    /// Inserted: spills its units.
    Store,
    /// Inserted: reloads its units.
    Load,
    /// Inserted: repeats the op's `inst`.
    Remat,
}

impl OpKind {
    /// What the op is once its write leaves something of the old contents.
    pub fn when_partial(self) -> Self {
        if matches!(self, Self::Constant | Self::Undefined | Self::Declare) { Self::Plain } else { self }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Op {
    pub kind: OpKind,
    /// Its instruction, or the one that it stands before.
    pub inst: Inst,
    /// The last open gap since the op before, as the instruction after that gap.
    pub gap: PackedOption<Inst>,
    /// An index into [`Program::clobbers`], whose first entry is empty.
    pub clobbers: u8,

    /// One past its last reference.
    pub refs_end: u32,
}

impl Op {
    #[inline]
    pub fn new(kind: OpKind, inst: Inst, gap: PackedOption<Inst>) -> Self {
        Self { kind, inst, gap, clobbers: 0, refs_end: 0 }
    }
}

/// What [`Program::splice`] does at a position.
#[derive(Clone, Copy, Debug)]
pub enum Change {
    /// Puts an op with one reference before the op there.
    Insert(Op, Ref),
    /// Gives the next inserted op one more reference, before its own.
    Reference(Ref),
    Drop,
}

/// The positions of a block's `Entry` and `Exit`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ends {
    pub entry: Position,
    pub exit: Position,
}

#[derive(Debug, Default)]
pub struct Program {
    pub vars: PrimaryMap<Var, VarData>,
    pub ops: Vec<Op>,
    pub refs: Vec<Ref>,
    pub clobbers: Vec<WideBits>,
    /// After spilling: for each `Store` and `Load`, by position, the slot of its first unit.
    pub slots: Vec<SpillSlot>,
    /// About how many units at once [live in memory](VarData::lives_in_memory), if any do.
    pub units_in_memory: u32,
    ends: Vec<Ends>,
}

impl Program {
    pub fn reset(&mut self, blocks: usize) {
        self.vars.clear();
        self.ops.clear();
        self.refs.clear();
        self.units_in_memory = 0;
        crate::collections::table::refill(&mut self.clobbers, 1, WideBits::EMPTY);
        crate::collections::table::refill(&mut self.ends, blocks, Ends::default());
    }

    /// Becomes a copy of `old` with the `changes`, which go by rising position.
    pub fn splice(&mut self, old: &Program, order: &[Block], changes: &[(Position, Change)]) {
        self.reset(old.ends.len());
        (self.vars, self.units_in_memory) = (old.vars.clone(), old.units_in_memory);
        self.clobbers.clone_from(&old.clobbers);
        self.ops.reserve(old.ops.len() + changes.len());
        self.refs.reserve(old.refs.len() + changes.len());
        let (mut changes, mut copied) = (changes.iter().peekable(), Position::FIRST);
        for &block in order {
            let Ends { entry, exit } = old.ends(block);
            self.ends[block.index()].entry = self.end() + entry.since(copied);
            while let Some(&(position, change)) = changes.next_if(|change| change.0 <= exit) {
                self.append(old, std::mem::replace(&mut copied, position).until(position));
                match change {
                    Change::Insert(op, r) => {
                        self.refs.push(r);
                        self.push(block, op);
                    }
                    Change::Reference(r) => self.refs.push(r),
                    Change::Drop => copied += 1,
                }
            }
            self.ends[block.index()].exit = self.end() + exit.since(copied);
        }
        self.append(old, copied.until(old.end()));
    }

    fn append(&mut self, old: &Program, positions: Positions) {
        let refs = old.ref_indices(positions);
        let shift = (self.refs.len() as u32).wrapping_sub(refs.start as u32);
        self.refs.extend_from_slice(&old.refs[refs]);
        let ops = &old.ops[positions.indices()];
        self.ops.extend(ops.iter().map(|op| Op { refs_end: op.refs_end.wrapping_add(shift), ..*op }));
    }

    /// Lets `edit` change each op and its references in place. It returns how many of them, from the
    /// first on, are kept, or nothing to drop the op.
    #[inline]
    pub fn shrink(&mut self, order: &[Block], mut edit: impl FnMut(Block, &mut Op, &mut [Ref]) -> Option<usize>) {
        let (mut ops, mut refs, mut start) = (Position::FIRST, 0, 0);
        for &block in order {
            let (positions, entry) = (self.positions(block), ops);
            for position in positions.iter() {
                let mut op = *self.op(position);
                let own = std::mem::replace(&mut start, op.refs_end as usize)..op.refs_end as usize;
                let Some(kept) = edit(block, &mut op, &mut self.refs[own.clone()]) else { continue };
                if refs != own.start {
                    self.refs.copy_within(own.start..own.start + kept, refs);
                }
                refs += kept;
                self.ops[ops.index()] = Op { refs_end: refs as u32, ..op };
                ops += 1;
            }
            self.ends[block.index()] = Ends { entry, exit: ops - 1 };
        }
        self.ops.truncate(ops.index());
        self.refs.truncate(refs);
    }

    /// Appends `op` to `block`. It gets the references that were pushed since the op before.
    #[inline]
    pub fn push(&mut self, block: Block, op: Op) {
        match op.kind {
            OpKind::Entry => self.ends[block.index()].entry = self.end(),
            OpKind::Exit => self.ends[block.index()].exit = self.end(),
            _ => {}
        }
        self.ops.push(Op { refs_end: self.refs.len() as u32, ..op });
    }

    #[inline]
    pub fn op(&self, position: Position) -> &Op {
        &self.ops[position.index()]
    }

    #[inline]
    pub fn ends(&self, block: Block) -> Ends {
        self.ends[block.index()]
    }

    #[inline]
    pub fn positions(&self, block: Block) -> Positions {
        self.ends(block).entry.until(self.ends(block).exit + 1)
    }

    pub fn all_positions(&self) -> Positions {
        Position::FIRST.until(self.end())
    }

    /// The position that the next op would get.
    #[inline]
    pub fn end(&self) -> Position {
        Position::new(self.ops.len())
    }

    /// The registers that the op at `position` leaves holding anything.
    #[inline]
    pub fn clobbered_at(&self, position: Position) -> WideBits {
        self.clobbers[usize::from(self.op(position).clobbers)]
    }

    pub fn clobbered_anywhere(&self) -> WideBits {
        self.clobbers.iter().fold(WideBits::EMPTY, |all, &set| all | set)
    }

    /// The registers that the `chosen` variables are pinned to. A fixed register counts as pinned.
    pub fn pinned(&self, chosen: impl Fn(&VarData) -> bool) -> WideBits {
        let mut registers = WideBits::EMPTY;
        for data in self.vars.values() {
            if let Some(pin) = data.pin.filter(|_| chosen(data)) {
                registers.insert_units(data.all(), pin);
            }
        }
        registers
    }

    /// Where the references of the ops at `positions` lie in [`refs`](Self::refs).
    #[inline]
    pub fn ref_indices(&self, positions: Positions) -> Range<usize> {
        let start =
            |position: Position| position.index().checked_sub(1).map_or(0, |before| self.ops[before].refs_end as usize);
        start(positions.start)..start(positions.end)
    }

    /// The one of `positions` whose op has the reference at `index`.
    pub fn position_of(&self, index: usize, positions: Positions) -> Position {
        let ops = &self.ops[positions.indices()];
        positions.start + ops.partition_point(|op| op.refs_end as usize <= index) as u32
    }

    #[inline]
    pub fn refs_in(&self, positions: Positions) -> &[Ref] {
        &self.refs[self.ref_indices(positions)]
    }

    #[inline]
    pub fn refs_at(&self, position: Position) -> &[Ref] {
        self.refs_in(position.until(position + 1))
    }

    /// The result and the source of the op at `position`, if it copies one variable to another.
    #[inline]
    pub fn copy_at(&self, position: Position) -> Option<(&Ref, &Ref)> {
        match (self.op(position).kind, self.refs_at(position)) {
            (OpKind::Copy | OpKind::Move, [to, from])
                if to.writes != 0 && from.writes == 0 && to.hi - to.lo == from.hi - from.lo =>
            {
                Some((to, from))
            }
            _ => None,
        }
    }

    /// The zones of `block`, in order. The first holds its `Entry` and the last its `Exit`.
    #[inline]
    pub fn zones(&self, block: Block) -> impl Iterator<Item = Positions> {
        let Positions { mut start, end } = self.positions(block);
        std::iter::from_fn(move || {
            let zone = start
                .until((start + 1).until(end).iter().find(|&position| self.op(position).gap.is_some()).unwrap_or(end));
            start = zone.end;
            (zone.start < end).then_some(zone)
        })
    }

    /// Whether the op at `position` of `zone` only declares a unit for the blocks that follow, in a block
    /// with no gap. Such a unit needs a register only if it has one there.
    #[inline]
    pub fn is_floating(&self, position: Position, zone: Positions) -> bool {
        let is_block = || self.op(zone.start).kind == OpKind::Entry && self.op(zone.end - 1).kind == OpKind::Exit;
        let own = || self.refs_at(position)[0];
        let meets = |r: &Ref| r.var == own().var && (r.inputs() | r.defines()) & own().writes != 0;
        self.op(position).kind == OpKind::Declare
            && is_block()
            && !self.refs_in((position + 1).until(zone.end)).iter().any(meets)
    }

    /// Makes the reference at `index`, which belongs to the op at `position`, keep what `units` held where it writes them.
    pub fn keep(&mut self, position: Position, index: usize, units: Units) {
        self.refs[index].keep(units);
        let kind = &mut self.ops[position.index()].kind;
        *kind = kind.when_partial();
    }

    /// The first zone of `block`.
    pub fn head(&self, block: Block) -> Positions {
        self.zones(block).next().unwrap_or_default()
    }

    /// The last zone of `block`.
    pub fn tail(&self, block: Block) -> Positions {
        let Positions { start, end } = self.positions(block);
        start.until(end).iter().rfind(|&position| self.op(position).gap.is_some()).unwrap_or(start).until(end)
    }
}
