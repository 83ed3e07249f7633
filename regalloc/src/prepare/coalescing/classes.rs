//! Sets of variables that will become one, and the test of whether two such sets interfere.
//!
//! The test is Chaitin's: two units interfere if one is written while the other is live, unless the write copies the
//! other. A write that only declares a unit undefined does not count, since the unit may then hold whatever the other
//! does. There is no interference graph. The lighter class is looked up in an index of the heavier one, and is then
//! added to that index, so each variable is entered a logarithmic number of times. Most classes stay so light that it is
//! quicker to go through their members, and those have no index.

use crate::analysis::analysed::Analysed;
use crate::collections::bits::{Units, ones};
use crate::collections::table::Table;
use crate::ir::ids::Position;
use crate::ir::program::{OpKind, RefFlags, Var};
use crate::ir::space::Area;
use gpu_flow::EntityRef;
use std::collections::BTreeMap;
use std::ops::Range;

/// The weight from which a class has an index.
const INDEXED_WEIGHT: usize = 96;

/// One register of a variable.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    pub var: Var,
    pub unit: u8,
}

/// A position at which units of a variable get new contents, or must be kept clear of every other operand.
#[derive(Clone, Copy)]
struct Def {
    position: Position,
    units: Units,
    /// For a copy: its source, and how many units further on than in the result each register lies there.
    copies: Option<(Var, i16)>,
}

/// Where a variable lies in its class. The *leader* names the class, and offsets count from its unit 0.
#[derive(Clone, Copy)]
struct Member {
    leader: Var,
    offset: i16,
    /// The members of a class form a ring.
    next: Var,
}

/// What is known of a class, kept at its leader.
#[derive(Clone, Copy)]
struct Class {
    /// The member that covers all others.
    widest: Var,
    area: Area,
    align: u8,
    /// How many segments and writes its members have, and one more for each; 0 while they have not been counted.
    weight: usize,
    is_indexed: bool,
}

/// A leader, a unit of its class, and a position. They are packed into one number, so that the index compares them at once.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key(u128);

impl Key {
    fn new(leader: Var, unit: i16, position: Position) -> Self {
        let register = u64::from(leader.as_u32()) << 16 | u64::from(unit.cast_unsigned());
        Self(u128::from(register) << 64 | position.index() as u128)
    }

    fn has_register_of(self, other: Self) -> bool {
        self.0 >> 64 == other.0 >> 64
    }

    fn position(self) -> Position {
        Position::new(self.0 as u32 as usize)
    }
}

pub struct Classes<'a> {
    input: &'a Analysed,
    defs_of: Table<Def>,
    members: Vec<Member>,
    classes: Vec<Class>,
    /// For the start of each stretch over which a unit of a class is live, its end. The stretches are disjoint.
    live: BTreeMap<Key, Position>,
    /// For each write of a unit of a class: the register that it copies, if it is a copy.
    defs: BTreeMap<Key, Option<Part>>,
}

impl<'a> Classes<'a> {
    /// A class for each variable.
    pub fn new(input: &'a Analysed) -> Self {
        let vars = || input.program.vars.keys();
        let class = |var: Var| Class {
            widest: var,
            area: input.ranges.of(var).area,
            align: input.alignment(var).max(1),
            weight: 0,
            is_indexed: false,
        };
        Self {
            input,
            defs_of: find_defs(input),
            members: vars().map(|var| Member { leader: var, offset: 0, next: var }).collect(),
            classes: vars().map(class).collect(),
            live: BTreeMap::new(),
            defs: BTreeMap::new(),
        }
    }

    /// The register of the widest variable of its class that `part` becomes.
    pub fn resolve(&self, part: Part) -> Part {
        let (leader, unit) = self.locate(part);
        let var = self.classes[leader.index()].widest;
        Part { var, unit: (unit - self.members[var.index()].offset) as u8 }
    }

    /// Whether `var` shares its class with another variable.
    pub fn is_merged(&self, var: Var) -> bool {
        self.members[var.index()].next != var
    }

    /// Whether a variable other than that of `part` is live in its register after `position`.
    pub fn is_shared_at(&self, part: Part, position: Position) -> bool {
        let (leader, unit) = self.locate(part);
        // The stretches are merged, so another is live here if one reaches back past this write.
        self.is_merged(leader) && self.is_live(leader, unit, position) && self.is_live(leader, unit, position - 1)
    }

    /// Merges two classes so that `a` and `b` are one register. Returns whether they now are. One class must lie
    /// wholly within the other, so that no tuple grows.
    pub fn merge(&mut self, a: Part, b: Part) -> bool {
        let (mut heavy, mut light) = (self.locate(a), self.locate(b));
        if heavy.0 == light.0 {
            return heavy == light;
        }
        let weights = [self.weight(heavy.0), self.weight(light.0)];
        if weights[0] < weights[1] {
            (heavy, light) = (light, heavy);
        }
        let shift = heavy.1 - light.1;
        let Some(merged) = self.combined(heavy.0, light.0, shift) else { return false };
        let is_indexed = self.classes[heavy.0.index()].weight >= INDEXED_WEIGHT;
        if is_indexed && !std::mem::replace(&mut self.classes[heavy.0.index()].is_indexed, true) {
            self.for_each_member(heavy.0, Self::enter);
        }
        if self.ring(light.0).any(|var| self.interferes(var, heavy.0, light.0, shift)) {
            return false;
        }
        self.for_each_member(light.0, |this, var| {
            let member = &mut this.members[var.index()];
            (member.leader, member.offset) = (heavy.0, member.offset + shift);
        });
        if is_indexed {
            self.for_each_member(light.0, Self::enter);
        }
        let after_heavy = self.members[heavy.0.index()].next;
        self.members[heavy.0.index()].next = std::mem::replace(&mut self.members[light.0.index()].next, after_heavy);
        self.classes[heavy.0.index()] = Class { weight: weights[0] + weights[1], is_indexed, ..merged };
        true
    }

    fn locate(&self, Part { var, unit }: Part) -> (Var, i16) {
        let member = self.members[var.index()];
        (member.leader, member.offset + i16::from(unit))
    }

    fn ring(&self, first: Var) -> impl Iterator<Item = Var> {
        std::iter::successors(Some(first), move |var| {
            Some(self.members[var.index()].next).filter(|&next| next != first)
        })
    }

    fn for_each_member(&mut self, first: Var, mut visit: impl FnMut(&mut Self, Var)) {
        let mut var = first;
        loop {
            visit(self, var);
            var = self.members[var.index()].next;
            if var == first {
                break;
            }
        }
    }

    /// Each member of a class that has the class's `unit`, and which of its own units that is.
    fn holders(&self, leader: Var, unit: i16) -> impl Iterator<Item = (Var, u8)> {
        self.ring(leader).filter_map(move |var| {
            let own = u8::try_from(unit - self.members[var.index()].offset).ok()?;
            (u32::from(own) < Units::BITS).then_some((var, own))
        })
    }

    fn weight(&mut self, leader: Var) -> usize {
        let weight = &mut self.classes[leader.index()].weight;
        if *weight == 0 {
            *weight = self.input.ranges.segments(leader).count() + self.defs_of.row(leader.index()).len() + 1;
        }
        *weight
    }

    /// The class that the two would make, if one holds the other at an aligned offset and some registers suit both.
    fn combined(&self, heavy: Var, light: Var, shift: i16) -> Option<Class> {
        let extent = |leader: Var, shift: i16| {
            let class = self.classes[leader.index()];
            let (data, start) =
                (&self.input.program.vars[class.widest], self.members[class.widest.index()].offset + shift);
            // Of two that are equally wide, the one that is less free leads, so that its pin or its limits hold.
            (class, start, data.width, data.mobility)
        };
        let mut both = [extent(heavy, 0), extent(light, shift)];
        if (both[0].2, both[0].3) > (both[1].2, both[1].3) {
            both.swap(0, 1);
        }
        let [(inner, inner_start, inner_width, _), (outer, outer_start, width, _)] = both;
        let offset = u8::try_from(inner_start - outer_start).ok()?;
        let area = outer.area.meet(inner.area);
        (offset + inner_width <= width && offset.is_multiple_of(inner.align) && area.holds(area.start, width))
            .then_some(Class { area, align: outer.align.max(inner.align), ..outer })
    }

    /// Whether `var`, of the class `light`, would interfere with the class `heavy` once it has moved by `shift`.
    fn interferes(&self, var: Var, heavy: Var, light: Var, shift: i16) -> bool {
        let base = self.members[var.index()].offset + shift;
        // A copy from what will be the same register changes nothing.
        let changes = |source: Option<Part>, unit: i16| {
            source.is_none_or(|source| ![(heavy, unit), (light, unit - shift)].contains(&self.locate(source)))
        };
        let is_overwritten = self.input.ranges.segments(var).any(|segment| {
            ones(segment.units)
                .map(|unit| base + i16::from(unit))
                .any(|unit| self.is_written(heavy, unit, segment.start..segment.end, |source| changes(source, unit)))
        });
        is_overwritten
            || self.defs_of.row(var.index()).iter().any(|def| {
                ones(def.units).any(|own| {
                    let unit = base + i16::from(own);
                    changes(def.source_of(own), unit) && self.is_live(heavy, unit, def.position)
                })
            })
    }

    /// Whether `unit` of a class has a write within `stretch` that `counts`, which is told what the write copies.
    fn is_written(
        &self,
        leader: Var,
        unit: i16,
        stretch: Range<Position>,
        counts: impl Fn(Option<Part>) -> bool,
    ) -> bool {
        if !self.classes[leader.index()].is_indexed {
            return self.holders(leader, unit).any(|(var, own)| {
                let is_there = |def: &&Def| stretch.contains(&def.position) && def.units >> own & 1 == 1;
                self.defs_of.row(var.index()).iter().filter(is_there).any(|def| counts(def.source_of(own)))
            });
        }
        let mut defs = self.defs.range(Key::new(leader, unit, stretch.start)..Key::new(leader, unit, stretch.end));
        defs.any(|(_, &source)| counts(source))
    }

    fn is_live(&self, leader: Var, unit: i16, position: Position) -> bool {
        if !self.classes[leader.index()].is_indexed {
            return self.holders(leader, unit).any(|(var, own)| {
                let mut segments = self.input.ranges.segments(var);
                segments
                    .any(|segment| (segment.start..segment.end).contains(&position) && segment.units >> own & 1 == 1)
            });
        }
        self.last_stretch(Key::new(leader, unit, position)).is_some_and(|(_, end)| position < end)
    }

    /// The key and the end of the last stretch of the same unit that starts no later than `key`.
    fn last_stretch(&self, key: Key) -> Option<(Key, Position)> {
        let (&start, &end) = self.live.range(..=key).next_back()?;
        start.has_register_of(key).then_some((start, end))
    }

    /// Adds `var` to the index of its class.
    fn enter(&mut self, var: Var) {
        let Member { leader, offset, .. } = self.members[var.index()];
        for segment in self.input.ranges.segments(var) {
            for unit in ones(segment.units).map(|unit| offset + i16::from(unit)) {
                let (mut start, mut end) = (segment.start, segment.end);
                while let Some((key, other_end)) = self.last_stretch(Key::new(leader, unit, end))
                    && other_end >= start
                {
                    end = end.max(other_end);
                    // The stretch that starts first is the last to be met, and the insertion replaces it.
                    if key.position() <= start {
                        start = key.position();
                        break;
                    }
                    self.live.remove(&key);
                }
                self.live.insert(Key::new(leader, unit, start), end);
            }
        }
        for def in self.defs_of.row(var.index()) {
            for own in ones(def.units) {
                let (unit, source) = (offset + i16::from(own), def.source_of(own));
                if source.is_none_or(|source| self.locate(source) != (leader, unit)) {
                    let key = Key::new(leader, unit, def.position);
                    // If a position has two entries, one is for an early clobber by the next op, which is no copy.
                    self.defs.entry(key).and_modify(|known| *known = None).or_insert(source);
                }
            }
        }
    }
}

impl Def {
    fn source_of(&self, unit: u8) -> Option<Part> {
        self.copies.map(|(var, distance)| Part { var, unit: (i16::from(unit) + distance) as u8 })
    }
}

fn find_defs(input: &Analysed) -> Table<Def> {
    let (program, mut defs) = (&input.program, gpu_flow::with_room(input.program.ops.len()));
    for position in program.all_positions().iter() {
        let (kind, copy) = (program.op(position).kind, program.copy_at(position));
        for r in program.refs_at(position) {
            if r.flags.has(RefFlags::EARLY) {
                defs.push((r.var.as_u32(), Def { position: position - 1, units: r.inputs(), copies: None }));
            }
            if r.writes != 0 && !matches!(kind, OpKind::Declare | OpKind::Undefined) {
                let copies = copy.map(|(to, from)| (from.var, i16::from(from.lo) - i16::from(to.lo)));
                defs.push((r.var.as_u32(), Def { position, units: r.writes, copies }));
            }
        }
    }
    Table::of(program.vars.len(), &defs)
}
