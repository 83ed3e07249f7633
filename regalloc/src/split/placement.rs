//! Decides where the operands of one instruction go, during the [splitter](crate::split).
//!
//! Only operands need their registers side by side and in a class. Every other live unit merely lives through the
//! instruction, and any register can hold it. We call those *bystanders*.
//! So the operands are placed first, where that moves least, and
//! the bystanders in their way take what is left.

use super::state::Splitter;
use crate::collections::bits::{Bits, Units, ones, span};
use crate::ir::ids::{Position, UnitId};
use crate::ir::program::{OpKind, Ref, RefFlags, Var};
use crate::ir::space::Area;
use gpu_flow::EntityRef;
use smallvec::SmallVec;

/// The search for a placement gives up after this many tries.
const SEARCH_BUDGET: u32 = 20_000;

/// How many positions ahead a register is looked at.
const HORIZON: u32 = 4096;

/// What a move costs, in the units of [`Splitter::cost`].
const MOVE: u32 = 2;

/// What one reference requires of the registers at which it is placed. The masks count from its unit `lo`.
#[derive(Clone, Copy)]
pub struct Requirement<'a> {
    pub r: &'a Ref,
    /// The number of unit `lo`.
    pub first: UnitId,
    /// The units whose contents must be brought along.
    pub carried: Units,
    inputs: Units,
    outputs: Units,
    /// The units that must outlast the op's clobbers.
    survivors: Units,
}

/// The registers that the operands placed so far take, while the op reads and after it writes.
#[derive(Clone, Copy)]
pub struct Claims<const W: usize> {
    pub inputs: Bits<W>,
    pub outputs: Bits<W>,
    form: Area,
}

pub type OperandStarts = SmallVec<[u16; 8]>;

/// What stands around the op that is being placed.
struct Surroundings<const W: usize> {
    position: Position,
    bystanders: Bits<W>,
    immovable: Bits<W>,
    clobbered: Bits<W>,
}

impl<'a, const W: usize> Splitter<'a, '_, W> {
    pub(super) fn requirement(&self, r: &'a Ref) -> Requirement<'a> {
        let (inputs, first) = (r.inputs(), self.unit(r.var, r.lo));
        let survivors = inputs & r.after & !r.kills();
        let [carried, inputs, outputs, survivors] =
            [inputs & r.before(), inputs, r.defines() | survivors, survivors].map(|units| units >> r.lo);
        Requirement { r, first, carried, inputs, outputs, survivors }
    }

    /// Where each of `requirements` starts. `bystanders` are the registers of all other live units.
    pub(super) fn place(
        &mut self,
        requirements: &[Requirement],
        position: Position,
        bystanders: Bits<W>,
    ) -> Option<(OperandStarts, Claims<W>)> {
        let clobbered = self.input.program.clobbered_at(position).resized();
        let around = Surroundings { position, bystanders, immovable: bystanders & self.unsplittable, clobbered };
        let nothing = Claims { inputs: Bits::EMPTY, outputs: Bits::EMPTY, form: Area::ALL };
        let mut order: SmallVec<[usize; 8]> = (0..requirements.len()).collect();
        let size = |requirement: &Requirement| std::cmp::Reverse(requirement.r.hi - requirement.r.lo);
        order.sort_by_key(|&index| {
            (
                !self.input.is_unsplittable(requirements[index].r.var),
                requirements[index].carried == 0,
                size(&requirements[index]),
            )
        });
        let mut starts = OperandStarts::from_elem(0, requirements.len());
        let greedy = order.iter().try_fold(nothing, |claims, &index| {
            let source = (matches!(self.input.program.op(position).kind, OpKind::Copy | OpKind::Move)
                && index != order[0])
                .then(|| starts[order[0]]);
            starts[index] = self.cheapest(
                &requirements[index],
                self.candidates(&requirements[index], &around, &claims),
                &around,
                source,
            )?;
            Some(self.claim(claims, &requirements[index], starts[index]))
        });
        let claims = greedy.filter(|claims| self.leaves_room(claims, &around)).or_else(|| {
            // The operands are in each other's way, or leave a bystander nowhere to go.
            order.sort_by_key(|&index| {
                (!self.input.is_unsplittable(requirements[index].r.var), size(&requirements[index]))
            });
            let mut searched = starts.clone();
            let mut search = |roomy| {
                self.search((requirements, &order), &around, nothing, (&mut searched, &mut { SEARCH_BUDGET }), roomy)
            };
            let found = search(true).or_else(|| if greedy.is_none() { search(false) } else { None });
            found.inspect(|_| starts = searched).or(greedy)
        })?;
        Some((starts, claims))
    }

    fn leaves_room(&self, claims: &Claims<W>, around: &Surroundings<W>) -> bool {
        let taken = claims.inputs | claims.outputs | around.clobbered;
        (around.bystanders & taken).is_empty() || around.bystanders.count() <= (self.usable - taken).count()
    }

    /// Tries the placements of the operands in `order` by backtracking. With `roomy`, it accepts only one that leaves a
    /// register for every bystander.
    fn search(
        &self,
        (requirements, order): (&[Requirement], &[usize]),
        around: &Surroundings<W>,
        claims: Claims<W>,
        (starts, budget): (&mut OperandStarts, &mut u32),
        roomy: bool,
    ) -> Option<Claims<W>> {
        if roomy && !self.leaves_room(&claims, around) {
            return None;
        }
        let Some((&index, rest)) = order.split_first() else { return Some(claims) };
        let requirement = &requirements[index];
        let candidates = self.candidates(requirement, around, &claims);
        let current = self.implied(requirement).find(|&at| candidates.contains(at));
        current.into_iter().chain(candidates.iter()).find_map(|at| {
            *budget = budget.checked_sub(1)?;
            starts[index] = at;
            self.search((requirements, rest), around, self.claim(claims, requirement, at), (starts, budget), roomy)
        })
    }

    #[inline]
    fn claim(&self, mut claims: Claims<W>, requirement: &Requirement, at: u16) -> Claims<W> {
        claims.inputs.insert_units(requirement.inputs, at);
        claims.outputs.insert_units(requirement.outputs, at);
        if requirement.r.flags.has(RefFlags::FORM) {
            claims.form = self.space.file_around(at);
        }
        claims
    }

    /// Where `requirement` may start, whichever bystanders are there.
    #[inline]
    fn candidates(&self, requirement: &Requirement, around: &Surroundings<W>, claims: &Claims<W>) -> Bits<W> {
        let Ref { var, lo, hi, align, area, flags, .. } = *requirement.r;
        let area = if flags.has(RefFlags::FORM) { area.meet(claims.form) } else { area };
        let starts = match self.homes[var.index()].filter(|_| self.input.is_unsplittable(var)) {
            Some(home) if area.holds(home + u16::from(lo), hi - lo) => Bits::placed(1, home + u16::from(lo)),
            Some(_) => Bits::EMPTY,
            None => self.starts.of(area, hi - lo) & Bits::aligned(align, self.input.program.vars[var].offset + lo),
        };
        let starts = starts - (claims.inputs | around.immovable).blocked_bases(requirement.inputs);
        starts
            - (claims.outputs | around.immovable).blocked_bases(requirement.outputs)
            - around.clobbered.blocked_bases(requirement.survivors)
    }

    /// The starts at which some carried unit of `requirement` is already in place.
    fn implied(&self, requirement: &Requirement) -> impl Iterator<Item = u16> {
        ones(requirement.carried).flat_map(|offset| {
            let unit = requirement.first.plus(offset);
            [self.occupants.register(unit), self.occupants.copy(unit)]
                .into_iter()
                .flatten()
                .filter_map(move |reg| reg.checked_sub(offset.into()))
        })
    }

    /// The one of `candidates` that needs the fewest moves.
    fn cheapest(
        &mut self,
        requirement: &Requirement,
        candidates: Bits<W>,
        around: &Surroundings<W>,
        copy_source: Option<u16>,
    ) -> Option<u16> {
        let Ref { var, lo, .. } = *requirement.r;
        // An instruction with a form for each file draws its operands to the file of their home.
        let home = self.homes[var.index()].map(|home| home + u16::from(lo));
        let form = home.filter(|_| requirement.r.flags.has(RefFlags::FORM)).map(|home| self.space.file_around(home));
        let candidates = form.map_or(candidates, |file| candidates.preferring(file.registers()));
        let siblings = ones(requirement.r.after & !span(lo, requirement.r.hi) & !requirement.r.kills()).take(1);
        let beside_siblings = siblings
            .filter_map(|unit| {
                (self.occupants.register(self.unit(var, unit))? + u16::from(lo)).checked_sub(unit.into())
            })
            .next();

        let (mut best, mut last) = (None::<(u32, u16)>, None);
        for at in
            self.implied(requirement).chain(beside_siblings).chain(copy_source.filter(|_| home.is_none())).chain(home)
        {
            if last.replace(at) != Some(at) && candidates.contains(at) {
                let cost = self.cost(requirement, at, around);
                if cost == 0 {
                    return Some(at);
                }
                best = best.filter(|best| best.0 <= cost).or(Some((cost, at)));
            }
        }
        // Away from its siblings, a part will have to be moved again.
        let elsewhere = MOVE * requirement.carried.count_ones()
            + if beside_siblings.is_some() { MOVE * requirement.outputs.count_ones() } else { 1 };
        if let Some((_, at)) = best.filter(|best| best.0 <= elsewhere) {
            return Some(at);
        }
        let units = requirement.inputs | requirement.outputs;
        let mut pool = candidates - around.bystanders.blocked_bases(units);
        pool = pool.avoiding(self.occupants.busy.blocked_bases(requirement.inputs));
        if pool.is_empty() {
            let least = candidates.iter().map(|at| self.cost(requirement, at, around)).min()?;
            candidates.iter().filter(|&at| self.cost(requirement, at, around) == least).for_each(|at| pool.insert(at));
        }
        let whole = requirement.carried == 0;
        self.reserve(var, (lo, requirement.inputs | requirement.outputs), pool, around.position, whole)
    }

    /// What starting `requirement` at `at` costs in moves, now and later.
    #[inline]
    fn cost(&self, requirement: &Requirement, at: u16, around: &Surroundings<W>) -> u32 {
        let unit_cost = |offset: u8| {
            let (unit, reg) = (requirement.first.plus(offset), at + u16::from(offset));
            let is = |units: Units| units >> offset & 1 == 1;
            let in_place = self.occupants.register(unit) == Some(reg) || self.occupants.copy(unit) == Some(reg);
            let bringing = if is(requirement.carried) && !in_place { MOVE } else { 0 };
            let clearing = match self.occupants.occupant(reg) {
                Some(other) if around.bystanders.contains(reg) => self.displacement_cost(other, reg),
                Some(other) if is(requirement.inputs) && self.owners[other.index()] != requirement.r.var => MOVE,
                _ => 0,
            };
            bringing + clearing
        };
        ones(requirement.inputs | requirement.outputs).map(unit_cost).sum()
    }

    /// What it costs to move the bystander `unit` out of `reg`.
    fn displacement_cost(&self, unit: UnitId, reg: u16) -> u32 {
        let var = self.owners[unit.index()];
        match self.home_of(unit) {
            // It is in the wrong file, and has to go home some time.
            Some(home)
                if self.space.file_around(home) != self.space.file_around(reg)
                    && !self.occupants.busy.contains(home) =>
            {
                1
            }
            // It will have to be moved back.
            _ if self.input.is_global(var) || self.input.program.vars[var].width > 1 => 2 * MOVE,
            _ => MOVE,
        }
    }

    /// Picks from `pool` the start for `units` of `var`, counted from its unit `lo`, that other variables'
    /// homes leave alone for longest, and marks it as taken. With `whole`, it tries to leave room for the
    /// rest of the variable.
    pub(super) fn reserve(
        &mut self,
        var: Var,
        (lo, units): (u8, Units),
        pool: Bits<W>,
        now: Position,
        whole: bool,
    ) -> Option<u16> {
        let (data, range) = (&self.input.program.vars[var], self.input.ranges.of(var));
        let home_file = self.homes[var.index()].map_or(self.space.main, |home| self.space.file_around(home));
        let pool = pool.preferring(home_file.registers());
        let bases =
            pool.shifted_down(lo) & Bits::aligned(range.align, data.offset) & self.starts.of(Area::ALL, data.width);
        let bases = bases - self.occupants.busy.blocked_bases(data.all() & !(units << lo));
        let (pool, units, shift) = if whole && !bases.is_empty() { (bases, data.all(), lo) } else { (pool, units, 0) };
        let is_visit = self.space.file_around(pool.first()?) != home_file && !whole;
        let end = range.end.min(now + if is_visit { 4 } else { HORIZON }).max(now + 1);
        // The longest stretch for which something is free, to within a quarter.
        let free_for = |reach: u32| pool - self.matrix.taken(now, now + reach).blocked_bases(units);
        let (mut reach, mut free) = (end.since(now), free_for(end.since(now)));
        if free.is_empty() {
            let mut too_far = reach;
            (reach, free) = (0, pool);
            while too_far - reach > 1 + reach / 4 {
                let middle = if too_far > 4 * reach.max(1) {
                    (u64::from(too_far) * u64::from(reach.max(1))).isqrt() as u32
                } else {
                    reach.midpoint(too_far)
                };
                match free_for(middle) {
                    none if none.is_empty() => too_far = middle,
                    some => (reach, free) = (middle, some),
                }
            }
        }
        let at = free.preferring(Bits::aligned(1 << units.count_ones().max(1).ilog2().min(3), 0)).first()?;
        self.matrix.take_units(now, now + reach.max(1), units, at);
        Some(at + u16::from(shift))
    }
}
