//! Which values to compute again.
//!
//! At a hot point, the values that stay live must *cut* the graph of expressions: all that is needed later follows from
//! them. The cheapest cut is seldom found one value at a time, because sources are shared: 256 addresses may be the sums
//! of 16 rows and 16 columns, none of which is live. So each source is charged to its users in equal shares, as the *area
//! flow* of technology mapping does, and a value is a candidate if its shares come to less than itself. Candidates are
//! then taken from the cheapest on, with exact accounts, until the point fits. Whatever did not pay in the end is undone.

use gpu_flow::EntityRef;

use super::hot_points::{HotPoints, MOST_POINTS};
use super::recipes::{Recipe, Recipes, Repeated};
use crate::function::Value;
use crate::program::{Atom, Program};

/// The most instructions that one use may repeat.
const LONGEST: u8 = 8;

/// What an instruction more in a copy counts for, in the unit of [`Size::weight`](crate::program::Size::weight).
const INSTRUCTION_WEIGHT: f32 = 0.6;

/// What is decided about a value.
#[derive(Clone, Copy, Default)]
pub struct Decision {
    /// Its uses read copies.
    pub is_rematerialised: bool,
    /// A copy that needs it computes it too.
    pub is_expanded: bool,
    /// The longest copy that reads it so far, and how often such copies run.
    above: u8,
    runs_above: u32,
}

/// What a value would cost at one point.
#[derive(Clone, Copy, Default)]
struct Estimate {
    /// The number of the survey for which the other fields hold.
    survey: u32,
    /// Its shares of the sources that would have to be live.
    weight: f32,
    /// The instructions of a copy.
    length: u8,
    /// Whether a copy that needs it does better to compute it than to keep it.
    is_cheaper_expanded: bool,
}

enum Undo {
    Live(Atom, u64),
    Decision(Value, Decision),
}

struct Cut<'a> {
    program: &'a Program,
    recipes: &'a Recipes,
    live: Vec<u64>,
    excess: [i32; MOST_POINTS],
    decisions: Vec<Decision>,
    log: Vec<Undo>,
    /// The point at hand, as a set.
    point: u64,
    survey: u32,
    /// For each atom, the last survey that met it, and how many of that survey's values need it.
    users: Vec<(u32, u32)>,
    /// For each value, the last survey that counted its sources.
    counted: Vec<u32>,
    estimates: Vec<Estimate>,
}

/// A decision for each value, unless none is to be computed again.
pub fn choose(program: &Program, recipes: &Recipes, points: &HotPoints, price: f32) -> Option<Vec<Decision>> {
    let is_live = |value: Value| program.atoms_of(value).any(|atom| points.live[atom.index()] != 0);
    let serves = |value: &Value| recipes.of(*value).is_some_and(|recipe| recipe.serves_all_uses) && is_live(*value);
    let values: Vec<_> = program.values.keys().filter(serves).collect();
    // An earlier round's copies belong to their blocks, so no copy elsewhere may read them. A load stays in its own.
    let may_leave = recipes.repeated == Repeated::Computations;
    let blank = |value| Decision { is_expanded: may_leave && program.is_new(value), ..Decision::default() };
    let mut cut = Cut {
        program,
        recipes,
        live: points.live.clone(),
        excess: std::array::from_fn(|at| points.points.get(at).map_or(0, |point| point.excess)),
        decisions: program.values.keys().map(blank).collect(),
        log: Vec::new(),
        point: 0,
        survey: 0,
        users: vec![(0, 0); program.atoms.len()],
        counted: vec![0; program.values.len()],
        estimates: vec![Estimate::default(); program.values.len()],
    };
    let mut order: Vec<_> = points.points.iter().enumerate().collect();
    order.sort_by_key(|(_, point)| std::cmp::Reverse((point.frequency, point.excess)));
    for (at, point) in order {
        if cut.excess[at] > 0 {
            cut.point = 1 << at;
            let candidates = cut.candidates(&values, price * point.frequency as f32);
            cut.take(&candidates, at, points);
        }
    }
    cut.decisions.iter().any(|decision| decision.is_rematerialised).then_some(cut.decisions)
}

impl<'a> Cut<'a> {
    /// Those of `values` that free registers at the point for less than `price` each, the cheapest first.
    fn candidates(&mut self, values: &[Value], price: f32) -> Vec<Value> {
        let is_open = |value: &Value| !self.decisions[value.index()].is_rematerialised && self.freed(*value) > 0.0;
        let mut candidates: Vec<_> = values.iter().copied().filter(is_open).map(|value| (0.0, value)).collect();
        // A value that drops out leaves larger shares to the others, so those are looked at once more.
        for _ in 0..2 {
            let count = candidates.len();
            self.survey += 1;
            candidates.iter().for_each(|&(_, value)| self.count_users(value, 1));
            candidates.retain_mut(|(cost, value)| {
                let (estimate, decision) = (self.estimate(*value, 1), self.decisions[value.index()]);
                let registers = (self.freed(*value) - estimate.weight) / 16.0;
                let runs = self.recipes.of(*value).map_or(0, |recipe| recipe.runs).saturating_add(decision.runs_above);
                *cost = runs as f32 * f32::from(estimate.length) / registers;
                registers > 0.1 && *cost < price && estimate.length.saturating_add(decision.above) <= LONGEST
            });
            if candidates.len() == count {
                break;
            }
        }
        candidates.sort_by(|a, b| a.0.total_cmp(&b.0));
        candidates.into_iter().map(|(_, value)| value).collect()
    }

    /// Takes `candidates` until point number `at` fits, and keeps as many of them as leave the least excess over all points.
    fn take(&mut self, candidates: &[Value], at: usize, points: &HotPoints) {
        let total = |excess: &[i32; MOST_POINTS]| {
            let costs =
                points.points.iter().zip(excess).map(|(point, &it)| i64::from(point.frequency) * i64::from(it.max(0)));
            costs.sum::<i64>()
        };
        self.log.clear();
        let mut best = (total(&self.excess), self.excess, 0);
        for &value in candidates {
            if self.excess[at] <= 0 {
                break;
            }
            self.rematerialise(value);
            if total(&self.excess) < best.0 {
                best = (total(&self.excess), self.excess, self.log.len());
            }
        }
        self.excess = best.1;
        for undo in self.log.drain(best.2..).rev() {
            match undo {
                Undo::Live(atom, points) => self.live[atom.index()] = points,
                Undo::Decision(value, decision) => self.decisions[value.index()] = decision,
            }
        }
    }

    /// The weight of what `value` no longer takes at the point if its uses read copies.
    fn freed(&self, value: Value) -> f32 {
        let stays = self.recipes.of(value).map_or(u64::MAX, |recipe| recipe.stays_live);
        let atoms = self.program.atoms_of(value).filter(|atom| self.live[atom.index()] & !stays & self.point != 0);
        atoms.map(|atom| self.program.atoms[atom].size().weight()).sum::<i32>() as f32
    }

    fn sources(&self, value: Value) -> impl Iterator<Item = Atom> + use<'a> {
        let (nodes, program) = (self.recipes.of(value).into_iter().flat_map(Recipe::nodes), self.program);
        nodes.flat_map(move |node| program.refs(node)).filter(|r| r.reads).map(|r| r.atom)
    }

    /// Whether a copy can read `atom` without raising the demand at the point.
    fn is_at_hand(&self, atom: Atom) -> bool {
        let data = self.program.atoms[atom];
        !self.decisions[data.value.index()].is_expanded
            && (self.live[atom.index()] & self.point != 0 || data.size().weight() == 0)
    }

    fn count_users(&mut self, value: Value, depth: u8) {
        if depth > LONGEST || std::mem::replace(&mut self.counted[value.index()], self.survey) == self.survey {
            return;
        }
        for atom in self.sources(value) {
            if !self.is_at_hand(atom) {
                let users = &mut self.users[atom.index()];
                *users = (self.survey, if users.0 == self.survey { users.1 + 1 } else { 1 });
                self.count_users(self.program.value_of(atom), depth + 1);
            }
        }
    }

    fn estimate(&mut self, value: Value, depth: u8) -> Estimate {
        if self.estimates[value.index()].survey == self.survey {
            return self.estimates[value.index()];
        }
        let mut estimate = Estimate { survey: self.survey, weight: 0.0, length: 1, is_cheaper_expanded: false };
        if depth > LONGEST || self.recipes.of(value).is_none() {
            return Estimate { weight: f32::INFINITY, ..estimate };
        }
        for atom in self.sources(value) {
            if self.is_at_hand(atom) {
                continue;
            }
            let source = self.program.value_of(atom);
            let (own, (survey, users)) = (self.estimate(source, depth + 1), self.users[atom.index()]);
            let users = if survey == self.survey { users as f32 } else { 1.0 };
            if self.decisions[source.index()].is_expanded || own.is_cheaper_expanded {
                estimate.weight += own.weight / users;
                estimate.length = estimate.length.saturating_add(own.length);
            } else {
                estimate.weight += self.program.atoms[atom].size().weight() as f32 / users;
            }
        }
        // Expanding it frees its registers once, and adds its instructions to the copy of every user.
        let users = self.program.atoms_of(value).map(|atom| self.users[atom.index()]).filter(|it| it.0 == self.survey);
        let instructions = users.map(|it| it.1).max().unwrap_or(1) as f32 * f32::from(estimate.length);
        let kept: i32 = self.program.atoms_of(value).map(|atom| self.program.atoms[atom].size().weight()).sum();
        estimate.is_cheaper_expanded = self.decisions[value.index()].above == 0
            && estimate.length < LONGEST - 2
            && estimate.weight + INSTRUCTION_WEIGHT * instructions < kept as f32;
        self.estimates[value.index()] = estimate;
        estimate
    }

    fn rematerialise(&mut self, value: Value) {
        let Some(recipe) = self.recipes.of(value) else { return };
        let decision = self.decisions[value.index()];
        let Some(length) = self.length(value, LONGEST.saturating_sub(decision.above)) else { return };
        self.decide(value, Decision { is_rematerialised: true, is_expanded: true, ..decision });
        let mut points = 0;
        for atom in self.program.atoms_of(value) {
            points |= self.live[atom.index()];
            self.set_live(atom, self.live[atom.index()] & recipe.stays_live);
        }
        self.need_sources(value, points, (length + decision.above, recipe.runs.saturating_add(decision.runs_above)));
    }

    /// Whether a copy that needs `atom` is to compute it.
    fn expands(&self, atom: Atom) -> bool {
        let value = self.program.value_of(atom).index();
        let (decision, estimate) = (self.decisions[value], self.estimates[value]);
        let is_cheaper = estimate.survey == self.survey && estimate.is_cheaper_expanded && decision.above == 0;
        decision.is_expanded || (is_cheaper && !self.is_at_hand(atom))
    }

    /// The instructions of a copy of `value` as things now stand, if there are at most `most`.
    fn length(&self, value: Value, most: u8) -> Option<u8> {
        self.recipes.of(value).filter(|_| most > 0)?;
        let mut expanded = self.sources(value).filter(|&atom| self.expands(atom));
        expanded.try_fold(1, |length, atom| Some(length + self.length(self.program.value_of(atom), most - length)?))
    }

    /// Makes what a copy of `value` reads live at `points`. The copy is part of one of `length` that has so many `runs`.
    fn need_sources(&mut self, value: Value, points: u64, (length, runs): (u8, u32)) {
        for atom in self.sources(value) {
            let source = self.program.value_of(atom);
            let decision = self.decisions[source.index()];
            if self.expands(atom) {
                self.decide(source, Decision { is_expanded: true, ..decision });
                self.need_sources(source, points, (length, runs));
            } else {
                let (above, runs_above) = (decision.above.max(length), decision.runs_above.saturating_add(runs));
                self.decide(source, Decision { above, runs_above, ..decision });
                self.set_live(atom, self.live[atom.index()] | points);
            }
        }
    }

    fn decide(&mut self, value: Value, decision: Decision) {
        self.log.push(Undo::Decision(value, std::mem::replace(&mut self.decisions[value.index()], decision)));
    }

    fn set_live(&mut self, atom: Atom, points: u64) {
        let old = std::mem::replace(&mut self.live[atom.index()], points);
        self.log.push(Undo::Live(atom, old));
        let (size, mut changed) = (self.program.atoms[atom].size().vector, old ^ points);
        while changed != 0 {
            let at = changed.trailing_zeros();
            self.excess[at as usize] += if points >> at & 1 == 1 { size } else { -size };
            changed &= changed - 1;
        }
    }
}
