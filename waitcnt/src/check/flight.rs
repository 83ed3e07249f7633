//! What is in flight at one point, over all paths that lead there.
//!
//! Each in-flight instruction leaves a *claim* on every [`Place`] that it puts at risk. Of the claims that
//! agree in place, class and kind, only the youngest is kept, since the wait that completes it completes
//! the rest. Each class has a clock, so ageing and waiting touch no claim.

use std::ops::Range;

use gpu_flow::Inst;
use gpu_targets::waits::{Class, ClassSet, Counter};

use crate::Registers;

/// Something that an instruction in flight can put at risk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Place(u32);

impl Place {
    /// Every register: the caller's loads.
    pub const ANY_REGISTER: Place = Place(Registers::UNITS as u32);
    /// Whatever comes next.
    pub const NEXT_INSTRUCTION: Place = Place(Self::ANY_REGISTER.0 + 1);
    /// The wave's scratch memory.
    pub const SCRATCH: Place = Place(Self::ANY_REGISTER.0 + 2);
    /// The caller's view of the counters.
    pub const CALLER: Place = Place(Self::ANY_REGISTER.0 + 3);
    /// The numbers of the two places that any instruction may touch.
    pub const OF_ANY_INSTRUCTION: Range<usize> = Registers::UNITS..Registers::UNITS + 2;
    /// From here on the places of marks alternate with those of memory, so that the first few of each are near.
    const MARKED: u32 = Self::ANY_REGISTER.0 + 4;
    const STAGES: u32 = 8;

    #[inline]
    pub fn register(unit: usize) -> Self {
        Self(unit as u32)
    }

    /// What the asynchronous operations of `stage` touch that have `depth` marks after them.
    pub fn marked(stage: u8, depth: u32) -> Self {
        Self(Self::MARKED + 2 * (depth * Self::STAGES + u32::from(stage)))
    }

    /// The inverse of [`marked`](Self::marked).
    pub fn stage_and_depth(self) -> (u8, u32) {
        let index = (self.0 - Self::MARKED) / 2;
        ((index % Self::STAGES) as u8, index / Self::STAGES)
    }

    /// The memory that `inst` touches.
    pub fn memory_of(inst: Inst) -> Self {
        Self(Self::MARKED + 2 * inst.as_u32() + 1)
    }
}

/// What a claim's owner does to the place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Writes,
    /// Writes it, in issue order with others of this kind.
    WritesInOrder(Class),
    Reads,
    /// It is an asynchronous operation.
    Marked,
    /// It is a synchronous copy into LDS.
    Copies,
    /// It is a scalar load.
    Loads,
}

impl Kind {
    /// Claims of the last three kinds are searched by kind and not by place, so each has a list.
    fn list(self) -> Option<usize> {
        match self {
            Self::Writes | Self::WritesInOrder(_) | Self::Reads => None,
            Self::Marked => Some(0),
            Self::Copies => Some(1),
            Self::Loads => Some(2),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Claim {
    pub place: Place,
    pub class: Class,
    pub kind: Kind,
    pub age: u8,
    /// For a claim that a later load can settle: the age of the first such load, if one has issued.
    pub load_age: Option<u8>,
    pub owner: Option<Inst>,
}

impl Claim {
    /// The claim of an instruction that has just issued.
    #[inline]
    pub fn new(place: Place, class: Class, kind: Kind, owner: Option<Inst>) -> Self {
        Self { place, class, kind, age: 0, load_age: None, owner }
    }
}

#[derive(Clone, Copy)]
struct Slot {
    place: Place,
    class: Class,
    kind: Kind,
    listed: bool,
    /// The class's clock when the owner issued.
    stamp: u32,
    /// The stamp of the load that settles it.
    load_stamp: u32,
    owner: Option<Inst>,
    /// The next slot of the same place.
    next: u32,
    /// The next slot of the same class.
    next_in_class: u32,
}

/// The ordered classes of instructions that have yet to read their sources, of which a load can be a member.
const SETTLED_BY_LOADS: [Class; 3] = [Class::VectorReplay, Class::FlatSources, Class::BufferSources];

const NO_SLOT: u32 = u32::MAX;
/// A stamp that is never complete.
const NO_LOAD: u32 = u32::MAX;
/// Where clocks stand at the start of a block: above every age, so that stamps are positive.
const CLOCK_START: u32 = 256;

/// The facts that need no age.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Flags {
    /// The classes with a member in flight.
    pub pending: ClassSet,
    /// The barrier of every pending late write to SCC, if they share a known one.
    pub barrier: Option<i32>,
    /// A write to half of VCC that no whole write has followed.
    pub stale_vccz: Option<Inst>,
    /// A scalar store that no write-back has followed.
    pub unpublished: Option<Inst>,
    /// The most that each counter can hold, up to the largest value that anybody asks about.
    pub most: [u8; Counter::COUNT],
}

impl Flags {
    fn join(&mut self, other: &Flags) {
        if !self.pending.contains(Class::BarrierScc) {
            self.barrier = other.barrier;
        } else if other.pending.contains(Class::BarrierScc) && self.barrier != other.barrier {
            self.barrier = None;
        }
        self.pending |= other.pending;
        self.stale_vccz = self.stale_vccz.or(other.stale_vccz);
        self.unpublished = self.unpublished.or(other.unpublished);
        self.most = std::array::from_fn(|index| self.most[index].max(other.most[index]));
    }

    /// Everything but who is to blame.
    fn facts(&self) -> impl PartialEq + use<> {
        let barrier = self.barrier.filter(|_| self.pending.contains(Class::BarrierScc));
        (self.pending, barrier, self.stale_vccz.is_some(), self.unpublished.is_some(), self.most)
    }
}

/// A [`Flight`] in the compact form that is kept for the end of each block.
#[derive(Clone, Debug, Default)]
pub(super) struct Snapshot {
    flags: Flags,
    claims: Box<[Claim]>,
    /// The youngest member of each pending class.
    youngest: Box<[Option<Inst>]>,
}

pub(super) struct Flight {
    pub flags: Flags,
    /// A bit for each register, and each of the places after them, that may have a claim.
    claimed: [u64; Place::MARKED.div_ceil(64) as usize],
    first_slots: Vec<u32>,
    first_in_class: [u32; Class::COUNT],
    slots: Vec<Slot>,
    lists: [Vec<u32>; 3],
    /// For each of [`SETTLED_BY_LOADS`], the slots that no load of that class has followed yet.
    before_load: [Vec<u32>; SETTLED_BY_LOADS.len()],
    clocks: [u32; Class::COUNT],
    /// Members stamped with this or less are complete.
    complete: [u32; Class::COUNT],
    youngest: [Option<Inst>; Class::COUNT],
    /// The age at which a class's members stop ageing: 0 if they keep no order.
    oldest: [u8; Class::COUNT],
}

impl Default for Flight {
    fn default() -> Self {
        Self {
            flags: Flags::default(),
            claimed: Default::default(),
            first_slots: Vec::new(),
            first_in_class: [NO_SLOT; Class::COUNT],
            slots: Vec::new(),
            lists: Default::default(),
            before_load: Default::default(),
            clocks: [CLOCK_START; Class::COUNT],
            complete: [0; Class::COUNT],
            youngest: [None; Class::COUNT],
            oldest: [0; Class::COUNT],
        }
    }
}

impl Flight {
    /// Makes ready for a function. A place gets its room when it is first claimed.
    pub fn prepare(&mut self, oldest: [u8; Class::COUNT]) {
        self.clear();
        gpu_flow::make_room(&mut self.first_slots, Place::MARKED as usize);
        gpu_flow::make_room(&mut self.slots, 32);
        self.oldest = oldest;
    }

    /// Leaves nothing in flight, ready for [`join`](Self::join).
    pub fn clear(&mut self) {
        for slot in self.slots.drain(..) {
            self.first_slots[slot.place.0 as usize] = NO_SLOT;
        }
        self.lists.iter_mut().for_each(Vec::clear);
        self.before_load.iter_mut().for_each(Vec::clear);
        self.first_in_class = [NO_SLOT; Class::COUNT];
        self.claimed.fill(0);
        self.flags = Flags::default();
        self.clocks = [CLOCK_START; Class::COUNT];
        self.complete = [0; Class::COUNT];
    }

    /// Adds the paths of `snapshot`, but for the claims of owners that `keep` rejects.
    pub fn join(&mut self, snapshot: &Snapshot, keep: impl Fn(Option<Inst>) -> bool) {
        for (class, &owner) in snapshot.flags.pending.iter().zip(&snapshot.youngest) {
            self.youngest[class as usize] = owner;
        }
        self.flags.join(&snapshot.flags);
        for &claim in snapshot.claims.iter().filter(|claim| keep(claim.owner)) {
            self.add(claim);
        }
    }

    pub fn snapshot(&self) -> Snapshot {
        Snapshot {
            flags: self.flags,
            claims: self.slots.iter().filter_map(|slot| self.claim_in(slot)).collect(),
            youngest: self.flags.pending.iter().map(|class| self.youngest(class)).collect(),
        }
    }

    /// Whether `snapshot` holds the same facts, whoever their owners are.
    pub fn matches(&self, snapshot: &Snapshot) -> bool {
        let is_held = |old: &Claim| {
            self.claims_on(old.place)
                .any(|new| (new.class, new.kind, new.age, new.load_age) == (old.class, old.kind, old.age, old.load_age))
        };
        self.flags.facts() == snapshot.flags.facts()
            && self.slots.iter().filter_map(|slot| self.claim_in(slot)).count() == snapshot.claims.len()
            && snapshot.claims.iter().all(is_held)
    }

    /// `owner` joins `class`, as its youngest member.
    #[inline]
    pub fn issue(&mut self, class: Class, owner: Option<Inst>) {
        self.clocks[class as usize] += 1;
        self.youngest[class as usize] = owner;
        self.flags.pending |= class.into();
    }

    /// `owner` may have started members of `class`, or none. Those in flight get no older.
    pub fn issue_unknown(&mut self, class: Class, owner: Option<Inst>) {
        self.issue(class, owner);
        let complete = self.complete[class as usize];
        let mut index = self.first_in_class[class as usize];
        while let Some(slot) = self.slots.get_mut(index as usize) {
            slot.stamp += u32::from(slot.stamp > complete);
            index = slot.next_in_class;
        }
    }

    /// Completes the members of `class` whose age is `age` or more.
    #[inline]
    pub fn complete(&mut self, class: Class, age: u8) {
        let index = class as usize;
        if age <= self.oldest[index] {
            self.complete[index] = self.complete[index].max(self.clocks[index] - u32::from(age));
        }
        if age == 0 {
            self.flags.pending = self.flags.pending - class.into();
        }
    }

    pub fn youngest(&self, class: Class) -> Option<Inst> {
        self.youngest[class as usize]
    }

    /// Records `claim`, unless a younger one covers it.
    #[inline]
    pub fn add(&mut self, claim: Claim) {
        let Claim { place, class, kind, age, load_age, owner } = claim;
        let load_stamp = load_age.map_or(NO_LOAD, |age| self.clocks[Class::Load as usize] - u32::from(age));
        let stamp = self.clocks[class as usize] - u32::from(age);
        if let Some(word) = self.claimed.get_mut(place.0 as usize / 64) {
            *word |= 1 << (place.0 % 64);
        }
        if place.0 as usize >= self.first_slots.len() {
            self.first_slots.resize(place.0 as usize + 1, NO_SLOT);
        }
        let first = &mut self.first_slots[place.0 as usize];
        let mut index = *first;
        while let Some(slot) = self.slots.get(index as usize).filter(|slot| (slot.class, slot.kind) != (class, kind)) {
            index = slot.next;
        }
        if index == NO_SLOT {
            index = self.slots.len() as u32;
            let next = std::mem::replace(first, index);
            let next_in_class = std::mem::replace(&mut self.first_in_class[class as usize], index);
            self.slots.push(Slot {
                place,
                class,
                kind,
                listed: false,
                stamp: 0,
                load_stamp: 0,
                owner,
                next,
                next_in_class,
            });
        }
        let is_live = self.is_live(&self.slots[index as usize]);
        let slot = &mut self.slots[index as usize];
        if !is_live || stamp > slot.stamp {
            (slot.stamp, slot.owner) = (stamp, owner);
        }
        if let Some(list) = SETTLED_BY_LOADS.iter().position(|&each| each == class)
            && load_stamp == NO_LOAD
            && !(is_live && slot.load_stamp == NO_LOAD)
        {
            self.before_load[list].push(index);
        }
        slot.load_stamp = if is_live { slot.load_stamp.max(load_stamp) } else { load_stamp };
        if let Some(list) = kind.list()
            && !std::mem::replace(&mut slot.listed, true)
        {
            self.lists[list].push(index);
        }
    }

    #[inline]
    pub fn claims_on(&self, place: Place) -> impl Iterator<Item = Claim> {
        let first = self.slots.get(self.first_slot(place) as usize);
        std::iter::successors(first, |slot| self.slots.get(slot.next as usize)).filter_map(|slot| self.claim_in(slot))
    }

    /// Whether any of the places numbered `units` has a claim. Most instructions touch none, and this tells so quickly.
    #[inline(always)]
    pub fn has_claim(&mut self, units: Range<usize>) -> bool {
        let (word, bit) = (units.start / 64, units.start % 64);
        let is_free = units.len() + bit < 64 && self.claimed[word] >> bit & ((1 << units.len()) - 1) == 0;
        !is_free && self.has_live_claim(units)
    }

    #[inline(never)]
    fn has_live_claim(&mut self, mut units: Range<usize>) -> bool {
        units.any(|unit| {
            let is_live = self.claims_on(Place::register(unit)).next().is_some();
            self.claimed[unit / 64] &= !(u64::from(!is_live) << (unit % 64));
            is_live
        })
    }

    /// The claims of a kind that has a list.
    pub fn claims_of(&self, kind: Kind) -> impl Iterator<Item = Claim> {
        let list = kind.list().map_or(&[][..], |list| &self.lists[list]);
        list.iter().filter_map(|&index| self.claim_in(&self.slots[index as usize]))
    }

    /// Takes what is complete off the list of `kind`, and counts the rest.
    pub fn prune(&mut self, kind: Kind) -> usize {
        let Some(list) = kind.list() else { return 0 };
        self.lists[list].retain(|&index| {
            let slot = &mut self.slots[index as usize];
            slot.listed = slot.stamp > self.complete[slot.class as usize];
            slot.listed
        });
        self.lists[list].len()
    }

    /// Forgets every claim of `kind`, which has a list.
    pub fn forget_all(&mut self, kind: Kind) {
        for &index in kind.list().map_or(&[][..], |list| &self.lists[list]) {
            self.slots[index as usize].stamp = 0;
        }
        self.prune(kind);
    }

    /// Forgets every claim on `place`.
    #[inline]
    pub fn forget(&mut self, place: Place) {
        let mut index = self.first_slot(place);
        while let Some(slot) = self.slots.get_mut(index as usize) {
            slot.stamp = 0;
            index = slot.next;
        }
    }

    /// The youngest load, which has also joined `classes`, will settle their members so far. Once it has
    /// finished it has read its sources for the last time, and so has everything before it in their order.
    pub fn settle_by_load(&mut self, classes: ClassSet) {
        let lists = self.before_load.iter_mut().zip(SETTLED_BY_LOADS).filter(|(_, class)| classes.contains(*class));
        for index in lists.flat_map(|(list, _)| list.drain(..)) {
            self.slots[index as usize].load_stamp = self.clocks[Class::Load as usize];
        }
    }

    /// No later load will settle the members that `class` has so far.
    #[inline]
    pub fn keep_from_loads(&mut self, class: Class) {
        if let Some(list) = SETTLED_BY_LOADS.iter().position(|&each| each == class) {
            self.before_load[list].clear();
        }
    }

    /// Moves the members of `from` to `to`. They keep their ages, or with `keep_order` unset start at 0.
    pub fn merge_class(&mut self, from: Class, to: Class, keep_order: bool) {
        let mut index = self.first_in_class[from as usize];
        while let Some(&slot) = self.slots.get(index as usize) {
            if let Some(claim) = self.claim_in(&slot) {
                self.add(Claim { class: to, age: if keep_order { claim.age } else { 0 }, ..claim });
            }
            index = slot.next_in_class;
        }
        self.complete(from, 0);
    }

    #[inline]
    fn first_slot(&self, place: Place) -> u32 {
        self.first_slots.get(place.0 as usize).copied().unwrap_or(NO_SLOT)
    }

    #[inline]
    fn is_live(&self, slot: &Slot) -> bool {
        slot.stamp > self.complete[slot.class as usize] && slot.load_stamp > self.complete[Class::Load as usize]
    }

    #[inline]
    fn claim_in(&self, slot: &Slot) -> Option<Claim> {
        let age = |class: Class, stamp: u32| {
            (self.clocks[class as usize] - stamp).min(self.oldest[class as usize].into()) as u8
        };
        self.is_live(slot).then(|| Claim {
            age: age(slot.class, slot.stamp),
            load_age: (slot.load_stamp != NO_LOAD).then(|| age(Class::Load, slot.load_stamp)),
            ..Claim::new(slot.place, slot.class, slot.kind, slot.owner)
        })
    }
}
