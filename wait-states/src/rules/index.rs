//! A target's rules of distance, indexed so that a question about all of them is a few operations on bit sets.

use super::rule::{Rule, Side};
use super::vocabulary::{Class, Clock, Ticks, Uses};

/// A set of a target's rules of distance, by their places in its list.
pub(crate) type RuleSet = u64;

/// No rule asks for this distance or more.
pub(crate) const HORIZON: u8 = 32;

/// In place of a producer's column in [`Rule::distances`]: the one with the longest distance.
pub(crate) const ANY_SPEED: u8 = 4;

/// The places of the members of `set`.
#[inline]
pub(crate) fn members(mut set: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let index = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(index)
    })
}

/// The rules in which an instruction takes each part.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Parts {
    pub produces: RuleSet,
    pub consumes: RuleSet,
    /// Those that it consumes, and at a call or a return those that must have drained.
    pub meets: RuleSet,
    pub ends: RuleSet,
}

/// The producers, or the consumers, of all rules.
#[derive(Clone, Debug)]
struct Sides {
    /// For each class, the rules that admit it and those that exclude it.
    by_class: [[RuleSet; 2]; 64],
    by_use: [RuleSet; 32],
    without_use: RuleSet,
}

impl Sides {
    fn new(sides: impl Iterator<Item = Side>) -> Self {
        let mut all = Self { by_class: [[0; 2]; 64], by_use: [0; 32], without_use: 0 };
        for (index, side) in sides.enumerate() {
            members(side.any.bits()).for_each(|class| all.by_class[class][0] |= 1 << index);
            members(side.none.bits()).for_each(|class| all.by_class[class][1] |= 1 << index);
            members(side.uses.bits().into()).for_each(|each| all.by_use[each] |= 1 << index);
            all.without_use |= RuleSet::from(side.uses.is_empty()) << index;
        }
        all
    }

    fn matching(&self, class: Class, uses: Uses) -> RuleSet {
        let rows = members(class.bits()).map(|class| self.by_class[class]);
        let [admitted, excluded] = rows.fold([0; 2], |sum, row| [sum[0] | row[0], sum[1] | row[1]]);
        admitted & !excluded & members(uses.bits().into()).fold(self.without_use, |set, each| set | self.by_use[each])
    }
}

/// The rules that one clock ends.
#[derive(Clone, Debug)]
struct Expiry {
    clock: Clock,
    rules: RuleSet,
    /// For each speed of the producer and each distance, the rules that have ended.
    ended: [[RuleSet; HORIZON as usize]; ANY_SPEED as usize + 1],
}

#[derive(Clone, Debug)]
pub(crate) struct Index {
    producers: Sides,
    consumers: Sides,
    /// For each class, the rules that it ends.
    ended_by: [RuleSet; 64],
    expiries: Vec<Expiry>,
    /// The rules that must have ended when control leaves the function.
    drained: RuleSet,
    /// The rules that need an instruction between producer and consumer.
    pub indirect: RuleSet,
    /// The rules that hold although producer and consumer share no register.
    pub unregistered: RuleSet,
    /// The classes that any rule names.
    pub classes: Class,
}

impl Index {
    pub fn new(rules: &[&Rule]) -> Self {
        debug_assert!(rules.len() <= RuleSet::BITS as usize && rules.iter().all(|rule| rule.longest() < HORIZON));
        let mut index = Self {
            producers: Sides::new(rules.iter().map(|rule| rule.producer)),
            consumers: Sides::new(rules.iter().map(|rule| rule.consumer)),
            ended_by: [0; 64],
            expiries: Vec::new(),
            drained: 0,
            indirect: 0,
            unregistered: 0,
            classes: Class::empty(),
        };
        index.unregistered = index.producers.without_use | index.consumers.without_use;
        for (place, rule) in rules.iter().enumerate() {
            members((rule.ended_by | Class::CALL).bits()).for_each(|class| index.ended_by[class] |= 1 << place);
            index.drained |= RuleSet::from(rule.drains) << place;
            index.indirect |= RuleSet::from(!rule.via.is_empty()) << place;
            index.classes |= rule.producer.any | rule.producer.none | rule.consumer.any | rule.consumer.none;
            index.classes |= rule.via | rule.ended_by;
            index.add_expiry(place, rule.clock, rule.distances);
            rule.ended_after.into_iter().for_each(|(clock, enough)| index.add_expiry(place, clock, [enough; 4]));
        }
        for row in index.expiries.iter_mut().flat_map(|expiry| &mut expiry.ended) {
            (1..row.len()).for_each(|age| row[age] |= row[age - 1]);
        }
        index
    }

    fn add_expiry(&mut self, place: usize, clock: Clock, distances: [u8; 4]) {
        if clock == Clock::Never {
            return;
        }
        let known = self.expiries.iter().position(|expiry| expiry.clock == clock).unwrap_or_else(|| {
            self.expiries.push(Expiry { clock, rules: 0, ended: Default::default() });
            self.expiries.len() - 1
        });
        let (expiry, longest) = (&mut self.expiries[known], distances.into_iter().fold(0, u8::max));
        expiry.rules |= 1 << place;
        for (row, distance) in expiry.ended.iter_mut().zip(distances.into_iter().chain([longest])) {
            row[usize::from(distance)] |= 1 << place;
        }
    }

    /// The parts of an instruction that has `class` and may have `uses`.
    pub fn parts(&self, class: Class, uses: Uses) -> Parts {
        let consumes = self.consumers.matching(class, uses);
        let meets = consumes | if class.contains(Class::LEAVES) { self.drained } else { 0 };
        Parts { produces: self.producers.matching(class, uses), consumes, meets, ends: self.ends(class) }
    }

    /// The rules that an instruction of `class` ends.
    #[inline]
    pub fn ends(&self, class: Class) -> RuleSet {
        members(class.bits()).fold(0, |set, class| set | self.ended_by[class])
    }

    /// Those of `rules` that have not ended when `age` lies behind a producer of `speed`.
    #[inline]
    pub fn still_open(&self, rules: RuleSet, speed: u8, age: Ticks) -> RuleSet {
        let speed = usize::from(speed.min(ANY_SPEED));
        let ended = |expiry: &Expiry| expiry.ended[speed][usize::from(age.on(expiry.clock).min(HORIZON - 1))];
        self.expiries.iter().fold(rules, |open, expiry| open & !ended(expiry))
    }

    /// `age` with 0 on the clocks that none of `rules` reads.
    pub fn on_clocks_of(&self, rules: RuleSet, age: Ticks) -> Ticks {
        let read = self.expiries.iter().filter(|expiry| expiry.rules & rules != 0);
        read.fold(Ticks::default(), |kept, expiry| kept.with(expiry.clock, age.on(expiry.clock)))
    }

    /// The rules that come nearer to their end through `ticks`.
    pub fn advanced_by(&self, ticks: Ticks) -> RuleSet {
        self.expiries.iter().filter(|expiry| ticks.on(expiry.clock) != 0).fold(0, |set, expiry| set | expiry.rules)
    }
}
